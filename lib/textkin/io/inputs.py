"""Dividing what the user names or passes into input splits."""

import glob
import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Sized
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Literal
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs

from textkin.errors import InputError
from textkin.io.address import Address
from textkin.io.formats.cells import to_column
from textkin.io.lakes import refuse_parts_of_tables, refuse_table_formats
from textkin.io.rows import bundles
from textkin.io.run_markers import is_run
from textkin.io.splits import (
    BYTES_PER_FILE_OPENED,
    InputSplit,
    MemoryTable,
    RowGroups,
    TableFile,
    TextFiles,
    numbered,
    partition_values,
)
from textkin.io.tables import format_of, is_table

# A path or address, "table:NAME", a list of texts, or an Arrow, pandas or Spark table.
type Documents = Any
type Kind = Literal["location", "catalogue", "spark", "pandas", "arrow", "list"]

# What systems and writers leave beside the data. Other names that start with "_" are the user's.
_IGNORED_NAMES = {
    "_success",
    "_metadata",
    "_common_metadata",
    "_temporary",
    "__macosx",
    "thumbs.db",
    "desktop.ini",
}
_IGNORED_PATTERN = re.compile(r"\.|~\$|_(?:committed|started)_|_spark_metadata$|.*_\$folder\$$")


def kind_of(documents: Documents) -> Kind:
    if isinstance(documents, str | os.PathLike):
        return "catalogue" if str(documents).startswith("table:") else "location"
    # By module name, so that neither library is imported just to find that it is not in use.
    libraries = {kind.__module__.partition(".")[0] for kind in type(documents).__mro__}
    if "pyspark" in libraries:
        return "spark"
    if "pandas" in libraries and hasattr(documents, "iloc"):
        return "pandas"
    return "arrow" if isinstance(documents, pa.Table | pa.RecordBatch) else "list"


def splits_of(inputs: Sequence[Documents], format_: str | None = None) -> list[InputSplit]:
    """In input order. Spark's tables are not for this function: the engine reads them."""
    addresses = [address for item in inputs if kind_of(item) == "location" for address in _expand(item)]
    refuse_parts_of_tables(
        found
        for found in addresses
        if found.format == ".parquet" or "=" in found.name or found.name == "data"
    )
    namesakes = Counter(address.name for address in addresses)
    # Ids reach reports and exports, and should not change when the data moves.
    parents = [posixpath.dirname(posixpath.normpath(f"/{address.path.lstrip('/')}")) for address in addresses]
    root = posixpath.commonpath(parents) if parents else ""
    splits: list[InputSplit] = []
    for address in addresses:
        path = posixpath.relpath(f"/{address.path.lstrip('/')}", root)
        if address.is_folder():
            splits += _folder_splits(address, f"{path}/" if len(addresses) > 1 else "", format_)
        else:
            name = address.name if namesakes[address.name] == 1 else path
            splits += _file_splits(address, name, path, address.info().size or 0, format_)
    held = [item for item in inputs if kind_of(item) in ("pandas", "arrow", "list")]
    tables = list(map(in_memory, held))
    if sum(table.table.column_names == ["text"] for table in tables) > 1 and "list" in map(kind_of, held):
        raise InputError("Pass one list or table, as in {'text': texts, 'label': labels}.")
    return [*splits, *tables]


def in_memory(documents: Documents) -> MemoryTable:
    kind, ids = kind_of(documents), None
    if kind == "arrow":
        table = pa.table(documents)
    elif kind == "pandas":
        frame = documents.to_frame("text") if documents.ndim == 1 else documents
        table = pa.table(
            [_from_pandas(cells) for _, cells in frame.items()], [str(name) for name in frame.columns]
        )
        ids = pa.array([str(label) for label in frame.index], pa.string()) if frame.index.is_unique else None
    elif isinstance(documents, pa.Array | pa.ChunkedArray):
        table = pa.table({"text": documents})
    elif isinstance(documents, dict):
        if any(isinstance(cells, str) or not isinstance(cells, Sized) for cells in documents.values()):
            raise InputError("A dict must hold a list for each column, as in {'text': texts}.")
        if len(set(map(len, documents.values()))) > 1:
            raise InputError("The columns differ in length; give each a value for every row.")
        table = pa.table({name: to_column(cells) for name, cells in documents.items()})
    elif isinstance(documents, Iterable):
        rows = [row if isinstance(row, dict) else {"text": row} for row in documents]
        if any(isinstance(row.get("text"), os.PathLike) for row in rows):
            raise InputError("A list holds texts; pass files as separate arguments, as in cluster(*paths).")
        names = dict.fromkeys(name for row in rows for name in row)
        table = pa.table({name: to_column([row.get(name) for row in rows]) for name in names})
    else:
        raise InputError(
            f"Cannot read a {type(documents).__name__}; pass a path, a list of texts or a table."
        )
    return MemoryTable(table, numbered("", range(len(table))) if ids is None else ids)


def _from_pandas(cells: Any) -> pa.Array:
    # Arrow would hold a month as its number since 1970, and the ranges of `pandas.cut` as pairs.
    if str(getattr(cells.dtype, "categories", cells).dtype).startswith(("period", "interval")):
        cells = cells.astype(object).map(str, na_action="ignore").astype(object)
    return to_column(cells.where(cells.notna(), None) if cells.dtype == "O" else cells)


def _expand(location: Any) -> list[Address]:
    """A pattern arrives unexpanded from a config file, from Python and from Windows."""
    address = Address.of(location)
    with suppress(OSError) if address.is_local else address.reading():  # a text may be too long for a name
        if address.exists():
            return [address]
    # As typed first, so that messages show the user's own paths; then without its "file:" or "~".
    if address.is_local and (matches := glob.glob(os.fspath(location)) or glob.glob(address.path)):
        return [Address.of(match) for match in sorted(matches) if not _is_ignored(Path(match).name)]
    if not address.is_local and (found := _remote_matches(os.fspath(location))):
        return found
    shown = str(address) if len(str(address)) < 200 else f"{str(address)[:200]}..."
    raise InputError(f"{shown} does not exist; check the path.")


def _remote_matches(pattern: str) -> list[Address]:
    """In an address, "?" starts the query, so only * and [] are wild."""
    path, mark, query = pattern.partition("?")
    if not (parts := re.fullmatch(r"(\w+:/+[^/]*/(?:[^/*\[]*/)*)(.*[*\[].*)", path)):
        return []
    found = [Address.of(parts[1] + mark + query)]
    for part in filter(None, parts[2].split("/")):
        with found[0].reading():
            found = [
                folder / child.base_name
                for folder in found
                for child in folder.children()
                if fnmatchcase(child.base_name, unquote(part)) and not _is_ignored(child.base_name)
            ]
        if not found:
            break
    return found


def _is_ignored(name: str) -> bool:
    return name.lower() in _IGNORED_NAMES or bool(_IGNORED_PATTERN.match(name))


def _file_splits(address: Address, name: str, path: str, size: int, format_: str | None) -> list[InputSplit]:
    """`path` is the file's place among the inputs, whose folders may be partitions."""
    partition = partition_values(path)
    if format_of(address, format_) != "parquet":
        return [TableFile(address, name, size, partition)]
    with address.reading():
        metadata = pq.read_metadata(address.path, filesystem=address.filesystem)
    sizes = ((group, metadata.row_group(group).total_byte_size) for group in range(metadata.num_row_groups))
    splits: list[InputSplit] = []
    first = 0
    for groups in bundles(sizes):
        splits.append(RowGroups(address, name, size, partition, groups, first))
        first += sum(metadata.row_group(group).num_rows for group in groups)
    return splits


def _folder_splits(folder: Address, prefix: str, format_: str | None) -> list[InputSplit]:
    splits: list[InputSplit] = []
    others = []
    for path, size in _walk(folder, ""):
        if format_ != "txt" and (format_ or is_table(folder / path)):
            splits += _file_splits(folder / path, prefix + path, prefix + path, size, format_)
        else:
            others.append(((path, size), size + BYTES_PER_FILE_OPENED))
    for files in bundles(others):
        paths, sizes = zip(*files, strict=True)
        splits.append(TextFiles(folder, paths, prefix, sum(sizes)))
    return splits


def _walk(folder: Address, relative: str) -> Iterator[tuple[str, int]]:
    try:
        with folder.reading():
            children = {child.base_name: child for child in folder.children()}
    except UnicodeDecodeError:  # as unzipping an archive from Chinese Windows leaves
        raise InputError(
            f"Some names in {folder} are not UTF-8; rename them, for example with convmv."
        ) from None
    refuse_table_formats(folder, children)
    for name, child in children.items():
        if _is_ignored(name):
            continue
        if child.type == fs.FileType.File:
            yield relative + name, child.size
        elif not is_run(folder / name) and not _links_back(folder / name):
            yield from _walk(folder / name, f"{relative}{name}/")


def _links_back(folder: Address) -> bool:
    path = Path(folder.path)
    return (
        folder.is_local
        and path.is_symlink()
        and path.resolve() in {above.resolve() for above in path.parents}
    )
