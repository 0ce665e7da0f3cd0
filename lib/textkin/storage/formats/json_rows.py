"""JSON Lines, JSON, and plain text with one document a line."""

import io
import json
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from textkin.errors import InputError
from textkin.storage.formats.records import Records, to_column

_DEEPEST = 32


def _filled_lines(text: str) -> Iterator[tuple[int, str]]:
    """Not `splitlines`, which also splits at characters that are ordinary inside a text."""
    lines = enumerate(io.StringIO(text, newline=None), 1)
    return ((number, line.removesuffix("\n")) for number, line in lines if not line.isspace())


def parse_lines(text: str) -> Records:
    lines = dict(_filled_lines(text))
    return Records(pa.table({"text": pa.array(lines.values(), pa.string())}), list(lines))


def parse_json_lines(text: str) -> Records:
    values: dict[int, Any] = {}
    for number, line in _filled_lines(text):
        try:
            values[number] = json.loads(line, strict=False)
        except (ValueError, RecursionError):
            values[number] = None
    return _to_records(values)


def parse_json(text: str, name: str) -> Records:
    """A list of rows, alone or as the only list in an object; an object of columns; or JSON Lines."""
    try:
        value = json.loads(text.strip() or "[]", strict=False)
    except RecursionError:
        raise InputError(f"{name} is nested more than {_DEEPEST} levels deep; save a list of rows.") from None
    except ValueError as error:
        if str(error).startswith("Extra data"):  # Spark and pandas call JSON Lines ".json"
            return parse_json_lines(text)
        raise InputError(f"{name} is not valid JSON ({error}); repair it there.") from None
    return _to_records(dict(enumerate(_rows_in(value), 1)))


def _rows_in(value: Any) -> list[Any]:
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    members = list(value.values())
    tables = [
        member for member in members if member and isinstance(member, list) and isinstance(member[0], dict)
    ]
    if len(tables) == 1:
        return tables[0]
    if members and all(isinstance(member, list | dict) for member in members):
        columns = {
            name: cells if isinstance(cells, dict) else dict(enumerate(cells))
            for name, cells in value.items()
        }
        rows = dict.fromkeys(row for cells in columns.values() for row in cells)
        return [{name: cells.get(row) for name, cells in columns.items()} for row in rows]
    return [value]


def _to_records(values: dict[int, Any]) -> Records:
    rows = [{"text": value} if isinstance(value, str) else value for value in values.values()]
    problems = {}
    for number, row in enumerate(rows):
        if not isinstance(row, dict):
            problems[number], rows[number] = "it is not a valid JSON object", {}
        elif _is_too_deep(row):
            problems[number], rows[number] = f"it is nested more than {_DEEPEST} levels deep", {}
    names = dict.fromkeys(name for row in rows for name in row) or ["text"]
    table = pa.table({name: to_column([row.get(name) for row in rows]) for name in names})
    return Records(table, list(values), problems)


def _is_too_deep(row: dict[str, Any]) -> bool:
    level: list[Any] = [row]
    for _ in range(_DEEPEST):
        members = (
            member for value in level for member in (value.values() if isinstance(value, dict) else value)
        )
        if not (level := [member for member in members if isinstance(member, list | dict)]):
            return False
    return True
