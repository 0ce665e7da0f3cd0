"""Sorting, joining and sampling tables on the engine, in partitions that each fit in a task."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from textkin.arrays import Bools, Ints, group_rows
from textkin.engine.protocol import Dataset, Engine
from textkin.io import rows as input_rows
from textkin.io.rows import bundles
from textkin.text.hashing import hash_words

_BATCHES_PER_PARTITION = 5


def partition_bytes() -> int:
    return _BATCHES_PER_PARTITION * input_rows.BATCH_BYTES


def partitions_for(engine: Engine, size: float) -> int:
    """For this many bytes. Where there is a batch for each worker, all get equally many."""
    batches, workers = math.ceil(size / input_rows.BATCH_BYTES), engine.workers
    return max(1, min(batches, workers * math.ceil(size / partition_bytes() / workers)))


def _split(
    tables: Dataset[pa.Table], partition_of: Callable[[pa.Table], Ints]
) -> Dataset[tuple[int, pa.Table]]:
    size = partition_bytes()

    def split(parts: Iterator[pa.Table]) -> Iterator[tuple[int, pa.Table]]:
        # Several at a time, or a large corpus would fall into very many, very small parts.
        for bundle in bundles(((part, part.nbytes) for part in parts), size):
            table = pa.concat_tables(bundle).combine_chunks()
            del bundle
            yield from ((number, table.take(rows)) for number, rows in group_rows(partition_of(table)))

    return tables.map_partitions(split)


def repartition(
    tables: Dataset[pa.Table], partition_of: Callable[[pa.Table], Ints], partitions: int
) -> Dataset[pa.Table]:
    """A table for each partition that has rows. Its rows come in any order."""
    return _split(tables, partition_of).shuffle(partitions).map(pa.concat_tables)


def by_hash(column: str, partitions: int) -> Callable[[pa.Table], Ints]:
    """For `repartition`, so that rows meet those with the same string or hash."""

    def partition_of(table: pa.Table) -> Ints:
        keys = table[column].combine_chunks()
        hashes = (
            keys.to_numpy().view(np.uint64)
            if pa.types.is_integer(keys.type)
            else hash_words(keys.fill_null(""))
        )
        return (hashes % np.uint64(partitions)).astype(np.int64)

    return partition_of


def sort_by_position(tables: Dataset[pa.Table], count: int, partitions: int, *then: str) -> Dataset[pa.Table]:
    """By the column `position`, whose values are below `count`, and `then` by others."""
    keys = [(name, "ascending") for name in ("position", *then)]
    moved = repartition(tables, lambda table: table["position"].to_numpy() * partitions // count, partitions)
    return moved.map(lambda table: table.sort_by(keys).drop_columns(["position", *then]))


def cogroup(
    left: Dataset[tuple[int, Any]], right: Dataset[tuple[int, Any]], keys: int, partitions: int
) -> Dataset[tuple[list[Any], list[Any]]]:
    """For each key that is there, in order, the parts that each side has for it. Keys are below `keys`."""

    def tagged(side: int, pair: tuple[int, Any]) -> tuple[int, tuple[int, int, Any]]:
        return pair[0] * partitions // keys, (pair[0], side, pair[1])

    def by_key(parts: list[tuple[int, int, Any]]) -> Iterator[tuple[list[Any], list[Any]]]:
        sides: dict[int, tuple[list[Any], list[Any]]] = {}
        for key, side, part in parts:
            sides.setdefault(key, ([], []))[side].append(part)
        return (sides.pop(key) for key in sorted(sides))

    both = left.map(partial(tagged, 0)).union(right.map(partial(tagged, 1)))
    return both.shuffle(partitions).flat_map(by_key)


def join_partitions(
    left: Dataset[pa.Table], right: Dataset[pa.Table], column: str, partitions: int
) -> Dataset[tuple[list[pa.Table], list[pa.Table]]]:
    """Each side's rows, grouped so that those with the same value in this column are together."""
    partition_of = by_hash(column, partitions)
    return cogroup(_split(left, partition_of), _split(right, partition_of), partitions, partitions)


def share_to_draw(wanted: Any, total: Any) -> Any:
    """The share of random keys that holds the `wanted` lowest of `total`, but for once in a billion times."""
    return (wanted + 7 * np.sqrt(wanted) + 30) / total


def are_lowest(keys: Ints, share: Any) -> Bools:
    """Which of these random 64-bit keys are in the lowest `share` of their range."""
    return keys / 2**64 <= share
