"""`textkin cluster --previous` on sogou, in-process: a first night, 5% more documents, then no change."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow.parquet as pq

import textkin
from benchmarks import harness


def main() -> None:
    harness.compile_kernels("cluster")
    whole, rows = harness.corpus_path("sogou"), []
    with TemporaryDirectory() as scratch:
        table, earlier, runs = pq.read_table(whole), Path(scratch, "earlier.parquet"), Path(scratch, "runs")
        pq.write_table(table.filter(np.random.default_rng(0).random(len(table)) < 1 / 1.05), earlier)
        for night, corpus in {"first": earlier, "5% more": whole, "no change": whole}.items():
            usage = harness.time_command("textkin", "cluster", corpus, "--previous", runs, "-o", runs / night)
            counts = textkin.Run(runs / night).counts
            rows.append([night, usage.seconds, counts["tokenized"], counts["reused"]])
    harness.print_table("Whole commands", ["night", "seconds", "tokenised", "reused"], rows)
