"""A finished run, as users and later jobs see it."""

import os
from collections.abc import Callable
from pathlib import PurePosixPath
from pkgutil import resolve_name
from typing import Any

import pyarrow as pa

from textkin.errors import InputError
from textkin.settings.option import Location
from textkin.storage.address import Address
from textkin.storage.folder import Folder

FORMAT_VERSION = 1
FINISHED, UNFINISHED, FAILURE = "run.json", "unfinished.json", "error.json"


def is_run(address: Address) -> bool:
    return any((address / name).exists() for name in (FINISHED, UNFINISHED, FAILURE))


def read_manifest(folder: Folder, name: str = FINISHED) -> dict[str, Any] | None:
    if not folder.address.is_folder() or name not in folder:
        return None
    manifest = folder.json(name)
    version = manifest.get("format_version") if isinstance(manifest, dict) else None
    if not isinstance(version, int):
        raise InputError(f"{folder.address / name} was not written by textkin; choose another folder.")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{folder.address} has format_version {version} and this textkin reads up to {FORMAT_VERSION}; "
            "upgrade textkin."
        )
    # These names are deleted and copied, so they must stay inside the folder.
    if any(PurePosixPath(file).is_absolute() or ".." in file for file in manifest.get("files", [])):
        raise InputError(
            f"{folder.address / name} lists files outside its run; restore it, or make the run again."
        )
    return manifest


class Run:
    """A run's tables, as attributes (`run.assignments`, `run.clusters`), and what `run.json` says of it.

    `Run("runs/news")` opens a stored one. A run can be passed wherever its path can.
    """

    # For editors to complete. A run has those that `tables` lists.
    assignments: Any
    classes: Any
    clusters: Any
    neighbors: Any
    predictions: Any
    rejects: Any
    senses: Any
    terms: Any
    vectors: Any
    vocabulary: Any

    def __init__(self, location: Location, present: Callable[[pa.Table], Any] | None = None) -> None:
        if not isinstance(location, str | os.PathLike):
            raise InputError(f"Give a run or its folder, not a {type(location).__name__}.")
        self._origin = location  # a temporary folder lasts as long as something refers to it
        self._present = present or (lambda table: table)
        self.folder = Folder(Address.of(location))
        if not (manifest := read_manifest(self.folder)):
            if is_run(self.folder.address):
                raise InputError(
                    f"{self.folder.address} is an unfinished run; repeat its command to finish it."
                )
            raise InputError(f"{self.folder.address} is not a textkin run; give the folder that -o named.")
        self.manifest = manifest
        try:
            self.command: str = manifest["command"]
            self.settings: dict[str, Any] = manifest["settings"]
            self.counts: dict[str, int] = manifest["counts"]
            self.metrics: dict[str, Any] = manifest["metrics"]
            self.seconds: dict[str, float] = manifest["seconds"]
            self.notes: list[str] = manifest["notes"]
            names = dict.fromkeys(file.partition("/")[0] for file in manifest["files"])
        except KeyError as missing:
            raise InputError(
                f"{self.folder.address / FINISHED} lacks {missing}; restore it, or make the run again."
            ) from None
        self.tables = [name.removesuffix(".parquet") for name in names if name.endswith(".parquet")]

    def table(self, name: str, columns: list[str] | None = None) -> pa.Table:
        """A table as Arrow, in its stored order."""
        if name not in self.tables:
            raise InputError(
                f"{self.folder.address} is a run of `{self.command}`, which has no {name}; give one that has."
            )
        return self.folder.table(f"{name}.parquet", columns)

    def __getattr__(self, name: str) -> Any:
        if name not in self.__dict__.get("tables", ()):
            raise AttributeError(f"This run has no {name!r}; its tables are {self.__dict__.get('tables')}.")
        return self._present(self.table(name))

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.tables]

    def __fspath__(self) -> str:
        return os.fspath(self._origin)

    def __reduce__(self) -> tuple[type[Run], tuple[Location]]:
        """A pickle holds only where the run is."""
        return Run, (self._origin,)

    def _repr_html_(self) -> str:
        """What a notebook shows. By name, since reporting builds on storage."""
        return resolve_name("textkin.reporting.notebook:run_as_html")(self)

    def __repr__(self) -> str:
        return f"<textkin.Run of {self.command} at {self.folder.address}: {', '.join(self.tables)}>"


def find_previous(location: Location, command: str) -> Run | None:
    """The run itself, or in a folder of runs the newest finished one of this command."""
    address = Address.of(location)
    if read_manifest(Folder(address)):
        return Run(location)
    finished = [
        (manifest["finished"], child.base_name)
        for child in address.children()
        if (manifest := read_manifest(Folder(address / child.base_name))) and manifest["command"] == command
    ]
    if not finished:
        return None
    base, mark, query = (
        os.fspath(location).partition("?") if not address.is_local else (os.fspath(location), "", "")
    )
    return Run(f"{base.rstrip('/')}/{max(finished)[1]}{mark}{query}")
