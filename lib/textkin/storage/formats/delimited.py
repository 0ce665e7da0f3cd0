"""CSV and TSV, whichever separator they really use."""

import csv
import io
from collections.abc import Collection, Iterator
from itertools import islice
from typing import Any

from textkin.errors import InputError
from textkin.storage.address import LARGEST_FILE
from textkin.storage.formats import grid
from textkin.storage.formats.records import Choice, Records

_SEPARATORS = "\t;,|"
_SAMPLE_CHARACTERS = 2**20
_ONE_COLUMN = "\x1f"  # a separator that no file uses


def parse_delimited(text: str, name: str, expected: Collection[str], choose: Choice) -> Records:
    csv.field_size_limit(LARGEST_FILE)
    separator = _find_separator(text[:_SAMPLE_CHARACTERS], expected)
    try:
        rows = grid.without_empty_rows(_rows(text, separator, strict=True))
    except csv.Error as error:
        if separator not in ("\t", _ONE_COLUMN):
            raise InputError(
                f"{name} has a stray quote in the row at line {error}; "
                "close it, or double it inside a quoted cell."
            ) from None
        # Programs that write tabs, or plain lines, often quote nothing.
        rows = grid.without_empty_rows(_rows(text, separator, quoting=csv.QUOTE_NONE))
    return grid.to_records(rows, name, expected, choose)


def _rows(text: str, separator: str, **dialect: Any) -> Iterator[grid.Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, **dialect)
    line = 1
    try:
        for cells in reader:
            yield line, tuple(cells)  # which, unlike a list, the garbage collector stops visiting
            line = reader.line_num + 1
    except csv.Error:
        raise csv.Error(line) from None


def _find_separator(sample: str, expected: Collection[str]) -> str:
    """The one whose header has most of the expected names, and then whose rows best match that header."""

    def fit(separator: str) -> tuple[int, bool, float]:
        rows = grid.without_empty_rows(islice(_rows(sample, separator), 4 * grid.HEADER_SEARCH_ROWS))
        if not rows:
            return 0, False, 0
        header, *body = (cells for _, cells in rows[grid.find_header(rows, expected) :])
        matching = sum(len(cells) == len(header) for cells in body) / max(len(body), 1)
        return grid.names_found(header, expected), len(header) > 1 and matching > 0.8, len(header)

    fits = {separator: fit(separator) for separator in _SEPARATORS if separator in sample}
    best = max(fits, key=lambda separator: fits[separator], default=None)
    return best if best and fits[best][2] > 1 else _ONE_COLUMN
