"""A trained classifier: storing it, and applying it."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse
from xxhash import xxh3_64

from textkin.arrays import Floats, Ints
from textkin.classifiers.calibration import NO_CLASS, Calibration
from textkin.classifiers.examples import Arrays
from textkin.classifiers.familiarity import known_shares
from textkin.classifiers.knn import Knn, nonempty_rows
from textkin.classifiers.linear import Linear
from textkin.classifiers.network import Layers
from textkin.classifiers.rbf import SupportVectors
from textkin.engine.protocol import Dataset
from textkin.errors import InputError
from textkin.runs.run import Run
from textkin.runs.vectorizers import frozen, to_analyzer, to_tokenizer
from textkin.semantic.encoder import Encoder, languages_read, only_readable
from textkin.similarity.measures import named_measure
from textkin.stages.assign import BroadcastPredictor, Predictor
from textkin.stages.blocks import FeatureBatch
from textkin.stages.config import SimilarityConfig
from textkin.stages.context import Context
from textkin.stages.featurize import Encoded, Featurizer
from textkin.stages.knn_graph import neighbor_table
from textkin.stages.knn_model import REFERENCES, KnnPredictor, write_references
from textkin.stages.read.corpus import Corpus
from textkin.stages.read.labels import Labels
from textkin.text.analyzer import Analyzer
from textkin.text.tokenizer import Tokenizer
from textkin.text.tokens import Tokens
from textkin.vectors.features import FeatureConfig, FeatureSpace
from textkin.vectors.grams import embeddings_as_counts
from textkin.vectors.word_graphs import WIDTH, WordGraphs

_DESCRIPTION, _IDS = "model/classifier.json", "model/ids.parquet"
_SCORES_PER_STEP = 2**20
_MODELS: dict[str, Any] = {kind.FORM: kind for kind in (Linear, Layers, SupportVectors)}


@dataclass(frozen=True)
class GramEncoder:
    """From a document's tokens, its embedding or both, to a classifier's vector."""

    analyzer: Analyzer | None
    space: FeatureSpace
    phrase_keys: Sequence[int] = ()
    languages: tuple[str, ...] | None = None  # that its sentence model reads

    def __call__(self, tokens: Tokens, embeddings: Any = None) -> Encoded:
        if self.analyzer:
            readable = only_readable(embeddings, tokens, self.analyzer, self.languages)
            counts = self.space.config.count(tokens, self.analyzer(tokens), readable)
        elif embeddings.shape[1] == len(self.space):
            counts = embeddings_as_counts(embeddings)
        else:
            raise InputError(
                f"The model learnt from embeddings of {len(self.space)} numbers and these have "
                f"{embeddings.shape[1]}; make them as the training ones were made."
            )
        vectors, has_weight = Encoded.of(self.space.vectors(counts))
        return Encoded(vectors, has_weight * known_shares(counts, self.space, self.phrase_keys))


@dataclass(frozen=True)
class LabelDecoder:
    """From a classifier's scores to labels."""

    labels: list[str]
    calibration: Calibration

    def __call__(
        self, score: Callable[[sparse.csr_array], Floats], rows: sparse.csr_array, known_shares: Floats
    ) -> pa.Table:
        """A few rows at a time, since each has a score for every class."""
        if len(known_shares) > (step := max(_SCORES_PER_STEP // len(self.labels), 1)):
            parts = (slice(start, start + step) for start in range(0, len(known_shares), step))
            return pa.concat_tables(self(score, rows[part], known_shares[part]) for part in parts)
        # A row with no features, or for kNN no neighbours, gets no label.
        classes, confidence = self.calibration.decide(score(rows), known_shares * (np.diff(rows.indptr) > 0))
        labels = pa.array(self.labels, pa.string()).take(pa.array(classes, mask=classes == NO_CLASS))
        return pa.table({"label": labels, "score": confidence})


@dataclass(frozen=True)
class ModelWriter:
    context: Context
    corpus: Corpus
    tokenizer: Tokenizer
    encoder: GramEncoder
    decoder: LabelDecoder

    def write(self, form: dict[str, Any], arrays: Arrays) -> None:
        """`form` says what the arrays are: its "name", and any settings that go with it."""
        analyzer, space = self.encoder.analyzer, self.encoder.space
        arrays = {"keys": space.keys, "idf": space.idf, **arrays}
        description = {
            "tokenizer": asdict(self.tokenizer),
            "analyzer": analyzer and asdict(analyzer),
            "recipe": asdict(space.config),
            "labels": self.decoder.labels,
            "calibration": asdict(self.decoder.calibration),
            "form": form,
            "arrays": list(arrays),
        }
        for name, array in arrays.items():
            self.context.run.write(f"model/{name}.npy", array)
        self.context.run.write(_DESCRIPTION, description | {"checksum": _checksum(description, arrays)})

    def write_knn(
        self, rule: Knn, config: SimilarityConfig, vectors: Dataset[FeatureBatch], labels: Labels
    ) -> None:
        write_references(self.context, vectors.map(_without_empty_rows))
        metadata = self.corpus.batches.map(lambda batch: batch.metadata)
        self.context.write_table(_IDS, metadata.map(lambda table: table.select(["id"])), len(self.corpus))
        codes = np.concatenate(metadata.map(lambda table: labels.codes(table).astype(np.int32)).collect())
        measure = {"similarity": config.similarity, "p": config.p, "beta": config.beta}
        form = {"name": "voters", "k": rule.k, "vote": rule.vote, "measure": measure}
        self.write(form | {"parts": len(self.context.run.folder.files(REFERENCES))}, {"labels": codes})


def _without_empty_rows(batch: FeatureBatch) -> FeatureBatch:
    rows = nonempty_rows(batch.features)
    return FeatureBatch(batch.ordinals[rows], batch.features[rows])


def load_predictor(run: Run, encoder: Encoder | None) -> Predictor:
    folder, config = run.folder, SimilarityConfig.of(run.settings)
    description = folder.json(_DESCRIPTION)
    arrays = {name: folder.array(f"model/{name}.npy") for name in description["arrays"]}
    if description.pop("checksum") != _checksum(description, arrays):
        raise InputError(f"The model in {folder.address} is damaged; restore it, or make the run again.")

    stored = frozen(description)
    graphs, form = stored["recipe"]["graphs"], stored["form"]
    features = FeatureConfig(**stored["recipe"] | {"graphs": graphs and WordGraphs(**graphs)})
    space = FeatureSpace(arrays.pop("keys"), arrays.pop("idf"), features)
    decoder = LabelDecoder(description["labels"], Calibration(**description["calibration"]))
    encode = GramEncoder(
        stored["analyzer"] and to_analyzer(stored["analyzer"]),
        space,
        decoder.calibration.phrase_keys,
        languages_read(encoder, run.metrics),
    )
    featurizer = Featurizer(to_tokenizer(stored["tokenizer"]), encode, config.vector_column, encoder)
    if form["name"] in _MODELS:
        return BroadcastPredictor(
            featurizer, partial(decoder, _MODELS[form["name"]].from_arrays(arrays).scores)
        )

    if REFERENCES not in folder or len(folder.files(REFERENCES)) != form["parts"]:
        raise InputError(f"{folder.address / REFERENCES} is damaged; restore it, or make the run again.")
    rule, labels = Knn(form["k"], form["vote"], named_measure(**form["measure"])), arrays["labels"]

    def describe_neighbors() -> Callable[[sparse.csr_array, pa.Array], pa.Table]:
        return partial(_neighbor_table, folder.table(_IDS)["id"].combine_chunks(), decoder.labels, labels)

    vote = partial(decoder, partial(rule.tally, labels=labels, classes=len(decoder.labels)))
    width = WIDTH if graphs else None if encoder else len(space)
    return KnnPredictor(
        featurizer,
        folder,
        len(labels),
        rule.measure,
        rule.k,
        vote,
        config.block_size,
        width,
        describe_neighbors,
    )


def _neighbor_table(
    known: pa.Array, names: list[str], codes: Ints, neighbors: sparse.csr_array, ids: pa.Array
) -> pa.Table:
    return neighbor_table(neighbors, ids, known).append_column(
        "label", pa.array(names).take(codes[neighbors.indices])
    )


def _checksum(description: dict[str, Any], arrays: Arrays) -> str:
    """It also covers models of format 1, whose files have no checksums."""
    digest = xxh3_64(json.dumps(description, sort_keys=True).encode())
    for array in arrays.values():
        digest.update(f"{array.dtype.str}{array.shape}".encode())
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()
