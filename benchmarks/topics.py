"""How good and how lasting the names of topics are, what rises in the news, and how long `edit` takes."""

import re
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow.compute as pc
import Stemmer

import textkin
from benchmarks import harness
from textkin.text.languages import stop_words_of

SEEDS = (0, 1, 2)
EDITS = ("--merge", "3,7", "--split", "2", "--rename", "3=Renamed", "--drop", "5")


def stems(text: str) -> set[str]:
    words = set(re.findall("[a-z]+", text.lower())) - set(stop_words_of()["en"])
    return set(Stemmer.Stemmer("en").stemWords(list(words)))


def agreement(seed: int) -> list[float]:
    """The share of clusters whose name, first three keywords or first keyword has a word of their label."""
    table = harness.load_corpus("banking")
    run = textkin.cluster(table, clusters=77, seed=seed, quiet=True)
    clusters, labels = run.assignments["cluster"].to_numpy(), table["label"].to_numpy()
    found = []
    for row in run.clusters.to_pylist():
        label = stems(Counter(labels[clusters == row["cluster"]]).most_common(1)[0][0])
        names = row["name"], " ".join(row["keywords"][:3]), row["keywords"][0]
        found.append([bool(label & stems(name)) for name in names])
    return np.mean(found, axis=0).tolist()


def week_later(first: str, second: str) -> list[object]:
    table = harness.load_corpus("newswire")
    runs: list[textkin.Run | None] = [None]
    for end in (first, second):
        known = table.filter(pc.field("date") < np.datetime64(end, "ns"))
        runs.append(textkin.cluster(known, clusters=15, previous=runs[-1], quiet=True))
    old, new = ({row["cluster"]: row for row in run.clusters.to_pylist()} for run in runs[1:])
    kept = [(old[cluster], new[cluster]) for cluster in old.keys() & new.keys()]
    same_names = sum(before["name"] == after["name"] for before, after in kept)
    same_keywords = sum(before["keywords"][:3] == after["keywords"][:3] for before, after in kept)
    return [f"{first} to {second}", len(kept), same_names, same_keywords]


def leader(clusters: int | str, seed: int) -> list[object]:
    path = harness.corpus_path("newswire")
    run = textkin.cluster(path, clusters=clusters, seed=seed, date_column="date", quiet=True)
    first, second = run.clusters.sort_by([("rise", "descending")]).to_pylist()[:2]
    return [
        f"{clusters}, seed {seed}",
        run.counts["clusters"],
        first["name"],
        first["rise"],
        second["name"],
        second["rise"],
    ]


def time_edit(corpus: str, scratch: Path) -> list[object]:
    run = textkin.cluster(harness.corpus_path(corpus), output=scratch / corpus, quiet=True)
    command = ("textkin", "edit", scratch / corpus, *EDITS, "-o", scratch / "edited", "--overwrite")
    seconds = np.median([harness.time_command(*command, watch=False).seconds for _ in range(5)])
    call = harness.time_function(lambda: textkin.edit(run, merge=[3, 7], split=2, drop=5, quiet=True))
    return [corpus, run.counts["documents"], float(seconds), call.seconds]


def main() -> None:
    harness.print_table(
        "banking: the share of 77 names that have a word of the cluster's main label, mean of three seeds",
        ["name", "first three keywords", "first keyword"],
        [np.mean(list(map(agreement, SEEDS)), axis=0).tolist()],
    )
    weeks = [("1987-03-10", "1987-03-17"), ("1987-03-24", "1987-03-31"), ("1987-07-01", "1987-10-21")]
    harness.print_table(
        "newswire: 15 topics, and then the grown corpus with --previous",
        ["articles before", "topics that live on", "same name", "same first three keywords"],
        [week_later(*pair) for pair in weeks],
    )
    harness.print_table(
        "newswire: what rose most in October 1987",
        ["--clusters", "topics", "first", "rise", "second", "rise"],
        [
            leader(*each)
            for each in [*(("auto", seed) for seed in SEEDS), (15, 0), (30, 0), (60, 0), (100, 0)]
        ],
    )
    with TemporaryDirectory() as scratch:
        harness.print_table(
            "A merge, a split, a name and a drop, in seconds",
            ["corpus", "documents", "command, median of 5", "Python"],
            [
                time_edit(corpus, Path(scratch))
                for corpus in ("stackoverflow", "newswire", "newsgroups", "sogou")
            ],
        )
