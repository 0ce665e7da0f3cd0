"""Where the local engine keeps batches: in memory up to a limit, and past that in temporary files."""

import os
import pickle
import tempfile
import threading
import weakref
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from textkin.engine.memory import MemoryLimit
from textkin.errors import TextkinError

# Enough for the corpora that take only seconds, which a round trip to disk would slow.
_MOST_HELD = 384 * 2**20
# Under --memory; and for a job that has outgrown the above, which gains little by holding some batches.
LEAST_HELD = 32 * 2**20


class _Held[Batch]:
    def __init__(self, batch: Batch) -> None:
        self._batch = batch

    def __call__(self) -> Batch:
        return self._batch


class Spill:
    """Counts the memory of all the stores that it gives out."""

    def __init__(self, memory: MemoryLimit) -> None:
        self._limit = LEAST_HELD if memory.is_given else min(_MOST_HELD, memory.size // 16)
        self.has_spilled = False
        self._held, self._lock = 0, threading.RLock()

    def store(self) -> Callable[[Any], Callable[[], Any]]:
        """A function that keeps a batch, and returns one that gives it back. Dropping that frees it."""
        file = _SpillFile()

        def keep(batch: Any) -> Callable[[], Any]:
            buffers: list[pickle.PickleBuffer] = []
            parts = [memoryview(pickle.dumps(batch, 5, buffer_callback=buffers.append))]
            parts += [buffer.raw() for buffer in buffers]
            if not self._reserve(size := sum(map(len, parts))):
                return partial(file.read, file.write(parts), list(map(len, parts)))
            weakref.finalize(held := _Held(batch), self._release, size)
            return held

        return keep

    def _reserve(self, size: int) -> bool:
        with self._lock:
            fits = self._held + size <= (min(self._limit, LEAST_HELD) if self.has_spilled else self._limit)
            self._held += fits * size
            self.has_spilled |= not fits
            return fits

    def _release(self, size: int) -> None:
        with self._lock:
            self._held -= size


class _SpillFile:
    """It has no name, so that the texts in it go with the process, however that ends."""

    def __init__(self) -> None:
        self._lock = threading.Lock()

    @cached_property
    def _file(self) -> Any:
        file = tempfile.TemporaryFile(prefix="textkin-")  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    def write(self, parts: list[memoryview]) -> int:
        try:
            with self._lock:
                start = self._file.seek(0, os.SEEK_END)
                self._file.writelines(parts)
                self._file.flush()
        except OSError as error:
            raise TextkinError(
                f"Cannot write in {tempfile.gettempdir()} ({error.strerror}); "
                "set TMPDIR to a folder with room."
            ) from error
        return start

    def read(self, start: int, sizes: list[int]) -> Any:
        pickled, *buffers = parts = [np.empty(size, np.uint8) for size in sizes]
        with self._lock:
            self._file.seek(start)
            for part in parts:
                self._file.readinto(part)
        return pickle.loads(pickled.data, buffers=buffers)
