"""What every section needs: the data, a stopwatch for functions and commands, and tables."""

import os
import platform
import shlex
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import pyarrow as pa
import pyarrow.parquet as pq

ROOT = Path(__file__).resolve().parent.parent
SAMPLE = ROOT / "samples" / "news.jsonl"
LANGUAGES = {
    "headlines": "zh",
    "lemonde": "fr",
    "newsgroups": "en",
    "reuters8": "en",
    "sogou": "zh",
    "sogou10": "zh",
    "weibo": "zh",
}
MEMORY_SAMPLING_SECONDS = 0.05


def data_path(relative: str) -> Path:
    """A file or folder under TEXTKIN_DATA."""
    path = Path(os.environ.get("TEXTKIN_DATA", ROOT.parent / "shared" / "data"), relative).resolve()
    if not path.exists():
        sys.exit(f"{path} is missing: set TEXTKIN_DATA to the folder that holds {relative}.")
    return path


def corpus_path(name: str) -> Path:
    return data_path(f"corpora/{name}.parquet")


def load_corpus(name: str) -> pa.Table:
    """A corpus's id, text, label and split."""
    return pq.read_table(corpus_path(name))


@dataclass(frozen=True)
class Timing[Result]:
    seconds: float
    cpu_seconds: float
    result: Result


def time_function[Result](function: Callable[[], Result], repeats: int = 3) -> Timing[Result]:
    """The fastest of several calls, which leaves out compilation when there are two or more."""

    def time_once() -> Timing[Result]:
        start, cpu_start = time.perf_counter(), time.process_time()
        result = function()
        return Timing(time.perf_counter() - start, time.process_time() - cpu_start, result)

    return min((time_once() for _ in range(repeats)), key=lambda timing: timing.seconds)


@dataclass(frozen=True)
class Usage:
    seconds: float
    peak_gigabytes: float
    stdout: str


def time_command(*command: object, env: Mapping[str, str] | None = None, watch: bool = True) -> Usage:
    """Run a command once, with this Python's programs first on PATH and `env` added.

    Memory is the resident size summed over the process and its descendants, so a page that several
    of them share counts for each. Watching it takes part of a core, so a race that fills
    every core is run without `watch`, and has no figure for memory.
    """
    arguments = [str(argument) for argument in command]
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    spark = {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    environment = {**os.environ, "PATH": path, **spark, **(env or {})}
    finished = threading.Event()
    if not watch:
        finished.set()

    start = time.perf_counter()
    process = subprocess.Popen(
        arguments, cwd=ROOT, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )
    with process, ThreadPoolExecutor(1) as watcher:
        peak_bytes = watcher.submit(_watch_memory, psutil.Process(process.pid), finished)
        try:
            stdout, stderr = process.communicate()
            seconds = time.perf_counter() - start
        finally:
            finished.set()
    if process.returncode:
        # spark-submit puts Python's traceback on standard output.
        output = f"{stderr[-4000:]}\n{stdout[-4000:]}"
        sys.exit(f"{output}\n{shlex.join(arguments)} ended with status {process.returncode}.")
    return Usage(seconds, peak_bytes.result() / 1e9, stdout)


def compile_kernels(command: str, *flags: object) -> None:
    """Run a command on the bundled sample, so that a timed run does not compile."""
    time_command("textkin", command, SAMPLE, *flags)


def _watch_memory(root: psutil.Process, finished: threading.Event) -> int:
    peak = 0
    while not finished.wait(MEMORY_SAMPLING_SECONDS):
        # A sample is dropped when a process ends in the middle of it.
        with suppress(psutil.NoSuchProcess):
            tree = [root, *root.children(recursive=True)]
            peak = max(peak, sum(process.memory_info().rss for process in tree))
    return peak


def speedup(peer_seconds: float, our_seconds: float) -> str:
    """How many times faster than the peer, as a table cell."""
    return f"{peer_seconds / our_seconds:.2f}x"


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print an aligned Markdown table. Floats get three significant digits, and None an empty cell."""
    lines = [list(header), *([_format_cell(value) for value in row] for row in rows)]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    print(f"\n### {title}\n")
    for first, *rest in lines:
        cells = [first.ljust(widths[0]), *map(str.rjust, rest, widths[1:], strict=True)]
        print(f"| {' | '.join(cells)} |", flush=True)


def _format_cell(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float() if abs(value) >= 99.95:
            return f"{value:,.0f}"
        case float():
            return f"{value:.3f}" if abs(value) < 1 else f"{value:#.3g}"
        case _:
            return str(value)


def describe_machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    facts = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    models = (fact.partition(":")[2].strip() for fact in facts if fact.startswith("model name"))
    return (
        f"{next(models, platform.machine())}, {os.cpu_count()} cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, "
        f"{platform.system()}, Python {platform.python_version()}"
    )
