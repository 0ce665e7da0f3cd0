"""Jobs that are stopped in the middle of their tasks."""

import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

# Each batch leaves a file, and then takes its time.
SLOW_JOB = """
import sys, time
from pathlib import Path
from tempfile import mkstemp
import textkin.cli
from textkin.engine.local import LocalEngine

folder, master = sys.argv[1:]

def slow(batch):
    mkstemp(dir=folder)
    time.sleep(600)

def answer(*_):
    if master:
        from textkin.engine.spark import SparkEngine
    engine = SparkEngine(master, "test") if master else LocalEngine()
    try:
        engine.announce("slow", lambda done, total: None)
        engine.distribute(range(50)).persist().map(slow, holds_gil=True).collect()
    finally:
        engine.close()

textkin.cli._answer = answer
textkin.cli.run()
"""
INTERRUPTED = "textkin: Interrupted; the same command resumes the run."


def stop_a_job(folder, master, send, number):
    """Gives its status and standard error, which ends only when every process that holds it has."""
    job = psutil.Popen(
        [sys.executable, "-c", SLOW_JOB, folder, master],
        env={**os.environ, "LOKY_MAX_CPU_COUNT": "2"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # background jobs ignore it
        process_group=0,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
    while job.poll() is None and len(os.listdir(folder)) < 2:
        time.sleep(0.05)
    family = job.children(recursive=True)
    try:
        send(job.pid, number)
        errors = job.communicate(timeout=60)[1]
    except subprocess.TimeoutExpired:
        for process in filter(psutil.Process.is_running, [job, *family]):
            process.kill()
        raise
    return job.returncode, errors


needs_two_cores = pytest.mark.skipif(os.process_cpu_count() < 2, reason="one core gets no process pool")
signals = pytest.mark.parametrize(
    ("send", "number"),
    [(os.kill, signal.SIGTERM), (os.killpg, signal.SIGTERM), (os.killpg, signal.SIGINT)],
    ids=["SIGTERM", "SIGTERM to the group", "Ctrl-C"],
)


@needs_two_cores
def test_workers_die_with_a_killed_job(tmp_path):
    assert stop_a_job(tmp_path, "", os.kill, signal.SIGKILL)[0] == -signal.SIGKILL


@needs_two_cores
@signals
def test_a_stopped_pool_prints_one_line(tmp_path, send, number):
    assert stop_a_job(tmp_path, "", send, number) == (1, f"{INTERRUPTED}\n")


@signals
def test_a_stopped_spark_job_prints_no_traceback(java, tmp_path, send, number):
    status, errors = stop_a_job(tmp_path, "local[2]", send, number)
    assert (status, INTERRUPTED in errors) == (1, True)
    assert "Traceback" not in errors
