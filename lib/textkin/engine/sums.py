"""Distributed sums. They add integers, so the order of the batches changes nothing."""

from collections.abc import Iterator, Sequence
from functools import reduce
from operator import add
from typing import Any

import numpy as np
import pyarrow as pa

from textkin.arrays import MIXER, Ints, string_bytes, sum_rows
from textkin.engine.protocol import Dataset

_ROWS_SUMMED_AT_ONCE = 1_000_000


def sum_arrays[Summable: Any](arrays: Dataset[Summable]) -> Summable:
    """The sum of one or more dense or sparse arrays of one shape."""
    return reduce(add, arrays.map_partitions(lambda parts: [reduce(add, parts)]).stream())


def sum_by_key(tables: Dataset[pa.Table], keys: Sequence[str], groups: int) -> Dataset[pa.Table]:
    """Sums the other columns for each key. Rows with the same *first* key end in the same table."""

    def split(partition: Iterator[pa.Table]) -> Iterator[tuple[int, pa.Table]]:
        held: list[pa.Table] = []
        for table in partition:
            held.append(table)
            if sum(map(len, held)) > _ROWS_SUMMED_AT_ONCE + 2 * len(held[0]):
                held = [_sum(held, keys)]
        table = _sum(held, keys)
        group_of_row = _hash_keys(table[keys[0]].combine_chunks()) % groups
        return ((group, table.filter(group_of_row == group)) for group in range(groups))

    return tables.map_partitions(split).shuffle(groups).map(lambda parts: _sum(parts, keys))


def _sum(tables: list[pa.Table], keys: Sequence[str]) -> pa.Table:
    table = pa.concat_tables(tables)
    values = [name for name in table.column_names if name not in keys]
    sums = table.group_by(keys, use_threads=False).aggregate([(name, "sum") for name in values])
    return sums.rename_columns({f"{name}_sum": name for name in values})


def _hash_keys(keys: pa.Array) -> Ints:
    """A well-spread number for each string or integer, the same in every process."""
    if pa.types.is_integer(keys.type):
        numbers = keys.to_numpy().astype(np.uint64)
    else:
        numbers = sum_rows(*string_bytes(keys)).astype(np.uint64)
    return (numbers * MIXER) >> np.uint64(33)
