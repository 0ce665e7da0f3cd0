"""`cluster` and `predict` on 1 and 20 million short documents with UUID ids, on Spark's local[2].

Each text is two question titles from stackoverflow, of about 100 bytes. Each job runs once.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import textkin
from benchmarks import harness
from benchmarks.recombining import write_corpus
from benchmarks.roles import profile_command

SIZES = (1_000_000, 20_000_000)
SPARK = ("--master", "local[2]", "--memory", "2g")


def main() -> None:
    rows, stages = [], []
    harness.compile_kernels("cluster", "--fit-documents", 100)
    for size in SIZES:
        with TemporaryDirectory() as scratch:
            corpus = write_corpus(Path(scratch, "corpus.parquet"), size, 100, "stackoverflow")
            for command, flags in (("cluster", []), ("predict", ["--model", Path(scratch, "cluster")])):
                job = profile_command(command, corpus, *flags, *SPARK, "-o", output := Path(scratch, command))
                stored = sum(file.stat().st_size for file in output.rglob("*")) / 1e9
                cpu = job.cpu_seconds
                rows.append(
                    [
                        command,
                        size,
                        job.seconds,
                        cpu.total(),
                        cpu["driver"],
                        job.driver_gigabytes,
                        job.task_gigabytes,
                        stored,
                    ]
                )
                stages += [[command, size, *stage] for stage in textkin.Run(output).seconds.items()]
    header = [
        "command",
        "documents",
        "seconds",
        "CPU seconds",
        "the driver's",
        "driver GB",
        "task GB",
        "run GB",
    ]
    harness.print_table("Whole jobs", header, rows)
    harness.print_table("Stages", ["command", "documents", "stage", "seconds"], stages)
