"""Files and folders on any file system that Arrow reaches."""

import gzip
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Self
from urllib.parse import quote, unquote

import pyarrow as pa
from pyarrow import fs

from textkin.errors import InputError, TextkinError
from textkin.options import Location

# Every format but Parquet is parsed whole.
LARGEST_FILE = 2**30
_READ_SIZE = 2**24
# Hadoop's tools write one slash where a URI has three. A single letter is a Windows drive.
_URI = re.compile(r"(?P<scheme>[a-zA-Z][a-zA-Z0-9+.-]+):(?=/)(?://(?P<host>[^/?]*))?(?P<rest>.*)", re.DOTALL)
_OBJECT_STORES = ("s3", "gcs", "abfs")
# Where Databricks mounts what its Spark calls dbfs:/.
_DBFS = "/dbfs"


def without_secrets(location: str) -> str:
    """An address as it may be shown or stored: without the key, signature or token that it can carry."""
    if not (uri := _URI.match(location)) or uri["scheme"].lower() in ("file", "dbfs"):
        return location
    return re.sub(r"(?:(?<=://)|(?<=:/))[^/@:]*:[^@]*@|\?.*|/;.*", "", location)


def absolute_location(location: Location) -> str:
    """The same place, from any working folder."""
    text = os.fspath(location)
    return text if _URI.match(text) or text.startswith("table:") else Address.of(text).path


def _local_path(location: str) -> str | None:
    if not (uri := _URI.match(location)):
        return location.removeprefix("file:")  # with no slash, the path is relative
    if uri["scheme"].lower() == "file":
        if uri["host"] not in (None, "", "localhost"):
            raise InputError(
                f"{location} names the machine {uri['host']!r}; write file:///PATH or just PATH."
            )
        return unquote(re.sub(r"^/(?=[a-zA-Z]:/)", "", uri["rest"]))
    if uri["scheme"].lower() == "dbfs":
        path = f"/{uri['host'] or ''}/{uri['rest']}"
        if not os.path.isdir(_DBFS):
            raise InputError(
                f"Cannot reach {location}, since {_DBFS} is not mounted here; give another address."
            )
        return path if path.lstrip("/").startswith("Volumes/") else _DBFS + path
    return None


def _as_arrow_uri(location: str) -> str:
    """Arrow takes only strict URIs, and has its own names for some schemes."""
    uri = _URI.match(location)
    assert uri
    scheme, host, rest = re.sub(r"^s3[an]$", "s3", uri["scheme"].lower()), uri["host"], uri["rest"]
    if host is None:  # only HDFS has a default host; elsewhere a slash was lost, as pathlib loses it
        host, rest = "", rest if scheme in ("hdfs", "viewfs") else rest[1:]
    escaped = quote(re.sub(r"%(?![0-9a-fA-F]{2})", "%25", rest), safe="%/?&=:@+,;")
    return f"{scheme}://{host}{escaped}"


@dataclass(frozen=True)
class Address:
    filesystem: fs.FileSystem
    path: str
    shown: str

    @classmethod
    def of(cls, location: Location) -> Self:
        text = os.fspath(location)
        if (local := _local_path(text)) is not None:
            return cls(fs.LocalFileSystem(), Path(local).expanduser().absolute().as_posix(), text)
        shown, uri = without_secrets(text), _as_arrow_uri(text)
        try:
            filesystem, path = fs.FileSystem.from_uri(uri)
        except (pa.ArrowException, OSError) as error:
            reason = str(error).replace(uri, shown).splitlines()[0].rstrip(".")
            raise InputError(f"Cannot reach {shown} ({reason}); check the address.") from None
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
    def is_gzipped(self) -> bool:
        return self.name.lower().endswith(".gz")

    @property
    def is_local(self) -> bool:
        return isinstance(self.filesystem, fs.LocalFileSystem)

    def info(self) -> fs.FileInfo:
        return self.filesystem.get_file_info(self.path)

    def exists(self) -> bool:
        return self.info().type != fs.FileType.NotFound

    def is_in_reach(self) -> bool:
        """For a path from another person's run, which may lie in a folder that this user cannot enter."""
        try:
            return self.exists()
        except OSError:
            return False

    def is_folder(self) -> bool:
        return self.info().type == fs.FileType.Directory

    def children(self) -> list[fs.FileInfo]:
        """By name; none if this is not a folder."""
        found = self.filesystem.get_file_info(fs.FileSelector(self.path)) if self.is_folder() else []
        return sorted(found, key=lambda child: child.path)

    def make_parent(self) -> None:
        if self.filesystem.type_name not in ("s3", "gcs"):  # object stores have no folders
            self.filesystem.create_dir(str(PurePosixPath(self.path).parent))

    @contextmanager
    def open(self) -> Iterator[pa.NativeFile]:
        with self.reading(), self.filesystem.open_input_file(self.path) as file:
            yield file

    def read_bytes(self, limit: int = LARGEST_FILE) -> bytes:
        """The content, unpacked if the name ends in .gz."""
        with self.open() as file:
            if not self.is_gzipped:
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
    def writing(self, in_place: bool = False) -> Iterator[pa.NativeFile]:
        """A stream whose content takes this name only once it is complete: a failure spares what was there.

        `in_place` is for a name that is itself temporary.
        """
        hidden = str(PurePosixPath(self.path).with_name(f".{self.name}.partial"))
        partial = self if in_place else replace(self, path=hidden)
        with self.explaining_write_errors():
            try:
                self.make_parent()
                with self.filesystem.open_output_stream(partial.path, compression=None) as stream:
                    yield stream
                if not in_place:
                    partial.move_to(self)
            except BaseException:
                with suppress(OSError):
                    partial.delete()
                raise

    @contextmanager
    def explaining_write_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            reason = os.strerror(error.errno) if error.errno else error
            raise TextkinError(f"Cannot write {self} ({reason}); put that right, and run again.") from error

    def move_to(self, target: Address) -> None:
        """Replaces the target, if there is one."""
        if self.is_local:
            os.replace(self.path, target.path)
        elif self.filesystem.type_name in _OBJECT_STORES:  # not all can rename, but a copy appears whole
            self.filesystem.copy_file(self.path, target.path)
            self.delete()
        else:
            self.filesystem.move(self.path, target.path)

    def delete(self) -> None:
        if self.info().is_file:
            with suppress(FileNotFoundError):
                self.filesystem.delete_file(self.path)
