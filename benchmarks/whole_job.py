"""The whole in-process `textkin cluster --method spectral` against the fastest library for each step.

The peer is rjieba on every core, TfidfVectorizer, sp-matmul-rs and SpectralClustering. Times are wall
seconds, the best of runs that take turns; memory is the highest of them.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import cluster_commands, harness
from benchmarks.peers import isolated

CORPORA = ("sogou", "newsgroups", "sogou10")
REPEATS = 3


def measure(corpus: str, scratch: Path) -> tuple[list[object], list[object], list[object]]:
    """The corpus's row in the tables of time, memory and quality."""

    def run_textkin(name: str, watch: bool = False) -> harness.Usage:
        arguments = cluster_commands.textkin_arguments(corpus, scratch / name)
        # The cache starts empty, so the first run compiles every kernel and the later ones none.
        cache = {"NUMBA_CACHE_DIR": str(scratch / "numba")}
        return harness.time_command("textkin", "cluster", *arguments, env=cache, watch=watch)

    def run_peer(watch: bool = False) -> harness.Usage:
        arguments = cluster_commands.peer_arguments(corpus, scratch / "peer.parquet")
        return harness.time_command(
            isolated.PYTHON, "-m", "benchmarks.peers.fastest_parts", *arguments, watch=watch
        )

    first = run_textkin("first", watch=True)
    watched = run_textkin("watched", watch=True), first, run_peer(watch=True)
    ours, peers = zip(*((run_textkin(f"run-{turn}"), run_peer()) for turn in range(REPEATS)), strict=True)
    our_seconds, peer_seconds = (min(usage.seconds for usage in runs) for runs in (ours, peers))
    speedup = harness.speedup(peer_seconds, our_seconds)
    results = (scratch / "run-0" / "assignments.parquet", scratch / "peer.parquet")
    return (
        [corpus, our_seconds, peer_seconds, speedup, first.seconds - watched[0].seconds],
        [corpus, *(usage.peak_gigabytes for usage in watched)],
        [corpus, *(cluster_commands.nmi(corpus, assignments) for assignments in results)],
    )


def main() -> None:
    rows = []
    for corpus in CORPORA:
        with TemporaryDirectory() as scratch:
            rows.append(measure(corpus, Path(scratch)))
    seconds, memory, quality = zip(*rows, strict=True)
    harness.print_table(
        f"Wall seconds, best of {REPEATS}",
        ["corpus", "textkin", "fastest parts", "speed-up", "textkin's first run adds"],
        seconds,
    )
    harness.print_table(
        "Peak memory of all processes, GB",
        ["corpus", "textkin", "textkin's first run", "fastest parts"],
        memory,
    )
    harness.print_table("NMI", ["corpus", "textkin", "fastest parts"], quality)
