"""Exact `neighbors` of a million Chinese texts of 200 bytes, on Spark with two workers and with one.

Each job runs once, start-up included.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import textkin
from benchmarks import harness
from benchmarks.recombining import write_corpus
from benchmarks.roles import profile_command

DOCUMENTS = 1_000_000


def main() -> None:
    rows, results = [], []
    harness.compile_kernels("neighbors", "--block-size", 50)
    with TemporaryDirectory() as scratch:
        corpus = write_corpus(Path(scratch, "corpus.parquet"), DOCUMENTS, 200)
        for workers in (2, 1):
            output = Path(scratch, str(workers))
            job, run = (
                profile_command("neighbors", corpus, "--master", f"local[{workers}]", "-o", output),
                textkin.Run(output),
            )
            cpu = job.cpu_seconds
            share = f"{cpu['driver'] / cpu.total():.1%}"
            rows.append(
                [
                    workers,
                    job.seconds,
                    run.seconds["neighbors"],
                    cpu["tasks"],
                    cpu["JVM"],
                    cpu["driver"],
                    share,
                ]
            )
            results.append(run.neighbors)
    header = [
        "workers",
        "seconds",
        "of which the search",
        "tasks' CPU",
        "JVM's CPU",
        "driver's CPU",
        "its share",
    ]
    harness.print_table(f"Two workers are {harness.speedup(rows[1][1], rows[0][1])} one", header, rows)
    if not results[0].equals(results[1]):
        sys.exit("The two jobs found different neighbours.")
