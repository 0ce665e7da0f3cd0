"""CSV and TSV, whichever separator and quoting they really use."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import islice, pairwise
from typing import Any, NamedTuple

from textkin.errors import InputError
from textkin.storage.address import LARGEST_FILE
from textkin.storage.formats import grid
from textkin.storage.formats.profile import Profile, is_code, spread
from textkin.storage.formats.records import Records, Wanted

HIVE_SEPARATOR = "\x01"
ONE_COLUMN = "\x1f"  # a separator that no file uses
SEPARATORS = f"\t{HIVE_SEPARATOR};,|"
SAMPLE_CHARACTERS = 2**20
# Programs that write these often quote nothing.
_SELDOM_QUOTED = ("\t", HIVE_SEPARATOR, ONE_COLUMN)
_BACKSLASHED_CELL = re.compile(r'"(?:[^"\\]|\\.)*+"', re.DOTALL)


class Fit(NamedTuple):
    """How well a separator cuts a file. The greater is the better."""

    names: int  # of those expected, in the header
    is_even: bool  # the rows are as wide as the header
    width: int


def parse_delimited(text: str, name: str, wanted: Wanted, separator: str | None = None) -> Records:
    separator = separator or find_separator(text, wanted)[0]
    if not wanted.header:
        text = re.sub(r"\Asep=.(?=[\r\n])", "", text)  # a hint to Excel
    if separator == HIVE_SEPARATOR:  # where \N is null
        text = re.sub(r"(?<![^\x01\n])\\N(?![^\x01\r\n])", "", text)
    records = grid.to_records(grid.without_empty_rows(_split(text, name, separator)), name, wanted)
    return records.described(format={"\t": "TSV", HIVE_SEPARATOR: "delimited text"}.get(separator, "CSV"))


def sample_rows(text: str, separator: str) -> list[grid.Row]:
    csv.field_size_limit(LARGEST_FILE)
    return grid.without_empty_rows(
        islice(_rows(text[:SAMPLE_CHARACTERS], separator), 4 * grid.HEADER_SEARCH_ROWS)
    )


def find_separator(text: str, wanted: Wanted) -> tuple[str, Fit]:
    """The one whose header has most of the expected names, and then whose rows best match that header."""
    sample = text[:SAMPLE_CHARACTERS]
    fits = {
        separator: _fit(sample, separator, wanted.names) for separator in SEPARATORS if separator in sample
    }
    best = max(fits, key=lambda separator: fits[separator], default=None)
    return (best, fits[best]) if best and fits[best].width > 1 else (ONE_COLUMN, Fit(0, False, 1))


def is_punctuation(separator: str, text: str) -> bool:
    """People type a space after a comma, and programs seldom do."""
    sample = text[:SAMPLE_CHARACTERS]
    return separator in ",;" and sample.count(f"{separator} ") > 0.9 * sample.count(separator)


def _fit(sample: str, separator: str, expected: Collection[str]) -> Fit:
    if not (rows := sample_rows(sample, separator)):
        return Fit(0, False, 0)
    header, *body = (cells for _, cells in rows[grid.first_row(rows, expected) :])
    names = grid.names_found(header, expected)
    is_even = len(header) > 1 and sum(len(cells) == len(header) for cells in body) > 0.8 * len(body)
    # Sentences hold commas too, but not so many each, and not in every one.
    uncut = sum(len(cells) == 1 for _, cells in rows)
    is_prose = not (names or is_even) and (uncut > 0.3 * len(rows) or is_punctuation(separator, sample))
    return Fit(names, is_even, 1 if is_prose and body else len(header))


def _split(text: str, name: str, separator: str) -> list[grid.Row]:
    csv.field_size_limit(LARGEST_FILE)
    rows, line = [], ""
    try:
        rows = list(_rows(text, separator, strict=True))
    except csv.Error as error:
        line = str(error)
    if (line or len({len(cells) for _, cells in rows} - {0}) > 1) and '\\"' in text:
        with suppress(csv.Error):
            unescaped = list(_rows(_BACKSLASHED_CELL.sub(_with_doubled_quotes, text), separator, strict=True))
            if len({len(cells) for _, cells in unescaped} - {0}) == 1:
                return unescaped
    if line and separator not in _SELDOM_QUOTED:
        raise InputError(
            f"{name} has a stray quote in the row at line {line}; "
            "close it, or double it inside a quoted cell."
        )
    if line or _swallows_rows(rows, separator):
        return list(_rows_despite_quotes(text, separator))
    return rows


def _with_doubled_quotes(cell: re.Match[str]) -> str:
    """Spark escapes with a backslash, but only inside quotes."""
    return re.sub(r'\\(["\\])', lambda escape: '""' if escape[1] == '"' else "\\", cell[0])


def _rows(text: str, separator: str, **dialect: Any) -> Iterator[grid.Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, **dialect)
    line = 1
    try:
        for cells in reader:
            yield line, tuple(cells)  # which, unlike a list, the garbage collector stops visiting
            line = reader.line_num + 1
    except csv.Error:
        raise csv.Error(line) from None


def _swallows_rows(rows: list[grid.Row], separator: str) -> bool:
    """Whether a quote that opens one text paired with one in a later text, around the rows between."""
    spanning = [cells for (line, cells), (after, _) in pairwise([*rows, (0, ())]) if after != line + 1]
    if not (suspects := [(cells, found) for cells in spanning if (found := _as_lines(cells, separator))]):
        return False
    # A real line of text may have as many separators as a row has, but not a row's ids or classes.
    columns = Profile.of_columns(cells for _, cells in spread(rows[1:]))
    is_tab = separator in _SELDOM_QUOTED

    def fits(cell: str, column: Profile) -> bool:
        if column.has_codes:
            return is_code(cell)
        if is_tab and not column.has_prose:
            return 0 < len(cell.strip()) <= 2 * max(map(len, column.cells), default=0)
        return column.has_classes and cell in column.counts

    for row, lines in suspects:
        others = [place for place, cell in enumerate(row[: len(columns)]) if not re.search("[\r\n]", cell)]
        if is_tab and all(columns[place].has_prose for place in others):
            return True
        if all(any(fits(cells[place], columns[place]) for place in others) for cells in lines):
            return True
    return False


def _as_lines(cells: Sequence[str], separator: str) -> list[list[str]]:
    """A row's lines, if it has several and each has the cells of a whole row."""
    whole, gaps = separator.join(cells), len(cells) - 1
    if not gaps or whole.count(separator, whole.rfind("\n") + 1) != gaps:
        return []
    lines = [line.split(separator) for line in re.split(r"[\r\n]+", whole)]
    return lines if len(lines) > 1 and all(len(line) == len(cells) for line in lines) else []


def _rows_despite_quotes(text: str, separator: str) -> Iterator[grid.Row]:
    """Where a row's quotes do not pair up, or pair up with another row's, they are part of its text."""
    lines = io.StringIO(text, newline="").readlines()
    start = 0
    while start < len(lines):
        rest = map(lines.__getitem__, range(start, len(lines)))
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            cells, taken = next(reader), reader.line_num
            is_stray = taken > 1 and (separator == ONE_COLUMN or _joins_rows(lines, start, taken, separator))
        except csv.Error:
            is_stray = True
        if is_stray:
            cells, taken = lines[start].rstrip("\r\n").split(separator), 1
        yield start + 1, tuple(cells)
        start += taken


def _joins_rows(lines: list[str], start: int, taken: int, separator: str) -> bool:
    gaps = {line.count(separator) for line in lines[start : start + taken] if not line.isspace()}
    return len(gaps) == 1 and gaps != {0}
