"""Sorting the input's rows by id on the engine, which finds the rows that repeat others."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textkin.arrays import MIXER, Ints, offsets_of
from textkin.engine.protocol import Dataset, Engine
from textkin.errors import InputError
from textkin.io import rows as input_rows
from textkin.io.columns import Columns
from textkin.io.exports.column_types import plain
from textkin.io.formats.records import Layout, concatenate
from textkin.io.rows import BYTES_PER_ROW, Rows, cut_into_batches
from textkin.stages.read.rejects import label_pairs, reject_repeats, several_labels
from textkin.stages.read.rows import Key
from textkin.stages.shuffles import repartition
from textkin.text.hashing import hash_words

KEPT = "kept:"  # what the names of the columns for the export start with
_SAMPLED_IDS = 32  # of each batch
_CHANGED = "The input changed while it was being read; run again once it is stable."


class InputBatch(NamedTuple):
    """What the driver learns of a batch as it was read."""

    rows: int
    size: int
    digest: int
    sampled_ids: pa.Array  # each stands for an equal part of its size
    kept: pa.Schema
    columns: Columns
    layouts: tuple[Layout, ...]

    @classmethod
    def of(cls, batch: Rows) -> Self:
        sizes = _sizes(batch.metadata) + batch.kept.nbytes // len(batch.metadata)
        ends = np.cumsum(sizes + BYTES_PER_ROW)
        sampled = np.searchsorted(ends, (np.arange(_SAMPLED_IDS) + 0.5) * ends[-1] / _SAMPLED_IDS)
        ids = batch.metadata["id"].combine_chunks().take(sampled)
        return cls(
            len(sizes),
            int(ends[-1]),
            digest_of(batch.metadata),
            ids,
            plain(batch.kept[:0]).schema,
            batch.columns,
            batch.layouts,
        )


@dataclass(frozen=True)
class SortedBatch:
    """Rows of consecutive ids. Those that are no documents come last."""

    key: Key
    rows: pa.Table  # the metadata of `Rows`, each row's position in the input, and the kept columns
    texts: pa.StringArray  # of the documents
    vectors: pa.Array | None
    several_labels: dict[str, list[str]]  # by id, for a whole partition in its first batch
    partition_digest: int

    @property
    def documents(self) -> pa.Table:
        return self.rows[: len(self.texts)]


def digest_of(metadata: pa.Table, *also: str) -> int:
    """Of the rows' ids and contents, and any other strings. Digests of parts add up, modulo 2^64."""
    digests = np.zeros(len(metadata), np.uint64)
    for name in ("id", "hash", "vector_hash", *also):
        if name in metadata.column_names:
            cells = metadata[name].combine_chunks()
            digests += cells.to_numpy() if name.endswith("hash") else hash_words(cells.fill_null(""))
            digests = (digests ^ digests >> np.uint64(29)) * MIXER
    return int(digests.sum())


def check_unchanged(found: int | None, expected: int | None) -> None:
    """Spark reads a part of the input again if it loses the executor that held it."""
    if found != expected:
        raise InputError(_CHANGED)


def sort_rows(
    engine: Engine, rows: Dataset[Rows], batches: Mapping[Key, InputBatch], partitions: int
) -> Dataset[SortedBatch]:
    starts = offsets_of(np.array([batch.rows for batch in batches.values()]))
    positions = engine.broadcast(dict(zip(batches, starts.tolist(), strict=False)))
    bounds, kept = _bounds(batches.values(), partitions), _kept_schema(rows, batches.values())
    batch_bytes = input_rows.BATCH_BYTES

    def as_table(item: tuple[Key, Rows]) -> pa.Table:
        key, batch = item
        columns = dict(zip(batch.metadata.column_names, batch.metadata.columns, strict=True))
        columns["labels"] = columns.pop("labels", pa.nulls(len(batch.texts), pa.list_(pa.string())))
        columns |= {
            "position": positions.value.get(key, 0) + np.arange(len(batch.texts)),
            "text": batch.texts.cast(pa.large_string()),
        }
        if batch.vectors is not None:
            columns["vector"] = batch.vectors
        if kept:
            theirs = _conformed(batch, kept).cast(kept)
            columns |= {KEPT + name: theirs[name] for name in kept.names}
        return pa.table(columns)

    def partition_of(table: pa.Table) -> Ints:
        found = (
            pc.search_sorted(bounds, table["id"].combine_chunks().fill_null("")).to_numpy().astype(np.int64)
        )
        # Rejects may go anywhere, and many may lack an id.
        return np.where(table["reason"].is_valid(), table["position"].to_numpy() % partitions, found)

    moved = repartition(rows.numbered().map(as_table), partition_of, partitions)
    return moved.numbered().flat_map(lambda item: _sort_partition(item[0][0], item[1], batch_bytes))


def _sizes(metadata: pa.Table) -> Ints:
    widths = metadata["width"].to_numpy() if "width" in metadata.column_names else 0
    return metadata["bytes"].to_numpy().astype(np.int64) + 4 * widths


def _bounds(batches: Collection[InputBatch], partitions: int) -> pa.Array:
    """The ids that part the rows into ranges of about equal size."""
    ids = pa.concat_arrays([batch.sampled_ids for batch in batches]).fill_null("")
    order = pc.sort_indices(ids).to_numpy()
    ends = np.cumsum(np.repeat([batch.size for batch in batches], _SAMPLED_IDS)[order])
    return ids.take(order[np.searchsorted(ends, ends[-1] / partitions * np.arange(1, partitions))])


def _kept_schema(rows: Dataset[Rows], batches: Iterable[InputBatch]) -> pa.Schema:
    """Files may differ in a column's type, and only the values tell whether one type holds them all."""
    tables = [_no_rows(schema) for schema in dict.fromkeys(batch.kept for batch in batches)]
    if len(tables) > 1:
        common = concatenate(tables).schema
        tables = rows.map(lambda batch: _no_rows(_conformed(batch, common).schema)).collect()
    return plain(concatenate(tables)).schema


def _no_rows(schema: pa.Schema) -> pa.Table:
    """`Schema.empty_table` cannot make the unions that a workbook's mixed cells are in."""
    return pa.table([pa.nulls(0, kind) for kind in schema.types], schema=schema)


def _conformed(batch: Rows, schema: pa.Schema) -> pa.Table:
    """Its kept columns, with nulls for those that it lacks."""
    kept = (
        plain(batch.kept)
        if batch.kept.num_columns
        else pa.table({schema.names[0]: pa.nulls(len(batch.texts))})
    )
    return concatenate([_no_rows(schema), kept])


def _sort_partition(number: int, table: pa.Table, batch_bytes: int) -> Iterator[SortedBatch]:
    has_vectors = "vector" in table.column_names
    contents = table.select(["text", "vector"] if has_vectors else ["text"]).combine_chunks()
    rows, order = reject_repeats(table.drop_columns(contents.column_names).combine_chunks())
    del table
    others = np.flatnonzero(np.bincount(order, minlength=len(rows)) == 0)
    several = {}
    if len(order) < rows["reason"].null_count or rows["labels"].null_count < len(rows):
        several = several_labels(label_pairs(rows.filter(rows["reason"].is_null())))
    # Every later pass reads these batches, so only the rows that a message may name keep their source.
    sources = pc.if_else(pc.or_(rows["reason"].is_valid(), rows["garbled"]), rows["source"], None)
    digest, rows = digest_of(rows), rows.drop_columns(["labels", "source"]).append_column("source", sources)
    everything = np.concatenate([order, others])
    for place, batch in enumerate(cut_into_batches(_sizes(rows)[everything], batch_bytes)):
        taken = contents.take(everything[batch[batch < len(order)]])
        yield SortedBatch(
            (number, place),
            rows.take(everything[batch]),
            taken["text"].combine_chunks().cast(pa.string()),
            taken["vector"].combine_chunks() if has_vectors else None,
            {} if place else several,
            digest,
        )
