"""Reading a graph from rows of source, target and perhaps weight, with or without a header."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textkin.arrays import Floats, Ints
from textkin.errors import InputError
from textkin.io.address import Address
from textkin.io.decoding import decode
from textkin.io.edges.cells import split_lines
from textkin.io.edges.headers import NUMBER, choose_columns, find_header, named_ends
from textkin.io.formats import grid
from textkin.io.formats.records import ColumnRequest, Layout
from textkin.io.tables import WORKBOOKS, Reading, format_of, read_records

_THOUSANDS = r"^[1-9]\d{0,2},\d{3}$"


@dataclass(frozen=True)
class EdgeRows:
    """Some of an edge list. `ends` is its sources, and then its targets."""

    ends: pa.DictionaryArray
    weights: Floats | None
    rejected: list[str]
    lacks_header: bool = False


@dataclass(frozen=True)
class EdgeList:
    """Vertices are numbered in id order."""

    ids: pa.StringArray
    sources: Ints
    targets: Ints
    weights: Floats
    rejects: pa.Table
    is_weighted: bool
    lacks_header: bool

    @classmethod
    def join(cls, parts: Iterable[EdgeRows]) -> EdgeList:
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
            ends[0].dictionary.take(order),
            sources,
            targets,
            np.concatenate(weights),
            pa.table(rejects),
            is_weighted=any(part.weights is not None for part in parts),
            lacks_header=parts[0].lacks_header,
        )

    def possible_header(self) -> list[str]:
        """The first row's two names, if it was taken for an edge and no other row has either."""
        ends = [self.sources[0], self.targets[0]]
        uses = sum(np.count_nonzero(side == end) for side in (self.sources, self.targets) for end in ends)
        return self.ids.take(ends).to_pylist() if self.lacks_header and uses == 2 else []


def edges_in_file(address: Address, reading: Reading) -> tuple[Iterable[EdgeRows], Layout]:
    name, format_ = str(address), format_of(address, reading.format)
    if format_ in ("parquet", "orc", "json", "jsonl"):
        records = read_records(address, reading, ColumnRequest(header=reading.header))
        return [edges_in_table(records.table, name, records.lines)], records.layout
    if format_ in WORKBOOKS:
        records = read_records(address, reading, ColumnRequest(header=False))
        rows = list(zip(*(_text(cells).to_pylist() for cells in records.table), strict=True))
        chunk = pa.array(rows, pa.list_(pa.string())), np.array(records.lines)
        return _edges_in_cells(iter([chunk]), name, reading.header), records.layout
    text, encoding = decode(address, reading.encoding)
    layout = Layout("an edge on each line", encoding, header="doubtful")
    return _edges_in_cells(split_lines(text), name, reading.header), layout


def edges_in_table(table: pa.Table, name: str, lines: Sequence[int] = ()) -> EdgeRows:
    columns = choose_columns(table.column_names, table.num_columns, name)
    return _to_edges(
        [_text(table[place]) for place in columns], np.asarray(lines or range(1, len(table) + 1)), name
    )


def _edges_in_cells(
    chunks: Iterator[tuple[pa.ListArray, Ints]], name: str, may_have_header: bool
) -> Iterator[EdgeRows]:
    rows, lines = next(chunks, (None, np.zeros(0, int)))
    if rows is None:
        return
    sample = [
        [(cell or "").strip() for cell in row] for row in rows[: 4 * grid.HEADER_SEARCH_ROWS].to_pylist()
    ]
    if "*vertices" in (cell.lower() for row in sample for cell in row[:1]):
        raise InputError(f"{name} is a Pajek network; save it as a source and a target on each line.")
    header, first = find_header(sample) if may_have_header else ([], 0)
    width = len(header) if named_ends(header) else max(map(len, sample[first:]), default=2)
    columns = choose_columns(header, width, name)
    for cells, numbers in chain([(rows[first:], lines[first:])], chunks):
        starts, widths = cells.offsets.to_numpy()[:-1], pc.list_value_length(cells).to_numpy()
        for line in numbers[widths > width][:1]:
            raise InputError(
                f"{name}:{line} has more than {width} cells; quote names that hold the separator."
            )
        picked = [
            _text(cells.values.take(pa.array(starts + place, mask=widths <= place))) for place in columns
        ]
        yield replace(_to_edges(picked, numbers, name), lacks_header=may_have_header and not header)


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
    numbers = pc.if_else(pc.match_substring_regex(text, NUMBER), text, None).cast(pa.float64())
    weights = numbers.to_numpy(zero_copy_only=False)
    for row in np.flatnonzero(~np.isfinite(weights) | (weights < 0))[:1]:
        cell = cells[row].as_py()
        found = "no weight" if cell is None else f"the weight {cell[:40]!r}"
        advice = "drop or rescale negative weights" if weights[row] < 0 else "give each edge a plain number"
        raise InputError(f"{name}:{lines[row]} has {found}; {advice}.")
    return weights
