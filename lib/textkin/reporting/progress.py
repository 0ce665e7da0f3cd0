"""Progress on standard error: a bar in a terminal, and a line for each stage in a log."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from textkin.engine.protocol import Listener

_log = logging.getLogger("textkin")
_SECONDS_BETWEEN_LINES = 15


def show_progress(stage: str, quiet: bool) -> AbstractContextManager[Listener | None]:
    if quiet:
        return nullcontext()
    return _bar(stage) if sys.stderr.isatty() else _lines(stage)


@contextmanager
def _bar(stage: str) -> Iterator[Listener]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

    columns = ("{task.description:<12}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(stage, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


@contextmanager
def _lines(stage: str) -> Iterator[Listener]:
    started = last_line = time.monotonic()

    def report(done: int, total: int) -> None:
        nonlocal last_line
        if time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
            last_line = time.monotonic()
            _log.info("%s: %d%%", stage, 100 * done // total)

    yield report
    if (seconds := time.monotonic() - started) >= 1:
        _log.info("%s: done in %.1f s", stage, seconds)
