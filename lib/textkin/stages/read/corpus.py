"""Reading the input once, rejecting bad rows, and numbering the documents in id order.

The documents stay with the engine. The driver learns only a few numbers of each batch.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textkin.arrays import Floats, Ints, find_in, offsets_of
from textkin.engine.protocol import Dataset, Engine
from textkin.errors import InputError
from textkin.io.columns import Columns
from textkin.io.formats.records import Layout
from textkin.io.inputs import Documents, kind_of
from textkin.reporting.layout import counted
from textkin.runs.run import Run
from textkin.runs.writer import fingerprint
from textkin.stages.context import Context
from textkin.stages.memory.budget import MemoryBudget
from textkin.stages.memory.corpus_size import CorpusSize
from textkin.stages.read.census import Census, Example, check_widths, join_examples, note_faults
from textkin.stages.read.layouts import record_input
from textkin.stages.read.rejects import check_counts, count_rejects, describe_rejects
from textkin.stages.read.rows import NO_ROWS, Key, Source, read_rows
from textkin.stages.read.sorting import KEPT, InputBatch, SortedBatch, check_unchanged, sort_rows
from textkin.stages.shuffles import partitions_for, sort_by_position

_MOST_DOCUMENTS = 2**31 - 1  # ordinals are stored as int32
_METADATA = ("id", "label", "hash", "vector_hash")


@dataclass(frozen=True)
class TextBatch:
    ordinals: Ints  # consecutive
    metadata: pa.Table  # id, label, hash, and with embeddings vector_hash
    texts: pa.StringArray
    embeddings: Floats | None  # float32, with --vector-column


@dataclass(frozen=True)
class Corpus:
    """A document's ordinal is its place in the order of the ids."""

    batches: Dataset[TextBatch]  # in order
    kept: Dataset[pa.Table]  # the documents' ids and kept columns
    offsets: Ints  # the first ordinal of each batch, and the number of documents
    partitions: int  # enough to shuffle all the texts
    several_labels: Example | None  # the documents of which `label` is only the first
    columns: Columns
    has_given_ids: bool  # by the user, so that they outlast an edit of the text
    layouts: list[Layout]
    content_key: str  # of the ids, texts and embeddings: the key for whatever does not depend on labels
    fingerprint: str  # of the labels and rejects too

    def __len__(self) -> int:
        return int(self.offsets[-1])

    def blanked(self, are_blank: Callable[[TextBatch], Any], key: str) -> Corpus:
        """With some texts left empty. `key` identifies which."""
        batches = self.batches.map(
            lambda batch: replace(batch, texts=pc.if_else(are_blank(batch), "", batch.texts))
        )
        return replace(self, batches=batches, content_key=fingerprint(self.content_key, key))

    def all_ids(self) -> pa.Array:
        """On the driver, and so only for the methods that hold a graph of every document."""
        return pa.concat_arrays(
            self.batches.map(lambda batch: batch.metadata["id"].combine_chunks()).collect()
        )

    def metadata_of(self, engine: Engine, ordinals: Ints) -> pa.Table:
        """Of these documents, which are in order."""
        wanted = engine.broadcast(ordinals)
        return pa.concat_tables(
            self.batches.map(
                lambda batch: batch.metadata.take(find_in(wanted.value, batch.ordinals)[0])
            ).collect()
        )


class Outcomes(NamedTuple):
    """Every input row's position, id, reason if it was rejected, and columns to export."""

    tables: Dataset[pa.Table]
    rows: int
    partitions: int
    has_rejects: bool


class InputRows(NamedTuple):
    """What became of the input's rows, for the run and its export."""

    rejects: Dataset[pa.Table]  # id, source and reason, in input order
    rejected: int
    outcomes: Outcomes | None = None

    @classmethod
    def held(cls, engine: Engine, rejects: pa.Table, rows: pa.Table | None = None) -> Self:
        """Of an input that the driver has whole. `rows` has the id and reason of each."""
        outcomes = None
        if rows:
            tables = engine.upload([rows.append_column("position", pa.array(np.arange(len(rows))))])
            outcomes = Outcomes(tables, len(rows), 1, bool(rejects))
        return cls(engine.upload([rejects]), len(rejects), outcomes)


def read_corpus(
    context: Context, source: Source, memory: MemoryBudget, previous: Run | None = None
) -> tuple[Corpus, InputRows]:
    """An input with far more rejects than the `previous` run's is refused."""
    run, engine = context.run, context.engine
    with context.stage("read"):
        rows = read_rows(context, source, memory.admit_reading).persist()
        if not (
            as_read := dict(rows.numbered().map(lambda item: (item[0], InputBatch.of(item[1]))).collect())
        ):
            raise InputError(NO_ROWS)
        counts, sizes, digests, _, _, columns, of_batches = zip(*as_read.values(), strict=True)
        layouts, row_count = list(dict.fromkeys(chain.from_iterable(of_batches))), sum(counts)
        record_input(run, source, columns, layouts, row_count)
        if row_count > _MOST_DOCUMENTS:
            raise InputError(
                f"The input has over {_MOST_DOCUMENTS:,} rows; fit on a part, and `predict` the rest."
            )
        partitions = partitions_for(engine, sum(sizes))
        in_order = sort_rows(engine, rows, as_read, partitions).persist()
        census = in_order.map(Census.of).collect()
        rows.release()

    of_partition = {batch.key[0]: batch.partition_digest for batch in census}
    check_unchanged(sum(of_partition.values()) % 2**64, sum(digests) % 2**64)
    reasons = [reason for batch in census for reason in batch.reasons]
    filled = {batch.key: batch.size.documents for batch in census if batch.size.documents}
    check_counts(source.config, sum(filled.values()), row_count, reasons, previous)
    check_widths(census)
    offsets, rejected = offsets_of(np.array(list(filled.values()))), count_rejects(reasons)
    firsts = engine.broadcast((dict(zip(filled, offsets.tolist(), strict=False)), of_partition))
    content_key = fingerprint(int(offsets[-1]), sum(batch.content_digest for batch in census) % 2**64)
    corpus = Corpus(
        batches=in_order.flat_map(lambda batch: _number(batch, *firsts.value)),
        kept=in_order.map(lambda batch: batch.documents.select(["id", *_kept_names(batch)])),
        offsets=offsets,
        partitions=partitions,
        several_labels=join_examples(each for batch in census for each in batch.several_labels),
        columns=columns[0],
        has_given_ids=columns[0].id is not None or any(map(_has_ids_in_index, source.inputs)),
        layouts=layouts,
        content_key=content_key,
        fingerprint=fingerprint(content_key, sum(batch.label_digest for batch in census) % 2**64, rejected),
    )
    memory.add_corpus(CorpusSize.total([batch.size for batch in census]), corpus.batches)
    if reasons:
        run.notes.append(describe_rejects(reasons, row_count) + ".")
    if several := corpus.several_labels:
        run.notes.append(
            f"Found several labels for {counted(several.documents, 'document')}, "
            f"such as {several.first[0]!r}; each is one document, with the label that sorts first."
        )
    note_faults(
        run, census, not source.config.encoding and any(each.encoding == "cp1252" for each in layouts)
    )
    rejects = sort_by_position(in_order.map(_rejects), row_count, -(-partitions * rejected // row_count) or 1)
    return corpus, InputRows(
        rejects, rejected, Outcomes(in_order.map(_outcomes), row_count, partitions, bool(rejected))
    )


def _has_ids_in_index(documents: Documents) -> bool:
    """A pandas index gives ids, unless it only counts the rows."""
    if kind_of(documents) != "pandas":
        return False
    index = documents.index
    return index.is_unique and (index.name is not None or index.dtype.kind not in "iu")


def _number(batch: SortedBatch, firsts: dict[Key, int], digests: dict[int, int]) -> Iterator[TextBatch]:
    check_unchanged(batch.partition_digest, digests.get(batch.key[0]))
    if count := len(batch.texts):
        # A copy, since a slice would drag the rejects along when it is pickled.
        metadata = batch.rows.select([name for name in _METADATA if name in batch.rows.column_names])
        metadata = metadata if len(metadata) == count else metadata.take(np.arange(count))
        embeddings = batch.vectors and batch.vectors.flatten().to_numpy().reshape(count, -1)
        yield TextBatch(
            firsts[batch.key] + np.arange(count, dtype=np.int32), metadata, batch.texts, embeddings
        )


def _rejects(batch: SortedBatch) -> pa.Table:
    return batch.rows.select(["position", "id", "source", "reason"]).filter(batch.rows["reason"].is_valid())


def _outcomes(batch: SortedBatch) -> pa.Table:
    return batch.rows.select(["position", "id", "reason", *_kept_names(batch)])


def _kept_names(batch: SortedBatch) -> list[str]:
    return [name for name in batch.rows.column_names if name.startswith(KEPT)]
