"""Finding the table in rows of cells, as people lay them out in CSV files and workbooks."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import zip_longest
from typing import Any

import pyarrow as pa

from textkin.storage.formats.records import Records, column_key, to_column

Row = tuple[int, Sequence[Any]]  # its line number and its cells

HEADER_SEARCH_ROWS = 50


def filled(cells: Sequence[Any]) -> int:
    return sum(1 for cell in cells if str(cell).strip())


def without_empty_rows(rows: Iterable[Row]) -> list[Row]:
    return [(line, cells) for line, cells in rows if any(str(cell).strip() for cell in cells)]


def names_found(cells: Sequence[Any], expected: Collection[str]) -> int:
    return len({column_key(str(cell)) for cell in cells}.intersection(map(column_key, expected)))


def find_header(rows: list[Row], expected: Collection[str]) -> int:
    """The first row that is about as wide as the table, unless a row has more of the expected names."""
    sample = [cells for _, cells in rows[:HEADER_SEARCH_ROWS]]
    widths = Counter(map(filled, sample))
    usual = max(widths, key=lambda width: (widths[width], width))
    # A header may leave one column unnamed, as pandas leaves its index.
    least = usual - 1 if usual > 2 else usual
    named = [names_found(cells, expected) for cells in sample]
    first_wide = next(row for row, cells in enumerate(sample) if filled(cells) >= least or named[row])
    best = named.index(max(named))
    # One cell of data may happen to read "text", so a single name does not beat an earlier, wide row.
    return best if named[best] > 1 or filled(sample[best]) > filled(sample[first_wide]) else first_wide


def to_records(rows: list[Row], expected: Collection[str]) -> Records:
    """`rows` must have no empty ones. Those above the header are a title."""
    if not rows:
        return Records(pa.table({}), [])
    header_row = find_header(rows, expected)
    header = [str(cell).strip() for cell in rows[header_row][1]]
    body = rows[header_row + 1 :]
    problems = {
        row: f"it has {len(cells)} cells under a header of {len(header)}; quote cells that hold the separator"
        for row, (_, cells) in enumerate(body)
        if len(cells) > len(header) and filled(cells[len(header) :])
    }
    columns = zip_longest(*(cells for _, cells in body), header, fillvalue="")
    names, arrays = [], []
    for number, (name, (*cells, _)) in enumerate(zip(header, columns, strict=False), 1):
        if name or filled(cells):
            names.append(name or f"column {number}")
            arrays.append(to_column([None if cell == "" else cell for cell in cells]))
    return Records(pa.table(arrays, names), [line for line, _ in body], problems)
