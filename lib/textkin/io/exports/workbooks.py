"""Writing an Excel workbook: a table of any types, and sheets that are laid out for reading."""

import datetime
import io
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import chain
from typing import Any, Literal, NamedTuple

import pyarrow as pa

from textkin.errors import InputError
from textkin.io.exports.column_types import python_rows
from textkin.io.formats.cells import to_json

# The first two sheets of a workbook that has an overview.
TOPICS, DOCUMENTS = "Topics", "Documents"

_EXCEL_ROWS, _EXCEL_COLUMNS, _EXCEL_CELL_CHARACTERS, _EXCEL_DIGITS = 1_048_576, 16_384, 32_767, 15
_TIME_PATTERNS = {
    datetime.date: "yyyy-mm-dd",
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}
_LOOKS: dict[str, dict[str, Any]] = {
    "text": {"text_wrap": True},
    "count": {"num_format": "#,##0"},
    "share": {"num_format": "0.0%"},
}
_HEADER = {"bold": True, "text_wrap": True, "bottom": 1, "bg_color": "#EEF2F7", "valign": "bottom"}
_BAR = {"type": "data_bar", "bar_solid": True, "bar_color": "#A9C7E8", "min_type": "num", "min_value": 0}


class Column(NamedTuple):
    header: str
    cells: Sequence[str | float | None]
    width: int
    kind: Literal["text", "count", "share"] = "text"
    note: str | None = None  # shown over the header


class Sheet(NamedTuple):
    name: str
    columns: Sequence[Column]


def write_workbook(
    schema: pa.Schema, tables: Iterable[pa.Table], stream: pa.NativeFile, overview: Sequence[Sheet] = ()
) -> None:
    """The table comes after the first sheet of the `overview`."""
    import xlsxwriter

    rows, held = 0, []
    for part in tables:
        rows += len(part)
        held += [part] if rows < _EXCEL_ROWS else []
    if rows >= _EXCEL_ROWS or len(schema) > _EXCEL_COLUMNS:
        raise InputError(
            f"Excel cannot hold {rows:,} rows of {len(schema):,} columns; export to .csv or .jsonl."
        )
    content = io.BytesIO()
    with xlsxwriter.Workbook(
        content, {"constant_memory": True, "remove_timezone": True, "use_zip64": True}
    ) as workbook:
        for sheet in overview[:1]:
            _write_sheet(workbook, sheet)
        _write_table(workbook, DOCUMENTS if overview else None, schema, held)
        for sheet in overview[1:]:
            _write_sheet(workbook, sheet)
    stream.write(content.getbuffer())


def _write_table(workbook: Any, name: str | None, schema: pa.Schema, tables: Sequence[pa.Table]) -> None:
    sheet = workbook.add_worksheet(name)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, sum(map(len, tables)), len(schema) - 1)
    sheet.set_column(0, len(schema) - 1, 20)
    formats = {kind: workbook.add_format({"num_format": text}) for kind, text in _TIME_PATTERNS.items()}
    for row, cells in enumerate(chain([schema.names], python_rows(tables, holds_nanoseconds=False))):
        for column, cell in enumerate(cells):
            if cell is None or _is_exact_in_excel(cell):
                timed = next((formats[kind] for kind in type(cell).__mro__ if kind in formats), None)
                sheet.write(row, column, cell, timed)
                continue
            text = to_json(cell) if isinstance(cell, list | dict) else str(cell)
            if len(text.encode("utf-16-le")) > 2 * _EXCEL_CELL_CHARACTERS:  # an emoji counts twice
                raise InputError(
                    f"Row {row} of {schema.names[column]!r} is longer than an Excel cell; "
                    "export to .csv or .jsonl."
                )
            sheet.write_string(row, column, text)


def _write_sheet(workbook: Any, described: Sheet) -> None:
    sheet, columns = workbook.add_worksheet(described.name), described.columns
    rows, header = len(columns[0].cells), workbook.add_format(_HEADER)
    looks = {kind: workbook.add_format(look | {"valign": "top"}) for kind, look in _LOOKS.items()}
    sheet.freeze_panes(1, 1)
    sheet.autofilter(0, 0, rows, len(columns) - 1)
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)
    for place, column in enumerate(columns):
        sheet.set_column(place, place, column.width)
        sheet.write_string(0, place, column.header, header)
        if column.note:
            sheet.write_comment(0, place, column.note)
        if column.kind == "share":
            # One scale for all, so that bars compare across columns.
            longest = max(
                cell for other in columns if other.kind == "share" for cell in other.cells if cell is not None
            )
            sheet.conditional_format(1, place, rows, place, _BAR | {"max_type": "num", "max_value": longest})
    for row, cells in enumerate(zip(*(column.cells for column in columns), strict=True), 1):
        for place, cell in enumerate(cells):
            if cell is not None:  # `write` would take a text that starts with = for a formula
                write = sheet.write_string if isinstance(cell, str) else sheet.write_number
                write(row, place, cell, looks[columns[place].kind])


def _is_exact_in_excel(cell: Any) -> bool:
    if isinstance(cell, int | Decimal):
        return (
            len(Decimal(cell).normalize().as_tuple().digits) <= _EXCEL_DIGITS
            and abs(cell) < 10**_EXCEL_DIGITS
        )
    if isinstance(cell, datetime.date):
        return cell.year >= 1900
    return isinstance(cell, float | datetime.time | datetime.timedelta)
