"""The clustering commands that the whole-job sections time, and how good their results are."""

from pathlib import Path

import pandas as pd
from sklearn.metrics import normalized_mutual_info_score

from benchmarks import harness


def _labels(corpus: str | Path) -> pd.Series:
    path = corpus if isinstance(corpus, Path) else harness.corpus_path(corpus)
    return pd.read_parquet(path, columns=["id", "label"]).set_index("id")["label"]


def textkin_arguments(corpus: str, run: Path) -> list[object]:
    """Ask textkin for as many clusters as the corpus has classes."""
    classes = _labels(corpus).nunique()
    return [harness.corpus_path(corpus), "--clusters", classes, "--method", "spectral", "--output", run]


def peer_arguments(corpus: str, output: Path) -> list[object]:
    """Ask a peer for the same. It is also told the language, which textkin finds for itself."""
    classes, language = _labels(corpus).nunique(), harness.LANGUAGES[corpus]
    return [harness.corpus_path(corpus), output, "--clusters", classes, "--language", language]


def read_assignments(path: Path) -> pd.DataFrame:
    """Every column, in id order."""
    return pd.read_parquet(path).set_index("id").sort_index()


def nmi(corpus: str | Path, assignments: Path) -> float:
    """NMI over the whole corpus; documents left without a cluster count as one more."""
    labels = _labels(corpus)
    clusters = read_assignments(assignments)["cluster"].reindex(labels.index, fill_value=-1)
    return normalized_mutual_info_score(labels, clusters)
