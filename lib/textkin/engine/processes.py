"""A pool of processes, for work that holds the GIL."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from typing import Any

import loky

_SECONDS_BETWEEN_CHECKS = 0.2


class _Pool(loky.ProcessPoolExecutor):  # type: ignore[misc]
    def submit(self, *arguments: Any, **keywords: Any) -> Future[Any]:
        future = super().submit(*arguments, **keywords)
        # `map` cancels its futures when it is left early, and loky then fails to shut down.
        future.cancel = lambda: False
        return future


@contextmanager
def process_pool(workers: int) -> Iterator[Executor]:
    """Its workers end with the block, or with this process, however that ends."""
    pool = _Pool(
        workers, initializer=_follow_parent, initargs=(os.getpid(),), env={"OPENBLAS_NUM_THREADS": "1"}
    )
    try:
        yield pool
    finally:
        pool.shutdown(kill_workers=True)


def _follow_parent(parent: int) -> None:
    # A terminal or a scheduler signals the whole group, and the parent alone should answer.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)

    def exit_when_orphaned() -> None:
        while os.getppid() == parent:
            time.sleep(_SECONDS_BETWEEN_CHECKS)
        os._exit(1)

    threading.Thread(target=exit_when_orphaned, daemon=True).start()
