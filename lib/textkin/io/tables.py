"""Reading one file as a table, whatever its format."""

import re
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.parquet as pq

from textkin.errors import InputError
from textkin.io.address import Address
from textkin.io.columns import Columns
from textkin.io.decoding import decode
from textkin.io.formats.delimited import parse_delimited
from textkin.io.formats.json_rows import parse_json
from textkin.io.formats.plain import parse_lines, parse_text
from textkin.io.formats.records import ColumnRequest, Layout, Records
from textkin.io.formats.tagged import parse_records

WORKBOOKS = ("xlsx", "xls", "ods")
# Text whose layout is found from its lines. `--format txt` looks for none.
ANY_TEXT = "any text"
_BY_SUFFIX = {
    **{f".{name}": name for name in ("parquet", "orc", "csv", "tsv", "json", "jsonl", "mbox", *WORKBOOKS)},
    ".ndjson": "jsonl",
    ".tab": "tsv",
    ".xlsm": "xlsx",
    **dict.fromkeys((".ris", ".nbib", ".enw", ".ciw"), "records"),
    **dict.fromkeys((".txt", ".bib"), ANY_TEXT),
}
_BY_FIRST_BYTES = {b"PAR": "parquet", b"ORC": "orc"}
# Hive, Spark's RDDs and Trino give their files no suffix.
_PART_FILE = re.compile(r"(?:\d{5,}_\d+(?:_copy_\d+)?|part-[\w-]+|\d{8}_\d{6}_\d{5}_[\w-]+)(?:\.gz)?")


@dataclass(frozen=True)
class Reading:
    """How the user asks for the input to be read."""

    columns: Columns
    encoding: str | None = None
    sheet: str | None = None
    format: str | None = None
    header: bool = True

    @property
    def request(self) -> ColumnRequest:
        return ColumnRequest(self.columns.expected, self.columns.to_read, self.header)


def is_table(file: Address) -> bool:
    """Whether, in a folder, a file of this name holds rows."""
    return _BY_SUFFIX.get(file.format, ANY_TEXT) != ANY_TEXT or bool(_PART_FILE.fullmatch(file.name))


def format_by_suffix(suffix: str) -> str | None:
    return _BY_SUFFIX.get(suffix)


def format_of(address: Address, given: str | None = None) -> str | None:
    if given or address.format:
        return given or format_by_suffix(address.format)
    with address.open() as file:
        start = file.read(5)
    # A text may start with those letters too, but goes on with more of them.
    return ANY_TEXT if start.decode("latin-1").isprintable() else _BY_FIRST_BYTES.get(start[:3], ANY_TEXT)


def read_records(address: Address, reading: Reading, request: ColumnRequest) -> Records:
    match format_ := format_of(address, reading.format):
        case None:
            raise InputError(
                f"The format of {address} is not known; name it with --format, such as csv, jsonl or txt, "
                "or save it as one of those."
            )
        case "parquet":
            with address.reading():
                table = pq.read_table(address.path, filesystem=address.filesystem)
            return Records(table, range(1, len(table) + 1), layout=Layout("Parquet"))
        case "orc":
            table = _read_orc(address)
            return Records(table, range(1, len(table) + 1), layout=Layout("ORC"))
        case "xlsx" | "xls" | "ods":
            from textkin.io.formats.workbook import parse_workbook

            return parse_workbook(address, reading.sheet, request)
        case "mbox":
            from textkin.io.formats.mail import parse_mbox

            return parse_mbox(address.read_bytes())
    text, encoding = decode(address, reading.encoding)
    return _parse(text, str(address), format_, request).with_layout(encoding=encoding)


def _read_orc(address: Address) -> pa.Table:
    """Never from Python's bytes: a thread of Arrow's that frees them can hang Python's exit."""
    from pyarrow import orc

    with address.open() as file:
        if address.is_gzipped:
            (unpacked := pa.BufferOutputStream()).write(address.read_bytes())
            return orc.read_table(pa.BufferReader(unpacked.getvalue()))
        address.check_size(file.size())
        return orc.read_table(file)


def _parse(text: str, name: str, format_: str, request: ColumnRequest) -> Records:
    match format_:
        case "csv" | "tsv":
            return parse_delimited(text, name, request)
        case "json" | "jsonl":
            return parse_json(text, name, request, format_ == "jsonl")
        case "records":
            return parse_records(text, name)
        case "txt":
            return parse_lines(text)
    return parse_text(text, name, request)
