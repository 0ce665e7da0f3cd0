"""What classic Spark's engine and Spark Connect's share: tables, uploads and the size of partitions."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import chain
from typing import Any

import pyarrow as pa
from pyspark import StorageLevel
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession

from textkin.engine import frames, spark_tables
from textkin.engine.protocol import Dataset
from textkin.engine.spark_errors import SPARK_ERRORS, first_line, query_errors
from textkin.errors import TextkinError

# Each task has a fixed cost, so small jobs get one partition for each worker, and large ones more.
_BATCHES_PER_PARTITION = 12
# What `stream` holds at a time.
PARTITIONS_FETCHED = 2
_LARGEST_DISTRIBUTED = 2**20


class BaseSparkEngine(ABC):
    shares_disk: bool

    @property
    @abstractmethod
    def workers(self) -> int: ...

    @abstractmethod
    def distribute[Result](self, batches: Sequence[Result]) -> Dataset[Result]: ...

    @abstractmethod
    def action(self) -> AbstractContextManager[None]:
        """Reports an action's progress, and raises textkin's errors from a task as themselves."""

    @abstractmethod
    def _session(self) -> SparkSession: ...

    @abstractmethod
    def _upload_large[Result](self, batches: Iterable[Result]) -> Dataset[Result]: ...

    @abstractmethod
    def _locations(self, table: Any, where: str | None) -> list[str]: ...

    @abstractmethod
    def _location_of_new_table(self, name: str) -> list[str]: ...

    @abstractmethod
    def _unpacked(self, packed: DataFrame) -> Dataset[Any]: ...

    @abstractmethod
    def _packed(self, dataset: Dataset[Any]) -> DataFrame: ...

    def partitions_for(self, batches: int) -> int:
        workers = self.workers
        rounds = -(-batches // (workers * _BATCHES_PER_PARTITION))
        return max(1, min(batches, rounds * workers))

    def partitioned[Batch](self, batches: Sequence[Batch]) -> list[Sequence[Batch]]:
        count = self.partitions_for(len(batches))
        return [batches[len(batches) * n // count : len(batches) * (n + 1) // count] for n in range(count)]

    def upload[Result](self, batches: Iterable[Result]) -> Dataset[Result]:
        rest, held, size = iter(batches), [], 0
        for batch in rest:
            held.append(batch)
            if (size := size + len(frames.pack(batch))) > _LARGEST_DISTRIBUTED:
                return self._upload_large(chain(held, rest))
        return self.distribute(held)

    def read_table(
        self, table: Any, where: str | None, choose: Callable[[list[str]], list[str]]
    ) -> Dataset[pa.Table]:
        # Planning evaluates some filters, and runs a DataFrame's shuffles.
        with query_errors(_cannot_read(table)), self.action():
            frame = self._frame(table, where)
            chosen = frame.select([spark_tables.quoted(name) for name in choose(frame.columns)])
            return self._unpacked(frames.pack_rows(chosen))

    def locate_table(self, table: Any, where: str | None) -> list[str]:
        with query_errors(_cannot_read(table)), self.action():
            try:
                return self._locations(table, where)
            except AnalysisException as error:
                if error.getCondition() != "TABLE_OR_VIEW_NOT_FOUND" or not isinstance(table, str):
                    raise
        with query_errors(f"Cannot use table:{table}"):
            return self._location_of_new_table(table)

    def has_table(self, name: str) -> bool:
        with query_errors(f"Cannot use table:{name}"):
            return self._session().catalog.tableExists(name)

    def check_replaceable(self, name: str) -> None:
        with query_errors(f"Cannot use table:{name}"):
            spark_tables.check_replaceable(self._session(), name)

    def write_table(self, rows: Dataset[pa.Table], schema: pa.Schema, name: str) -> None:
        try:
            with query_errors(f"Cannot write table:{name}"), self.action():
                spark_tables.write_table(frames.unpack_rows(self._packed(rows), schema), name)
        except SPARK_ERRORS as error:
            raise TextkinError(
                f"Cannot write table:{name} ({first_line(error)}); put that right, and run again."
            ) from error

    def _frame(self, table: Any, where: str | None) -> DataFrame:
        frame = self._session().table(table) if isinstance(table, str) else table
        return frame.where(where) if where else frame


def _cannot_read(table: Any) -> str:
    return f"Cannot read table:{table}" if isinstance(table, str) else "Cannot read the DataFrame"


def storage_level(is_replicated: bool) -> StorageLevel:
    """A query may give its rows in another order next time, so a cluster keeps two copies of them."""
    # Spark checks its memory every 16 items, so a cache of items this large overruns the heap.
    # The system's file cache is as quick, and needs no tuning.
    return StorageLevel.DISK_ONLY_2 if is_replicated else StorageLevel.DISK_ONLY


def unless_empty[Batch, Result](
    function: Callable[[Iterator[Batch]], Iterable[Result]], batches: Iterable[Batch]
) -> Iterator[Result]:
    rest = iter(batches)
    for first in rest:
        yield from function(chain([first], rest))


def number[Batch](partition: int, batches: Iterable[Batch]) -> Iterator[tuple[tuple[int, int], Batch]]:
    return (((partition, position), batch) for position, batch in enumerate(batches))


def gather[Part](pairs: Iterable[tuple[int, Part]]) -> list[list[Part]]:
    parts = [part for _, part in pairs]
    return [parts] if parts else []
