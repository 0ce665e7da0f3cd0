"""The SC-MCS paper's experiment: word graphs against cosine on 8 x 200 Sogou articles.

It also draws docs/mcs-length.svg.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import textkin
from benchmarks import harness
from textkin.arrays import Bools, Floats, Ints

SAMPLES = 5
PER_CLASS = 200
FIFTHS = 5
LEFT_OUT = ["culture", "recruitment"]
PAPER = {"config": harness.ROOT / "conf" / "sc-mcs.toml"}
METHODS: dict[str, dict[str, Any]] = {
    "MCS": {"method": "spectral", "similarity": "mcs"},
    "cosine": {"method": "spectral"},
    "MCS, full matrix": PAPER,
    "cosine, full matrix": PAPER | {"similarity": "cosine"},
    "MCS, full matrix, all terms": PAPER | {"graph_terms": 0},
    "hybrid (textkin's default)": {},
}
PLOTTED = ["MCS", "cosine", "MCS, full matrix", "MCS, full matrix, all terms"]
OTHER_CORPORA = ["sogou", "headlines", "newsgroups", "reuters8", "lemonde"]


@dataclass(frozen=True)
class Outcome:
    scores: dict[str, Any]
    right: Bools  # whether each document is in the cluster that was matched to its class


def draw(corpus: pa.Table, seed: int) -> pa.Table:
    random, labels = np.random.default_rng(seed), corpus["label"].to_numpy()
    classes = sorted(set(labels) - set(LEFT_OUT))
    rows = [random.choice(np.flatnonzero(labels == name), PER_CLASS, replace=False) for name in classes]
    return corpus.take(np.concatenate(rows))


def cluster(documents: pa.Table, options: dict[str, Any]) -> Outcome:
    run = textkin.cluster(documents, clusters=len(pc.unique(documents["label"])), quiet=True, **options)
    scores = textkin.evaluate(run, truth=documents)
    matched = {row["label"]: row["cluster"] for row in scores["classes"]}
    found = dict(zip(*run.assignments.select(["id", "cluster"]).to_pydict().values(), strict=True))
    pairs = zip(documents["id"].to_pylist(), documents["label"].to_pylist(), strict=True)
    return Outcome(scores, np.array([found.get(name, -1) == matched.get(label) for name, label in pairs]))


def by_length(sample: pa.Table) -> list[Ints]:
    return np.array_split(np.argsort(pc.utf8_length(sample["text"]), kind="stable"), FIFTHS)


def mean(values: Any) -> float:
    return float(np.mean(list(values)))


def print_overall(outcomes: dict[str, list[Outcome]]) -> None:
    rows = [
        [name, mean(accuracies := [run.right.mean() for run in runs]), min(accuracies), max(accuracies)]
        + [mean(run.scores[score] for run in runs) for score in ("nmi", "macro_precision", "macro_recall")]
        for name, runs in outcomes.items()
    ]
    header = ["", "accuracy", "worst sample", "best sample", "NMI", "mean precision", "mean recall"]
    harness.print_table(f"Mean of {SAMPLES} samples", header, rows)


def print_classes(outcomes: dict[str, list[Outcome]]) -> None:
    def cell(name: str, place: int) -> str:
        rows = [run.scores["classes"][place] for run in outcomes[name]]
        return " / ".join(f"{mean(row[score] for row in rows):.2f}" for score in ("precision", "recall"))

    names, classes = list(METHODS)[:4], outcomes["MCS"][0].scores["classes"]
    rows = [[row["label"], *(cell(name, place) for name in names)] for place, row in enumerate(classes)]
    harness.print_table("Precision / recall of each class", ["", *names], rows)


def plot(lengths: Floats, accuracies: dict[str, Floats]) -> None:
    import matplotlib as mpl
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    for name, marker in zip(PLOTTED, "osD^", strict=True):
        axes.plot(lengths, accuracies[name], marker=marker, label=name)
    axes.set(
        xscale="log", ylim=(0, 1), xlabel="median characters in each fifth of the texts", ylabel="accuracy"
    )
    axes.set_xticks(lengths, [f"{length:,.0f}" for length in lengths])
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, ncols=2, loc="upper center")
    # So that the same results give the same file.
    with mpl.rc_context({"svg.hashsalt": "textkin", "svg.fonttype": "none"}):
        figure.savefig(harness.ROOT / "docs" / "mcs-length.svg", metadata={"Date": None})


def report_lengths(samples: list[pa.Table], outcomes: dict[str, list[Outcome]]) -> None:
    fifths = list(map(by_length, samples))
    characters = [pc.utf8_length(sample["text"]).to_numpy() for sample in samples]

    def over_fifths(values: list[Any], average: Any) -> Floats:
        return np.mean(
            [[average(each[rows]) for rows in parts] for each, parts in zip(values, fifths, strict=True)], 0
        )

    lengths = over_fifths(characters, np.median)
    accuracies = {name: over_fifths([run.right for run in runs], np.mean) for name, runs in outcomes.items()}
    header = ["median characters", *(f"{length:,.0f}" for length in lengths)]
    harness.print_table(
        "Accuracy on each fifth by length", header, [[name, *row] for name, row in accuracies.items()]
    )
    plot(lengths, accuracies)


def main() -> None:
    corpus = harness.load_corpus("sogou10")
    samples = [draw(corpus, seed) for seed in range(SAMPLES)]
    outcomes = {name: [cluster(sample, options) for sample in samples] for name, options in METHODS.items()}
    print_overall(outcomes)
    print_classes(outcomes)
    report_lengths(samples, outcomes)
    rows = [
        [
            name,
            *(
                cluster(harness.load_corpus(name), METHODS[method]).scores["nmi"]
                for method in ("MCS", "cosine")
            ),
        ]
        for name in OTHER_CORPORA
    ]
    harness.print_table("NMI of spectral clustering on whole corpora", ["", "MCS", "cosine"], rows)
