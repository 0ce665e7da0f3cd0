"""Reading one file as a table, whatever its format."""

from collections.abc import Collection

import pyarrow.parquet as pq

from textkin.errors import InputError
from textkin.storage.address import Address
from textkin.storage.decoding import read_text
from textkin.storage.formats.delimited import parse_delimited
from textkin.storage.formats.json_rows import parse_json, parse_lines
from textkin.storage.formats.records import Choice, Records

TABLE_FORMATS = (".parquet", ".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".xlsx")


def read_records(
    address: Address,
    expected: Collection[str],
    encoding: str | None = None,
    sheet: str | None = None,
    choose: Choice = list,
) -> Records:
    """`expected` are column names that help to find the header."""
    match address.format:
        case ".parquet":
            with address.reading():
                table = pq.read_table(address.path, filesystem=address.filesystem)
            return Records(table, range(1, len(table) + 1))
        case ".xlsx":
            from textkin.storage.formats.workbook import parse_workbook

            return parse_workbook(address, sheet, expected, choose)
        case ".csv" | ".tsv":
            return parse_delimited(read_text(address, encoding), str(address), expected, choose)
        case ".json" | ".jsonl" | ".ndjson" as suffix:
            return parse_json(read_text(address, encoding), str(address), expected, choose, suffix != ".json")
        case ".txt":
            return parse_lines(read_text(address, encoding))
    raise InputError(f"The format of {address} is not known; save it as {', '.join(TABLE_FORMATS)} or .txt.")
