"""JSON Lines and JSON."""

import io
import json
from collections.abc import Collection, Iterator
from itertools import chain
from typing import Any

from textkin.errors import InputError
from textkin.io.formats import grid
from textkin.io.formats.nested import value_at
from textkin.io.formats.records import ColumnRequest, Layout, Records, check_cells, column_key

_DEEPEST = 32
_TOO_DEEP = object()
_decode = json.JSONDecoder(strict=False).decode


def filled_lines(text: str) -> Iterator[tuple[int, str]]:
    """Not `splitlines`, which also splits at characters that are ordinary inside a text."""
    lines = enumerate(io.StringIO(text, newline=None), 1)
    return ((number, line.removesuffix("\n")) for number, line in lines if not line.isspace())


def parse_json(text: str, name: str, request: ColumnRequest, is_lines: bool) -> Records:
    """One JSON value, or one on each line: programs save either under either suffix."""
    try:
        value = _decode(text) if text and not text.isspace() else []
    except (ValueError, RecursionError) as error:
        if is_lines or str(error).startswith("Extra data"):
            values = {number: _decode_line(line) for number, line in filled_lines(text)}
            return _to_records(values, name, request).with_layout(format="JSON Lines")
        if isinstance(error, RecursionError):
            raise InputError(f"{name} is nested more than {_DEEPEST} levels deep; flatten it.") from None
        raise InputError(f"{name} is not valid JSON ({error}); repair it there.") from None
    if isinstance(value, dict) and not is_lines:
        value = _rows_in(value, name, set(map(column_key, request.names)))
    values = dict(enumerate(value if isinstance(value, list) else [value], 1))
    return _to_records(values, name, request).with_layout(format="JSON")


def _decode_line(line: str) -> Any:
    try:
        return _decode(line)
    except ValueError:
        return None
    except RecursionError:
        return _TOO_DEEP


def _rows_in(value: dict[str, Any], name: str, expected: set[str]) -> list[Any]:
    """An object is one row, a wrapper around a list of rows, or a table in one of pandas's layouts."""

    def is_row(member: Any) -> bool:
        # A wrapper may well have an id or a label of its own.
        paths = (name.split(".") for name in expected - {"id", "label"})
        return isinstance(member, dict) and any(
            isinstance(value_at(member, keys), str) or isinstance(value_at(member, [".".join(keys)]), str)
            for keys in paths
        )

    members = list(value.values())
    if is_row(value) or not members:
        return [value]
    if all(map(is_row, members)):
        return [row if "id" in map(column_key, row) else {"id": key} | row for key, row in value.items()]
    match value:
        case {"columns": list(header), "data": list(rows)} if all(isinstance(row, list) for row in rows):
            return [dict(zip(map(str, header), row, strict=False)) for row in rows]
    tables = _lists_of_rows(members)
    # An export may put its users or its groups beside its documents.
    tables = [rows for rows in tables if any(map(is_row, rows))] or tables
    if len(tables) > 1:
        raise InputError(
            f"{name} holds several lists of rows; name a field of one with --text-column, "
            "or save each in a file of its own."
        )
    if tables or not all(isinstance(member, list | dict) for member in members):
        return tables[0] if tables else [value]
    by_index: dict[Any, dict[str, Any]] = {}
    for column, cells in value.items():
        for index, cell in cells.items() if isinstance(cells, dict) else enumerate(cells):
            by_index.setdefault(index, {})[column] = cell
    return list(by_index.values())


def _lists_of_rows(members: list[Any]) -> list[list[Any]]:
    """The outermost ones."""
    for _ in range(_DEEPEST):
        lists = (member for member in members if isinstance(member, list))
        if found := [rows for rows in lists if rows and isinstance(rows[0], dict)]:
            return found
        members = [inner for member in members if isinstance(member, dict) for inner in member.values()]
    return []


def _to_records(values: dict[int, Any], source: str, request: ColumnRequest) -> Records:
    if values and all(isinstance(row, list) and not _is_too_deep({"": row}) for row in values.values()):
        cells = ((line, ["" if cell is None else cell for cell in row]) for line, row in values.items())
        return grid.to_records(grid.without_empty_rows(cells), source, request)
    rows = [{"text": value} if isinstance(value, str) else value for value in values.values()]
    problems = {}
    for number, row in enumerate(rows):
        if row is _TOO_DEEP or (isinstance(row, dict) and _is_too_deep(row)):
            problems[number], rows[number] = f"it is nested more than {_DEEPEST} levels deep", {}
        elif not isinstance(row, dict):
            problems[number], rows[number] = "it is not a valid JSON object", {}
    offered = list(dict.fromkeys(chain.from_iterable(rows)))
    names = request.choose(offered) or ["text"]
    check_cells(source, len(rows), len(names), sum(map(len, rows)))
    columns = ((name, [row.get(name) for row in rows]) for name in names)
    return Records.from_columns(columns, list(values), problems, Layout(columns=tuple(offered)))


def _is_too_deep(row: dict[str, Any]) -> bool:
    cells: Collection[Any] = row.values()
    for _ in range(_DEEPEST):
        if {list, dict}.isdisjoint(map(type, cells)):
            return False
        nested = (cell for cell in cells if isinstance(cell, list | dict))
        cells = [member for cell in nested for member in (cell.values() if isinstance(cell, dict) else cell)]
    return True
