"""Fields inside a column, named as in data.text."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from textkin.io.formats.cells import to_column
from textkin.io.formats.records import column_key


def paths_in(name: str, kind: pa.DataType) -> Iterator[str]:
    """The names by which a column's innermost fields can be asked for."""
    if pa.types.is_struct(kind) and kind.num_fields:
        for field in kind:
            yield from paths_in(f"{name}.{field.name}", field.type)
    elif hasattr(kind, "value_field"):
        yield from paths_in(name, kind.value_type)
    else:
        yield name


def field_of(table: pa.Table, path: str) -> pa.ChunkedArray | pa.Array | None:
    """Through a list, a path gives a list of what each member holds."""
    for name, column in zip(table.column_names, table.columns, strict=True):
        if column_key(path).startswith(f"{column_key(name)}."):
            keys = column_key(path).removeprefix(f"{column_key(name)}.").split(".")
            while keys and pa.types.is_struct(column.type):
                if keys[0] not in (fields := [column_key(field.name) for field in column.type]):
                    return None
                column = pc.struct_field(column, fields.index(keys.pop(0)))
            if not keys:
                return column
            cells = [value_at(cell, keys) for cell in column.to_pylist(maps_as_pydicts="lossy")]
            if any(isinstance(cell, list) for cell in cells):
                cells = [None if cell is None else _as_list(cell) for cell in cells]
            if any(cell is not None and cell != [] for cell in cells):
                return to_column(cells)
    return None


def value_at(value: Any, keys: Sequence[str]) -> Any:
    if not keys:
        return value
    if isinstance(value, str):  # as objects that differ in their types are held
        with suppress(ValueError, RecursionError):
            return value_at(parsed, keys) if isinstance(parsed := json.loads(value), dict | list) else None
    if isinstance(value, list):
        found = (_as_list(value_at(member, keys)) for member in value)
        return [cell for cells in found for cell in cells if cell is not None]
    members = value.items() if isinstance(value, dict) else ()
    return next((value_at(each, keys[1:]) for key, each in members if column_key(str(key)) == keys[0]), None)


def _as_list(cell: Any) -> list[Any]:
    return cell if isinstance(cell, list) else [cell]
