"""Arrow columns from cells of any type, and text from any column."""

import datetime
import json
import uuid
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# Arrow converts these silently: True beside 1.5 to 1.0, 5 beside a date to a day in 1970.
_NEVER_MIXED = {bool, datetime.date, datetime.datetime, datetime.time, datetime.timedelta}
_WITHOUT_VIEW = {pa.string_view().id: pa.large_string(), pa.binary_view().id: pa.large_binary()}


def to_column(cells: Sequence[Any]) -> pa.Array:
    """Typed where the cells agree on a type, and text where they do not."""
    kinds = set(map(type, cells)) if getattr(cells, "dtype", "O") == "O" else set()
    if kinds & _NEVER_MIXED:
        kinds = {type(cell) for cell in cells if not _is_missing(cell)}
    if kinds == {datetime.date, datetime.datetime}:  # a workbook's midnights are read as dates
        midnight = datetime.time()
        cells = [datetime.datetime.combine(c, midnight) if type(c) is datetime.date else c for c in cells]
    elif len(kinds) > 1 and kinds & _NEVER_MIXED:
        return _to_texts(cells)
    with suppress(pa.ArrowException, OverflowError, UnicodeError):
        return pa.array(cells, from_pandas=True)
    return _to_texts(cells)


def to_mixed_column(cells: Sequence[Any]) -> pa.UnionArray:
    """Each cell keeps its own type."""
    groups: dict[type, tuple[int, list[Any]]] = {}
    codes, places = [], []
    for cell in cells:
        code, group = groups.setdefault(type(cell), (len(groups), []))
        codes.append(code)
        places.append(len(group))
        group.append(cell)
    children = [to_column(group) for _, group in groups.values()]
    return pa.UnionArray.from_dense(pa.array(codes, pa.int8()), pa.array(places, pa.int32()), children)


def as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_nested(column.type):
        column = pa.table({"cells": _to_texts(column.to_pylist())})["cells"]
    elif column.type in (pa.uuid(), pa.binary(16)):
        cells = column.cast(pa.binary(16)).to_pylist()
        column = pa.chunked_array([[cell and str(uuid.UUID(bytes=cell)) for cell in cells]], pa.string())
    texts = column.cast(pa.large_string())
    if not pa.types.is_floating(column.type):
        return texts
    # pandas holds whole numbers as floats if one is missing, and Arrow spells long ones as 1.2e+10.
    numbers = column.to_numpy().astype(np.float64)
    is_whole = (abs(numbers) < 2**53) & (numbers == np.floor(numbers))
    whole = pa.array(np.where(is_whole, numbers, 0).astype(np.int64)).cast(pa.large_string())
    return pc.if_else(is_whole, whole, pc.if_else(np.isnan(numbers), None, texts))


def without_views(table: pa.Table) -> pa.Table:
    """Arrow cannot take rows of the view types that Polars writes."""

    def plain(kind: pa.DataType) -> pa.DataType:
        if pa.types.is_struct(kind):
            return pa.struct([field.with_type(plain(field.type)) for field in kind])
        if hasattr(kind, "value_field") and (values := plain(kind.value_type)) != kind.value_type:
            return pa.large_list(values)
        return _WITHOUT_VIEW.get(kind.id, kind)

    if "_view" not in str(table.schema.types):
        return table
    return pa.table([cells.cast(plain(cells.type)) for cells in table.columns], table.column_names)


def common_type(columns: Sequence[pa.Array]) -> pa.ChunkedArray:
    """The columns end to end: in a type that holds them all, or else as text."""
    tables = [pa.table({"cells": column}) for column in columns]
    with suppress(pa.ArrowException):
        return pa.concat_tables(tables, promote_options="permissive")["cells"]
    return pa.concat_tables(pa.table({"cells": as_text(table["cells"])}) for table in tables)["cells"]


def to_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _to_texts(cells: Sequence[Any]) -> pa.Array:
    def spell(cell: Any) -> bytes:
        # Encoding replaces the lone surrogates that cut-off emoji leave in JSON.
        return (to_json(cell) if isinstance(cell, list | dict) else str(cell)).encode("utf-8", "replace")

    return pa.array([None if _is_missing(cell) else spell(cell) for cell in cells], pa.string())


def _is_missing(cell: Any) -> bool:
    return cell is None or (isinstance(cell, float) and cell != cell)
