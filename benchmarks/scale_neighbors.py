"""Exact `neighbors` of 300,000 documents of 1 kB on a standalone cluster, beside the bare kernel.

Start-up is what the same job takes for the bundled sample. Each job runs once.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import textkin
from benchmarks import harness
from benchmarks.recombining import write_corpus
from benchmarks.standalone import SAMPLING_SECONDS, Submission, start_cluster
from benchmarks.top_k import K, vectors_of

DOCUMENTS = 300_000
PERIODS = 4


def task_memory(job: Submission) -> list[float]:
    """The most that a task held in each period of the search, which is the job's last stage."""
    samples = job.task_gigabytes[-int(job.run.seconds["neighbors"] / SAMPLING_SECONDS) :]
    return [float(part.max()) for part in np.array_split(samples, PERIODS)]


def main() -> None:
    with TemporaryDirectory() as scratch, start_cluster() as cluster:
        corpus = write_corpus(Path(scratch, "corpus.parquet"), DOCUMENTS)
        harness.compile_kernels("neighbors", "--block-size", 50)
        start_up = cluster.submit("neighbors", harness.SAMPLE, output=Path(scratch, "sample")).usage.seconds
        two, one = (
            cluster.submit("neighbors", corpus, output=Path(scratch, str(n)), cores=n) for n in (2, 1)
        )
        vectors = vectors_of(two.run)
        textkin.top_k(vectors[:100])
        kernel = harness.time_function(lambda: textkin.top_k(vectors, K, threads=2), 1)
        same = all(np.allclose(job.run.neighbors["score"], kernel.result.data, 1e-5) for job in (one, two))

        times = [[job.usage.seconds, job.run.seconds["neighbors"]] for job in (two, one)]
        harness.print_table(
            f"Seconds. The scores are the kernel's: {'yes' if same else 'NO'}",
            ["", "whole job", "search"],
            [
                ["top_k, two threads; whole job adds start-up", kernel.seconds + start_up, kernel.seconds],
                ["two workers", *times[0]],
                ["one worker", *times[1]],
                [
                    "two over top_k",
                    *map(harness.speedup, times[0], (kernel.seconds + start_up, kernel.seconds), strict=True),
                ],
                ["one over two", *map(harness.speedup, times[1], times[0], strict=True)],
            ],
        )
        header = ["", *(f"quarter {period + 1}" for period in range(PERIODS))]
        harness.print_table(
            "The largest task during the search, GB", header, [["two workers", *task_memory(two)]]
        )
