"""What every stage is given: the engine, the progress display, and the run with its cache."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import cast

import pyarrow as pa

from textkin.engine.choice import asks_for_spark, start_spark
from textkin.engine.local import LocalEngine
from textkin.engine.protocol import Dataset, Engine, Listener
from textkin.io import rows as input_rows
from textkin.io.address import Address
from textkin.io.inputs import Documents, kind_of
from textkin.reporting.progress import show_progress
from textkin.runs.folder import Folder, to_parquet
from textkin.runs.writer import RunWriter
from textkin.stages.config import EngineConfig

_BYTES_PER_RESULT = 40


class Runtime:
    """The engine and the progress display. It is all that a command needs if it writes no run."""

    def __init__(
        self, command: str, inputs: Sequence[Documents], config: EngineConfig, memory: int | None = None
    ) -> None:
        self._command, self._config, self._memory = command, config, memory
        self._dataframes = [item for item in inputs if kind_of(item) == "spark"]
        self._is_on_spark = asks_for_spark(config.master) or bool(self._dataframes)
        self._stage: tuple[str, Listener | None] = (command, None)
        self.seconds: dict[str, float] = {}

    @cached_property
    def engine(self) -> Engine:
        """Started on first use, so that a mistake is reported without waiting for Spark."""
        engine: Engine
        if self._is_on_spark:
            engine = start_spark(
                self._config.master, self._dataframes, f"textkin {self._command}", self._memory
            )
        else:
            engine = LocalEngine(self._memory)
        engine.announce(*self._stage)
        return engine

    @property
    def local_engine(self) -> LocalEngine | None:
        """None on Spark, which this does not start."""
        return None if self._is_on_spark else cast(LocalEngine, self.engine)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Times the work inside, and shows its progress. Datasets are lazy: their actions must be inside."""
        outer, started = self._stage, time.perf_counter()
        with show_progress(name, self._config.quiet or outer[1] is not None) as listener:
            self._announce(name, listener or outer[1])
            try:
                yield
            finally:
                self._announce(*outer)
        self.seconds[name] = round(self.seconds.get(name, 0) + time.perf_counter() - started, 3)

    def steps[Item](self, items: Sequence[Item]) -> Iterator[Item]:
        """Shows a stage's progress through these items, in place of the engine's through each action."""
        name, listener = self._stage
        self._announce(name, None)
        for done, item in enumerate(items, 1):
            yield item
            if listener:
                listener(done, len(items))
        self._announce(name, listener)

    def read_parts(self, folder: Folder, name: str, columns: list[str] | None = None) -> Dataset[pa.Table]:
        parts = [(folder.only(file), file, columns) for file in folder.files(name)]
        return self.read_each(parts, lambda part: [Folder.table(*part)], self.tasks_reach(folder.address))

    def read_each[Item, Result](
        self, items: Sequence[Item], read: Callable[[Item], Iterable[Result]], in_tasks: bool
    ) -> Dataset[Result]:
        if in_tasks:
            return self.engine.distribute(items).flat_map(read)
        return self.engine.upload(batch for item in items for batch in read(item))

    def tasks_reach(self, address: Address) -> bool:
        return self.engine.shares_disk or not address.is_local

    def close(self) -> None:
        if "engine" in self.__dict__:
            self.engine.close()

    def _announce(self, name: str, listener: Listener | None) -> None:
        self._stage = name, listener
        if "engine" in self.__dict__:
            self.engine.announce(name, listener)


class Context(Runtime):
    def __init__(
        self, run: RunWriter, inputs: Sequence[Documents], config: EngineConfig, memory: int | None
    ) -> None:
        super().__init__(run.command, inputs, config, memory)
        self.run = run

    def cached[Result](
        self, stage: str, key: str, compute: Callable[[], Result], load: Callable[[], Result]
    ) -> Result:
        """A stage whose files are reused, from an unfinished attempt or `--previous`, while its key holds.

        `compute` writes the files to the run, and `load` reads them back from its folder.
        """
        with self.stage(stage):
            return self.run.cached(stage, key, compute, load)

    def write_table(self, name: str, tables: Dataset[pa.Table], rows: int) -> None:
        """Writes a table of about this many rows: as one file if it is small, and otherwise as parts."""
        if rows * _BYTES_PER_RESULT <= input_rows.BATCH_BYTES:
            self.run.write(name, pa.concat_tables(tables.collect()))
        else:
            self.write_parts(name, tables)

    def write_parts(self, name: str, tables: Dataset[pa.Table]) -> None:
        """Writes a table that stays distributed, as a folder of parts."""
        self.run.output.claim(name)
        folder = Folder(self.run.folder.address)
        parts = tables.numbered().map(lambda part: (part[0], to_parquet(part[1])))
        if self.tasks_reach(folder.address):
            attempts = parts.map(lambda part: folder.attempt_part(name, *part)).collect()
        else:
            attempts = [folder.attempt_part(name, *part) for part in parts.stream()]
        self.run.output.commit_parts(name, attempts)
