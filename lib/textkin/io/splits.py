"""Input splits: the parts of an input that one task reads."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, islice
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from textkin.errors import InputError
from textkin.io.address import Address
from textkin.io.columns import Columns, holds_words_not_ids
from textkin.io.decoding import decode
from textkin.io.formats.plain import list_layout
from textkin.io.formats.records import Layout, Records, column_key
from textkin.io.rows import BATCH_ROWS, LARGEST_DOCUMENT, STRAY_FILE, Rows, bundles, to_rows
from textkin.io.tables import Reading, read_records

BYTES_PER_FILE_OPENED = 512
_SMALL_FILE = 2**16


def numbered(prefix: str, numbers: Sequence[int]) -> pa.Array:
    return pc.binary_join_element_wise(prefix, pa.array(np.asarray(numbers, np.int64)).cast(pa.string()), "")


def partition_values(path: str) -> dict[str, str | None]:
    """The columns that Spark and Hive keep in folder names: label=sport/part-0.parquet."""
    pairs = (folder.split("=", 1) for folder in PurePosixPath(path).parent.parts if "=" in folder)
    return {name: None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value) for name, value in pairs}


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
    partition: dict[str, str | None]

    def read(self, reading: Reading) -> Iterator[Rows]:
        for part in self.parts(reading):
            yield from to_rows(*part)

    def parts(self, reading: Reading) -> Iterator[_Part]:
        records = read_records(self.address, reading, reading.request)
        columns = reading.columns
        if records.layout.header == "plain":
            columns = replace(columns.for_plain_text(), label=columns.label if self.partition else None)
        if not len(records.table):
            return
        part = self._part(records, columns, 0)
        found = part.columns
        is_guess = column_key(found.id or "") != column_key(columns.id or "")
        if is_guess and holds_words_not_ids(part.records.table, found):
            note = f"The column {found.id!r} of {self.address} does not hold ids, so ids were made."
            part = part._replace(records=part.records.with_note(note), columns=replace(found, id=None))
        yield part

    def _part(self, records: Records, columns: Columns, first: int) -> _Part:
        count, stored = len(records.table), records.full_layout.columns
        if added := [name for name in self.partition if column_key(name) not in map(column_key, stored)]:
            records = records.with_layout(columns=(*stored, *added))
            named = {column_key(name) for name in (*columns.expected, *columns.keep)}
            for name in (name for name in added if "all" in named or column_key(name) in named):
                records = records.with_column(
                    name, pa.repeat(pa.scalar(self.partition[name], pa.string()), count)
                )
        ids = numbered(f"{self.name}:", range(first + 1, first + count + 1))
        sources = numbered(f"{self.address}:", records.lines)
        return _Part(*columns.find_in_records(records, str(self.address)), ids, sources)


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
            stored = file.schema_arrow.names
            names = [name for name in reading.columns.to_read([*stored, *self.partition]) if name in stored]
            layout = Layout("Parquet", columns=tuple(stored))
            for batch in file.iter_batches(
                BATCH_ROWS, self.groups, list(dict.fromkeys(names)), use_threads=False
            ):
                if lines := range(first + 1, first + len(batch) + 1):
                    yield self._part(Records(pa.table(batch), lines, layout=layout), reading.columns, first)
                first += len(batch)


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
            layouts = tuple(dict.fromkeys(part.full_layout for part in records))
            batches = to_rows(
                Records.join(records), columns, pa.concat_arrays(ids), pa.concat_arrays(sources)
            )
            yield from (replace(batch, layouts=layouts) for batch in batches)


@dataclass(frozen=True)
class TextFiles:
    """Files of a folder that are one document each. Ids are `prefix` and the path in the folder."""

    address: Address
    paths: tuple[str, ...]
    prefix: str
    size: int

    def read(self, reading: Reading) -> Iterator[Rows]:
        files = [self.address / path for path in self.paths]
        texts: list[str | None] = []
        problems, encodings = {}, set()
        for row, file in enumerate(files):
            try:
                if file.format != ".txt" and not reading.format:
                    raise InputError(STRAY_FILE)
                text, encoding = decode(file, reading.encoding, LARGEST_DOCUMENT)
                texts.append(text)
                encodings.add(encoding)
            except InputError as error:
                texts.append(None)
                problems[row] = str(error)
        if not reading.format:
            self._check_one_document_each(filter(None, texts), reading)
        table = pa.table(
            {
                "id": [self.prefix + path for path in self.paths],
                "text": pa.array(texts, pa.large_string()),
                "label": [
                    partition_values(path).get("label", f"/{path}".split("/")[-2]) for path in self.paths
                ],
            }
        )
        # A stray file beside the tables is a reject, even if it lacks the columns that were asked for.
        asked = reading.columns.for_plain_text() if len(problems) < len(files) else Columns()
        sources = pa.array(map(str, files), pa.string())
        layouts = tuple(Layout("a text in each file", name, header="plain") for name in sorted(encodings))
        columns = asked.find_in(table, str(self.address))
        batches = to_rows(Records(table, (), problems), columns, table["id"], sources)
        return (replace(batch, layouts=layouts) for batch in batches)

    def _check_one_document_each(self, texts: Iterable[str], reading: Reading) -> None:
        """A folder may well hold a data set's train.txt and test.txt, or the parts of an export."""
        layouts = [list_layout(text, reading.request) for text in islice(texts, 3)]
        if layouts and all(layouts):
            raise InputError(
                f"The .txt files in {self.address} hold many documents each ({layouts[0]}); name them, as in "
                f"'{self.address / '*.txt'}', or add --format txt to make each file one document."
            )


@dataclass(frozen=True)
class MemoryTable:
    """A table that the caller holds. Rows without an id column get `ids`."""

    table: pa.Table
    ids: pa.Array
    name: str = "The input"

    def read(self, reading: Reading) -> Iterator[Rows]:
        if len(self.table):
            records, columns = reading.columns.find_in_records(Records(self.table, ()), self.name)
            sources = pc.binary_join_element_wise("row ", self.ids, "")
            yield from to_rows(records, columns, self.ids, sources)


type InputSplit = TableFile | TextFiles | MemoryTable


def with_small_files_joined(splits: Iterable[InputSplit]) -> Iterator[InputSplit | SmallFiles]:
    waiting: list[tuple[TableFile, int]] = []
    for split in splits:
        if isinstance(split, TableFile) and split.size < _SMALL_FILE:
            waiting.append((split, split.size + BYTES_PER_FILE_OPENED))
            continue
        yield from map(SmallFiles, bundles(waiting))
        waiting = []
        yield split
    yield from map(SmallFiles, bundles(waiting))
