"""A command at work: its settings, its engine and its progress."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, cast

import pyarrow as pa

from textkin.engine.local import LocalEngine
from textkin.engine.protocol import NO_SPARK_CONNECT, Dataset, Engine, Listener
from textkin.errors import InputError
from textkin.io.address import Address
from textkin.io.inputs import Documents, kind_of
from textkin.reporting.progress import show_progress
from textkin.runs.folder import DamageError, Folder
from textkin.stages.memory.corpus_size import CorpusSize


class Work[Settings: Mapping[str, Any]]:
    def __init__(self, command: str, inputs: Sequence[Documents], settings: Settings) -> None:
        self.command, self.inputs, self.settings = command, inputs, settings
        self.seconds: dict[str, float] = {}
        self.corpus_sizes: list[CorpusSize] = []  # of those read so far, in-process
        self._stage: tuple[str, Listener | None] = (command, None)

    @cached_property
    def engine(self) -> Engine:
        """Started on first use, so that a mistake is reported without waiting for Spark."""
        master, memory = self.settings["master"], self.settings.get("memory")
        if any(".connect." in type(item).__module__ for item in self.inputs):
            raise InputError(NO_SPARK_CONNECT)
        engine: Engine
        if self._is_on_spark:
            from textkin.engine.spark import SparkEngine

            engine = SparkEngine(master, f"textkin {self.command}", memory)
        else:
            engine = LocalEngine(memory)
        engine.announce(*self._stage)
        return engine

    @property
    def local_engine(self) -> LocalEngine | None:
        """None on Spark, which this does not start."""
        return None if self._is_on_spark else cast(LocalEngine, self.engine)

    @property
    def _is_on_spark(self) -> bool:
        submitted = "PYSPARK_GATEWAY_PORT" in os.environ
        return bool(self.settings["master"]) or submitted or "spark" in map(kind_of, self.inputs)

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

    def steps[Item](self, items: Sequence[Item]) -> Iterator[Item]:
        """Shows a stage's progress through these items, in place of the engine's through each action."""
        name, listener = self._stage
        self._announce(name, None)
        for done, item in enumerate(items, 1):
            yield item
            if listener:
                listener(done, len(items))
        self._announce(name, listener)

    def read_parts(self, folder: Folder, name: str, skip_damaged: bool = False) -> Dataset[pa.Table]:
        def read(part: tuple[Folder, str]) -> Iterator[pa.Table]:
            try:
                yield Folder.table(*part)
            except DamageError as error:
                if not skip_damaged:
                    raise InputError(str(error)) from None  # the class that Spark's engine passes on

        files = folder.owned_files(name) if skip_damaged else folder.files(name)
        parts = [(folder.only(file), file) for file in files]
        return self.read_each(parts, read, self.tasks_reach(folder.address))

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
