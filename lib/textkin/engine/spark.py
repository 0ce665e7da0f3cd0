"""The Spark engine. A dataset is an RDD of whole batches, so the JVM moves bytes and never parses a row."""

import pickle
import re
import sys
import threading
import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain
from typing import Any

import pyarrow as pa
from py4j.protocol import Py4JJavaError
from pyspark import RDD, Broadcast, StorageLevel
from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import DataFrame, SparkSession

from textkin.engine import spark_tables
from textkin.engine.protocol import Dataset, Listener
from textkin.engine.spark_session import check_executors, interruptible, open_context, task_memory
from textkin.errors import InputError, TextkinError

# Each task has a fixed cost, so small jobs get one partition for each worker, and large ones more.
_BATCHES_PER_PARTITION = 12
_LARGEST_PARALLELIZED = 2**20
_TOLERATED_IMBALANCE = 1.3
# What `toLocalIterator` holds at a time.
_PARTITIONS_FETCHED = 2
_OUT_OF_MEMORY = (
    "Spark ran out of memory; raise spark.driver.memory, spark.driver.maxResultSize or spark.executor.memory."
)


class _SparkBroadcast[Batch]:
    def __init__(self, broadcast: Broadcast[Any]) -> None:
        self._broadcast: Broadcast[Any] = broadcast
        self.closed = False

    @property
    def value(self) -> Batch:
        return self._broadcast.value

    def close(self) -> None:
        if not self.closed:
            self._broadcast.destroy()
            self.closed = True


class _SparkDataset[Batch](Dataset[Batch]):
    def __init__(self, engine: SparkEngine, rdd: RDD[Any]) -> None:
        self._engine, self._rdd = engine, rdd

    def map[Result](self, function: Callable[[Batch], Result], holds_gil: bool = False) -> Dataset[Result]:
        return _SparkDataset(self._engine, self._rdd.map(function))

    def flat_map[Result](self, function: Callable[[Batch], Iterable[Result]]) -> Dataset[Result]:
        return _SparkDataset(self._engine, self._rdd.flatMap(function))

    def map_partitions[Result](
        self, function: Callable[[Iterator[Batch]], Iterable[Result]]
    ) -> Dataset[Result]:
        def unless_empty(batches: Iterable[Batch]) -> Iterator[Result]:
            rest = iter(batches)
            for first in rest:
                yield from function(chain([first], rest))

        return _SparkDataset(self._engine, self._rdd.mapPartitions(unless_empty))

    def numbered(self) -> Dataset[tuple[tuple[int, int], Batch]]:
        return _SparkDataset(self._engine, self._rdd.mapPartitionsWithIndex(_number))

    def shuffle(self, groups: int) -> Dataset[list[Any]]:
        def gather[Result](pairs: Iterable[tuple[int, Result]]) -> list[list[Result]]:
            parts = [part for _, part in pairs]
            return [parts] if parts else []

        return _SparkDataset(self._engine, self._rdd.partitionBy(groups, int).mapPartitions(gather))

    def balanced(self, sizes: Sequence[tuple[int, int]]) -> Dataset[Batch]:
        loads: Counter[int] = Counter()
        for partition, size in sizes:
            loads[partition] += size
        fair_share = max(loads.total() / self._engine.workers, *(size for _, size in sizes))
        if max(loads.values()) <= _TOLERATED_IMBALANCE * fair_share:
            return self
        numbered = self._rdd.mapPartitionsWithIndex(_number)
        return _SparkDataset(
            self._engine, numbered.partitionBy(self._engine.partitions_for(len(sizes)), sum).values()
        )

    def union(self, other: Dataset[Any]) -> Dataset[Batch]:
        assert isinstance(other, _SparkDataset)
        return _SparkDataset(self._engine, self._rdd.union(other._rdd))

    def persist(self) -> Dataset[Batch]:
        # Spark checks its memory every 16 items, so a cache of items this large overruns the heap.
        # The system's file cache is as quick, and needs no tuning.
        self._rdd.persist(StorageLevel.DISK_ONLY)
        self._engine.cleanups.callback(self.release)
        return self

    def release(self) -> None:
        self._rdd.unpersist()

    def collect(self) -> list[Batch]:
        with self._engine.action():
            return self._rdd.collect()

    def stream(self) -> Iterator[Batch]:
        if self._rdd.getNumPartitions() <= _PARTITIONS_FETCHED:
            yield from self.collect()
            return
        # Fetching runs one partition at a time, so first all are computed side by side.
        computed = self._rdd.map(lambda batch: batch).persist(StorageLevel.DISK_ONLY)
        try:
            with self._engine.action():
                computed._jrdd.count()  # `count` would send every batch through Python
                yield from computed.toLocalIterator(prefetchPartitions=True)
        finally:
            computed.unpersist()


def _number[Result](partition: int, batches: Iterable[Result]) -> Iterator[tuple[tuple[int, int], Result]]:
    return (((partition, number), batch) for number, batch in enumerate(batches))


def _value_of[Result](broadcast: _SparkBroadcast[Result], _: object) -> Result:
    return broadcast.value


def _pack(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, batch.schema) as writer:
            writer.write_batch(batch)
        yield pa.record_batch({"batch": [sink.getvalue().to_pybytes()]})


class SparkEngine:
    """It uses the running Spark context if there is one, and then leaves it as it was."""

    def __init__(self, master: str | None, name: str, memory: int | None = None) -> None:
        self._context, self._owns_context = open_context(master, name, memory)
        self.cleanups = ExitStack()
        self._listener: Listener | None = None
        self._callers_description = self._context.getLocalProperty("spark.job.description")
        self._tag = f"textkin-{uuid.uuid4().hex}"
        self._context.addJobTag(self._tag)
        self.shares_disk = bool(re.fullmatch(r"local(\[.*\])?", self._context.master or ""))
        if not self.shares_disk or self._context.pythonExec != sys.executable:
            try:
                check_executors(self._context)
            except BaseException:
                self.close()
                raise
        self.task_memory = task_memory(self._context, self.shares_disk)

    @property
    def workers(self) -> int:
        # Asked each time, since executors come and go.
        return self._context.defaultParallelism

    def partitions_for(self, batches: int) -> int:
        rounds = -(-batches // (self.workers * _BATCHES_PER_PARTITION))
        return max(1, min(batches, rounds * self.workers))

    def distribute[Result](self, batches: Sequence[Result]) -> Dataset[Result]:
        # One list for each partition: left to itself, `parallelize` may put several in one.
        count = self.partitions_for(len(batches))
        lists = [batches[len(batches) * n // count : len(batches) * (n + 1) // count] for n in range(count)]
        return _SparkDataset(self, self._context.parallelize(lists, count).flatMap(list))

    def upload[Result](self, batches: Iterable[Result]) -> Dataset[Result]:
        """By broadcasts, which wait on disk. Parallelized data would travel again with every later task."""
        rest, held, size = iter(batches), [], 0
        for batch in rest:
            held.append(batch)
            if (size := size + len(pickle.dumps(batch))) > _LARGEST_PARALLELIZED:
                break
        else:
            return self.distribute(held)
        parts = [
            self._context.parallelize([0], 1).map(partial(_value_of, self.broadcast(batch)))
            for batch in chain(held, rest)
        ]
        return _SparkDataset(self, self._context.union(parts).coalesce(self.partitions_for(len(parts))))

    def broadcast[Result](self, value: Result) -> _SparkBroadcast[Result]:
        broadcast: _SparkBroadcast[Result] = _SparkBroadcast(self._context.broadcast(value))
        self.cleanups.callback(broadcast.close)
        return broadcast

    def read_table(
        self, table: Any, where: str | None, choose: Callable[[list[str]], list[str]]
    ) -> Dataset[pa.Table]:
        with _plain_errors(f"Cannot read table:{table}"):
            frame = self._frame(table, where)
            names = choose(frame.columns)
            frame = frame.select([spark_tables.quoted(name) for name in names])
        # By number, since mapInArrow reads a dot in a name as a field of a struct.
        packed = frame.toDF(*map(str, range(len(names)))).mapInArrow(_pack, "batch binary").rdd
        tables = packed.map(lambda row: pa.ipc.open_stream(row.batch).read_all().rename_columns(names))
        return _SparkDataset(self, tables)

    def locate_table(self, table: Any, where: str | None) -> list[str]:
        with _plain_errors(f"Cannot read table:{table}"):
            try:
                return spark_tables.locations_read_by(self._frame(table, where))
            except AnalysisException as error:
                if error.getCondition() != "TABLE_OR_VIEW_NOT_FOUND" or not isinstance(table, str):
                    raise
        with _plain_errors(f"Cannot use table:{table}"):
            return spark_tables.location_of_new_table(self._session(), table)

    def has_table(self, name: str) -> bool:
        with _plain_errors(f"Cannot use table:{name}"):
            return self._session().catalog.tableExists(name)

    def check_replaceable(self, name: str) -> None:
        with _plain_errors(f"Cannot use table:{name}"):
            spark_tables.check_replaceable(self._session(), name)

    def write_table(self, rows: pa.Table, name: str) -> None:
        try:
            with _plain_errors(f"Cannot write table:{name}"):
                spark_tables.write_table(self._session(), rows, name)
        except (Py4JJavaError, PySparkException) as error:
            reason = str(getattr(error, "java_exception", error)).strip().splitlines()[0]
            raise TextkinError(
                f"Cannot write table:{name} ({reason}); put that right, and run again."
            ) from error

    @interruptible()
    def announce(self, stage: str, listener: Listener | None) -> None:
        self._context.setJobDescription(f"textkin: {stage}")
        self._listener = listener

    @interruptible()
    def close(self) -> None:
        self._context.cancelJobsWithTag(self._tag)
        self._context.removeJobTag(self._tag)
        self._context.setJobDescription(self._callers_description)  # type: ignore[arg-type]
        self.cleanups.close()
        if self._owns_context:
            self._context.stop()

    @contextmanager
    def action(self) -> Iterator[None]:
        """Reports an action's progress, and raises textkin's errors from a task as themselves."""
        finished = threading.Event()
        if self._listener:
            threading.Thread(target=self._watch, args=(self._listener, finished), daemon=True).start()
        try:
            with interruptible():
                yield
        except (Py4JJavaError, PySparkException) as error:
            if found := re.search(r"textkin\.errors\.(\w+): (.*)", str(error)):
                raise (InputError if found[1] == "InputError" else TextkinError)(found[2]) from None
            if re.search("OutOfMemoryError|maxResultSize", str(error)):
                raise TextkinError(_OUT_OF_MEMORY) from error
            raise
        finally:
            finished.set()

    def _watch(self, listener: Listener, finished: threading.Event) -> None:
        tracker = self._context.statusTracker()
        while not finished.wait(0.5):
            for stage in tracker.getActiveStageIds()[:1]:
                if status := tracker.getStageInfo(stage):
                    listener(status.numCompletedTasks, status.numTasks)

    def _frame(self, table: Any, where: str | None) -> DataFrame:
        frame = self._session().table(table) if isinstance(table, str) else table
        return frame.where(where) if where else frame

    def _session(self) -> SparkSession:
        """Started only for tables, since it takes seconds."""
        return SparkSession.getActiveSession() or SparkSession.builder.getOrCreate()


@contextmanager
def _plain_errors(failure: str) -> Iterator[None]:
    try:
        yield
    except AnalysisException as error:
        raise InputError(f"{failure}: {str(error).strip().splitlines()[0]}") from None
