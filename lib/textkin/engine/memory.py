"""The memory that a job on the local engine may use, and keeping to it."""

import ctypes
import math
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil
import pyarrow as pa

from textkin.errors import InputError

MB = 2**20
# Python with NumPy, SciPy, Arrow and numba. What a process holds beyond this at the start is its caller's.
LIBRARIES = 175 * MB
# Searching in blocks smaller than this is much slower.
LEAST_TASK_MEMORY = 48 * MB
# How far a job may pass its limit, and how far an estimate may be above the truth.
TOLERANCE, _OVERESTIMATE = 1.2, 1.5
_CONTAINER_LIMITS = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"
USE_SPARK = "run on Spark, across several machines"

# From glibc's malloc.h and Linux's prctl.h.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_PR_SET_THP_DISABLE, _PR_GET_THP_DISABLE = 41, 42
# glibc gives blocks of this size back when they are freed. Left alone, it moves from the first to the second.
_SMALL_BLOCK, _LARGE_BLOCK = 2**17, 2**25


class Need(NamedTuple):
    """In bytes."""

    peak: float  # with one worker
    per_worker: float = LEAST_TASK_MEMORY  # for each further one
    remedy: str = USE_SPARK  # besides more memory


def machine_memory() -> int:
    """Or the container's, if that is less."""
    sizes = [psutil.virtual_memory().total]
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # "max" stands for no limit
            sizes.append(int(Path(path).read_text()))
    return min(sizes)


class MemoryLimit:
    def __init__(self, given: int | None) -> None:
        self.is_given, self.size = bool(given), given or machine_memory()
        self._process, self._pool = psutil.Process(), pa.default_memory_pool()
        self._callers = max(self._process.memory_info().rss - LIBRARIES, 0)
        self._allocators = _LowMemoryAllocators() if given else None

    def allows(self, need: Need) -> bool:
        """The machine's memory is a reason to refuse only what surely cannot run."""
        if need.peak <= self.size:
            return True
        return not self.is_given and need.peak <= _OVERESTIMATE * (self.size + psutil.swap_memory().total)

    def admit(self, need: Need) -> None:
        if not self.allows(need):
            needed = 10 * math.ceil(need.peak / MB / 10)
            have, more = f"{self.size / MB:,.0f} MB", f"give --memory {needed}m"
            problem = f"--memory allows {have}" if self.is_given else f"this machine has {have}"
            raise InputError(
                f"This job needs about {needed:,} MB, and {problem}; "
                f"{more if self.is_given else 'use a larger one'}, or {need.remedy}."
            )
        if not self._allocators and need.peak > self.size / 2:
            self._allocators = _LowMemoryAllocators()

    def trim(self, is_large: bool = False) -> None:
        """Gives freed memory back to the system, where memory is short or the job is large."""
        if self._allocators or is_large:
            self._pool.release_unused()  # some of Arrow's functions use their first pool regardless
            _call_libc("malloc_trim", 0)

    def check(self) -> None:
        """Stops a job whose estimate has proved far too low."""
        if not self.is_given:
            return
        used = self._process.memory_info().rss - self._callers
        if used > TOLERANCE * max(self.size, LIBRARIES + LEAST_TASK_MEMORY):
            raise InputError(
                f"This job needs more than the {self.size / MB:,.0f} MB that --memory allows, and was "
                f"stopped at {used / MB:,.0f} MB; raise --memory, or {USE_SPARK}."
            )

    def close(self) -> None:
        if self._allocators:
            self._allocators.restore()
            self._allocators = None


class _LowMemoryAllocators:
    """Left alone, allocators keep freed memory and take it in huge pages, which is faster but larger."""

    def __init__(self) -> None:
        self._pool = pa.default_memory_pool()
        pa.set_memory_pool(pa.system_memory_pool())
        self._had_no_huge_pages = _call_libc("prctl", _PR_GET_THP_DISABLE, 0, 0, 0, 0) == 1
        self._configure(_SMALL_BLOCK, no_huge_pages=True)

    def restore(self) -> None:
        pa.set_memory_pool(self._pool)
        self._configure(_LARGE_BLOCK, self._had_no_huge_pages)

    @staticmethod
    def _configure(block: int, no_huge_pages: bool) -> None:
        _call_libc("mallopt", _M_MMAP_THRESHOLD, block)
        _call_libc("mallopt", _M_TRIM_THRESHOLD, 2 * block)
        _call_libc("prctl", _PR_SET_THP_DISABLE, no_huge_pages, 0, 0, 0)


def _call_libc(name: str, *arguments: int) -> int | None:
    function = getattr(ctypes.CDLL(None), name, None) if sys.platform == "linux" else None
    return function(*map(ctypes.c_long, arguments)) if function else None
