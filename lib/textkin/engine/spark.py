"""Classic Spark. A dataset is an RDD of whole batches, so the JVM moves bytes and never parses a row."""

import pickle
import sys
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from py4j.protocol import Py4JNetworkError
from pyspark import RDD, Broadcast, StorageLevel
from pyspark.sql import DataFrame, SparkSession

from textkin.engine import executors, frames, spark_tables
from textkin.engine.archives import ExecutorFolder, send_folder
from textkin.engine.protocol import Dataset, Listener
from textkin.engine.spark_base import (
    PARTITIONS_FETCHED,
    BaseSparkEngine,
    gather,
    number,
    storage_level,
    unless_empty,
)
from textkin.engine.spark_errors import task_errors
from textkin.engine.spark_session import interruptible, open_context

_REMEDY = "install it there, set PYSPARK_PYTHON to a Python that has it, or send one with --archives"


class _SparkBroadcast[Batch]:
    def __init__(self, broadcast: Broadcast[Any]) -> None:
        self._broadcast: Broadcast[Any] = broadcast
        self.closed = False

    @property
    def value(self) -> Batch:
        return self._broadcast.value

    def release(self) -> None:
        self._broadcast.unpersist()

    def close(self) -> None:
        if not self.closed:
            self._broadcast.destroy()
            self.closed = True


class _SparkDataset[Batch](Dataset[Batch]):
    def __init__(self, engine: SparkEngine, rdd: RDD[Any], runs_query: bool = False) -> None:
        self._engine, self._rdd, self._runs_query = engine, rdd, runs_query

    def _with(self, rdd: RDD[Any]) -> Dataset[Any]:
        return _SparkDataset(self._engine, rdd, self._runs_query)

    def map[Result](self, function: Callable[[Batch], Result], holds_gil: bool = False) -> Dataset[Result]:
        return self._with(self._rdd.map(function))

    def flat_map[Result](self, function: Callable[[Batch], Iterable[Result]]) -> Dataset[Result]:
        return self._with(self._rdd.flatMap(function))

    def map_partitions[Result](
        self, function: Callable[[Iterator[Batch]], Iterable[Result]]
    ) -> Dataset[Result]:
        return self._with(self._rdd.mapPartitions(partial(unless_empty, function)))

    def numbered(self) -> Dataset[tuple[tuple[int, int], Batch]]:
        return self._with(self._rdd.mapPartitionsWithIndex(number))

    def shuffle(self, groups: int) -> Dataset[list[Any]]:
        return self._with(self._rdd.partitionBy(groups, int).mapPartitions(gather))

    def union(self, other: Dataset[Any]) -> Dataset[Batch]:
        assert isinstance(other, _SparkDataset)
        return _SparkDataset(self._engine, self._rdd.union(other._rdd), self._runs_query or other._runs_query)

    def persist(self) -> Dataset[Batch]:
        if not self._rdd.is_cached:
            self._rdd.persist(storage_level(self._runs_query and not self._engine.shares_disk))
            self._engine.cleanups.callback(self.release)
        return _SparkDataset(self._engine, self._rdd)

    def release(self) -> None:
        self._rdd.unpersist()

    def collect(self) -> list[Batch]:
        with self._engine.action():
            return self._rdd.collect()

    def stream(self) -> Iterator[Batch]:
        if self._rdd.getNumPartitions() <= PARTITIONS_FETCHED:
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


def _value_of[Result](broadcast: _SparkBroadcast[Result], _: object) -> Result:
    return broadcast.value


class SparkEngine(BaseSparkEngine):
    """It uses the running Spark context if there is one, and then leaves it as it was."""

    def __init__(self, master: str | None, name: str, memory: int | None = None) -> None:
        self._context, self._owns_context = open_context(master, name, memory)
        self.cleanups = ExitStack()
        self._listener: Listener | None = None
        self._callers_description = self._context.getLocalProperty("spark.job.description")
        self._tag = f"textkin-{uuid.uuid4().hex}"
        self._context.addJobTag(self._tag)
        self.shares_disk = executors.is_local_master(self._context.master or "")
        if not self.shares_disk or self._context.pythonExec != sys.executable:
            try:
                executors.check_packages(self._run_on_each_worker, _REMEDY)
            except BaseException:
                self.close()
                raise
        conf = dict(self._context.getConf().getAll())
        self.task_memory = executors.task_memory(conf, self._context.defaultParallelism)
        self._expected_workers = executors.expected_workers(conf)

    @property
    def workers(self) -> int:
        # Asked each time, since executors come and go.
        return max(self._context.defaultParallelism, self._expected_workers)

    def distribute[Result](self, batches: Sequence[Result]) -> Dataset[Result]:
        # One list for each partition: left to itself, `parallelize` may put several in one.
        lists = self.partitioned(batches)
        return _SparkDataset(self, self._context.parallelize(lists, len(lists)).flatMap(list))

    def _upload_large[Result](self, batches: Iterable[Result]) -> Dataset[Result]:
        """By broadcasts, which wait on disk. Parallelized data would travel again with every later task."""
        parts = [
            self._context.parallelize([0], 1).map(partial(_value_of, self.broadcast(batch)))
            for batch in batches
        ]
        return _SparkDataset(self, self._context.union(parts).coalesce(self.partitions_for(len(parts))))

    def broadcast[Result](self, value: Result) -> _SparkBroadcast[Result]:
        broadcast: _SparkBroadcast[Result] = _SparkBroadcast(self._context.broadcast(value))
        self.cleanups.callback(broadcast.close)
        return broadcast

    def share_folder(self, folder: Path, files: Sequence[str], key: str) -> Path | ExecutorFolder:
        return folder if self.shares_disk else send_folder(self._context, folder, files, key)

    @interruptible()
    def announce(self, stage: str, listener: Listener | None) -> None:
        self._context.setJobDescription(f"textkin: {stage}")
        self._listener = listener

    @interruptible()
    def close(self) -> None:
        try:
            self._context.cancelJobsWithTag(self._tag)
        except Py4JNetworkError:  # the first connection after Ctrl-C is sometimes dropped
            self._context.cancelJobsWithTag(self._tag)
        self._context.removeJobTag(self._tag)
        self._context.setJobDescription(self._callers_description)  # type: ignore[arg-type]
        self.cleanups.close()
        if self._owns_context:
            self._context.stop()

    @contextmanager
    def action(self) -> Iterator[None]:
        finished = threading.Event()
        if self._listener:
            threading.Thread(target=self._watch, args=(self._listener, finished), daemon=True).start()
        try:
            with task_errors(), interruptible():
                yield
        finally:
            finished.set()

    def _watch(self, listener: Listener, finished: threading.Event) -> None:
        tracker = self._context.statusTracker()
        while not finished.wait(0.5):
            for stage in tracker.getActiveStageIds()[:1]:
                if status := tracker.getStageInfo(stage):
                    listener(status.numCompletedTasks, status.numTasks)

    def _run_on_each_worker[Result](self, function: Callable[[], Result]) -> list[Result]:
        self._context.setJobDescription("textkin: checking the executors")
        tasks = self._context.defaultParallelism
        return self._context.parallelize(range(tasks), tasks).map(lambda _: function()).collect()

    def _locations(self, table: Any, where: str | None) -> list[str]:
        return spark_tables.locations_read_by(self._frame(table, where))

    def _location_of_new_table(self, name: str) -> list[str]:
        return spark_tables.location_of_new_table(self._session(), name)

    def _unpacked(self, packed: DataFrame) -> Dataset[Any]:
        rows = packed.rdd
        rows.getNumPartitions()  # filters the table's partitions now, where an error is explained
        return _SparkDataset(self, rows.map(lambda row: pickle.loads(row.batch)), runs_query=True)

    def _packed(self, dataset: Dataset[Any]) -> DataFrame:
        assert isinstance(dataset, _SparkDataset)
        rows = dataset._rdd.map(lambda batch: (frames.pack(batch),))
        return self._session().createDataFrame(rows, frames.PACKED, verifySchema=False)

    def _session(self) -> SparkSession:
        """Started only for tables, since it takes seconds."""
        return SparkSession.getActiveSession() or SparkSession.builder.getOrCreate()
