"""A trained classifier: storing it, and applying it."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse
from xxhash import xxh3_64

from textkin.arrays import Floats, Ints
from textkin.classifiers.calibration import NO_CLASS, Calibration
from textkin.classifiers.examples import Arrays, Model
from textkin.classifiers.familiarity import known_shares
from textkin.classifiers.linear import Linear
from textkin.classifiers.network import Layers
from textkin.classifiers.rbf import SupportVectors
from textkin.commands.common.job import Job
from textkin.engine.protocol import Dataset
from textkin.errors import InputError
from textkin.runs.run import Run
from textkin.runs.vectorizers import frozen, to_analyzer, to_tokenizer
from textkin.stages.assign import Predictor
from textkin.stages.tokenize import TokenizedCorpus
from textkin.text.analyzer import Analyzer
from textkin.text.tokenizer import Tokenizer
from textkin.text.tokens import Tokens
from textkin.vectors.features import FeatureConfig, FeatureSpace
from textkin.vectors.grams import GramCounts, embeddings_as_counts
from textkin.vectors.word_graphs import WordGraphs

_DESCRIPTION = "model/classifier.json"
_SCORES_PER_STEP = 2**20
_MODELS: dict[str, Any] = {kind.FORM: kind for kind in (Linear, Layers, SupportVectors)}


class Encoded(NamedTuple):
    vectors: sparse.csr_array
    known_shares: Floats  # 0 where the model gives no label


@dataclass(frozen=True)
class Encoder:
    """From a document's tokens, or its embedding if there is no analyzer, to its vector."""

    tokenizer: Tokenizer
    analyzer: Analyzer | None
    space: FeatureSpace
    phrase_keys: Sequence[int] = ()

    def of_tokens(self, tokens: Tokens) -> Encoded:
        if not self.analyzer:
            raise InputError("This model learnt from embeddings; give it a table that has their column.")
        return self._of_counts(self.space.config.count(tokens, self.analyzer(tokens)))

    def of_embeddings(self, embeddings: Floats | None) -> Encoded:
        assert embeddings is not None, "a model remembers its vector column"
        if embeddings.shape[1] != len(self.space):
            raise InputError(
                f"The model learnt from embeddings of {len(self.space)} numbers and these have "
                f"{embeddings.shape[1]}; make them as the training ones were made."
            )
        return self._of_counts(embeddings_as_counts(embeddings))

    def of_corpus(self, job: Job[Any], tokenized: TokenizedCorpus) -> Dataset[tuple[Ints, Encoded]]:
        shared = job.engine.broadcast(self)
        if self.analyzer:
            return tokenized.batches.map(lambda batch: (batch.ordinals, shared.value.of_tokens(batch.tokens)))
        batches = tokenized.corpus.batches
        return batches.map(lambda batch: (batch.ordinals, shared.value.of_embeddings(batch.embeddings)))

    def _of_counts(self, counts: GramCounts) -> Encoded:
        vectors = self.space.vectors(counts)
        has_weight = np.diff(vectors.indptr) > 0
        return Encoded(vectors, has_weight * known_shares(counts, self.space, self.phrase_keys))


@dataclass(frozen=True)
class LabelDecoder:
    """From scores to labels."""

    labels: list[str]
    calibration: Calibration

    @property
    def rows_per_step(self) -> int:
        return max(_SCORES_PER_STEP // len(self.labels), 1)

    def steps(self, documents: int) -> Iterator[slice]:
        """A few at a time, since each has a score for every class."""
        return (slice(start, start + self.rows_per_step) for start in range(0, documents, self.rows_per_step))

    def __call__(self, scores: Floats, known_shares: Floats) -> pa.Table:
        classes, confidence = self.calibration.decide(scores, known_shares)
        labels = pa.array(self.labels, pa.string()).take(pa.array(classes, mask=classes == NO_CLASS))
        return pa.table({"label": labels, "score": confidence})


class ClassifierModel(Predictor):
    table = "predictions"

    def __init__(self, encoder: Encoder, scorer: Model, judge: LabelDecoder) -> None:
        self.tokenizer, self.encoder, self.scorer, self.judge = encoder.tokenizer, encoder, scorer, judge

    def apply(self, tokens: Tokens) -> pa.Table:
        return _label(self.scorer, self.judge, self.encoder.of_tokens(tokens))

    def apply_to_corpus(self, job: Job[Any], tokenized: TokenizedCorpus) -> pa.Table:
        if job.settings.get("show_neighbors"):
            raise InputError("--show-neighbors needs a model trained with --classifier knn; drop it.")
        shared = job.engine.broadcast((self.scorer, self.judge))
        vectors = self.encoder.of_corpus(job, tokenized)
        results = vectors.map(lambda batch: (batch[0], _label(*shared.value, batch[1]))).collect()
        ordinals, tables = zip(*results, strict=True)
        return pa.concat_tables(tables).take(np.argsort(np.concatenate(ordinals)))


def _label(scorer: Model, judge: LabelDecoder, documents: Encoded) -> pa.Table:
    vectors, shares = documents
    if len(shares) <= judge.rows_per_step:
        return judge(scorer.scores(vectors), shares)
    return pa.concat_tables(
        judge(scorer.scores(vectors[rows]), shares[rows]) for rows in judge.steps(len(shares))
    )


def write_model(
    job: Job[Any], encoder: Encoder, judge: LabelDecoder, form: dict[str, Any], arrays: Arrays
) -> None:
    """`form` says what the arrays are: its "name", and any settings that go with it."""
    arrays = {"keys": encoder.space.keys, "idf": encoder.space.idf, **arrays}
    description = {
        "tokenizer": asdict(encoder.tokenizer),
        "analyzer": encoder.analyzer and asdict(encoder.analyzer),
        "recipe": asdict(encoder.space.config),
        "labels": judge.labels,
        "calibration": asdict(judge.calibration),
        "form": form,
        "arrays": list(arrays),
    }
    for name, array in arrays.items():
        job.write(f"model/{name}.npy", array)
    job.write(_DESCRIPTION, description | {"checksum": _checksum(description, arrays)})


def load_predictor(run: Run) -> Predictor:
    description = run.folder.json(_DESCRIPTION)
    arrays = {name: run.folder.array(f"model/{name}.npy") for name in description["arrays"]}
    if description.pop("checksum") != _checksum(description, arrays):
        raise InputError(f"The model in {run.folder.address} is damaged; restore it, or make the run again.")

    stored = frozen(description)
    graphs = stored["recipe"]["graphs"]
    config = FeatureConfig(**stored["recipe"] | {"graphs": graphs and WordGraphs(**graphs)})
    judge, form = (
        LabelDecoder(description["labels"], Calibration(**description["calibration"])),
        stored["form"],
    )
    encoder = Encoder(
        to_tokenizer(stored["tokenizer"]),
        stored["analyzer"] and to_analyzer(stored["analyzer"]),
        FeatureSpace(arrays.pop("keys"), arrays.pop("idf"), config),
        judge.calibration.phrase_keys,
    )
    if form["name"] in _MODELS:
        return ClassifierModel(encoder, _MODELS[form["name"]].from_arrays(arrays), judge)
    return resolve_name("textkin.commands.train.knn_model:KnnClassifier")(run, encoder, judge, form, arrays)


def _checksum(description: dict[str, Any], arrays: Arrays) -> str:
    """A changed weight would otherwise give wrong labels, and no error."""
    digest = xxh3_64(json.dumps(description, sort_keys=True).encode())
    for array in arrays.values():
        digest.update(f"{array.dtype.str}{array.shape}".encode())
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()
