"""The shares of an input that one task reads."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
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
from textkin.storage.rows import BATCH_ROWS, LARGEST_DOCUMENT, Rows, to_rows
from textkin.storage.tables import read_records


@dataclass(frozen=True)
class Reading:
    columns: Columns
    encoding: str | None = None
    sheet: str | None = None


def numbered(prefix: str, numbers: Sequence[int]) -> pa.Array:
    return pc.binary_join_element_wise(prefix, pa.array(np.asarray(numbers, np.int64)).cast(pa.string()), "")


@dataclass(frozen=True)
class TableFile:
    """A whole file of rows. `name` is what the ids of rows without one start with."""

    address: Address
    name: str

    def read(self, reading: Reading) -> Iterator[Rows]:
        columns = reading.columns
        if self.address.format == ".txt":
            columns = Columns(keep=columns.keep)
        return self._rows(
            read_records(self.address, columns.expected, reading.encoding, reading.sheet), columns, 0
        )

    def _rows(self, records: Records, columns: Columns, first: int) -> Iterator[Rows]:
        if count := len(records.table):
            ids = numbered(f"{self.name}:", range(first + 1, first + count + 1))
            sources = numbered(f"{self.address}:", records.lines)
            yield from to_rows(records, columns.find_in(records.table, str(self.address)), ids, sources)


@dataclass(frozen=True)
class RowGroups(TableFile):
    """Some of a Parquet file's row groups, the first of which starts at row `first`."""

    groups: tuple[int, ...]
    first: int

    def read(self, reading: Reading) -> Iterator[Rows]:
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
                yield from self._rows(Records(table, lines), reading.columns, first)
                first += len(table)

    def _partition_values(self) -> dict[str, str | None]:
        """The columns that Spark and Hive keep in folder names: label=sport/part-0.parquet."""
        pairs = (folder.split("=", 1) for folder in PurePosixPath(self.name).parent.parts if "=" in folder)
        return {
            name: None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value) for name, value in pairs
        }


@dataclass(frozen=True)
class TextFiles:
    """Files of a folder that are one document each. Ids are `prefix` and the path in the folder."""

    address: Address
    paths: tuple[str, ...]
    prefix: str

    def read(self, reading: Reading) -> Iterator[Rows]:
        texts: list[str | None] = []
        problems = {}
        for row, path in enumerate(self.paths):
            try:
                if (file := self.address / path).format != ".txt":
                    raise InputError("it is not a .txt file or a table")
                texts.append(read_text(file, reading.encoding, LARGEST_DOCUMENT))
            except InputError as error:
                texts.append(None)
                problems[row] = str(error)
        table = pa.table(
            {
                "id": [self.prefix + path for path in self.paths],
                "text": pa.array(texts, pa.large_string()),
                "label": [PurePosixPath(path).parent.name for path in self.paths],
            }
        )
        columns = Columns(keep=reading.columns.keep).find_in(table, str(self.address))
        sources = pa.array([str(self.address / path) for path in self.paths])
        return to_rows(Records(table, (), problems), columns, table["id"], sources)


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


Piece = TableFile | TextFiles | MemoryTable
