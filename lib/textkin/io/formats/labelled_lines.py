"""Lines that start or end with ids or classes, as data sets are published."""

import re
from collections import Counter
from itertools import islice, takewhile

from textkin.io.formats import delimited, grid
from textkin.io.formats.json_rows import filled_lines
from textkin.io.formats.profile import ColumnProfile, even_sample

SAMPLE_LINES = 2000
NEARLY_ALL = 0.95
_MOST_ODD_LINES = 4


def labelled_rows(text: str) -> list[grid.Row]:
    """Empty unless some separator sets such cells apart."""
    start = text[: delimited.SAMPLE_CHARACTERS]
    found = (_rows(text, separator) for separator in delimited.SEPARATORS if _is_common(separator, start))
    return next(filter(None, found), [])


def _is_common(separator: str, text: str) -> bool:
    if separator not in text:
        return False
    lines = [line for _, line in islice(filled_lines(text), SAMPLE_LINES)]
    lacking = sum(separator not in line for line in lines)
    # A title or a last line may lack it. Prose has commas, so those must be nearly everywhere.
    spare = 0 if separator in ",;" else min(_MOST_ODD_LINES, len(lines) / 4)
    return lacking <= max(spare, (1 - NEARLY_ALL) * len(lines))


def _rows(text: str, separator: str) -> list[grid.Row]:
    """The text between the outer cells may hold separators."""
    if delimited.is_punctuation(separator, text):
        return []
    lines = [(number, line.split(separator)) for number, line in filled_lines(text)]
    sample = [cells for _, cells in even_sample(lines) if len(cells) > 1]
    if not sample:
        return []
    width = Counter(map(len, sample)).most_common(1)[0][0]
    is_even = separator not in ",;" and all(len(cells) in (1, width) for _, cells in lines)
    before, after = _outer_cells(sample, separator)
    if not before + after:
        # Classes may also stand between texts.
        inner = ColumnProfile.of_columns(cells[1:-1] for cells in sample) if is_even else ()
        if not any(column.has_labels and len(column.counts) > 1 for column in inner):
            return []

    def row(cells: list[str]) -> list[str]:
        if len(cells) <= max(before + after, 1):
            return [*[""] * before, separator.join(cells), *[""] * after]
        end = len(cells) - after
        return cells if is_even else [*cells[:before], separator.join(cells[before:end]), *cells[end:]]

    return [(number, tuple(map(_as_cell, row(cells)))) for number, cells in lines]


def _outer_cells(rows: list[list[str]], separator: str) -> tuple[int, int]:
    """How many cells of each row come before its text, and how many after."""

    def leading(columns: list[ColumnProfile]) -> list[ColumnProfile]:
        return list(takewhile(lambda column: column.is_metadata, columns))

    spare = min(map(len, rows)) - 1
    starts = ColumnProfile.of_columns(cells[:spare] for cells in rows)
    ends = ColumnProfile.of_columns(cells[::-1][:spare] for cells in rows)
    before = leading(starts)
    # Where texts repeat as classes do, the classes are the shorter.
    if len(before) == spare == 1 and not starts[0].has_codes and starts[0].length > ends[0].length:
        before = [] if ends[0].is_metadata else before
    # A price or a log's time has a comma between its digits.
    if separator == "," and before and all(_splits_number(cells, len(before)) for cells in rows):
        before.pop()
    after = leading(ends[: spare - len(before)])
    fewest = 1 if separator == "\t" else 2  # an indent is no column, nor is a signature
    return (len(before), len(after)) if any(len(c.counts) >= fewest for c in before + after) else (0, 0)


def _splits_number(cells: list[str], place: int) -> bool:
    return cells[place - 1][-1:].isdigit() and cells[place][:1].isdigit()


def _as_cell(cell: str) -> str:
    if cell.startswith('"') and re.fullmatch(r'"(?:[^"]|"")*+"', cell):
        return cell[1:-1].replace('""', '"')
    return "" if cell == r"\N" else cell  # Hive's null
