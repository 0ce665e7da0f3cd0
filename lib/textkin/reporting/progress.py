"""Progress on standard error: a bar in a terminal, and a line for each stage in a log."""

import logging
import math
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from textkin.engine.protocol import Listener

_log = logging.getLogger("textkin")
_SECONDS_BETWEEN_LINES, _SECONDS_TO_JUDGE = 15, 2


def show_progress(stage: str, quiet: bool) -> AbstractContextManager[Listener | None]:
    if quiet:
        return nullcontext()
    return _bar(stage) if sys.stderr.isatty() else _lines(stage)


class _TimeLeft:
    """Of the step that is running. A stage may have several, each of which counts from 0."""

    def __init__(self) -> None:
        self._step_started = self._last_time = time.monotonic()
        self._last = 0, 0

    def __call__(self, done: int, total: int) -> str:
        """Empty until there is something to go by."""
        if total != self._last[1] or done < self._last[0]:
            self._step_started = self._last_time
        self._last, self._last_time = (done, total), time.monotonic()
        if (elapsed := self._last_time - self._step_started) < _SECONDS_TO_JUDGE or not 0 < done < total:
            return ""
        seconds = elapsed * (total - done) / done
        return (
            f"about {math.ceil(seconds)} s left" if seconds < 90 else f"about {round(seconds / 60)} min left"
        )


@contextmanager
def _bar(stage: str) -> Iterator[Listener]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

    columns = (
        "{task.description:<12}",
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        "{task.fields[left]}",
    )
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task, time_left = bar.add_task(stage, total=None, left=""), _TimeLeft()
        yield lambda done, total: bar.update(task, completed=done, total=total, left=time_left(done, total))


@contextmanager
def _lines(stage: str) -> Iterator[Listener]:
    started = last_line = time.monotonic()
    time_left = _TimeLeft()

    def report(done: int, total: int) -> None:
        nonlocal last_line
        left = time_left(done, total)
        if time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
            last_line = time.monotonic()
            _log.info("%s: %d%%%s", stage, 100 * done // total, left and f", {left}")

    yield report
    if (seconds := time.monotonic() - started) >= 1:
        _log.info("%s: done in %.1f s", stage, seconds)
