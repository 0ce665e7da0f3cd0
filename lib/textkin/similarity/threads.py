"""Running kernels, which hold no GIL, side by side."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

# Iterates over a sequence, perhaps with a progress bar.
type Steps = Callable[[Sequence[Any]], Iterable[Any]]


def in_threads[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], threads: int, steps: Steps = iter
) -> list[Result]:
    if threads == 1 or len(items) <= 1:
        return [function(item) for item in steps(items)]
    pool = ThreadPoolExecutor(threads)
    try:
        return [future.result() for future in steps([pool.submit(function, item) for item in items])]
    finally:
        pool.shutdown(cancel_futures=True)


def in_spans(function: Callable[[int, int], None], count: int, step: int, threads: int) -> None:
    """Calls function(start, stop) over all of range(count)."""
    in_threads(lambda start: function(start, min(start + step, count)), range(0, count, step), threads)
