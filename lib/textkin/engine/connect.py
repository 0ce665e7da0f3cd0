"""Spark Connect, which has no RDDs. A dataset is a packed DataFrame, and steps that wait to be run on it."""

import pickle
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import batched
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyspark.errors import PySparkException, PythonException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.connect.shell.progress import StageInfo

from textkin.engine import connect_tables, executors, frames
from textkin.engine.archives import ExecutorFolder, send_folder
from textkin.engine.connect_session import Workspace
from textkin.engine.connect_tasks import ShippedValue, Step, run_steps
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
from textkin.errors import InputError

# The server holds all that one query uploads or returns, and by default has 1 GB.
_UPLOAD_BYTES = 2**25
_FETCH_BYTES = 2**26
_SCANS_OF_A_CACHE = 8
_MOST_WORKERS = 100_000
_REMEDY = "install textkin there, in the Python that the Spark Connect server's PYSPARK_PYTHON names"


class _ConnectBroadcast[Value]:
    def __init__(self, value: Value, session: SparkSession) -> None:
        self.value, self._shipped = value, ShippedValue.of(value, session)

    def __reduce__(self) -> tuple[Any, ...]:
        return ShippedValue, (self._shipped.name, self._shipped.inline)

    def release(self) -> None:
        del self.value

    def close(self) -> None:
        """An artifact cannot be deleted. The server may drop it once the engine has closed."""


@dataclass(frozen=True)
class _ConnectDataset[Batch](Dataset[Batch]):
    engine: ConnectEngine
    source: DataFrame
    partitions: int | None = None  # where it is known
    runs_query: bool = False
    steps: tuple[Step, ...] = ()  # fused into one pass through Python
    uncache: Callable[[], None] | None = None

    def _then(self, step: Step) -> _ConnectDataset[Any]:
        return replace(self, steps=(*self.steps, step), uncache=None)

    def packed(self, is_grouped: bool = False) -> DataFrame:
        if not self.steps and not is_grouped:
            return self.source
        # Not the task's number, which changes under a union.
        rows = self.source.selectExpr("spark_partition_id() AS partition", "batch")
        run = partial(run_steps, frames.pack(self.steps), is_grouped)
        return rows.mapInArrow(run, frames.GROUPED if is_grouped else frames.PACKED)

    def map[Result](self, function: Callable[[Batch], Result], holds_gil: bool = False) -> Dataset[Result]:
        return self._then(lambda _, batches: (function(batch) for batch in batches))

    def flat_map[Result](self, function: Callable[[Batch], Iterable[Result]]) -> Dataset[Result]:
        return self._then(lambda _, batches: (result for batch in batches for result in function(batch)))

    def map_partitions[Result](
        self, function: Callable[[Iterator[Batch]], Iterable[Result]]
    ) -> Dataset[Result]:
        return self._then(lambda _, batches: unless_empty(function, batches))

    def numbered(self) -> Dataset[tuple[tuple[int, int], Batch]]:
        return self._then(number)

    def shuffle(self, groups: int) -> Dataset[list[Any]]:
        moved = self.packed(is_grouped=True).repartitionById(groups, "group").select("batch")
        return _ConnectDataset(self.engine, moved, groups, self.runs_query, (lambda _, pairs: gather(pairs),))

    def union(self, other: Dataset[Any]) -> Dataset[Batch]:
        assert isinstance(other, _ConnectDataset)
        both = self.packed().union(other.packed())
        return _ConnectDataset(self.engine, both, runs_query=self.runs_query or other.runs_query)

    def persist(self) -> Dataset[Batch]:
        if self.uncache:
            return self
        cached, uncache = self.engine.cache(self.packed(), self.runs_query)
        return _ConnectDataset(self.engine, cached, self.partitions, uncache=uncache)

    def release(self) -> None:
        if self.uncache:
            self.uncache()

    def collect(self) -> list[Batch]:
        with self.engine.action():
            return list(_fetch(self.packed()))

    def stream(self) -> Iterator[Batch]:
        with self.engine.action():
            if self.partitions and self.partitions <= PARTITIONS_FETCHED:
                yield from _fetch(self.packed())
                return
            rows = self.packed().selectExpr("spark_partition_id() AS partition", "batch")
            with self._cached(rows) as computed:
                sizes = (
                    computed.selectExpr("partition", "length(batch) AS size").groupBy("partition").sum("size")
                )
                spans = list(_up_to(_FETCH_BYTES, sorted(sizes.collect()), lambda row: row[1]))
                yield from self._fetch_spans(computed, [(span[0][0], span[-1][0]) for span in spans])

    def _fetch_spans(self, computed: DataFrame, spans: Sequence[tuple[int, int]]) -> Iterator[Batch]:
        """A query cannot skip partitions of a cache, so a large one is first divided into smaller ones."""
        for share in batched(spans, -(-len(spans) // _SCANS_OF_A_CACHE) or 1, strict=False):
            rows = computed.where(f"partition BETWEEN {share[0][0]} AND {share[-1][1]}")
            if len(share) == 1:
                yield from _fetch(rows)
            else:
                with self._cached(rows) as smaller:
                    yield from self._fetch_spans(smaller, share)

    @contextmanager
    def _cached(self, rows: DataFrame) -> Iterator[DataFrame]:
        cached, uncache = self.engine.cache(rows, self.runs_query)
        try:
            yield cached
        finally:
            uncache()


def _fetch(packed: DataFrame) -> Iterator[Any]:
    return (pickle.loads(row.batch) for row in packed.toLocalIterator())


def _up_to[Item](most: int, items: Iterable[Item], size_of: Callable[[Item], int]) -> Iterator[list[Item]]:
    """Consecutive items in lists of at most this size, or of one item."""
    held: list[Item] = []
    size = 0
    for item in items:
        if held and size + size_of(item) > most:
            yield held
            held, size = [], 0
        held.append(item)
        size += size_of(item)
    if held:
        yield held


class ConnectEngine(BaseSparkEngine):
    """It works on the server of the DataFrames if there are any, and otherwise on that at `address`."""

    shares_disk = False

    def __init__(self, address: str | None, dataframes: Sequence[Any] = ()) -> None:
        self._workspace = Workspace(address, dataframes)
        self._spark: Any = self._workspace.session
        self._cleanups = ExitStack()
        self._listener: Listener | None = None
        self._running_workers = 0
        try:
            self._spark.registerProgressHandler(self._show_progress)
            executors.check_packages(self._run_on_each_worker, _REMEDY)
            conf = self._spark.conf.getAll
        except BaseException:
            self.close()
            raise
        self._workers = max(self._running_workers, executors.expected_workers(conf))
        self.task_memory = executors.task_memory(conf, self._running_workers)

    @property
    def workers(self) -> int:
        return self._workers

    def distribute[Result](self, batches: Sequence[Result]) -> Dataset[Result]:
        lists = self.broadcast(self.partitioned(batches))
        count = len(lists.value)
        slots = self._spark.range(0, count, 1, count).selectExpr(f"X'{frames.pack(None).hex()}' AS batch")
        return _ConnectDataset(self, slots, count, steps=(lambda partition, _: lists.value[partition],))

    def broadcast[Result](self, value: Result) -> _ConnectBroadcast[Result]:
        with self.action():
            return _ConnectBroadcast(value, self._spark)

    def share_folder(self, folder: Path, files: Sequence[str], key: str) -> ExecutorFolder:
        with self.action():
            return send_folder(self._spark, folder, files, key)

    def cache(self, frame: DataFrame, is_replicated: bool) -> tuple[DataFrame, Callable[[], None]]:
        """Also a function that frees it. A cache outlives its session, so closing calls that too."""
        with self.action():
            cached = self._as_view(frame).persist(storage_level(is_replicated))
        once = self._cleanups.enter_context(ExitStack())
        once.callback(cached.unpersist)
        return cached, once.close

    def write_table(self, rows: Dataset[pa.Table], schema: pa.Schema, name: str) -> None:
        super().write_table(rows, schema, name)
        self._workspace.caller.catalog.refreshTable(name)  # each session remembers a table's files

    def announce(self, stage: str, listener: Listener | None) -> None:
        self._spark.clearTags()
        self._spark.addTag(f"textkin: {stage.replace(',', '')}")
        self._listener = listener

    def close(self) -> None:
        self._workspace.give_up_soon()
        with suppress(PySparkException):  # the server may be gone
            self._cleanups.close()
        self._workspace.close()

    @contextmanager
    def action(self) -> Iterator[None]:
        with task_errors():
            yield

    def _show_progress(self, stages: Iterable[StageInfo] | None, **_: Any) -> None:
        for stage in [stage for stage in stages or () if not stage.done][:1]:
            if self._listener:
                self._listener(stage.num_completed_tasks, stage.num_tasks)

    def _run_on_each_worker[Result](self, function: Callable[[], Result]) -> list[Result]:
        """This also counts them: a range has a partition for each, and nothing else tells a client."""

        def run(rows: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            list(rows)
            yield pa.record_batch({"batch": [pickle.dumps(function())]})

        try:
            results = list(_fetch(self._spark.range(_MOST_WORKERS).mapInArrow(run, frames.PACKED)))
        except PythonException as error:
            reason = str(error).partition("JVM stacktrace")[0].strip().splitlines()[-1]
            raise InputError(f"The executors cannot run textkin ({reason}); {_REMEDY}.") from None
        self._running_workers = len(results)
        return results

    def _upload_large[Result](self, batches: Iterable[Result]) -> Dataset[Result]:
        """As checkpoints, spread over the executors' disks. Artifacts would all go to every executor."""
        parts = []
        for cells in _up_to(_UPLOAD_BYTES, map(frames.pack, batches), len):
            with self.action(), self._workspace.activated():
                rows = self._spark.createDataFrame(pa.table({"batch": cells}))
                parts.append(rows.localCheckpoint(storageLevel=storage_level(is_replicated=True)))
        # In rounds, since a plan may be nested only so deep.
        while len(parts) > 1:
            parts = [
                self._as_view(reduce(lambda a, b: a.union(b), some))
                for some in batched(parts, 32, strict=False)
            ]
        return _ConnectDataset(self, parts[0])

    def _as_view(self, frame: DataFrame) -> DataFrame:
        """Later queries then send a name, and not the whole plan with its functions."""
        frame.createTempView(name := f"textkin_{uuid.uuid4().hex}")
        return self._spark.table(name)

    def _session(self) -> SparkSession:
        return self._spark

    def _frame(self, table: Any, where: str | None) -> DataFrame:
        return super()._frame(table if isinstance(table, str) else self._workspace.adopt(table), where)

    def _locations(self, table: Any, where: str | None) -> list[str]:
        named = [] if isinstance(table, str) else connect_tables.paths_named_by(table)
        return [*connect_tables.locations_read_by(self._frame(table, where)), *named]

    def _location_of_new_table(self, name: str) -> list[str]:
        return connect_tables.location_of_new_table(self._spark, name)

    def _unpacked(self, packed: DataFrame) -> Dataset[Any]:
        return _ConnectDataset(self, packed, runs_query=True)

    def _packed(self, dataset: Dataset[Any]) -> DataFrame:
        assert isinstance(dataset, _ConnectDataset)
        return dataset.packed()
