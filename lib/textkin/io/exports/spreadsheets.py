"""Writing a table as a file that people open: .xlsx, .csv, .jsonl or .parquet."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from textkin.io.address import Address
from textkin.io.exports.column_types import python_rows
from textkin.io.exports.workbooks import Sheet, write_workbook
from textkin.io.formats.cells import to_json

# What a spreadsheet would run as a formula. A plain number is harmless, and should stay a number.
_FORMULA = re.compile(r"(?![+-]?\d+([.,]\d+)?\Z)\s*[=+\-@]")


def write_spreadsheet(tables: Iterator[pa.Table], address: Address, overview: Sequence[Sheet] = ()) -> None:
    """From the parts of a table, of which there is at least one. Only a workbook can have an `overview`."""
    first = next(tables)
    with address.writing() as stream:
        write = partial(write_workbook, overview=overview) if overview else WRITERS[address.format]
        write(first.schema, chain([first], tables), stream)


def _write_parquet(schema: pa.Schema, tables: Iterable[pa.Table], stream: pa.NativeFile) -> None:
    with pq.ParquetWriter(stream, schema) as writer:
        for table in tables:
            writer.write_table(table)


def _write_json_lines(schema: pa.Schema, tables: Iterable[pa.Table], stream: pa.NativeFile) -> None:
    for row in python_rows(tables):
        stream.write(f"{to_json(dict(zip(schema.names, row, strict=True)))}\n".encode())


def _write_csv(schema: pa.Schema, tables: Iterable[pa.Table], stream: pa.NativeFile) -> None:
    def as_text(cell: Any) -> Any:
        if isinstance(cell, list | dict):
            return to_json(cell)
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    # Without the byte order mark, Excel reads UTF-8 as the local code page.
    with io.TextIOWrapper(stream, "utf-8-sig", newline="") as text:
        csv.writer(text).writerows(map(as_text, row) for row in chain([schema.names], python_rows(tables)))


WRITERS: dict[str, Callable[[pa.Schema, Iterable[pa.Table], pa.NativeFile], None]] = {
    ".xlsx": write_workbook,
    ".csv": _write_csv,
    ".jsonl": _write_json_lines,
    ".parquet": _write_parquet,
}
