"""Exact `neighbors` on Spark: who does the work at a million documents, and what a second worker gives.

Each text is two question titles from stackoverflow. Each job runs once, start-up included.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import textkin
from benchmarks import harness
from benchmarks.recombining import write_corpus
from benchmarks.roles import profile_command

JOBS = ((1_000_000, 2), (400_000, 2), (400_000, 1))  # documents and workers


def main() -> None:
    rows = []
    harness.compile_kernels("neighbors", "--block-size", 50)
    for documents, workers in JOBS:
        with TemporaryDirectory() as scratch:
            corpus = write_corpus(Path(scratch, "corpus.parquet"), documents, 100, "stackoverflow")
            output = Path(scratch, "run")
            job = profile_command("neighbors", corpus, "--master", f"local[{workers}]", "-o", output)
            cpu, search = job.cpu_seconds, textkin.Run(output).seconds["neighbors"]
        shares = [f"{cpu[role] / cpu.total():.1%}" for role in ("tasks", "JVM", "driver")]
        rows.append([documents, workers, job.seconds, search, cpu.total(), *shares])
    header = ["documents", "workers", "seconds", "the search", "CPU seconds", "tasks", "JVM", "driver"]
    harness.print_table("Whole jobs", header, rows)
