"""Every clustering method on 300,000 documents of 1 kB, in-process, and what fitting on a sample costs."""

from pathlib import Path
from tempfile import TemporaryDirectory

import textkin
from benchmarks import cluster_commands, harness
from benchmarks.recombining import write_corpus

DOCUMENTS, CLASSES = 300_000, 9
# Later jobs reuse the tokens and vectors, and the third the graph too.
JOBS = {
    "hybrid, on a sample of 200,000": ["--clusters", CLASSES],
    "spectral": ["--clusters", CLASSES, "--method", "spectral"],
    "hybrid, on all": ["--clusters", CLASSES, "--fit-documents", DOCUMENTS],
    "entropy": ["--method", "entropy"],
}


def main() -> None:
    rows = []
    with TemporaryDirectory() as scratch:
        corpus, runs = write_corpus(Path(scratch, "corpus.parquet"), DOCUMENTS), Path(scratch, "runs")
        for number, (name, flags) in enumerate(JOBS.items()):
            harness.compile_kernels("cluster", *flags)
            output = runs / str(number)
            usage = harness.time_command(
                "textkin", "cluster", corpus, *flags, "--previous", runs, "-o", output
            )
            run = textkin.Run(output)
            nmi = None if name == "entropy" else cluster_commands.nmi(corpus, output / "assignments.parquet")
            stages = [run.seconds[stage] for stage in ("graph", "cluster")]
            rows.append([name, usage.seconds, *stages, usage.peak_gigabytes, run.counts["clusters"], nmi])
    harness.print_table("Seconds", ["", "whole", "graph", "clustering", "peak GB", "clusters", "NMI"], rows)
