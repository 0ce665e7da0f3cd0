"""Finding the table in rows of cells, as people lay them out in CSV files and workbooks."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any

import pyarrow as pa

from textkin.io.formats.headers import Evidence, extra_rows, header_score
from textkin.io.formats.profile import ColumnProfile, even_sample
from textkin.io.formats.records import ColumnRequest, Layout, Records, check_cells, column_key

type Row = tuple[int, Sequence[Any]]  # its line number and its cells

HEADER_SEARCH_ROWS = 50


@dataclass(frozen=True)
class Header:
    """The rows from `start` to `end` name the columns. Where there are none, `end` is 0."""

    start: int = 0
    end: int = 0
    is_doubtful: bool = False


def filled(cells: Sequence[Any]) -> int:
    return sum(1 for cell in cells if str(cell).strip())


def without_empty_rows(rows: Iterable[Row]) -> list[Row]:
    return [row for row in rows if row[1] and (str(row[1][0]).strip() or filled(row[1]))]


def names_found(cells: Sequence[Any], expected: Collection[str]) -> int:
    # A number stands for a column's place, and any row may hold it.
    keys = {column_key(name) for name in expected if not name.isdecimal()}
    return len(keys.intersection(map(column_key, map(str, cells))))


def first_row(rows: list[Row], expected: Collection[str]) -> int:
    """The first row that is about as wide as the table, unless a row has more of the expected names."""
    sample = [cells for _, cells in rows[:HEADER_SEARCH_ROWS]]
    widths = Counter(map(filled, sample))
    usual = max(widths, key=lambda width: (widths[width], width))
    named = [names_found(cells, expected) for cells in sample]

    def is_wide(cells: Sequence[Any]) -> bool:
        # A header may leave one column unnamed, as pandas leaves its index. Two cells are likelier a title.
        spare = usual > 3 or (usual in (3, len(cells)) and usual > 1 and not filled(cells[:1]))
        return filled(cells) >= usual - spare

    first_wide = next(row for row, cells in enumerate(sample) if is_wide(cells) or named[row])
    best = named.index(max(named))
    # One cell of data may happen to read "text", so a single name does not beat an earlier, wide row.
    return best if named[best] > 1 or filled(sample[best]) > filled(sample[first_wide]) else first_wide


def find_header(rows: list[Row], expected: Collection[str]) -> Header:
    first = first_row(rows, expected)
    header = _header_at(rows, first, expected)
    if header.end and not header.is_doubtful:
        return header
    # A header is narrower than its rows where names span several columns.
    above = [row for row in range(first) if filled(rows[row][1]) >= max(2, filled(rows[first][1]) / 5)]
    found = (_header_at(rows, row, expected) for row in above[-3:])
    return next((other for other in found if other.end and not other.is_doubtful), header)


def _header_at(rows: list[Row], start: int, expected: Collection[str]) -> Header:
    def as_text(some: Sequence[Row]) -> list[list[str]]:
        return [[str(cell).strip() for cell in cells[:width]] for _, cells in some]

    width = len(rows[start][1])
    names, *top = as_text(rows[start : start + HEADER_SEARCH_ROWS])
    is_named = names_found(names, expected)
    # Under a column called "id", a row without one is a reject.
    lacks_id = top and any(column_key(n) == "id" and not cell for n, cell in zip(names, top[0], strict=False))
    end = start + 1 + (0 if lacks_id or names in top[:2] else extra_rows(names, top))
    if is_named:
        return Header(start, end)
    body = as_text([*rows[end : end + HEADER_SEARCH_ROWS], *even_sample(rows[end + HEADER_SEARCH_ROWS :])])
    score = header_score(names, ColumnProfile.of_columns(row for row in body if row != names))
    return Header() if score <= Evidence.FITS_THE_COLUMN else Header(start, end, score <= 0)


def to_records(rows: list[Row], source: str, request: ColumnRequest) -> Records:
    """`rows` must have no empty ones. Those above the header are a title."""
    if not rows:
        return Records(pa.table({}), [])
    found = find_header(rows, request.names) if request.header else Header()
    lines = [line for line, _ in rows[found.end :]]
    body = [cells for _, cells in rows[found.end :]]
    if found.end:
        header, layout = _names(rows[found.start : found.end]), _headed(rows, found, source)
    else:
        header, layout = _numbered(body)
    width, problems = len(header), {}
    check_cells(source, len(body), width, sum(map(len, body)))
    for row, cells in enumerate(body):
        if len(cells) < width:
            body[row] = [*cells, *[""] * (width - len(cells))]
        elif len(cells) > width and filled(cells[width:]):
            problems[row] = (
                f"it has {len(cells)} cells under a header of {width}; quote cells that hold the separator"
            )
        elif width > 1 and found.end and cells == rows[found.start][1]:
            problems[row] = "it repeats the header"
    names = {
        place: name or f"column {place + 1}"
        for place, name in enumerate(header)
        if name or any(str(cells[place]).strip() for cells in body)
    }
    chosen = set(request.choose(list(names.values())))
    columns = (
        (name, [None if cells[place] == "" else cells[place] for cells in body])
        for place, name in names.items()
        if name in chosen
    )
    return Records.from_columns(columns, lines, problems, replace(layout, columns=tuple(names.values())))


def _names(rows: list[Row]) -> list[str]:
    """From the first row, or under its blanks from the next."""
    columns = zip_longest(*(cells for _, cells in rows), fillvalue="")
    return [next(filter(None, (str(cell).strip() for cell in column)), "") for column in columns]


def _headed(rows: list[Row], header: Header, source: str) -> Layout:
    notes = []
    if header.start:
        notes.append(
            f"In {source}, skipped what is above the header, which is on line {rows[header.start][0]}."
        )
    if header.end - header.start > 1:
        notes.append(f"In {source}, read the header as going on to line {rows[header.end - 1][0]}.")
    return Layout(header="doubtful" if header.is_doubtful else "named", notes=tuple(notes))


def _numbered(body: list[Sequence[Any]]) -> tuple[list[str], Layout]:
    """Without names, the text is the one column that is not ids, dates or classes."""
    sample = even_sample(body)
    widths = Counter(map(len, sample))
    width = max(widths, key=lambda width: (widths[width], -width))
    columns = {
        str(n): found for n, found in enumerate(ColumnProfile.of_columns(row[:width] for row in sample), 1)
    }
    texts = [name for name, column in columns.items() if not column.is_metadata]
    if len(texts) != 1:
        texts = [name for name, column in columns.items() if column.has_prose]
    labels = [name for name, column in columns.items() if column.has_labels and name not in texts]
    return list(columns), Layout(
        header="none",
        text=tuple(texts) if len(texts) == 1 else (),
        label=labels[0] if len(labels) == 1 else None,
    )
