"""Files and folders on any file system that Arrow reaches."""

import gzip
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Self

import pyarrow as pa
from pyarrow import fs

from textkin.errors import InputError, TextkinError
from textkin.settings.option import Location

# Every format but Parquet is parsed whole.
LARGEST_FILE = 2**30
_READ_SIZE = 2**24


def without_secrets(location: str) -> str:
    """An address as it may be shown or stored: without the key or signature that it can carry."""
    return re.sub(r"(?<=://)[^/@:]*:[^@]*@|\?.*", "", location) if "://" in location else location


@dataclass(frozen=True)
class Address:
    filesystem: fs.FileSystem
    path: str
    shown: str

    @classmethod
    def of(cls, location: Location) -> Self:
        text = os.fspath(location)
        if "://" not in text:
            return cls(fs.LocalFileSystem(), Path(text).expanduser().absolute().as_posix(), text)
        shown = without_secrets(text)
        try:
            filesystem, path = fs.FileSystem.from_uri(re.sub(r"^s3[an]:", "s3:", text))
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"Cannot reach {shown}: {str(error).replace(text, shown)}") from None
        return cls(filesystem, path.rstrip("/"), shown)

    def __str__(self) -> str:
        return self.shown

    def __truediv__(self, name: str) -> Address:
        return Address(self.filesystem, f"{self.path.rstrip('/')}/{name}", f"{self.shown.rstrip('/')}/{name}")

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name

    @property
    def format(self) -> str:
        """The suffix, in lower case and without ".gz"."""
        return PurePosixPath(self.name.lower().removesuffix(".gz")).suffix

    @property
    def is_local(self) -> bool:
        return isinstance(self.filesystem, fs.LocalFileSystem)

    def info(self) -> fs.FileInfo:
        return self.filesystem.get_file_info(self.path)

    def exists(self) -> bool:
        return self.info().type != fs.FileType.NotFound

    def is_folder(self) -> bool:
        return self.info().type == fs.FileType.Directory

    def children(self) -> list[fs.FileInfo]:
        """By name; none if this is not a folder."""
        found = self.filesystem.get_file_info(fs.FileSelector(self.path)) if self.is_folder() else []
        return sorted(found, key=lambda child: child.path)

    def make_parent(self) -> None:
        if self.filesystem.type_name not in ("s3", "gcs"):  # object stores have no folders
            self.filesystem.create_dir(str(PurePosixPath(self.path).parent))

    def read_bytes(self, limit: int = LARGEST_FILE) -> bytes:
        """The content, unpacked if the name ends in .gz."""
        with self.reading(), self.filesystem.open_input_file(self.path) as file:
            if not self.name.lower().endswith(".gz"):
                self.check_size(file.size(), limit)
                return file.read()
            # Measured first, so that a file that unpacks without end is refused without being held.
            with gzip.open(file) as unpacked:
                while unpacked.read(_READ_SIZE):
                    self.check_size(unpacked.tell(), limit)
                unpacked.seek(0)
                return unpacked.read()

    def check_size(self, size: int, limit: int = LARGEST_FILE) -> None:
        if size > limit:
            raise InputError(f"{self} holds more than {limit >> 20:,} MB; split it, or save it as Parquet.")

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Turns a failure to read into a sentence."""
        try:
            yield
        except FileNotFoundError:
            raise InputError(f"{self} does not exist; check the path.") from None
        except (OSError, EOFError, zlib.error, pa.ArrowInvalid) as error:
            reason = str(error).splitlines()[0].rstrip(".")
            raise InputError(f"Cannot read {self} ({reason}); check that it is whole and readable.") from None

    @contextmanager
    def writing(self) -> Iterator[pa.NativeFile]:
        """A stream whose content takes this name only once it is complete."""
        partial = (
            str(PurePosixPath(self.path).with_name(f".{self.name}.partial")) if self.is_local else self.path
        )
        try:
            self.make_parent()
            with self.filesystem.open_output_stream(partial, compression=None) as stream:
                yield stream
            if self.is_local:
                os.replace(partial, self.path)
        except BaseException as error:
            with suppress(OSError):
                self.filesystem.delete_file(partial)
            if isinstance(error, OSError):
                reason = os.strerror(error.errno) if error.errno else error
                raise TextkinError(
                    f"Cannot write {self} ({reason}); put that right, and run again."
                ) from error
            raise
