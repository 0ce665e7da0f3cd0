"""The whole `cluster --semantic` command beside BERTopic's defaults, which use the same model.

Each runs once, in a process of its own, with the model already downloaded.
"""

import sys
import tempfile

from benchmarks import harness
from textkin.io.encoders import ENGLISH

CORPORA = ("banking", "newsgroups")


def race(name: str) -> list[object]:
    path = harness.corpus_path(name)
    with tempfile.TemporaryDirectory() as folder:
        ours = harness.time_command("textkin", "cluster", path, "--semantic", "-o", f"{folder}/run")
    peer = harness.time_command(
        sys.executable, "-m", "benchmarks.peers.bertopic_job", path, env={"HF_HUB_OFFLINE": "1"}
    )
    ratio = harness.speedup(peer.seconds, ours.seconds)
    return [name, ours.seconds, peer.seconds, ratio, ours.peak_gigabytes, peer.peak_gigabytes]


def main() -> None:
    harness.compile_kernels("cluster", "--encoder", ENGLISH)
    header = ["corpus", "textkin, s", "BERTopic, s", "ratio", "textkin, GB", "BERTopic, GB"]
    harness.print_table("Whole job", header, map(race, CORPORA))
