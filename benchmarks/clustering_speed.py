"""The whole default `textkin cluster` against the fastest library for each step.

The peer is rjieba on every core, TfidfVectorizer, sp-matmul-rs and SpectralClustering. Times are wall
seconds, the best of runs that take turns.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.compute as pc

from benchmarks import cluster_commands, harness
from benchmarks.peers import isolated

CORPORA = ("sogou", "newsgroups")
REPEATS = 3


def measure(corpus: str, scratch: Path) -> list[object]:
    classes = len(pc.unique(harness.load_corpus(corpus)["label"]))
    ours = ["textkin", "cluster", harness.corpus_path(corpus), "--output"]
    peer = [isolated.PYTHON, "-m", "benchmarks.peers.fastest_parts"]
    peer += cluster_commands.peer_arguments(corpus, scratch / "peer.parquet")

    def take_turn(turn: int) -> list[float]:
        commands = [
            [*ours, scratch / f"given-{turn}", "--clusters", classes],
            [*ours, scratch / f"auto-{turn}"],
            peer,
        ]
        return [harness.time_command(*command, watch=False).seconds for command in commands]

    given, automatic, theirs = map(min, zip(*map(take_turn, range(REPEATS)), strict=True))
    return [corpus, given, theirs, harness.speedup(theirs, given), automatic]


def main() -> None:
    rows = []
    for corpus in CORPORA:
        with TemporaryDirectory() as scratch:
            rows.append(measure(corpus, Path(scratch)))
    header = ["corpus", "textkin, count given", "fastest parts", "speed-up", "textkin, auto"]
    harness.print_table(f"Wall seconds, best of {REPEATS}", header, rows)
