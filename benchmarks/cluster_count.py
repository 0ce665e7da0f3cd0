"""How good `--clusters auto` is beside the true count, and how steady as a corpus is sampled.

Every score is NMI, the mean of three seeds.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sklearn.metrics import normalized_mutual_info_score

import textkin
from benchmarks import harness
from textkin.runs.run import Run

CHOSEN_ON = ("sogou", "sogou10", "newsgroups", "reuters8", "banking", "banking, test", "reviews3", "shopping")
HELD_OUT = ("headlines", "lemonde", "stackoverflow", "stackoverflow, 5,000")
SAMPLED = ("hotels", "newswire", "reviews3", "stackoverflow")
SHARES = (0.25, 0.5, 1)
SEEDS = (0, 1, 2)


def sample(table: pa.Table, rows: int) -> pa.Table:
    return table.take(np.sort(np.random.default_rng(0).permutation(len(table))[:rows]))


def load(name: str) -> pa.Table:
    corpus, _, part = name.partition(", ")
    table = harness.load_corpus(corpus)
    if part == "test":
        return table.filter(pc.field("split") == part)
    return sample(table, int(part.replace(",", ""))) if part else table


def fit(table: pa.Table, clusters: int | str) -> list[Run]:
    documents = table.select(["id", "text"])
    return [textkin.cluster(documents, clusters=clusters, seed=seed, quiet=True) for seed in SEEDS]


def counts_of(runs: list[Run]) -> str:
    return ", ".join(str(run.counts["clusters"]) for run in runs)


def compare(name: str) -> list[object]:
    table = load(name)
    labels, classes = table["label"].to_pylist(), len(pc.unique(table["label"]))
    automatic = fit(table, "auto")
    given, chosen = (
        float(np.mean([normalized_mutual_info_score(labels, run.assignments["cluster"]) for run in runs]))
        for runs in (fit(table, classes), automatic)
    )
    return [name, classes, given, chosen, f"{chosen - given:+.3f}", counts_of(automatic)]


def by_size(name: str) -> list[object]:
    table = load(name)
    return [name, *(counts_of(fit(sample(table, int(share * len(table))), "auto")) for share in SHARES)]


def main() -> None:
    header = ["corpus", "classes", "count given", "auto", "difference", "counts chosen"]
    for title, names in (("Constants chosen on these", CHOSEN_ON), ("Held out", HELD_OUT)):
        harness.print_table(title, header, map(compare, names))
    header = ["corpus", *(f"{share:.0%} of it" for share in SHARES)]
    harness.print_table("Counts chosen for samples", header, map(by_size, SAMPLED))
