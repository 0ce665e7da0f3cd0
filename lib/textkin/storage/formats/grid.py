"""Finding the table in rows of cells, as people lay them out in CSV files and workbooks."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import pyarrow as pa

from textkin.storage.formats.records import Choice, Records, check_cells, column_key

type Row = tuple[int, Sequence[Any]]  # its line number and its cells

HEADER_SEARCH_ROWS = 50


def filled(cells: Sequence[Any]) -> int:
    return sum(1 for cell in cells if str(cell).strip())


def without_empty_rows(rows: Iterable[Row]) -> list[Row]:
    return [row for row in rows if row[1] and (str(row[1][0]).strip() or filled(row[1]))]


def names_found(cells: Sequence[Any], expected: Collection[str]) -> int:
    return len({column_key(str(cell)) for cell in cells}.intersection(map(column_key, expected)))


def find_header(rows: list[Row], expected: Collection[str]) -> int:
    """The first row that is about as wide as the table, unless a row has more of the expected names."""
    sample = [cells for _, cells in rows[:HEADER_SEARCH_ROWS]]
    widths = Counter(map(filled, sample))
    usual = max(widths, key=lambda width: (widths[width], width))
    named = [names_found(cells, expected) for cells in sample]

    def is_wide(cells: Sequence[Any]) -> bool:
        # A header may leave one column unnamed, as pandas leaves its index. Two cells are likelier a title.
        spare = usual > 3 or (usual == 3 and not filled(cells[:1]))
        return filled(cells) >= usual - spare

    first_wide = next(row for row, cells in enumerate(sample) if is_wide(cells) or named[row])
    best = named.index(max(named))
    # One cell of data may happen to read "text", so a single name does not beat an earlier, wide row.
    return best if named[best] > 1 or filled(sample[best]) > filled(sample[first_wide]) else first_wide


def to_records(rows: list[Row], source: str, expected: Collection[str], choose: Choice) -> Records:
    """`rows` must have no empty ones. Those above the header are a title."""
    if not rows:
        return Records(pa.table({}), [])
    header_row = find_header(rows, expected)
    header = rows[header_row][1]
    lines = [line for line, _ in rows[header_row + 1 :]]
    body = [cells for _, cells in rows[header_row + 1 :]]
    width, problems = len(header), {}
    check_cells(source, len(body), width, sum(map(len, body)))
    for row, cells in enumerate(body):
        if len(cells) < width:
            body[row] = [*cells, *[""] * (width - len(cells))]
        elif len(cells) > width and filled(cells[width:]):
            problems[row] = (
                f"it has {len(cells)} cells under a header of {width}; quote cells that hold the separator"
            )
        elif width > 1 and cells == header:
            problems[row] = "it repeats the header"
    names = {
        place: str(name).strip() or f"column {place + 1}"
        for place, name in enumerate(header)
        if str(name).strip() or any(str(cells[place]).strip() for cells in body)
    }
    chosen = set(choose(list(names.values())))
    columns = (
        (name, [None if cells[place] == "" else cells[place] for cells in body])
        for place, name in names.items()
        if name in chosen
    )
    return Records.from_columns(columns, lines, problems)
