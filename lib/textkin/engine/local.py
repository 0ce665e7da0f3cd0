"""The local engine, which needs no Java: tasks, and a pool of threads or processes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain
from operator import call
from pathlib import Path
from typing import Any, NoReturn

import loky
import pyarrow as pa

from textkin.engine.memory import LEAST_TASK_MEMORY, MemoryLimit, Need
from textkin.engine.processes import process_pool
from textkin.engine.protocol import Dataset, Listener
from textkin.engine.spill import Spill
from textkin.errors import InputError

# Starting processes takes as long as tokenising about this many batches.
_BATCHES_WORTH_PROCESSES = 5


@dataclass
class _LocalBroadcast[Batch]:
    value: Batch

    def release(self) -> None:
        del self.value

    def close(self) -> None:
        pass


type _Task[Batch] = Callable[[], Iterable[Batch]]


class _LocalDataset[Batch](Dataset[Batch]):
    """Tasks that each give some batches. Steps are fused into them, as Spark's are."""

    def __init__(self, engine: LocalEngine, tasks: Callable[[], Sequence[_Task[Batch]]]) -> None:
        self._engine, self._tasks = engine, tasks

    def map[Result](self, function: Callable[[Batch], Result], holds_gil: bool = False) -> Dataset[Result]:
        if not holds_gil:
            return self._with_step(partial(map, function))

        def tasks() -> Sequence[_Task[Result]]:
            own = self._tasks()
            apply = self._engine.in_processes(function) if len(own) >= _BATCHES_WORTH_PROCESSES else function
            return [partial(_fused, partial(map, apply), task) for task in own]

        return _LocalDataset(self._engine, tasks)

    def flat_map[Result](self, function: Callable[[Batch], Iterable[Result]]) -> Dataset[Result]:
        return self._with_step(lambda batches: chain.from_iterable(map(function, batches)))

    def map_partitions[Result](
        self, function: Callable[[Iterator[Batch]], Iterable[Result]]
    ) -> Dataset[Result]:
        def run(tasks: Sequence[_Task[Batch]]) -> Iterator[Result]:
            batches = chain.from_iterable(task() for task in tasks)
            for first in batches:
                yield from function(chain([first], batches))

        def partitions() -> list[_Task[Result]]:
            tasks, workers = self._tasks(), self._engine.workers
            return [partial(run, tasks[start::workers]) for start in range(workers)]

        return _LocalDataset(self._engine, partitions)

    def numbered(self) -> Dataset[tuple[tuple[int, int], Batch]]:
        def run(number: int, task: _Task[Batch]) -> Iterator[tuple[tuple[int, int], Batch]]:
            return (((number, place), batch) for place, batch in enumerate(task()))

        return _LocalDataset(self._engine, lambda: [partial(run, *each) for each in enumerate(self._tasks())])

    def shuffle(self: _LocalDataset[Any], groups: int) -> Dataset[list[Any]]:
        def gather() -> list[_Task[list[Any]]]:
            keep, parts = self._engine.spill.store(), [list[Any]() for _ in range(groups)]
            for group, part in self.map(lambda pair: (pair[0], keep(pair[1]))).collect():
                parts[group].append(part)
            return [partial(_take_all, group) for group in parts if group]

        return _LocalDataset(self._engine, gather)

    def union(self, other: Dataset[Any]) -> Dataset[Batch]:
        assert isinstance(other, _LocalDataset)
        return _LocalDataset(self._engine, lambda: [*self._tasks(), *other._tasks()])

    def persist(self) -> Dataset[Batch]:
        return _LocalDataset(
            self._engine, cache(lambda: _loading(self.map(self._engine.spill.store()).collect()))
        )

    def release(self) -> None:
        getattr(self._tasks, "cache_clear", lambda: None)()

    def collect(self) -> list[Batch]:
        return list(self._engine.run(self._tasks(), None))

    def stream(self) -> Iterator[Batch]:
        return self._engine.run(self._tasks(), self._engine.workers)

    def _with_step[Result](self, step: Callable[[Iterable[Batch]], Iterable[Result]]) -> Dataset[Result]:
        return _LocalDataset(self._engine, lambda: [partial(_fused, step, task) for task in self._tasks()])


def _fused[Result](step: Callable[[Iterable[Any]], Iterable[Result]], task: _Task[Any]) -> Iterable[Result]:
    return step(task())


def _loading(loaders: Iterable[Callable[[], Any]]) -> list[_Task[Any]]:
    return [partial(map, call, [load]) for load in loaders]


def _take_all(loaders: list[Callable[[], Any]]) -> list[list[Any]]:
    """A shuffle's task runs once, so it frees its parts as it goes."""
    parts = [load() for load in loaders]
    loaders.clear()
    return [parts]


class LocalEngine:
    shares_disk = True

    def __init__(self, memory: int | None = None) -> None:
        self.workers: int = loky.cpu_count()
        self.memory = MemoryLimit(memory)
        self.task_memory = self.memory.size // (2 * self.workers)
        self._threads = ThreadPoolExecutor(self.workers)
        self._processes, self.spill = ExitStack(), Spill(self.memory)
        self._listener: Listener | None = None

    def distribute[Result](self, batches: Sequence[Result]) -> Dataset[Result]:
        return _LocalDataset(self, lambda: [partial(iter, [batch]) for batch in batches])

    def upload[Result](self, batches: Iterable[Result]) -> Dataset[Result]:
        tasks = _loading(map(self.spill.store(), batches))
        return _LocalDataset(self, lambda: tasks)

    def broadcast[Result](self, value: Result) -> _LocalBroadcast[Result]:
        return _LocalBroadcast(value)

    def share_folder(self, folder: Path, files: Sequence[str], key: str) -> Path:
        return folder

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
        self.memory.trim(self.spill.has_spilled)

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
        self.memory.close()

    def in_processes[Result](self, function: Callable[[Any], Result]) -> Callable[[Any], Result]:
        """Until the end of the next action."""
        if self.workers == 1:
            return function
        pool = self._processes.enter_context(process_pool(self.workers))
        return lambda batch: pool.submit(function, batch).result()

    def run[Batch](self, tasks: Sequence[_Task[Batch]], most_ahead: int | None) -> Iterator[Batch]:
        def complete(task: _Task[Batch]) -> list[Batch]:
            batches = list(task())
            self.memory.trim()  # in this thread, which has a heap of its own
            return batches

        with self._processes:
            for done, batches in enumerate(self._threads.map(complete, tasks, buffersize=most_ahead), 1):
                self.memory.check()
                if self._listener:
                    self._listener(done, len(tasks))
                yield from batches
