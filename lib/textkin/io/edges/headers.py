"""Finding an edge list's header, if it has one, and the columns that hold its edges."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain

from textkin.errors import InputError
from textkin.io.formats import grid
from textkin.io.formats.records import column_key

NUMBER = r"^[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?$"

_SOURCE = {"source", "src", "from", "fromnodeid", "id", "origine", "de", "源", "起点", "源节点"}
_TARGET = {
    *("target", "dst", "dest", "destination", "to", "tonodeid", "neighbor"),
    *("cible", "vers", "目标", "终点", "目标节点"),
}
_WEIGHT = {"weight", "score", "value", "count", "strength", "similarity", "frequency", "poids", "权重"}
_NOT_WEIGHT = {"", "type", "label", "relation", "time", "timestamp", "date", "year", "关系", "时间"}
_DISTANCE = {"distance", "length", "cost", "距离"}
# pandas and R number the rows in a column without a name, which becomes one of these in a table.
_ROW_NUMBERS, _INDEX_KEYS = "Unnamed: 0", {"unnamed:0", "indexlevel0"}
_HEADER_ROWS = 10


def find_header(sample: list[list[str]]) -> tuple[list[str], int]:
    """The header's cells, if there is one, and the row of the first edge. Rows above those are a title."""
    named = _named_row(sample)
    first_wide = next((row for row, cells in enumerate(sample) if grid.filled(cells) > 1), 0)
    row = first_wide if named is None else named
    cells, below = sample[row], sample[row + 1 :]
    firsts = [each[0] for each in below]
    if len(cells) > 2 and not cells[0] and _are_numbers(firsts) and len(set(firsts)) == len(firsts):
        return [_ROW_NUMBERS, *cells[1:]], row + 1
    return (cells, row + 1) if named is not None or _looks_like_header(cells, below) else ([], row)


def _named_row(sample: list[list[str]]) -> int | None:
    for row, cells in enumerate(sample[:_HEADER_ROWS]):
        above, below = ({*chain(*(each[:2] for each in part))} for part in (sample[:row], sample[row + 1 :]))
        # In a graph of words, "from to" may be one edge among others.
        if named_ends(cells) and not (above & below) - {""}:
            return row
    return None


def _keys(header: Sequence[str]) -> list[str]:
    keys = [column_key(name).lstrip("#") for name in header]
    # Gephi's tables have an id for each edge beside its source.
    return ["" if key == "id" and len(_SOURCE.intersection(keys)) > 1 else key for key in keys]


def named_ends(header: Sequence[str]) -> list[int]:
    """Where the source and the target are, if the names say so."""
    keys = _keys(header)
    ends = [next((place for place, key in enumerate(keys) if key in kind), -1) for kind in (_SOURCE, _TARGET)]
    return [] if -1 in ends else ends


def choose_columns(header: Sequence[str], width: int, name: str) -> list[int]:
    """Where the source, the target and any weight are. The header may be empty."""
    keys = dict(enumerate(_keys(header)))
    places = [place for place in range(width) if keys.get(place) not in _INDEX_KEYS]
    ends = named_ends(header)
    if not ends and len(places) not in (2, 3):
        raise InputError(
            f"{name} must have 2 or 3 columns, not {len(places)}; give source, target and perhaps weight, "
            "or a header with those names."
        )
    ends = ends or places[:2]
    others = [place for place in places if place not in ends]
    named = [place for place in others if keys.get(place) in _WEIGHT]
    if named or len(others) != 1 or others[0] < max(ends) or keys.get(others[0]) in _NOT_WEIGHT:
        return ends + named[:1]
    if keys.get(others[0]) in _DISTANCE:
        raise InputError(
            f"{name} has a column {header[others[0]]!r}, and a greater weight must mean a closer tie; "
            "drop it, or turn it into a similarity called weight."
        )
    return ends + others


def _looks_like_header(row: list[str], below: list[list[str]]) -> bool:
    """It has words above columns of numbers, or names that no vertex resembles."""
    if len(row) < 2 or not below:
        return False
    columns = [[cells[place] for cells in below if len(cells) > place] for place in range(len(row))]
    names = [cell.lower() for cell in chain(*columns[:2])]
    words_above = [
        _are_numbers(cells) and not _are_numbers([top]) for top, cells in zip(row, columns, strict=True)
    ]
    stem, ends = row[0].lower()[:-1], [cell.lower() for cell in row[:2]]
    is_pair = ends in ([f"{stem}1", f"{stem}2"], [f"{stem}a", f"{stem}b"]) and len(stem.encode()) > 2
    return (
        all(words_above[:2])
        or any(words_above[2:])
        or (is_pair and not any(name.startswith(stem) for name in names))  # gene1, gene2
        or (row[0].startswith(("#", "%")) and not any(name.startswith(row[0][0]) for name in names))
        or (ends == ["0", "1"] and not any(map(str.isdigit, names)))  # pandas's names for columns
    )


def _are_numbers(cells: Iterable[str]) -> bool:
    return all(re.match(NUMBER, cell.replace(",", ".")) for cell in cells)
