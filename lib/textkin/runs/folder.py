"""The three kinds of file that runs and models are made of: Parquet, JSON and .npy. Never pickles."""

import io
import json
import os
import re
import uuid
from collections.abc import Buffer, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from tokenize import TokenError
from typing import Any, NamedTuple, TypedDict

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray
from xxhash import xxh3_64, xxh3_64_hexdigest

from textkin.errors import DamageError
from textkin.io.address import Address

_PART = re.compile(r"part-.*\.parquet")
_PARTIAL_PART = re.compile(r"\.part-.*\.partial")
# What the three readers raise. NumPy parses its header as Python source.
_UNREADABLE = (OSError, ValueError, TypeError, EOFError, SyntaxError, TokenError, pa.ArrowException)


class Checksum(TypedDict):
    size: int
    xxh3: str


def checksum_of(content: bytes | pa.Buffer) -> Checksum:
    return {"size": len(content), "xxh3": xxh3_64_hexdigest(content)}


class PartAttempt(NamedTuple):
    """A part that a task wrote under a hidden name of its own. The driver gives one attempt the real name."""

    name: str
    hidden_name: str
    checksum: Checksum


@dataclass(frozen=True)
class Folder:
    """A name's suffix says what it holds: an Arrow table, plain data or an array."""

    address: Address
    # The run's files, which are checked as they are read. Those of format 1 have no checksum.
    owned: Mapping[str, Checksum | None] = field(default_factory=dict)
    # Where the files are that an interrupted --overwrite has not moved here yet.
    staging: Address | None = None

    def __contains__(self, name: str) -> bool:
        return bool(self.owned_files(name))

    def owned_files(self, name: str) -> list[str]:
        if name in self.owned:
            return [name]
        return sorted(file for file in self.owned if file.startswith(f"{name}/"))

    def files(self, name: str) -> list[str]:
        """The name itself, or for a table that is a folder its parts."""
        files = self.owned_files(name) or [name]
        # Arrow, pandas and Spark would take a stray part's rows for the table's.
        if files != [name] and not self.staging and (strays := set(self.parts_on_disk(name)) - set(files)):
            raise DamageError(f"{self.address / min(strays)} is not a part that the run wrote; remove it.")
        return files

    def parts_on_disk(self, name: str, pattern: re.Pattern[str] = _PART) -> list[str]:
        children = (self.address / name).children()
        return [f"{name}/{child.base_name}" for child in children if pattern.fullmatch(child.base_name)]

    def only(self, file: str) -> Folder:
        """All that a task needs to read this file."""
        return replace(self, owned={file: self.owned.get(file)})

    def write(self, name: str, value: Any) -> Checksum:
        with (self.address / name).writing() as stream:
            return _serialize(name, value, stream)

    def write_bytes(self, name: str, content: bytes) -> None:
        with (self.address / name).writing() as stream:
            stream.write(content)

    def attempt_part(self, table: str, key: tuple[int, int], content: bytes) -> PartAttempt:
        """Spark may run a task twice, at once or after a failure, so no task touches a part's real name."""
        part = f"part-{key[0]:05}-{key[1]:05}.parquet"
        hidden_name = f"{table}/.{part}.{uuid.uuid4().hex}.partial"
        with (self.address / hidden_name).writing(in_place=True) as stream:
            stream.write(content)
        return PartAttempt(f"{table}/{part}", hidden_name, checksum_of(content))

    def read_bytes(self, name: str) -> bytes:
        return self._read_buffer(name).to_pybytes()

    def _read_buffer(self, name: str) -> pa.Buffer:
        """In Arrow's memory: a thread of Arrow's that frees Python's bytes can hang Python's exit."""
        with self._reading(name), self._open(name) as file:
            content = file.read_buffer()
        if (expected := self.owned.get(name)) and checksum_of(content) != expected:
            raise DamageError.at(self.address / name)
        return content

    def verify(self, name: str) -> None:
        for file in self.files(name):
            self._read_buffer(file)

    def table(self, name: str, columns: list[str] | None = None) -> pa.Table:
        with self._reading(name):
            return pa.concat_tables(self._part(file, columns) for file in self.files(name))

    def array(self, name: str) -> NDArray[Any]:
        with self._reading(name):
            array = np.load(stream := io.BytesIO(self.read_bytes(name)), allow_pickle=False)
            if stream.read(1):
                raise ValueError("the header's shape is too small")
            return array

    def json(self, name: str) -> Any:
        with self._reading(name):
            return json.loads(self.read_bytes(name))

    def delete(self, name: str) -> None:
        """Deletes a file or a table's parts, and then the folders that this leaves empty."""
        self.delete_attempts(name)
        for file in self.parts_on_disk(name) if (self.address / name).is_folder() else [name]:
            (self.address / file).delete()
        if self.address.is_local:
            for folder in (PurePosixPath(name), *PurePosixPath(name).parents[:-1]):
                with suppress(OSError):
                    os.rmdir((self.address / str(folder)).path)

    def delete_attempts(self, table: str) -> None:
        for file in self.parts_on_disk(table, _PARTIAL_PART):
            (self.address / file).delete()

    def _open(self, name: str) -> pa.NativeFile:
        if self.staging:
            with suppress(FileNotFoundError):
                return self.address.filesystem.open_input_file((self.staging / name).path)
        return self.address.filesystem.open_input_file((self.address / name).path)

    def _part(self, name: str, columns: list[str] | None) -> pa.Table:
        source, is_checked = pa.BufferReader(self._read_buffer(name)), bool(self.owned.get(name))
        with pq.ParquetFile(source, page_checksum_verification=not is_checked) as file:
            table = file.read(columns)
        if columns and table.num_columns < len(columns):
            raise ValueError("a column is missing")
        return table

    @contextmanager
    def _reading(self, name: str) -> Iterator[None]:
        try:
            yield
        except DamageError:
            raise
        except PermissionError as error:
            raise DamageError(f"{self.address / name} may not be read by you; ask for access.") from error
        except _UNREADABLE as error:
            raise DamageError.at(self.address / name) from error


class _HashingStream(io.RawIOBase):
    """Takes the checksum of what passes through, so that no file is held whole or read back for it."""

    def __init__(self, stream: pa.NativeFile) -> None:
        self._stream, self.digest = stream, xxh3_64()

    def writable(self) -> bool:
        return True

    def write(self, content: Buffer) -> int:
        self.digest.update(memoryview(content))
        return self._stream.write(content)


def _serialize(name: str, value: Any, stream: pa.NativeFile) -> Checksum:
    hashing = _HashingStream(stream)
    if name.endswith(".parquet"):
        _write_parquet(value, pa.PythonFile(hashing, "w"))
    elif name.endswith(".npy"):
        np.lib.format.write_array(hashing, np.asarray(value), allow_pickle=False)
    else:
        hashing.write(to_json(value))
    return {"size": stream.tell(), "xxh3": hashing.digest.hexdigest()}


def to_json(value: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False, indent=2).encode("utf-8", "replace") + b"\n"


def to_parquet(table: pa.Table) -> bytes:
    _write_parquet(table, stream := pa.BufferOutputStream())
    return stream.getvalue().to_pybytes()


def _write_parquet(table: pa.Table, stream: pa.NativeFile) -> None:
    # Only strings repeat enough for a dictionary, and nothing filters a run by statistics.
    strings = [path for field in table.schema for path in _string_paths(field.name, field.type)]
    pq.write_table(table, stream, use_dictionary=strings, write_statistics=False, write_page_checksum=True)


def _string_paths(name: str, kind: pa.DataType) -> list[str]:
    if pa.types.is_list(kind):
        return _string_paths(f"{name}.list.element", kind.value_type)
    return [name] if pa.types.is_string(kind) or pa.types.is_dictionary(kind) else []
