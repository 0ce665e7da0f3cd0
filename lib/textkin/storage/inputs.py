"""Dividing what the user names or passes into pieces to read."""

import glob
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any, Literal

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs

from textkin.errors import InputError
from textkin.storage.address import Address
from textkin.storage.formats.records import to_column
from textkin.storage.pieces import MemoryTable, Piece, RowGroups, TableFile, TextFiles, numbered
from textkin.storage.rows import bundles
from textkin.storage.run import is_run
from textkin.storage.tables import TABLE_FORMATS

# A path or address, "table:NAME", a list of texts, or an Arrow, pandas or Spark table.
Documents = Any
Kind = Literal["location", "catalogue", "spark", "pandas", "arrow", "list"]

# What systems and writers leave beside the data. Other names that start with "_" are the user's.
_CLUTTER = {"_success", "_metadata", "_common_metadata", "_temporary", "__macosx", "thumbs.db", "desktop.ini"}
_BYTES_PER_FILE_OPENED = 2048


def kind_of(documents: Documents) -> Kind:
    if isinstance(documents, str | os.PathLike):
        return "catalogue" if str(documents).startswith("table:") else "location"
    # By module name, so that neither library is imported just to find that it is not in use.
    libraries = {kind.__module__.partition(".")[0] for kind in type(documents).__mro__}
    if "pyspark" in libraries:
        return "spark"
    if "pandas" in libraries:
        return "pandas"
    return "arrow" if isinstance(documents, pa.Table | pa.RecordBatch) else "list"


def pieces_of(inputs: Sequence[Documents]) -> list[Piece]:
    """In input order. Spark's tables are not for this function: the engine reads them."""
    addresses = [address for item in inputs if kind_of(item) == "location" for address in _expand(item)]
    files = [address.name for address in addresses]
    pieces: list[Piece] = []
    for address in addresses:
        if address.is_folder():
            pieces += _folder_pieces(address, f"{str(address).rstrip('/')}/" if len(addresses) > 1 else "")
        else:
            pieces += _file_pieces(address, address.name if files.count(address.name) == 1 else str(address))
    return pieces + [in_memory(item) for item in inputs if kind_of(item) in ("pandas", "arrow", "list")]


def in_memory(documents: Documents) -> MemoryTable:
    kind, ids = kind_of(documents), None
    if kind == "arrow":
        table = pa.table(documents)
    elif kind == "pandas":
        frame = documents.to_frame("text") if documents.ndim == 1 else documents
        table = pa.table(
            [to_column(cells) for _, cells in frame.items()], [str(name) for name in frame.columns]
        )
        ids = pa.array([str(label) for label in frame.index], pa.string()) if frame.index.is_unique else None
    elif isinstance(documents, pa.Array | pa.ChunkedArray):
        table = pa.table({"text": documents})
    elif isinstance(documents, dict):
        table = pa.table({name: to_column(cells) for name, cells in documents.items()})
    elif isinstance(documents, Iterable):
        rows = [row if isinstance(row, dict) else {"text": row} for row in documents]
        names = dict.fromkeys(name for row in rows for name in row)
        table = pa.table({name: to_column([row.get(name) for row in rows]) for name in names})
    else:
        raise InputError(
            f"Cannot read a {type(documents).__name__}; pass a path, a list of texts or a table."
        )
    return MemoryTable(table, numbered("", range(len(table))) if ids is None else ids)


def _expand(location: Any) -> list[Address]:
    """A pattern arrives unexpanded from a config file, from Python and from Windows."""
    if (address := Address.of(location)).exists():
        return [address]
    if address.is_local and (matches := sorted(glob.glob(os.fspath(location)))):
        return [Address.of(match) for match in matches]
    shown = str(address) if len(str(address)) < 200 else f"{str(address)[:200]}..."
    raise InputError(f"{shown} does not exist; check the path.")


def _file_pieces(address: Address, name: str) -> list[Piece]:
    if address.format != ".parquet":
        return [TableFile(address, name)]
    with address.reading():
        metadata = pq.read_metadata(address.path, filesystem=address.filesystem)
    sizes = ((group, metadata.row_group(group).total_byte_size) for group in range(metadata.num_row_groups))
    pieces: list[Piece] = []
    first = 0
    for groups in bundles(sizes):
        pieces.append(RowGroups(address, name, groups, first))
        first += sum(metadata.row_group(group).num_rows for group in groups)
    return pieces


def _folder_pieces(folder: Address, prefix: str) -> list[Piece]:
    pieces: list[Piece] = []
    others = []
    for path, size in _walk(folder, PurePosixPath()):
        if (file := folder / path).format in TABLE_FORMATS:
            pieces += _file_pieces(file, prefix + path)
        else:
            others.append((path, size + _BYTES_PER_FILE_OPENED))
    return pieces + [TextFiles(folder, paths, prefix) for paths in bundles(others)]


def _walk(folder: Address, relative: PurePosixPath) -> Iterator[tuple[str, int]]:
    for child in folder.children():
        name = child.base_name
        if name.startswith((".", "~$")) or name.lower() in _CLUTTER:
            continue
        if child.type == fs.FileType.File:
            yield str(relative / name), child.size
        elif not is_run(folder / name) and not _links_back(folder / name):
            yield from _walk(folder / name, relative / name)


def _links_back(folder: Address) -> bool:
    path = Path(folder.path)
    return (
        folder.is_local
        and path.is_symlink()
        and path.resolve() in {above.resolve() for above in path.parents}
    )
