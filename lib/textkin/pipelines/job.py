"""A command at work: its settings, its engine, and the stages and files of its run."""

import json
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np
import pyarrow as pa
from xxhash import xxh3_128

from textkin.commands import COMMANDS
from textkin.engine.protocol import Dataset, Engine, Listener
from textkin.errors import InputError
from textkin.reporting.progress import show_progress
from textkin.settings.option import fields_of
from textkin.storage.address import Address, without_secrets
from textkin.storage.folder import Folder, part_name
from textkin.storage.inputs import Documents, kind_of
from textkin.storage.run import FORMAT_VERSION, Run
from textkin.storage.run_folder import RunFolder

Settings = TypeVar("Settings", bound=Mapping[str, Any], covariant=True)
Item = TypeVar("Item")
Result = TypeVar("Result")


def fingerprint(*parts: Any) -> str:
    """Of plain data, NumPy arrays and Arrow columns of strings."""
    digest = xxh3_128(str(FORMAT_VERSION).encode())
    for part in parts:
        if isinstance(part, pa.Array | pa.ChunkedArray):
            for start in range(0, len(part), 100_000):
                digest.update(json.dumps(part[start : start + 100_000].to_pylist()).encode())
        elif isinstance(part, np.ndarray):
            digest.update(np.ascontiguousarray(part).tobytes())
        else:
            digest.update(json.dumps(part, sort_keys=True).encode())
        digest.update(b"\0")
    return digest.hexdigest()


class Job(Generic[Settings]):
    """`open_job` makes one. `counts`, `metrics` and `notes` are the pipeline's to fill, and go in run.json."""

    run: Run  # once the job has ended

    def __init__(
        self, command: str, inputs: Sequence[Documents], settings: Settings, run_folder: RunFolder
    ) -> None:
        self.command, self.inputs, self.settings = command, inputs, settings
        self.previous: Run | None = None
        self.word_lists: dict[str, tuple[str, ...]] = {}
        self.input_rows: pa.Table | None = None  # id and reason of every row, in input order
        self.kept_columns: pa.Table | None = None  # beside them, for the export
        self.rejects: pa.Table | None = None
        self.counts = dict.fromkeys(("documents", "rejected", "tokenized", "reused"), 0)
        self.metrics: dict[str, Any] = {}
        self.notes: list[str] = []
        self.seconds: dict[str, float] = {}
        self.fingerprint: str | None = None
        self._run_folder = run_folder
        self._stage: tuple[str, Listener | None] = (command, None)

    @cached_property
    def engine(self) -> Engine:
        """Started on first use, so that a mistake is reported without waiting for Spark."""
        master, memory = self.settings["master"], self.settings.get("memory")
        submitted = "PYSPARK_GATEWAY_PORT" in os.environ
        engine: Engine
        if master or submitted or any(kind_of(item) == "spark" for item in self.inputs):
            from textkin.engine.spark import SparkEngine

            engine = SparkEngine(master, f"textkin {self.command}", memory)
        else:
            from textkin.engine.embedded import EmbeddedEngine

            engine = EmbeddedEngine(memory)
        engine.announce(*self._stage)
        return engine

    @property
    def folder(self) -> Folder:
        """For reading back what this job has written or reused."""
        return self._run_folder.folder

    def is_new(self, *inputs: Any) -> bool:
        """False if the output already holds this very run. `inputs` identify all that the job has read."""
        fields = fields_of(COMMANDS[self.command].options)
        settings = {
            name: value for name, value in self.settings.items() if fields[name].option.affects_result
        }
        self.fingerprint = fingerprint(self.command, storable(settings), self.word_lists, *inputs)
        finished = self._run_folder.finished
        if finished and finished["fingerprint"] != self.fingerprint:
            raise InputError(
                f"{self.folder.address} holds a run of other input or settings; choose a new folder, or add --overwrite."
            )
        return not finished

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Times the work inside, and shows its progress. Datasets are lazy: their actions must be inside."""
        outer, started = self._stage, time.perf_counter()
        with show_progress(name, self.settings["quiet"] or outer[1] is not None) as listener:
            self._announce(name, listener or outer[1])
            try:
                yield
            finally:
                self._announce(*outer)
        self.seconds[name] = round(self.seconds.get(name, 0) + time.perf_counter() - started, 3)

    def steps(self, items: Sequence[Item]) -> Iterator[Item]:
        """Shows a stage's progress through these items, in place of the engine's through each action."""
        name, listener = self._stage
        self._announce(name, None)
        for done, item in enumerate(items, 1):
            yield item
            if listener:
                listener(done, len(items))
        self._announce(name, listener)

    def cached(
        self, stage: str, key: str, compute: Callable[[], Result], load: Callable[[], Result]
    ) -> Result:
        """A stage whose files are reused, from an unfinished attempt or `--previous`, while its key holds.

        `compute` writes the files through this job, and `load` reads them back from `folder`.
        """
        with self.stage(stage):
            if self._run_folder.reuse(stage, key, self.previous):
                return load()
            mark = len(self._run_folder.written_since())
            result = compute()
            self._run_folder.complete(stage, key, self._run_folder.written_since(mark))
            return result

    def write(self, name: str, value: Any) -> None:
        """Writes a table (NAME.parquet), an array (NAME.npy) or plain data (NAME.json) in the run."""
        self._run_folder.claim(name)
        self.folder.write(name, value)

    def write_parts(self, name: str, tables: Dataset[pa.Table]) -> None:
        """Writes a table that stays distributed, as a folder of parts."""
        self._run_folder.claim(name)
        folder = self.folder

        def write(part: tuple[tuple[int, int], pa.Table]) -> None:
            folder.write(part_name(name, part[0]), part[1])

        if self.tasks_reach(folder.address):
            tables.numbered().map(write).collect()
        else:
            for part in tables.numbered().stream():
                write(part)

    def read_parts(self, folder: Folder, name: str) -> Dataset[pa.Table]:
        return self.read_each(
            folder.files(name), lambda file: [folder.table(file)], self.tasks_reach(folder.address)
        )

    def read_each(
        self, items: Sequence[Item], read: Callable[[Item], Iterable[Result]], in_tasks: bool
    ) -> Dataset[Result]:
        if in_tasks:
            return self.engine.distribute(items).flat_map(read)
        return self.engine.distribute([batch for item in items for batch in read(item)])

    def tasks_reach(self, address: Address) -> bool:
        return self.engine.shares_disk or not address.is_local

    def close(self) -> None:
        if "engine" in self.__dict__:
            self.engine.close()

    def _announce(self, name: str, listener: Listener | None) -> None:
        self._stage = name, listener
        if "engine" in self.__dict__:
            self.engine.announce(name, listener)


def storable(value: Any) -> Any:
    """Settings or inputs as run.json may hold them: no secrets in addresses, and no data."""
    if isinstance(value, Mapping):
        return {name: storable(member) for name, member in value.items()}
    if isinstance(value, list | tuple):
        return [storable(member) for member in value]
    if isinstance(value, str | os.PathLike):
        return without_secrets(os.fspath(value))
    return value if value is None or isinstance(value, int | float) else f"<{type(value).__name__}>"
