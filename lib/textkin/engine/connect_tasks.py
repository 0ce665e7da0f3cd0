"""What Spark Connect's executors run. It imports nothing of Connect's client, which needs gRPC."""

import pickle
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, Self

import pyarrow as pa
from pyspark import SparkFiles
from pyspark.sql import SparkSession

from textkin.engine.frames import pack, unpack

# Takes a partition's number and its batches, and gives new batches.
type Step = Callable[[int, Iterator[Any]], Iterable[Any]]

# A value that travels with a function is sent again with every query, and kept in the server's plans.
_LARGEST_INLINE = 2**18


def run_steps(steps: bytes, is_grouped: bool, rows: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """With `is_grouped`, the last step gives (group, part) pairs, and the group becomes a column."""
    if (first := next(rows, None)) is None:
        return
    partition, batches = first["partition"][0].as_py(), unpack(chain([first], rows))
    for step in pickle.loads(steps):
        batches = iter(step(partition, batches))
    for batch in batches:
        group = {"group": pa.array([int(batch[0])], pa.int32())} if is_grouped else {}
        yield pa.record_batch({"batch": [pack(batch)]} | group)
    for _ in rows:  # Spark restarts a Python worker that leaves input unread
        pass


@dataclass(frozen=True)
class ShippedValue[Value]:
    """In place of a broadcast. A large value is an artifact: a file that each executor fetches once.

    An artifact stays until its session ends.
    """

    name: str
    inline: bytes | None

    @classmethod
    def of(cls, value: Value, session: SparkSession) -> Self:
        name, content = f"textkin-{uuid.uuid4().hex}", pack(value)
        if len(content) <= _LARGEST_INLINE:
            return cls(name, content)
        with tempfile.TemporaryDirectory(prefix="textkin-") as folder:
            Path(folder, name).write_bytes(content)
            session.addArtifact(Path(folder, name).as_uri(), file=True)
        return cls(name, None)

    @cached_property
    def value(self) -> Value:
        return pickle.loads(self.inline or Path(SparkFiles.get(self.name)).read_bytes())
