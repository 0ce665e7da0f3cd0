"""The default `cluster` of 3 million Chinese texts of 200 bytes, in-process and on Spark's local[2].

Each job runs once, start-up included.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import textkin
from benchmarks import harness
from benchmarks.recombining import write_corpus
from benchmarks.roles import profile_command

DOCUMENTS = 3_000_000
ENGINES = {"in-process": [], "Spark": ["--master", "local[2]"]}


def main() -> None:
    rows, results = [], []
    harness.compile_kernels("cluster", "--fit-documents", 100)
    with TemporaryDirectory() as scratch:
        corpus = write_corpus(Path(scratch, "corpus.parquet"), DOCUMENTS, 200)
        for engine, flags in ENGINES.items():
            job = profile_command("cluster", corpus, *flags, "-o", Path(scratch, engine))
            cpu = job.cpu_seconds
            rows.append(
                [
                    engine,
                    job.seconds,
                    cpu.total(),
                    cpu["driver"],
                    cpu["JVM"],
                    cpu["tasks"],
                    job.driver_gigabytes,
                ]
            )
            results.append(textkin.Run(Path(scratch, engine)).assignments)
    header = ["engine", "seconds", "CPU seconds", "driver", "JVM", "tasks", "driver GB"]
    harness.print_table(f"Spark takes {harness.speedup(rows[1][2], rows[0][2])} the CPU time", header, rows)
    if not results[0].equals(results[1]):
        sys.exit("The two engines wrote different assignments.")
