"""How much a piece of input holds, judged from its metadata and its first bytes."""

import csv
import io
import zlib
from collections import Counter
from collections.abc import Sequence
from statistics import median_low
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from textkin.io.address import Address
from textkin.io.splits import InputSplit, MemoryTable, RowGroups, TableFile
from textkin.io.tables import WORKBOOKS, Reading, format_of

_HEAD_BYTES, _HEAD_ROWS, _FEWEST_HEAD_ROWS = 2**18, 1_000, 5
# For the formats whose start tells nothing.
_PACKING = {"orc": 3, **dict.fromkeys(WORKBOOKS, 4)}
_USUAL_ROW_BYTES = 500
_GZIP = 16 + zlib.MAX_WBITS


class Preview(NamedTuple):
    rows: float
    bytes: float  # unpacked
    texts: Sequence[str] = ()  # some of the first rows
    width: int = 0  # of the embeddings


def stored_bytes(pieces: Sequence[InputSplit]) -> list[float]:
    """Of each. The pieces of one file share its size."""
    shares = Counter(piece.address.path for piece in pieces if isinstance(piece, RowGroups))
    return [
        piece.table.nbytes
        if isinstance(piece, MemoryTable)
        else piece.size / shares.get(piece.address.path, 1)
        for piece in pieces
    ]


def preview(piece: InputSplit, reading: Reading) -> Preview:
    if isinstance(piece, MemoryTable):
        wanted = _wanted(names := piece.table.column_names, reading)
        table = piece.table.select([place for place, name in enumerate(names) if name in wanted])
        head = table[: _head_rows(len(table), table.nbytes)]
        return Preview(len(table), table.nbytes, *_contents(head, reading))
    if isinstance(piece, RowGroups):
        return _preview_row_groups(piece, reading)
    if isinstance(piece, TableFile):
        return _preview_file(piece, format_of(piece.address, reading.format))
    return Preview(len(piece.paths), piece.size, [_head(piece.address / piece.paths[0])[0]])


def _wanted(names: list[str], reading: Reading) -> list[str]:
    """All of them where none is known, as in an edge list."""
    return list(dict.fromkeys(reading.columns.to_read(names))) or names


def _head_rows(rows: int, size: int) -> int:
    return min(_HEAD_ROWS, _FEWEST_HEAD_ROWS + _HEAD_BYTES * rows // max(size, 1))


def _contents(head: pa.Table, reading: Reading) -> tuple[list[str], int]:
    """The cells of the largest column of strings, and the width of the embeddings."""
    strings = (column for column in head.columns if "string" in str(column.type).partition("<")[0])
    cells = max(strings, key=lambda column: column.nbytes, default=pa.array([])).cast(pa.large_binary())
    place = head.schema.get_field_index(reading.columns.vector or "")
    vector = head[place][0].as_py() if place >= 0 and head else None
    width = len(vector) if isinstance(vector, list) else 0
    return [cell.decode(errors="ignore") for cell in cells.to_pylist() if cell], width


def _preview_row_groups(piece: RowGroups, reading: Reading) -> Preview:
    address = piece.address
    with (
        address.reading(),
        pq.ParquetFile(
            address.path, filesystem=address.filesystem, buffer_size=_HEAD_BYTES, pre_buffer=False
        ) as file,
    ):
        names = _wanted(file.schema_arrow.names, reading)
        groups = [file.metadata.row_group(group) for group in piece.groups]
        chunks = (group.column(place) for group in groups for place in range(group.num_columns))
        size = sum(
            chunk.total_uncompressed_size
            for chunk in chunks
            if any(f"{chunk.path_in_schema}.".startswith(f"{name}.") for name in names)
        )
        if not (rows := sum(group.num_rows for group in groups)):
            return Preview(0, 0)
        head = pa.table(
            next(file.iter_batches(_head_rows(rows, size), piece.groups, names, use_threads=False))
        )
    # A text that is repeated is stored once, which only the rows themselves show.
    texts, width = _contents(head, reading)
    by_head = rows * median_low(len(text.encode()) for text in texts or [""])
    return Preview(rows, by_head if by_head > 2 * size else size, texts, width)


def _preview_file(piece: TableFile, format_: str | None) -> Preview:
    if format_ in _PACKING:
        size = piece.size * _PACKING[format_]
        return Preview(size / _USUAL_ROW_BYTES, size)
    text, unpacked, stored = _head(piece.address)
    if format_ in ("csv", "tsv"):  # a cell may hold line breaks
        cells = csv.reader(
            io.StringIO(text[: csv.field_size_limit()], None), delimiter=",\t"[format_ == "tsv"]
        )
        rows, scale = list(map(" ".join, cells)), max(len(text) / csv.field_size_limit(), 1)
    else:
        rows, scale = text.split({"json": "}", "mbox": "\nFrom "}.get(format_ or "", "\n")), 1
    heads = piece.size / max(stored, 1)
    return Preview(len(rows) * scale * heads, unpacked * heads, rows[: _head_rows(len(rows), unpacked)])


def _head(address: Address) -> tuple[str, int, int]:
    """The start of a file, its bytes, and how many it takes in the file."""
    with address.reading(), address.filesystem.open_input_file(address.path) as file:
        data = stored = file.read(_HEAD_BYTES)
        unread = 0
        if address.name.lower().endswith(".gz"):
            unpacker = zlib.decompressobj(_GZIP)
            data = unpacker.decompress(stored, _HEAD_BYTES)
            unread = len(unpacker.unused_data or unpacker.unconsumed_tail)
    return data.decode(errors="ignore"), len(data), len(stored) - unread
