"""The local engine, which needs no Java: lists, and a pool of threads or processes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from typing import Any, NoReturn

import loky
import pyarrow as pa

from textkin.engine.memory import LEAST_TASK_MEMORY, MemoryLimit, Need
from textkin.engine.processes import process_pool
from textkin.engine.protocol import Dataset, Listener
from textkin.errors import InputError

# Starting processes takes as long as tokenising about this many batches.
_BATCHES_WORTH_PROCESSES = 5


@dataclass(frozen=True)
class _LocalBroadcast[Batch]:
    value: Batch

    def close(self) -> None:
        pass


class _LocalDataset[Batch](Dataset[Batch]):
    """A list and a step to apply to each of its items. Steps are fused, as Spark's are."""

    def __init__(
        self,
        engine: LocalEngine,
        source: Callable[[], Sequence[Any]],
        step: Callable[[Any], Iterable[Batch]] | None = None,
    ) -> None:
        self._engine, self._source, self._step = engine, source, step

    def map[Result](self, function: Callable[[Batch], Result], holds_gil: bool = False) -> Dataset[Result]:
        if holds_gil:
            return _LocalDataset(
                self._engine, lambda: self._engine.run_in_processes(function, self.collect())
            )
        return self.flat_map(lambda batch: [function(batch)])

    def flat_map[Result](self, function: Callable[[Batch], Iterable[Result]]) -> Dataset[Result]:
        if (step := self._step) is None:
            return _LocalDataset(self._engine, self._source, function)
        return _LocalDataset(self._engine, self._source, lambda item: _chain(function, step(item)))

    def map_partitions[Result](
        self, function: Callable[[Iterator[Batch]], Iterable[Result]]
    ) -> Dataset[Result]:
        step, workers = self._step or (lambda batch: [batch]), self._engine.workers

        def partitions() -> list[Sequence[Any]]:
            items = self._source()
            return [items[start::workers] for start in range(min(workers, len(items)))]

        return _LocalDataset(self._engine, partitions, lambda items: function(_chain(step, items)))

    def numbered(self) -> Dataset[tuple[tuple[int, int], Batch]]:
        return _LocalDataset(
            self._engine, lambda: [((0, n), batch) for n, batch in enumerate(self.collect())]
        )

    def shuffle(self: _LocalDataset[Any], groups: int) -> Dataset[list[Any]]:
        def gather() -> list[list[Any]]:
            parts: list[list[Any]] = [[] for _ in range(groups)]
            for group, part in self.collect():
                parts[group].append(part)
            return [group for group in parts if group]

        return _LocalDataset(self._engine, gather)

    def balanced(self, sizes: Sequence[tuple[int, int]]) -> Dataset[Batch]:
        return self

    def union(self, other: Dataset[Any]) -> Dataset[Batch]:
        return _LocalDataset(self._engine, lambda: self.collect() + other.collect())

    def persist(self) -> Dataset[Batch]:
        return _LocalDataset(self._engine, cache(self.collect))

    def release(self) -> None:
        getattr(self._source, "cache_clear", lambda: None)()

    def collect(self) -> list[Batch]:
        if (step := self._step) is None:
            return list(self._source())
        results = self._engine.run_in_threads(lambda item: list(step(item)), self._source())
        return [batch for batches in results for batch in batches]

    def stream(self) -> Iterator[Batch]:
        return iter(self.collect())


def _chain[Result](function: Callable[[Any], Iterable[Result]], items: Iterable[Any]) -> Iterator[Result]:
    for item in items:
        yield from function(item)


class LocalEngine:
    shares_disk = True

    def __init__(self, memory: int | None = None) -> None:
        self.workers: int = loky.cpu_count()
        self.memory = MemoryLimit(memory)
        self.task_memory = self.memory.size // (2 * self.workers)
        self._threads = ThreadPoolExecutor(self.workers)
        self._listener: Listener | None = None

    def distribute[Result](self, batches: Sequence[Result]) -> Dataset[Result]:
        return _LocalDataset(self, lambda: batches)

    def upload[Result](self, batches: Iterable[Result]) -> Dataset[Result]:
        return self.distribute(list(batches))

    def broadcast[Result](self, value: Result) -> _LocalBroadcast[Result]:
        return _LocalBroadcast(value)

    def read_table(self, table: Any, where: str | None, choose: Callable[[list[str]], list[str]]) -> NoReturn:
        self.has_table(table)

    def locate_table(self, table: Any, where: str | None) -> NoReturn:
        self.has_table(table)

    def check_replaceable(self, name: str) -> NoReturn:
        self.has_table(name)

    def write_table(self, rows: Dataset[pa.Table], schema: pa.Schema, name: str) -> NoReturn:
        self.has_table(name)

    def has_table(self, name: str) -> NoReturn:
        raise InputError(f"table:{name} needs Spark; use spark-submit or --master.")

    def reserve(self, need: Need) -> None:
        """Refuses work that cannot fit. What it leaves spare goes to more workers, then to larger tasks."""
        self.memory.admit(need)
        spare = max(self.memory.size - need.peak, 0)
        workers = min(loky.cpu_count(), 1 + int(spare // need.per_worker))
        if workers != self.workers:
            self._threads.shutdown()
            self.workers, self._threads = workers, ThreadPoolExecutor(workers)
        self.task_memory = LEAST_TASK_MEMORY + int(spare - (workers - 1) * need.per_worker) // (2 * workers)

    def announce(self, stage: str, listener: Listener | None) -> None:
        self._listener = listener
        self.memory.trim()

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
        self.memory.close()

    def run_in_threads[Result](self, function: Callable[[Any], Result], items: Sequence[Any]) -> list[Result]:
        def task(item: Any) -> Result:
            result = function(item)
            self.memory.trim()  # in this thread, which has a heap of its own
            return result

        return self._run(self._threads, task, items)

    def run_in_processes[Result](
        self, function: Callable[[Any], Result], items: Sequence[Any]
    ) -> list[Result]:
        if self.workers == 1 or len(items) < _BATCHES_WORTH_PROCESSES:
            return self.run_in_threads(function, items)
        with process_pool(min(self.workers, len(items))) as pool:
            return self._run(pool, function, items)

    def _run[Result](
        self, pool: Executor, function: Callable[[Any], Result], items: Sequence[Any]
    ) -> list[Result]:
        results = []
        for result in pool.map(function, items):
            results.append(result)
            self.memory.check()
            if self._listener:
                self._listener(len(results), len(items))
        return results
