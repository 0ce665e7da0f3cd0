"""Changing columns of any Arrow type to ones that an export can hold."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textkin.arrays import offsets_of
from textkin.io.formats.cells import as_text

type Conversion = Callable[[pa.Array], pa.Array]

_MOST_SPARK_DIGITS = 38
_PLAIN_TYPES = {
    pa.string(): pa.large_string(),
    pa.string_view(): pa.large_string(),
    pa.binary(): pa.large_binary(),
    pa.binary_view(): pa.large_binary(),
    pa.float16(): pa.float32(),
    pa.date64(): pa.date32(),
}
_SPARK_TYPES = {
    pa.uint8(): pa.int16(),
    pa.uint16(): pa.int32(),
    pa.uint32(): pa.int64(),
    pa.uint64(): pa.decimal128(20),
    pa.null(): pa.large_string(),
}
_LISTS = pa.ListType | pa.LargeListType | pa.FixedSizeListType | pa.ListViewType | pa.LargeListViewType


def plain(table: pa.Table) -> pa.Table:
    """The same values in ordinary layouts, which every function of Arrow's takes."""
    return _converted(table, _plain)


def for_spreadsheet(table: pa.Table, holds_nanoseconds: bool) -> pa.Table:
    """Only values that Python has a type for, and that JSON can spell. The rest become text."""

    def convert(cells: pa.Array) -> pa.Array:
        if pa.types.is_floating(cells.type):
            if cells.type == pa.float32():  # by way of text, so that 0.1 is not written as 0.10000000149
                cells = cells.cast(pa.string()).cast(pa.float64())
            return pc.if_else(pc.is_finite(cells), cells, None)
        if cells.type == pa.large_binary():
            with suppress(pa.ArrowInvalid):
                return cells.cast(pa.large_string())
            return _spelled(cells, bytes.hex)
        if pa.types.is_temporal(cells.type):
            return _as_python_times(cells, holds_nanoseconds)
        return cells

    return _converted(plain(table), convert)


def for_spark(table: pa.Table) -> pa.Table:
    """A column's new type depends on its old one alone, so that a table keeps its schema from run to run."""

    def convert(cells: pa.Array) -> pa.Array:
        kind = cells.type
        if pa.types.is_union(kind) or pa.types.is_time(kind):
            return as_text(pa.chunked_array([cells])).combine_chunks()
        if pa.types.is_decimal(kind):
            fits = 0 <= kind.scale <= kind.precision <= _MOST_SPARK_DIGITS
            return cells.cast(pa.decimal128(kind.precision, kind.scale) if fits else pa.large_string())
        if pa.types.is_timestamp(kind) or pa.types.is_duration(kind):
            return _in_microseconds(cells)
        return cells.cast(_SPARK_TYPES[kind]) if kind in _SPARK_TYPES else cells

    return _converted(plain(table), convert)


def _plain(cells: pa.Array) -> pa.Array:
    if pa.types.is_fixed_size_binary(cells.type):
        return cells.cast(pa.large_binary())
    if pa.types.is_interval(cells.type):
        return _spelled(cells, lambda span: "{} months {} days {} nanoseconds".format(*span))
    return cells.cast(_PLAIN_TYPES[cells.type], safe=False) if cells.type in _PLAIN_TYPES else cells


def _as_python_times(cells: pa.Array, holds_nanoseconds: bool) -> pa.Array:
    times = _in_microseconds(cells) if getattr(cells.type, "unit", None) == "ns" else cells
    is_duration = pa.types.is_duration(cells.type)
    if is_duration or not holds_nanoseconds or times.cast(cells.type).equals(cells):
        with suppress(OverflowError, ValueError):  # Python's years are 1 to 9999
            times.to_pylist()
            return times
    return cells.cast(pa.large_string())


def _in_microseconds(cells: pa.Array) -> pa.Array:
    if pa.types.is_timestamp(cells.type):
        return cells.cast(pa.timestamp("us", cells.type.tz), safe=False)
    return cells.cast(pa.duration("us") if pa.types.is_duration(cells.type) else pa.time64("us"), safe=False)


def _spelled(cells: pa.Array, spell: Callable[[Any], str]) -> pa.Array:
    return pa.array([None if cell is None else spell(cell) for cell in cells.to_pylist()], pa.large_string())


def _converted(table: pa.Table, convert: Conversion) -> pa.Table:
    columns = [
        pa.chunked_array(
            [_at_any_depth(chunk, convert) for chunk in column.chunks or [column.combine_chunks()]]
        )
        for column in table.columns
    ]
    return pa.table(columns, table.column_names)


def _at_any_depth(cells: pa.Array, convert: Conversion) -> pa.Array:
    def inner(values: pa.Array) -> pa.Array:
        return _at_any_depth(values, convert)

    kind = cells.type
    match kind:
        case pa.UuidType():
            return _spelled(cells, str)
        case pa.Bool8Type():
            return cells.storage.cast(pa.bool_())
        case pa.BaseExtensionType():
            return inner(cells.storage)
        case pa.DictionaryType():
            return inner(cells.dictionary).take(cells.indices)
        case pa.RunEndEncodedType():
            rows = np.arange(len(cells)) + cells.offset
            return inner(cells.values).take(np.searchsorted(cells.run_ends, rows, "right"))
        case pa.StructType():
            if not kind.num_fields:
                return inner(pa.nulls(len(cells)))
            return pa.StructArray.from_arrays(map(inner, cells.flatten()), kind.names, mask=cells.is_null())
        case pa.MapType():
            entries = cells.view(pa.list_(kind.field(0)))
            keys, items = map(inner, entries.flatten().flatten())
            return pa.MapArray.from_arrays(_offsets(entries), keys, items, mask=cells.is_null())
    if isinstance(kind, _LISTS):
        return pa.LargeListArray.from_arrays(_offsets(cells), inner(cells.flatten()), mask=cells.is_null())
    return convert(cells)


def _offsets(lists: pa.Array) -> pa.Array:
    return pa.array(offsets_of(pc.list_value_length(lists).fill_null(0).to_numpy()))


def python_rows(tables: Iterable[pa.Table], holds_nanoseconds: bool = True) -> Iterator[tuple[Any, ...]]:
    for batch in (batch for table in tables for batch in table.to_batches(max_chunksize=10_000)):
        columns = for_spreadsheet(pa.table(batch), holds_nanoseconds).columns
        yield from zip(*(column.to_pylist() for column in columns), strict=True)
