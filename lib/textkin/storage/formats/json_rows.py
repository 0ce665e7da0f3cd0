"""JSON Lines, JSON, and plain text with one document a line."""

import io
import json
from collections.abc import Collection, Iterator
from itertools import chain
from typing import Any

import pyarrow as pa

from textkin.errors import InputError
from textkin.storage.formats.records import Choice, Records, check_cells, column_key

_DEEPEST = 32
_TOO_DEEP = object()
_decode = json.JSONDecoder(strict=False).decode


def _filled_lines(text: str) -> Iterator[tuple[int, str]]:
    """Not `splitlines`, which also splits at characters that are ordinary inside a text."""
    lines = enumerate(io.StringIO(text, newline=None), 1)
    return ((number, line.removesuffix("\n")) for number, line in lines if not line.isspace())


def parse_lines(text: str) -> Records:
    lines = dict(_filled_lines(text))
    return Records(pa.table({"text": pa.array(lines.values(), pa.string())}), list(lines))


def parse_json(text: str, name: str, expected: Collection[str], choose: Choice, is_lines: bool) -> Records:
    """One JSON value, or one on each line: programs save either under either suffix."""
    try:
        value = _decode(text) if text and not text.isspace() else []
    except (ValueError, RecursionError) as error:
        if is_lines or str(error).startswith("Extra data"):
            return _to_records({n: _decode_line(line) for n, line in _filled_lines(text)}, name, choose)
        if isinstance(error, RecursionError):
            raise InputError(f"{name} is nested more than {_DEEPEST} levels deep; flatten it.") from None
        raise InputError(f"{name} is not valid JSON ({error}); repair it there.") from None
    if isinstance(value, dict) and not is_lines:
        value = _rows_in(value, name, set(map(column_key, expected)))
    return _to_records(dict(enumerate(value if isinstance(value, list) else [value], 1)), name, choose)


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
        return isinstance(member, dict) and any(
            isinstance(cell, str) and column_key(key) in expected - {"id", "label"}
            for key, cell in member.items()
        )

    members = list(value.values())
    if is_row(value) or not members:
        return [value]
    if all(map(is_row, members)):
        return [row if "id" in map(column_key, row) else {"id": key} | row for key, row in value.items()]
    match value:
        case {"columns": list(header), "data": list(rows)} if all(isinstance(row, list) for row in rows):
            return [dict(zip(map(str, header), row, strict=False)) for row in rows]
    tables = [
        member for member in members if member and isinstance(member, list) and isinstance(member[0], dict)
    ]
    if len(tables) > 1:
        raise InputError(f"{name} holds several lists of rows; save each in a file of its own.")
    if tables or not all(isinstance(member, list | dict) for member in members):
        return tables[0] if tables else [value]
    by_index: dict[Any, dict[str, Any]] = {}
    for column, cells in value.items():
        for index, cell in cells.items() if isinstance(cells, dict) else enumerate(cells):
            by_index.setdefault(index, {})[column] = cell
    return list(by_index.values())


def _to_records(values: dict[int, Any], source: str, choose: Choice) -> Records:
    rows = [{"text": value} if isinstance(value, str) else value for value in values.values()]
    problems = {}
    for number, row in enumerate(rows):
        if row is _TOO_DEEP or (isinstance(row, dict) and _is_too_deep(row)):
            problems[number], rows[number] = f"it is nested more than {_DEEPEST} levels deep", {}
        elif not isinstance(row, dict):
            problems[number], rows[number] = "it is not a valid JSON object", {}
    names = choose(list(dict.fromkeys(chain.from_iterable(rows)))) or ["text"]
    check_cells(source, len(rows), len(names), sum(map(len, rows)))
    columns = ((name, [row.get(name) for row in rows]) for name in names)
    return Records.from_columns(columns, list(values), problems)


def _is_too_deep(row: dict[str, Any]) -> bool:
    cells: Collection[Any] = row.values()
    for _ in range(_DEEPEST):
        if {list, dict}.isdisjoint(map(type, cells)):
            return False
        nested = (cell for cell in cells if isinstance(cell, list | dict))
        cells = [member for cell in nested for member in (cell.values() if isinstance(cell, dict) else cell)]
    return True
