"""Writing a table as a file that people open: .xlsx, .csv, .jsonl or .parquet."""

import csv
import datetime
import io
import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from textkin.errors import InputError
from textkin.io.address import Address
from textkin.io.exports.column_types import for_spreadsheet
from textkin.io.formats.cells import to_json

_EXCEL_ROWS, _EXCEL_COLUMNS, _EXCEL_CELL_CHARACTERS, _EXCEL_DIGITS = 1_048_576, 16_384, 32_767, 15
_TIME_PATTERNS = {
    datetime.date: "yyyy-mm-dd",
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}
# What a spreadsheet would run as a formula. A plain number is harmless, and should stay a number.
_FORMULA = re.compile(r"(?![+-]?\d+([.,]\d+)?\Z)\s*[=+\-@]")


def write_spreadsheet(tables: Iterator[pa.Table], address: Address) -> None:
    """From the parts of a table, of which there is at least one."""
    first = next(tables)
    with address.writing() as stream:
        WRITERS[address.format](first.schema, chain([first], tables), stream)


def _rows(tables: Iterable[pa.Table], holds_nanoseconds: bool = True) -> Iterator[tuple[Any, ...]]:
    for batch in (batch for table in tables for batch in table.to_batches(max_chunksize=10_000)):
        columns = for_spreadsheet(pa.table(batch), holds_nanoseconds).columns
        yield from zip(*(column.to_pylist() for column in columns), strict=True)


def _write_parquet(schema: pa.Schema, tables: Iterable[pa.Table], stream: pa.NativeFile) -> None:
    with pq.ParquetWriter(stream, schema) as writer:
        for table in tables:
            writer.write_table(table)


def _write_json_lines(schema: pa.Schema, tables: Iterable[pa.Table], stream: pa.NativeFile) -> None:
    for row in _rows(tables):
        stream.write(f"{to_json(dict(zip(schema.names, row, strict=True)))}\n".encode())


def _write_csv(schema: pa.Schema, tables: Iterable[pa.Table], stream: pa.NativeFile) -> None:
    def as_text(cell: Any) -> Any:
        if isinstance(cell, list | dict):
            return to_json(cell)
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    # Without the byte order mark, Excel reads UTF-8 as the local code page.
    with io.TextIOWrapper(stream, "utf-8-sig", newline="") as text:
        csv.writer(text).writerows(map(as_text, row) for row in chain([schema.names], _rows(tables)))


def _write_workbook(schema: pa.Schema, tables: Iterable[pa.Table], stream: pa.NativeFile) -> None:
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
        sheet = workbook.add_worksheet()
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, rows, len(schema) - 1)
        sheet.set_column(0, len(schema) - 1, 20)
        formats = {kind: workbook.add_format({"num_format": text}) for kind, text in _TIME_PATTERNS.items()}
        for row, cells in enumerate(chain([schema.names], _rows(held, holds_nanoseconds=False))):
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
    stream.write(content.getbuffer())


def _is_exact_in_excel(cell: Any) -> bool:
    if isinstance(cell, int | Decimal):
        return (
            len(Decimal(cell).normalize().as_tuple().digits) <= _EXCEL_DIGITS
            and abs(cell) < 10**_EXCEL_DIGITS
        )
    if isinstance(cell, datetime.date):
        return cell.year >= 1900
    return isinstance(cell, float | datetime.time | datetime.timedelta)


WRITERS = {
    ".xlsx": _write_workbook,
    ".csv": _write_csv,
    ".jsonl": _write_json_lines,
    ".parquet": _write_parquet,
}
