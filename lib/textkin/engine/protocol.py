"""What a stage may ask of an engine."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol

import pyarrow as pa

# Told how many of the running step's tasks are done, and how many there are.
type Listener = Callable[[int, int], None]


class Broadcast[Batch](Protocol):
    """A value that every task can read without its own copy."""

    @property
    def value(self) -> Batch: ...

    def release(self) -> None:
        """Frees its memory, once all that reads it is persisted. Spark keeps a copy on disk."""

    def close(self) -> None: ...


class Dataset[Batch](Protocol):
    """A lazy, distributed list of batches: any picklable objects of a few megabytes.

    Functions travel to the batches, so they must not close over a job, a dataset or anything large.
    """

    def map[Result](self, function: Callable[[Batch], Result], holds_gil: bool = False) -> Dataset[Result]:
        """`holds_gil` says that the function is worth a process of its own."""

    def flat_map[Result](self, function: Callable[[Batch], Iterable[Result]]) -> Dataset[Result]: ...

    def map_partitions[Result](
        self, function: Callable[[Iterator[Batch]], Iterable[Result]]
    ) -> Dataset[Result]:
        """For combining batches that lie together. Which ones do is the engine's choice."""

    def numbered(self) -> Dataset[tuple[tuple[int, int], Batch]]:
        """Each batch with a key that is its alone, and that sorts in the dataset's order."""

    def shuffle(self, groups: int) -> Dataset[list[Any]]:
        """Gathers (group, part) pairs into one list for each group that has any. Parts come in any order.

        Groups count from 0. They come out in order, and on Spark each has a partition to itself.
        """

    def union(self, other: Dataset[Any]) -> Dataset[Batch]: ...

    def persist(self) -> Dataset[Batch]:
        """A dataset that is computed once, when first needed. Use it in place of this one."""

    def release(self) -> None:
        """Frees what `persist` holds."""

    def collect(self) -> list[Batch]: ...

    def stream(self) -> Iterator[Batch]:
        """Like `collect`, for more than the driver should hold at once."""


class Engine(Protocol):
    task_memory: int  # how many bytes a task may use
    shares_disk: bool  # whether tasks can reach the driver's local files

    @property
    def workers(self) -> int:
        """How many tasks run at once, or will when a cluster that grows has done so."""

    def distribute[Result](self, batches: Sequence[Result]) -> Dataset[Result]:
        """For small things, such as the names of files for tasks to read."""

    def upload[Result](self, batches: Iterable[Result]) -> Dataset[Result]:
        """For data that only the driver can read, of any size."""

    def broadcast[Result](self, value: Result) -> Broadcast[Result]: ...

    def share_folder(self, folder: Path, files: Sequence[str], key: str) -> os.PathLike[str]:
        """Where tasks find these files of the driver's. Folders with one `key` are the same."""

    def read_table(
        self, table: Any, where: str | None, choose: Callable[[list[str]], list[str]]
    ) -> Dataset[pa.Table]:
        """The chosen columns of a Spark DataFrame, or of the catalogue's table of this name."""

    def locate_table(self, table: Any, where: str | None) -> list[str]:
        """The addresses that reading it would read. For a name that no table has, where one would be put."""

    def has_table(self, name: str) -> bool: ...

    def check_replaceable(self, name: str) -> None:
        """Refuses a table that `write_table` would change in more than its rows and columns."""

    def write_table(self, rows: Dataset[pa.Table], schema: pa.Schema, name: str) -> None:
        """Has the tasks write tables of this schema, whose types Spark must have.

        It replaces the catalogue's table of this name, if there is one. A failure leaves that as it was.
        """

    def announce(self, stage: str, listener: Listener | None) -> None:
        """Names the work that follows, and says whom to tell of its progress."""

    def close(self) -> None: ...
