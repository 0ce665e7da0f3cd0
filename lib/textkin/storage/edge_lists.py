"""Reading a graph from rows of source, target and perhaps weight, with or without a header."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textkin.arrays import Floats, Ints
from textkin.errors import InputError
from textkin.storage.address import Address
from textkin.storage.decoding import read_text
from textkin.storage.edge_cells import split_lines
from textkin.storage.formats import grid
from textkin.storage.formats.records import column_key
from textkin.storage.tables import read_records

_SOURCE = {"source", "src", "from", "fromnodeid", "id", "origine", "de", "源", "起点", "源节点"}
_TARGET = {
    "target",
    "dst",
    "dest",
    "destination",
    "to",
    "tonodeid",
    "neighbor",
    "cible",
    "vers",
    "目标",
    "终点",
    "目标节点",
}
_WEIGHT = {"weight", "score", "value", "count", "poids", "权重"}
_NUMBER = r"^[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?$"
_THOUSANDS = r"^[1-9]\d{0,2},\d{3}$"


@dataclass(frozen=True)
class EdgeRows:
    """Some of an edge list. `ends` is its sources, and then its targets."""

    ends: pa.DictionaryArray
    weights: Floats | None
    rejected: list[str]


@dataclass(frozen=True)
class EdgeList:
    """Vertices are numbered in id order."""

    ids: pa.StringArray
    sources: Ints
    targets: Ints
    weights: Floats
    rejects: pa.Table

    @classmethod
    def join(cls, parts: Iterable[EdgeRows]) -> "EdgeList":
        parts = list(parts)
        if not any(part.ends for part in parts):
            raise InputError("The input has no edges; give a source and a target on each line.")
        if len({part.weights is None for part in parts if part.ends}) > 1:
            raise InputError("Only some of the edges have a weight; give one to all, or to none.")
        ends = pa.chunked_array([part.ends for part in parts]).unify_dictionaries().chunks
        order = pc.sort_indices(ends[0].dictionary).to_numpy()
        number_of = np.argsort(order).astype(np.int32)
        sources, targets = np.hstack([number_of[chunk.indices.to_numpy()].reshape(2, -1) for chunk in ends])
        weights = [np.ones(len(part.ends) // 2) if part.weights is None else part.weights for part in parts]
        rejected = pa.array([source for part in parts for source in part.rejected], pa.string())
        rejects = {
            "id": pa.nulls(len(rejected), pa.string()),
            "source": rejected,
            "reason": pa.repeat("it lacks a source or a target", len(rejected)),
        }
        return cls(
            ends[0].dictionary.take(order), sources, targets, np.concatenate(weights), pa.table(rejects)
        )


def edges_in_file(address: Address, encoding: str | None, sheet: str | None) -> Iterator[EdgeRows]:
    name = str(address)
    if address.format in (".parquet", ".json", ".jsonl", ".ndjson"):
        records = read_records(address, (), encoding)
        yield edges_in_table(records.table, name, records.lines)
    elif address.format == ".xlsx":
        records = read_records(address, _SOURCE | _TARGET, sheet=sheet)
        # The workbook's reader took one row for a header, which may be an edge.
        rows = [
            records.table.column_names,
            *zip(*(_text(cells).to_pylist() for cells in records.table), strict=True),
        ]
        lines = np.array([min(records.lines, default=2) - 1, *records.lines])
        yield from _edges_in_cells(iter([(pa.array(rows, pa.list_(pa.string())), lines)]), name)
    else:
        yield from _edges_in_cells(split_lines(read_text(address, encoding)), name)


def edges_in_table(table: pa.Table, name: str, lines: Sequence[int] = ()) -> EdgeRows:
    columns = _named_columns(table.column_names) or _plain_columns(table.num_columns, name)
    return _to_edges(
        [_text(table[place]) for place in columns], np.asarray(lines or range(1, len(table) + 1)), name
    )


def _edges_in_cells(chunks: Iterator[tuple[pa.ListArray, Ints]], name: str) -> Iterator[EdgeRows]:
    rows, lines = next(chunks, (None, np.zeros(0, int)))
    if rows is None:
        return
    sample = [
        [(cell or "").strip() for cell in row] for row in rows[: 4 * grid.HEADER_SEARCH_ROWS].to_pylist()
    ]
    header = next((row for row in range(min(len(sample), 10)) if _named_columns(sample[row])), None)
    if header is not None:
        first, columns, width = header + 1, _named_columns(sample[header]), len(sample[header])
    else:
        first = next((row for row, cells in enumerate(sample) if grid.filled(cells) > 1), 0)  # below a title
        first += _looks_like_header(sample[first], sample[first + 1 :])
        width = max(map(len, sample[first:]), default=2)
        columns = _plain_columns(width, name)
    for cells, numbers in chain([(rows[first:], lines[first:])], chunks):
        starts, widths = cells.offsets.to_numpy()[:-1], pc.list_value_length(cells).to_numpy()
        for line in numbers[widths > width][:1]:
            raise InputError(
                f"{name}:{line} has more than {width} cells; quote names that hold the separator."
            )
        picked = [
            _text(cells.values.take(pa.array(starts + place, mask=widths <= place))) for place in columns
        ]
        yield _to_edges(picked, numbers, name)


def _named_columns(names: Sequence[str]) -> list[int]:
    """Where the source, the target and any weight are, if the names say so."""
    keys = [column_key(name).lstrip("#") for name in names]
    # Gephi's tables have an id for each edge beside its source.
    keys = ["" if key == "id" and len(_SOURCE.intersection(keys)) > 1 else key for key in keys]
    found = [
        [place for place, key in enumerate(keys) if key in kind][:1] for kind in (_SOURCE, _TARGET, _WEIGHT)
    ]
    if not (found[0] and found[1]):
        return []
    columns = list(chain(*found))
    return (
        [0, 1, 2]
        if columns == [0, 1] and len(keys) == 3 and keys[2] not in ("type", "label", "")
        else columns
    )


def _plain_columns(width: int, name: str) -> list[int]:
    if width not in (2, 3):
        raise InputError(
            f"{name} must have 2 or 3 columns, not {width}; give source, target and perhaps weight, "
            "or a header with those names."
        )
    return list(range(width))


def _looks_like_header(row: list[str], below: list[list[str]]) -> bool:
    """It has words above columns of numbers, or names such as gene1 and gene2 that no vertex resembles."""
    if len(row) < 2 or not below:
        return False
    numeric = [
        all(re.match(_NUMBER, cells[place].replace(",", ".")) for cells in below if len(cells) > place)
        and not re.match(_NUMBER, cell.replace(",", "."))
        for place, cell in enumerate(row)
    ]
    stem, ends = row[0].lower()[:-1], [cell.lower() for cell in row[:2]]
    paired = ends in ([f"{stem}1", f"{stem}2"], [f"{stem}a", f"{stem}b"]) and len(stem.encode()) > 2
    resembled = any(cell.lower().startswith(stem) for cells in below for cell in cells[:2])
    return all(numeric[:2]) or any(numeric[2:]) or (paired and not resembled)


def _text(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Without outer spaces, and null where blank."""
    try:
        text = pc.utf8_trim_whitespace(cells.cast(pa.string()))
    except pa.ArrowException:
        raise InputError(
            f"An edge's cells must be names or numbers, not {cells.type}; convert them."
        ) from None
    text = pc.if_else(pc.equal(text, ""), None, text)
    return text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text


def _to_edges(columns: list[pa.Array], lines: Ints, name: str) -> EdgeRows:
    whole = pc.and_(columns[0].is_valid(), columns[1].is_valid())
    is_whole = np.asarray(whole, bool)
    sources, targets, *weights = (column.filter(whole) for column in columns)
    return EdgeRows(
        pa.concat_arrays([sources, targets]).dictionary_encode(),
        _to_weights(weights[0], lines[is_whole], name) if weights else None,
        [f"{name}:{line}" for line in lines[~is_whole]],
    )


def _to_weights(cells: pa.Array, lines: Ints, name: str) -> Floats:
    # 0,5 is a half; 1,500 could be either of two numbers, unless another cell shows the comma's meaning.
    with_comma = cells.filter(pc.match_substring(cells, ","))
    is_decimal = not pc.all(pc.match_substring_regex(with_comma, _THOUSANDS), min_count=0).as_py()
    text = pc.replace_substring(cells, ",", ".") if is_decimal else cells
    numbers = pc.if_else(pc.match_substring_regex(text, _NUMBER), text, None).cast(pa.float64())
    weights = numbers.to_numpy(zero_copy_only=False)
    for row in np.flatnonzero(~np.isfinite(weights) | (weights < 0))[:1]:
        cell = cells[row].as_py()
        found = "no weight" if cell is None else f"the weight {cell[:40]!r}"
        advice = "drop or rescale negative weights" if weights[row] < 0 else "give each edge a plain number"
        raise InputError(f"{name}:{lines[row]} has {found}; {advice}.")
    return weights
