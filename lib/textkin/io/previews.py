"""How much an input split holds, judged from its metadata and its first bytes."""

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
_COMPRESSION_RATIOS = {"orc": 3, **dict.fromkeys(WORKBOOKS, 4)}
_USUAL_ROW_BYTES = 500
_GZIP = 16 + zlib.MAX_WBITS


class Preview(NamedTuple):
    rows: float
    bytes: float  # unpacked
    texts: Sequence[str] = ()  # some of the first rows
    width: int = 0  # of the embeddings


def stored_bytes(splits: Sequence[InputSplit]) -> list[float]:
    """Of each split. A file's size is divided evenly among its splits."""
    splits_per_file = Counter(split.address.path for split in splits if isinstance(split, RowGroups))
    return [
        split.table.nbytes
        if isinstance(split, MemoryTable)
        else split.size / splits_per_file.get(split.address.path, 1)
        for split in splits
    ]


def preview(split: InputSplit, reading: Reading) -> Preview:
    if isinstance(split, MemoryTable):
        wanted = _wanted(names := split.table.column_names, reading)
        table = split.table.select([place for place, name in enumerate(names) if name in wanted])
        head = table[: _head_rows(len(table), table.nbytes)]
        return Preview(len(table), table.nbytes, *_contents(head, reading))
    if isinstance(split, RowGroups):
        return _preview_row_groups(split, reading)
    if isinstance(split, TableFile):
        return _preview_file(split, format_of(split.address, reading.format))
    return Preview(len(split.paths), split.size, [_head(split.address / split.paths[0])[0]])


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


def _preview_row_groups(split: RowGroups, reading: Reading) -> Preview:
    address = split.address
    with (
        address.reading(),
        pq.ParquetFile(
            address.path, filesystem=address.filesystem, buffer_size=_HEAD_BYTES, pre_buffer=False
        ) as file,
    ):
        names = _wanted(file.schema_arrow.names, reading)
        groups = [file.metadata.row_group(group) for group in split.groups]
        chunks = (group.column(place) for group in groups for place in range(group.num_columns))
        size = sum(
            chunk.total_uncompressed_size
            for chunk in chunks
            if any(f"{chunk.path_in_schema}.".startswith(f"{name}.") for name in names)
        )
        if not (rows := sum(group.num_rows for group in groups)):
            return Preview(0, 0)
        head = pa.table(
            next(file.iter_batches(_head_rows(rows, size), split.groups, names, use_threads=False))
        )
    # A text that is repeated is stored once, which only the rows themselves show.
    texts, width = _contents(head, reading)
    by_head = rows * median_low(len(text.encode()) for text in texts or [""])
    return Preview(rows, by_head if by_head > 2 * size else size, texts, width)


def _preview_file(split: TableFile, format_: str | None) -> Preview:
    if format_ in _COMPRESSION_RATIOS:
        size = split.size * _COMPRESSION_RATIOS[format_]
        return Preview(size / _USUAL_ROW_BYTES, size)
    text, unpacked, stored = _head(split.address)
    if format_ in ("csv", "tsv"):  # a cell may hold line breaks
        cells = csv.reader(
            io.StringIO(text[: csv.field_size_limit()], None), delimiter=",\t"[format_ == "tsv"]
        )
        rows, scale = list(map(" ".join, cells)), max(len(text) / csv.field_size_limit(), 1)
    else:
        rows, scale = text.split({"json": "}", "mbox": "\nFrom "}.get(format_ or "", "\n")), 1
    heads = split.size / max(stored, 1)
    return Preview(len(rows) * scale * heads, unpacked * heads, rows[: _head_rows(len(rows), unpacked)])


def _head(address: Address) -> tuple[str, int, int]:
    """The start of a file, its bytes, and how many it takes in the file."""
    with address.open() as file:
        data = stored = file.read(_HEAD_BYTES)
        unread = 0
        if address.is_gzipped:
            unpacker = zlib.decompressobj(_GZIP)
            data = unpacker.decompress(stored, _HEAD_BYTES)
            unread = len(unpacker.unused_data or unpacker.unconsumed_tail)
    return data.decode(errors="ignore"), len(data), len(stored) - unread
