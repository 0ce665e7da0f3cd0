"""CSV and TSV, whichever separator and quoting they really use."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from textkin.errors import InputError
from textkin.io.address import LARGEST_FILE
from textkin.io.formats import grid
from textkin.io.formats.profile import ColumnProfile, even_sample, is_code, shape
from textkin.io.formats.records import ColumnRequest, Records

HIVE_SEPARATOR = "\x01"
ONE_COLUMN = "\x1f"  # a separator that no file uses
SEPARATORS = f"\t{HIVE_SEPARATOR};,|"
SAMPLE_CHARACTERS = 2**20
# Programs that write these often quote nothing.
_SELDOM_QUOTED = ("\t", HIVE_SEPARATOR, ONE_COLUMN)
_BACKSLASHED_CELL = re.compile(r'(?<![^\t\x01;,|\r\n])"(?:[^"\\]|\\.)*+"', re.DOTALL)


class SeparatorFit(NamedTuple):
    """How well a separator cuts a file. The greater is the better."""

    names: int  # of those expected, in the header
    is_even: bool  # the rows are as wide as the header
    width: int


def parse_delimited(text: str, name: str, request: ColumnRequest, separator: str | None = None) -> Records:
    separator = separator or find_separator(text, request)[0]
    if not request.header:
        text = re.sub(r"\Asep=.(?=[\r\n])", "", text)  # a hint to Excel
    if separator == HIVE_SEPARATOR:  # where \N is null
        text = re.sub(r"(?<![^\x01\n])\\N(?![^\x01\r\n])", "", text)
    rows = grid.without_empty_rows(_split(text, name, separator))
    records = grid.to_records(rows, name, request)
    if separator == ONE_COLUMN and (line := _rare_quoted_lines(rows)):
        records = records.with_note(
            f"In {name}, quotes make one document of line {line} and those after it; "
            "if they are stray, add --format txt."
        )
    return records.with_layout(format={"\t": "TSV", HIVE_SEPARATOR: "delimited text"}.get(separator, "CSV"))


def sample_rows(text: str, separator: str) -> list[grid.Row]:
    return grid.without_empty_rows(
        islice(_rows(text[:SAMPLE_CHARACTERS], separator), 4 * grid.HEADER_SEARCH_ROWS)
    )


def find_separator(text: str, request: ColumnRequest) -> tuple[str, SeparatorFit]:
    """The one whose header has most of the expected names, and then whose rows best match that header."""
    sample = text[:SAMPLE_CHARACTERS]
    fits = {
        separator: _fit(sample, separator, request.names) for separator in SEPARATORS if separator in sample
    }
    best = max(fits, key=lambda separator: fits[separator], default=None)
    return (best, fits[best]) if best and fits[best].width > 1 else (ONE_COLUMN, SeparatorFit(0, False, 1))


def is_punctuation(separator: str, text: str) -> bool:
    """People type a space after a comma, and programs seldom do."""
    sample = text[:SAMPLE_CHARACTERS]
    return separator in ",;" and sample.count(f"{separator} ") > 0.9 * sample.count(separator)


def _fit(sample: str, separator: str, expected: Collection[str]) -> SeparatorFit:
    if not (rows := sample_rows(sample, separator)):
        return SeparatorFit(0, False, 0)
    header, *body = (cells for _, cells in rows[grid.first_row(rows, expected) :])
    names = grid.names_found(header, expected)
    # Some programs end each row, but not the header, with a separator.
    as_wide = sum(len(cells) == len(header) or cells[len(header) :] == ("",) for cells in body)
    is_even = len(header) > 1 and as_wide > 0.8 * len(body)
    # Sentences hold commas too, but not so many each, and not in every one.
    uncut = sum(len(cells) == 1 for _, cells in rows)
    is_prose = not (names or is_even) and (uncut > 0.3 * len(rows) or is_punctuation(separator, sample))
    return SeparatorFit(names, is_even, 1 if is_prose and body else len(header))


def _split(text: str, name: str, separator: str) -> list[grid.Row]:
    rows, line = [], ""
    try:
        rows = list(_rows(text, separator, strict=True))
    except csv.Error as error:
        line = str(error)
    if '\\"' in text and (line or len({len(cells) for _, cells in rows} - {0}) > 1):
        with suppress(csv.Error):
            unescaped = list(_rows(_BACKSLASHED_CELL.sub(_with_doubled_quotes, text), separator, strict=True))
            if len({len(cells) for _, cells in unescaped} - {0}) == 1:
                return unescaped
    if line and separator not in _SELDOM_QUOTED:
        raise InputError(
            f"{name} has a stray quote in the row at line {line}; "
            "close it, or double it inside a quoted cell."
        )
    if line or (_has_bare_quote(text, rows) if separator == ONE_COLUMN else _swallows_rows(rows, separator)):
        return list(_rows_despite_quotes(text, separator))
    return rows


def _has_bare_quote(text: str, rows: list[grid.Row]) -> bool:
    """A program that quotes would have quoted that cell, so this file's quotes are part of its texts."""
    if not (numbers := [number for number, cells in rows if cells and '"' in cells[0]]):
        return False
    lines = io.StringIO(text, newline="").readlines()
    return sum(not lines[number - 1].lstrip().startswith('"') for number in numbers) > len(numbers) / 2


def _rare_quoted_lines(rows: list[grid.Row]) -> int | None:
    """Where a cell of several lines starts, if few have them. In one column, two stray quotes look alike."""
    numbers = [number for number, cells in rows if _has_break(cells[0])]
    return numbers[0] if 0 < len(numbers) <= max(1, len(rows) / 100) else None


def _with_doubled_quotes(cell: re.Match[str]) -> str:
    """Spark escapes with a backslash, but only inside quotes."""
    return re.sub(r'\\(["\\])', lambda escape: '""' if escape[1] == '"' else "\\", cell[0])


def _rows(text: str, separator: str, **dialect: Any) -> Iterator[grid.Row]:
    csv.field_size_limit(LARGEST_FILE)
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, **dialect)
    line = 1
    try:
        for cells in reader:
            yield line, tuple(cells)  # which, unlike a list, the garbage collector stops visiting
            line = reader.line_num + 1
    except csv.Error:
        raise csv.Error(line) from None


def _swallows_rows(rows: list[grid.Row], separator: str) -> bool:
    """Whether quotes that open texts paired with quotes in later texts, around the rows between.

    A program either quotes or does not, so this holds for most cells of several lines, or for none.
    """
    if not rows or (rows[-1][0] == len(rows) and not any(map(_has_break, rows[-1][1]))):
        return False
    broken = (cells for _, cells in rows if any(map(_has_break, cells)))
    spanning = list(islice(broken, grid.HEADER_SEARCH_ROWS))
    suspects = [cells for cells in spanning if _are_rows(_lines_of(cells, separator), separator)]
    if len(suspects) <= len(spanning) / 2:
        return False
    columns = ColumnProfile.of_columns(cells for _, cells in even_sample(rows[1:]))
    return sum(_has_other_cells(cells, separator, columns) for cells in suspects) > len(spanning) / 2


def _has_break(cell: str) -> bool:
    return "\n" in cell or "\r" in cell


def _lines_of(cells: Sequence[str], separator: str) -> list[str]:
    return re.split(r"[\r\n]+", separator.join(cells))


def _are_rows(lines: Sequence[str], separator: str) -> bool:
    """Nearly all have as many separators as the first."""
    gaps = [line.count(separator) for line in lines if line.strip()]
    return len(gaps) > 1 and gaps[0] > 0 and gaps.count(gaps[0]) > 0.7 * len(gaps)


def _has_other_cells(row: Sequence[str], separator: str, columns: Sequence[ColumnProfile]) -> bool:
    """A real line of text may have as many separators as a row has, but not a row's ids or classes."""
    is_tab = separator in _SELDOM_QUOTED

    def fits(cell: str, column: ColumnProfile) -> bool:
        if column.has_codes:
            return is_code(cell) and (is_tab or shape(cell) in map(shape, column.cells))
        if is_tab and not column.has_prose:
            return 0 < len(cell.strip()) <= 2 * max(map(len, column.cells), default=0)
        return column.has_classes and cell in column.counts

    others = [place for place, cell in enumerate(row[: len(columns)]) if not _has_break(cell)]
    if is_tab and all(columns[place].has_prose for place in others):
        return True
    lines = [cells for line in _lines_of(row, separator) if len(cells := line.split(separator)) == len(row)]
    fitting = sum(any(fits(cells[place], columns[place]) for place in others) for cells in lines)
    return fitting > max(1, 0.7 * len(lines))


def _rows_despite_quotes(text: str, separator: str) -> Iterator[grid.Row]:
    """Where a row's quotes do not pair up, or pair up with another row's, they are part of its text."""
    lines = io.StringIO(text, newline="").readlines()
    start = 0
    while start < len(lines):
        rest = map(lines.__getitem__, range(start, len(lines)))
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            cells, taken = next(reader), reader.line_num
            is_stray = taken > 1 and (
                separator == ONE_COLUMN or _are_rows(lines[start : start + taken], separator)
            )
        except csv.Error:
            is_stray = True
        if is_stray:
            cells, taken = lines[start].rstrip("\r\n").split(separator), 1
        yield start + 1, tuple(cells)
        start += taken
