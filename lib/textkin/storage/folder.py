"""The three kinds of file that runs and models are made of: Parquet, JSON and .npy. Never pickles."""

import io
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from textkin.errors import InputError
from textkin.storage.address import Address

_PART = re.compile(r"\.?part-[\d-]+\.parquet(\.partial)?")


def part_name(table: str, key: tuple[int, int]) -> str:
    return f"{table}/part-{key[0]:05}-{key[1]:05}.parquet"


@dataclass(frozen=True)
class Folder:
    """A name's suffix says what it holds: an Arrow table, plain data or an array."""

    address: Address

    def __contains__(self, name: str) -> bool:
        return (self.address / name).exists()

    def files(self, name: str) -> list[str]:
        """The name itself, or for a table that is a folder its parts."""
        if not (self.address / name).is_folder():
            return [name]
        children = (self.address / name).children()
        return [f"{name}/{child.base_name}" for child in children if _PART.fullmatch(child.base_name)]

    def write(self, name: str, value: Any) -> None:
        with (self.address / name).writing() as stream:
            if name.endswith(".parquet"):
                _write_parquet(value, stream)
            elif name.endswith(".npy"):
                np.lib.format.write_array(stream, np.asarray(value), allow_pickle=False)
            else:
                stream.write(
                    json.dumps(value, ensure_ascii=False, indent=2).encode("utf-8", "replace") + b"\n"
                )

    def write_bytes(self, name: str, content: bytes | pa.Buffer) -> None:
        with (self.address / name).writing() as stream:
            stream.write(content)

    def read_bytes(self, name: str) -> bytes:
        with self._reading(name), self.address.filesystem.open_input_file((self.address / name).path) as file:
            return file.read()

    def table(self, name: str, columns: list[str] | None = None) -> pa.Table:
        with self._reading(name):
            return pa.concat_tables(self._part(file, columns) for file in self.files(name))

    def array(self, name: str) -> NDArray[Any]:
        with self._reading(name):
            return np.load(io.BytesIO(self.read_bytes(name)), allow_pickle=False)

    def json(self, name: str) -> Any:
        with self._reading(name):
            return json.loads(self.read_bytes(name))

    def delete(self, name: str) -> None:
        """Deletes a file or a table's parts, and then the folders that this leaves empty."""
        for file in self.files(name):
            with suppress(FileNotFoundError):
                self.address.filesystem.delete_file((self.address / file).path)
        if self.address.is_local:
            for folder in (PurePosixPath(name), *PurePosixPath(name).parents[:-1]):
                with suppress(OSError):
                    os.rmdir((self.address / str(folder)).path)

    def _part(self, name: str, columns: list[str] | None) -> pa.Table:
        path, filesystem = (self.address / name).path, self.address.filesystem
        with pq.ParquetFile(path, filesystem=filesystem, page_checksum_verification=True) as file:
            return file.read(columns)

    @contextmanager
    def _reading(self, name: str) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, EOFError, pa.ArrowException) as error:
            raise InputError(
                f"{self.address / name} is missing or damaged; restore it, or make the run again."
            ) from error


def to_parquet(table: pa.Table) -> pa.Buffer:
    _write_parquet(table, stream := pa.BufferOutputStream())
    return stream.getvalue()


def _write_parquet(table: pa.Table, stream: pa.NativeFile) -> None:
    # Only strings repeat enough for a dictionary, and nothing filters a run by statistics.
    strings = [path for field in table.schema for path in _string_paths(field.name, field.type)]
    pq.write_table(table, stream, use_dictionary=strings, write_statistics=False, write_page_checksum=True)


def _string_paths(name: str, kind: pa.DataType) -> list[str]:
    if pa.types.is_list(kind):
        return _string_paths(f"{name}.list.element", kind.value_type)
    return [name] if pa.types.is_string(kind) or pa.types.is_dictionary(kind) else []
