"""A finished run, as users and later jobs see it."""

import os
from collections.abc import Callable, Iterator
from pkgutil import resolve_name
from typing import Any

import pyarrow as pa

from textkin.errors import DamageError, InputError
from textkin.io.address import Address
from textkin.io.run_markers import FINISHED, REPLACEMENT, is_run
from textkin.options import Location
from textkin.runs.folder import Folder
from textkin.runs.manifest import REPORT, Manifest, names_in, read_manifest


def _open_finished(address: Address) -> tuple[Manifest, Folder] | None:
    """In the middle of an --overwrite, the run is the replacement."""
    for place in (address, address / REPLACEMENT):
        if manifest := read_manifest(place):
            return manifest, Folder(address, manifest["checksums"], None if place is address else place)
    return None


class Run:
    """A run's tables, as attributes (`run.assignments`, `run.clusters`), and what `run.json` says of it.

    `Run("runs/news")` opens a stored one. A run can be passed wherever its path can.
    """

    # For editors to complete. A run has those that `tables` lists.
    assignments: Any
    breakdown: Any
    classes: Any
    clusters: Any
    embeddings: Any
    joined_vectors: Any
    neighbors: Any
    predictions: Any
    rejects: Any
    senses: Any
    terms: Any
    themes: Any
    trends: Any
    vectors: Any
    vocabulary: Any

    def __init__(self, location: Location, present: Callable[[Run, str], Any] | None = None) -> None:
        if not isinstance(location, str | os.PathLike):
            raise InputError(f"Give a run or its folder, not a {type(location).__name__}.")
        self._origin = location  # a temporary folder lasts as long as something refers to it
        self._present = present or Run.table
        address = Address.of(location)
        if not (opened := _open_finished(address)):
            if is_run(address):
                raise InputError(f"{address} is an unfinished run; repeat its command to finish it.")
            raise InputError(f"{address} is not a textkin run; give the folder that -o named.")
        self.manifest, self.folder = opened
        self.command: str = self.manifest["command"]
        self.settings: dict[str, Any] = self.manifest["settings"]
        self.counts: dict[str, int] = self.manifest["counts"]
        self.metrics: dict[str, Any] = self.manifest["metrics"]
        self.seconds: dict[str, float] = self.manifest["seconds"]
        self.notes: list[str] = self.manifest["notes"]
        # Where the report can look for the texts. A job's own result also has those held in memory.
        self.inputs: list[Any] = self.manifest["locations"].get("inputs", [])
        names = dict.fromkeys(file.partition("/")[0] for file in self.manifest["files"])
        self.tables = [name.removesuffix(".parquet") for name in names if name.endswith(".parquet")]

    def table(self, name: str, columns: list[str] | None = None) -> pa.Table:
        """A table as Arrow, in its stored order."""
        return self.folder.table(self._file_of(name), columns)

    def parts(self, name: str, columns: list[str] | None = None) -> Iterator[pa.Table]:
        """A table as Arrow, a part at a time, for one that may not fit in memory."""
        return (self.folder.table(file, columns) for file in self.folder.files(self._file_of(name)))

    def present_like(self, other: Run) -> None:
        """For a run of the same documents: its tables then come back as the same kind, in the same order."""
        self._present = other._present

    def _file_of(self, name: str) -> str:
        if name not in self.tables:
            raise InputError(
                f"{self.folder.address} is a run of `{self.command}`, which has no {name}; give one that has."
            )
        return f"{name}.parquet"

    def verify(self) -> None:
        """Reads every file, and raises InputError at the first that is not what was written."""
        for name in names_in(self.manifest):
            if name != REPORT or (self.folder.address / REPORT).exists():  # users may delete the page
                self.folder.verify(name)

    def __getattr__(self, name: str) -> Any:
        if name not in self.__dict__.get("tables", ()):
            raise AttributeError(f"This run has no {name!r}; its tables are {self.__dict__.get('tables')}.")
        return self._present(self, name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.tables]

    def __fspath__(self) -> str:
        return os.fspath(self._origin)

    def __reduce__(self) -> tuple[type[Run], tuple[Location]]:
        """A pickle holds only where the run is."""
        return Run, (self._origin,)

    def _repr_html_(self) -> str:
        """What a notebook shows. Imported by name, since the commands import this module."""
        return resolve_name("textkin.commands.report.notebook:run_as_html")(self)

    def __repr__(self) -> str:
        return f"<textkin.Run of {self.command} at {self.folder.address}: {', '.join(self.tables)}>"


def find_previous(location: Location, command: str) -> tuple[Run | None, list[Address]]:
    """The run itself, or in a folder of runs the newest finished one of this command.

    Also the runs that were passed over because their run.json is damaged.
    """
    address = Address.of(location)
    if _open_finished(address):
        return Run(location), []
    finished, damaged = [], []
    for name in (child.base_name for child in address.children()):
        try:
            if (opened := _open_finished(address / name)) and opened[0]["command"] == command:
                finished.append((opened[0]["finished"], name))
        except DamageError:
            damaged.append(address / name)
    if not finished:
        if damaged:  # to start fresh would lose its settings and cluster ids
            raise DamageError.at(damaged[-1] / FINISHED)
        return None, []
    base, mark, query = (
        os.fspath(location).partition("?") if not address.is_local else (os.fspath(location), "", "")
    )
    return Run(f"{base.rstrip('/')}/{max(finished)[1]}{mark}{query}"), damaged
