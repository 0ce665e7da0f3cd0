"""The default `cluster` and `train` on 100,000 and 1,000,000 documents of 1 kB, on a standalone cluster.

It has two one-core workers with 2 GB executors, and a 4 GB driver. Each job runs once, start-up included.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import cluster_commands, harness
from benchmarks.recombining import write_corpus
from benchmarks.standalone import Submission, start_cluster

SIZES = (100_000, 1_000_000)
COMMANDS = ("cluster", "train")


def describe(job: Submission, corpus: Path) -> list[object]:
    run, folder = job.run, Path(job.run)
    if run.command == "train":
        quality = f"accuracy {run.metrics['accuracy']:.3f}"
    else:
        nmi = cluster_commands.nmi(corpus, folder / "assignments.parquet")
        quality = f"NMI {nmi:.3f}, {run.counts['clusters']} clusters"
    stored = sum(file.stat().st_size for file in folder.rglob("*")) / 1e9
    return [job.usage.seconds, job.usage.peak_gigabytes, max(job.task_gigabytes), stored, quality]


def main() -> None:
    rows, stages = [], []
    with TemporaryDirectory() as scratch, start_cluster() as cluster:
        corpora = {size: write_corpus(Path(scratch, f"{size}.parquet"), size) for size in SIZES}
        for command in COMMANDS:
            harness.compile_kernels(command)
            for size, corpus in corpora.items():
                job = cluster.submit(command, corpus, output=Path(scratch, f"{command}-{size}"))
                rows.append([command, size, *describe(job, corpus)])
            stages += [[command, *stage] for stage in job.run.seconds.items()]
    header = ["command", "documents", "seconds", "driver GB", "largest task GB", "run GB", "result"]
    harness.print_table("Whole jobs", header, rows)
    harness.print_table(f"Stages, for {SIZES[-1]:,} documents", ["command", "stage", "seconds"], stages)
