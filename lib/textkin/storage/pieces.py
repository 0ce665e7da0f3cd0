"""The shares of an input that one task reads."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from textkin.errors import InputError
from textkin.storage.address import Address
from textkin.storage.columns import Columns
from textkin.storage.decoding import read_text
from textkin.storage.formats.records import Records
from textkin.storage.rows import BATCH_ROWS, LARGEST_DOCUMENT, STRAY_FILE, Rows, bundles, to_rows
from textkin.storage.tables import read_records

BYTES_PER_FILE_OPENED = 512
_SMALL_FILE = 2**16


@dataclass(frozen=True)
class Reading:
    columns: Columns
    encoding: str | None = None
    sheet: str | None = None


def numbered(prefix: str, numbers: Sequence[int]) -> pa.Array:
    return pc.binary_join_element_wise(prefix, pa.array(np.asarray(numbers, np.int64)).cast(pa.string()), "")


class _Part(NamedTuple):
    """The arguments of `to_rows`."""

    records: Records
    columns: Columns
    ids: pa.Array
    sources: pa.Array


@dataclass(frozen=True)
class TableFile:
    """A whole file of rows. `name` is what the ids of rows without one start with."""

    address: Address
    name: str
    size: int

    def read(self, reading: Reading) -> Iterator[Rows]:
        for part in self.parts(reading):
            yield from to_rows(*part)

    def parts(self, reading: Reading) -> Iterator[_Part]:
        columns = reading.columns.for_plain_text() if self.address.format == ".txt" else reading.columns
        records = read_records(
            self.address, columns.expected, reading.encoding, reading.sheet, columns.to_read
        )
        return self._part(records, columns, 0)

    def _part(self, records: Records, columns: Columns, first: int) -> Iterator[_Part]:
        if count := len(records.table):
            ids = numbered(f"{self.name}:", range(first + 1, first + count + 1))
            sources = numbered(f"{self.address}:", records.lines)
            yield _Part(records, columns.find_in(records.table, str(self.address)), ids, sources)


@dataclass(frozen=True)
class RowGroups(TableFile):
    """Some of a Parquet file's row groups, the first of which starts at row `first`."""

    groups: tuple[int, ...]
    first: int

    def parts(self, reading: Reading) -> Iterator[_Part]:
        first = self.first
        with (
            self.address.reading(),
            pq.ParquetFile(self.address.path, filesystem=self.address.filesystem) as file,
        ):
            folders = self._partition_values()
            names = reading.columns.to_read([*file.schema_arrow.names, *folders])
            stored = [name for name in names if name in file.schema_arrow.names]
            for batch in file.iter_batches(BATCH_ROWS, self.groups, stored, use_threads=False):
                table = pa.table(batch)
                for name in sorted(set(names) - set(stored)):
                    table = table.append_column(
                        name, pa.repeat(pa.scalar(folders[name], pa.string()), len(table))
                    )
                lines = range(first + 1, first + len(table) + 1)
                yield from self._part(Records(table, lines), reading.columns, first)
                first += len(table)

    def _partition_values(self) -> dict[str, str | None]:
        """The columns that Spark and Hive keep in folder names: label=sport/part-0.parquet."""
        pairs = (folder.split("=", 1) for folder in PurePosixPath(self.name).parent.parts if "=" in folder)
        return {
            name: None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value) for name, value in pairs
        }


@dataclass(frozen=True)
class SmallFiles:
    """Files of rows that are read as one, since every batch has a fixed cost at every later stage."""

    files: tuple[TableFile, ...]

    def read(self, reading: Reading) -> Iterator[Rows]:
        def layout(part: _Part) -> Columns:
            return replace(part.columns, label=part.columns.label or "label", keep=())

        for _, alike in groupby((part for file in self.files for part in file.parts(reading)), layout):
            records, found, ids, sources = zip(*alike, strict=True)
            label = next(filter(None, (columns.label for columns in found)), None)
            keep = tuple(dict.fromkeys(name for columns in found for name in columns.keep))
            columns = replace(found[0], label=label, keep=keep)
            yield from to_rows(
                Records.join(records), columns, pa.concat_arrays(ids), pa.concat_arrays(sources)
            )


@dataclass(frozen=True)
class TextFiles:
    """Files of a folder that are one document each. Ids are `prefix` and the path in the folder."""

    address: Address
    paths: tuple[str, ...]
    prefix: str

    def read(self, reading: Reading) -> Iterator[Rows]:
        files = [self.address / path for path in self.paths]
        texts: list[str | None] = []
        problems = {}
        for row, file in enumerate(files):
            try:
                if not file.path.lower().endswith((".txt", ".txt.gz")):
                    raise InputError(STRAY_FILE)
                texts.append(read_text(file, reading.encoding, LARGEST_DOCUMENT))
            except InputError as error:
                texts.append(None)
                problems[row] = str(error)
        table = pa.table(
            {
                "id": [self.prefix + path for path in self.paths],
                "text": pa.array(texts, pa.large_string()),
                "label": [f"/{path}".split("/")[-2] for path in self.paths],
            }
        )
        # A stray file beside the tables is a reject, even if it lacks the columns that were asked for.
        asked = reading.columns.for_plain_text() if len(problems) < len(files) else Columns()
        sources = pa.array(map(str, files), pa.string())
        return to_rows(
            Records(table, (), problems), asked.find_in(table, str(self.address)), table["id"], sources
        )


@dataclass(frozen=True)
class MemoryTable:
    """A table that the caller holds. Rows without an id column get `ids`."""

    table: pa.Table
    ids: pa.Array
    name: str = "The input"

    def read(self, reading: Reading) -> Iterator[Rows]:
        if len(self.table):
            columns = reading.columns.find_in(self.table, self.name)
            sources = pc.binary_join_element_wise("row ", self.ids, "")
            yield from to_rows(Records(self.table, ()), columns, self.ids, sources)


type Piece = TableFile | TextFiles | MemoryTable


def with_small_files_joined(pieces: Iterable[Piece]) -> Iterator[Piece | SmallFiles]:
    waiting: list[tuple[TableFile, int]] = []
    for piece in pieces:
        if isinstance(piece, TableFile) and piece.size < _SMALL_FILE:
            waiting.append((piece, piece.size + BYTES_PER_FILE_OPENED))
            continue
        yield from map(SmallFiles, bundles(waiting))
        waiting = []
        yield piece
    yield from map(SmallFiles, bundles(waiting))
