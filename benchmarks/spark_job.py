"""The whole Spark job on local[2] with stock memory settings, Parquet to cluster ids, against MLlib.

The peer is a jieba UDF (RegexTokenizer for English), CountVectorizer, IDF and cosine KMeans. Each job runs
once, and its time includes starting the JVM.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import cluster_commands, harness

CORPORA = ("sogou", "newsgroups")
SUBMIT = ("spark-submit", "--master", "local[2]")


def measure(corpus: str, scratch: Path) -> tuple[list[object], bool]:
    """The corpus's row of the table, and whether both engines wrote the same assignments."""
    in_process, on_spark, peer_output = scratch / "in-process", scratch / "spark", scratch / "mllib"
    # This run also compiles the kernels, so that the timed one does not.
    harness.time_command("textkin", "cluster", *cluster_commands.textkin_arguments(corpus, in_process))
    ours = harness.time_command(
        *SUBMIT, "jobs/cluster.py", *cluster_commands.textkin_arguments(corpus, on_spark)
    )
    peer = harness.time_command(
        *SUBMIT,
        "benchmarks/peers/mllib.py",
        *cluster_commands.peer_arguments(corpus, peer_output),
        env={"PYTHONPATH": str(harness.ROOT)},
    )

    expected, assignments = in_process / "assignments.parquet", on_spark / "assignments.parquet"
    same = cluster_commands.read_assignments(assignments).equals(cluster_commands.read_assignments(expected))
    speedup = harness.speedup(peer.seconds, ours.seconds)
    quality = [cluster_commands.nmi(corpus, result) for result in (assignments, peer_output)]
    return [corpus, ours.seconds, peer.seconds, speedup, *quality, same], same


def main() -> None:
    results = []
    for corpus in CORPORA:
        with TemporaryDirectory() as scratch:
            results.append(measure(corpus, Path(scratch)))
    rows, agreements = zip(*results, strict=True)
    harness.print_table(
        "Wall seconds and NMI",
        ["corpus", "textkin", "MLlib", "speed-up", "textkin NMI", "MLlib NMI", "same as in-process"],
        rows,
    )
    if not all(agreements):
        sys.exit("The two engines wrote different assignments.")
