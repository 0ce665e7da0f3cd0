"""The kNN model: the training documents' vectors, stored in parts and searched one shared block at a time."""

from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from textkin.arrays import Floats, Ints, row_numbers
from textkin.classifiers.examples import Arrays
from textkin.classifiers.knn import Knn, KnnModel, nonempty_rows
from textkin.commands.common.job import Job
from textkin.commands.train.model import Encoded, Encoder, LabelDecoder, write_model
from textkin.engine.protocol import Dataset
from textkin.errors import InputError
from textkin.runs.run import Run
from textkin.similarity.measures import named_measure
from textkin.stages.assign import Predictor
from textkin.stages.blocks import BlockSearch, FeatureBatch, stack
from textkin.stages.read.labels import Labels
from textkin.stages.tokenize import TokenizedCorpus
from textkin.text.tokens import Tokens
from textkin.vectors.word_graphs import WIDTH

_VOTERS, _IDS = "model/voters.parquet", "model/ids.parquet"


def write_knn(
    job: Job[Any],
    encoder: Encoder,
    judge: LabelDecoder,
    rule: Knn,
    vectors: Dataset[tuple[Ints, sparse.csr_array]],
    labels: Labels,
) -> None:
    job.write_parts(_VOTERS, vectors.map(_to_table))
    job.write(_IDS, pa.table({"id": labels.ids}))
    measure = {name: job.settings[name] for name in ("similarity", "p", "beta")}
    form = {"name": "voters", "k": rule.k, "vote": rule.vote, "measure": measure}
    write_model(
        job, encoder, judge, form | {"parts": len(job.folder.files(_VOTERS))}, {"labels": labels.codes}
    )


def _to_table(batch: tuple[Ints, sparse.csr_array]) -> pa.Table:
    rows = nonempty_rows(batch[1])
    vectors = batch[1][rows]
    cells = {"indices": vectors.indices, "values": vectors.data}
    lists = {name: pa.LargeListArray.from_arrays(vectors.indptr, each) for name, each in cells.items()}
    return pa.table({"ordinal": batch[0][rows], **lists})


def _from_table(part: pa.Table, width: int) -> FeatureBatch:
    indices, values = (part[name].combine_chunks() for name in ("indices", "values"))
    columns = np.array(indices.flatten())
    arrays = np.array(values.flatten()), columns, np.array(indices.offsets, columns.dtype)
    return FeatureBatch(part["ordinal"].to_numpy(), sparse.csr_array(arrays, shape=(len(part), width)))


def _familiar_only(batch: tuple[Ints, Encoded]) -> FeatureBatch:
    """An unfamiliar document has no neighbours, whatever the distances say."""
    ordinals, (vectors, known_shares) = batch
    rows = np.flatnonzero(known_shares)
    return FeatureBatch(ordinals[rows], vectors[rows])


class KnnClassifier(Predictor):
    table = "predictions"

    def __init__(
        self, run: Run, encoder: Encoder, judge: LabelDecoder, form: dict[str, Any], arrays: Arrays
    ) -> None:
        self.tokenizer, self._encoder, self._judge = encoder.tokenizer, encoder, judge
        self._folder, self._labels = run.folder, arrays["labels"]
        self._block_size = run.settings.get("block_size")
        self._rule = Knn(form["k"], form["vote"], named_measure(**form["measure"]))
        self._width = WIDTH if encoder.space.config.graphs else len(encoder.space)
        if _VOTERS not in self._folder or len(self._folder.files(_VOTERS)) != form["parts"]:
            raise InputError(
                f"{self._folder.address / _VOTERS} is damaged; restore it, or make the run again."
            )

    def apply(self, tokens: Tokens) -> pa.Table:
        vectors, known_shares = self._encoder.of_tokens(tokens)
        neighbors = self._voters.neighbors(vectors)
        scores = self._rule.tally(neighbors, self._voters.labels, len(self._judge.labels))
        return self._judge(scores, known_shares * (np.diff(neighbors.indptr) > 0))

    def apply_to_corpus(self, job: Job[Any], tokenized: TokenizedCorpus) -> pa.Table:
        rule, width, ids = self._rule, self._width, tokenized.corpus.ids
        voters = job.read_parts(self._folder, _VOTERS).map(lambda part: _from_table(part, width)).persist()
        encoded = self._encoder.of_corpus(job, tokenized).persist()
        known_shares = np.zeros(len(ids))
        for ordinals, shares in encoded.map(lambda batch: (batch[0], batch[1][1])).collect():
            known_shares[ordinals] = shares
        search = BlockSearch(
            job.engine, voters, len(self._labels), rule.measure, rule.k, block_size=self._block_size
        )
        neighbors = search.query(encoded.map(_familiar_only), len(ids))
        if job.settings.get("show_neighbors"):
            job.write("neighbors.parquet", self._describe(neighbors, ids))
        steps = self._judge.steps(len(ids))
        return pa.concat_tables(self._vote(neighbors[rows], known_shares[rows]) for rows in steps)

    def _vote(self, neighbors: sparse.csr_array, known_shares: Floats) -> pa.Table:
        scores = self._rule.tally(neighbors, self._labels, len(self._judge.labels))
        return self._judge(scores, known_shares * (np.diff(neighbors.indptr) > 0))

    def _describe(self, neighbors: sparse.csr_array, ids: pa.Array) -> pa.Table:
        rows = row_numbers(neighbors.indptr)
        return pa.table(
            {
                "id": ids.take(rows),
                "neighbor": self._folder.table(_IDS)["id"].take(neighbors.indices),
                "rank": (np.arange(len(rows)) - neighbors.indptr[rows] + 1).astype(np.int32),
                "score": neighbors.data,
                "label": pa.array(self._judge.labels).take(self._labels[neighbors.indices]),
            }
        )

    @cached_property
    def _voters(self) -> KnnModel:
        """All the vectors in this process, for labelling a few texts at a time."""
        parts = [_from_table(self._folder.table(file), self._width) for file in self._folder.files(_VOTERS)]
        ordinals, vectors = stack(parts)
        return KnnModel(self._rule, vectors, self._labels[ordinals], len(self._judge.labels))
