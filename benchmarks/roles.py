"""The CPU time and memory of each kind of process in one textkin command."""

import os
import re
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

import psutil

SAMPLING_SECONDS = 0.25


@dataclass(frozen=True)
class Profile:
    seconds: float
    cpu_seconds: Counter[str]  # of the Python driver, the JVM and the tasks
    driver_gigabytes: float  # the Python driver's peak, as Linux records it
    task_gigabytes: float  # the largest Python worker's


def profile_command(*arguments: object) -> Profile:
    """CPU times are sampled, so each process's last quarter of a second is missed."""
    command = [sys.executable, "-m", "textkin", *map(str, arguments), "--quiet"]
    seen: dict[int, tuple[str, float, float]] = {}
    start = time.perf_counter()
    with (
        TemporaryFile("w+") as output,
        psutil.Popen(command, stdout=output, stderr=subprocess.STDOUT) as driver,
    ):
        while driver.poll() is None:
            with suppress(psutil.NoSuchProcess):
                for process in [driver, *driver.children(recursive=True)]:
                    with suppress(psutil.NoSuchProcess, OSError, TypeError):  # it has just ended
                        role = (
                            "driver" if process is driver else "JVM" if process.name() == "java" else "tasks"
                        )
                        seen[process.pid] = role, sum(process.cpu_times()[:2]), _peak_gigabytes(process.pid)
            time.sleep(SAMPLING_SECONDS)
        if driver.returncode:
            output.seek(0, os.SEEK_SET)
            sys.exit(output.read()[-4000:])
    cpu_seconds: Counter[str] = Counter()
    for role, seconds, _ in seen.values():
        cpu_seconds[role] += seconds
    largest_task = max((peak for role, _, peak in seen.values() if role == "tasks"), default=0.0)
    return Profile(time.perf_counter() - start, cpu_seconds, seen[driver.pid][2], largest_task)


def _peak_gigabytes(pid: int) -> float:
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024 / 1e9
