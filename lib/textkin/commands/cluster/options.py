"""The options of `cluster`."""

import re
from collections.abc import Sequence
from typing import Any, Literal

from textkin.commands.common.options import CorpusOptions
from textkin.options import OnlyWith, option
from textkin.stages.config import (
    SEMANTIC_ONLY_WITH,
    SemanticConfig,
    SimilarityConfig,
    TextConfig,
    TfidfConfig,
)


def parse_counts(value: Any) -> int | str:
    """A number, "auto" or "MIN..MAX"."""
    text = str(value).strip().lower()
    if text == "auto":
        return text
    if found := re.fullmatch(r"(\d{1,9})(?: ?(?:\.\.|-) ?(\d{1,9}))?", text):
        fewest, most = int(found[1]), int(found[2] or found[1])
        if 1 <= fewest <= most:
            return fewest if fewest == most else f"{fewest}..{most}"
    raise ValueError("auto, a whole number of at least 1, or a range such as 5..20")


class ClusterOptions(TfidfConfig, TextConfig, CorpusOptions, SimilarityConfig, SemanticConfig):
    clusters: int | str = option(
        "auto", "how many clusters to make", "auto|N|MIN..MAX", parse=parse_counts, main=True
    )
    method: Literal["hybrid", "spectral", "entropy"] = option(
        "hybrid", "hybrid and spectral find topics; entropy finds small, overlapping stories", main=True
    )
    by: Sequence[str] = option(
        (), "give each topic's share for each value of this column", "COLUMN", main=True
    )
    date_column: str | None = option(
        None, "give the topics' sizes over time, and rank what is rising", "COLUMN", main=True
    )
    date_order: Literal["dmy", "mdy", "ymd"] | None = option(
        None, "how to read a date such as 03/04/27, where the column does not show it"
    )
    k: int | None = option(
        None, "each document's neighbours in the graph (default: 20, and 10 for entropy)", "N", 1, 1000
    )
    laplacian: Literal["sym", "rw", "unnormalized"] = option("sym", "spectral: which Laplacian")
    affinity: Literal["neighbors", "full"] = option(
        "neighbors", "spectral: the neighbour graph, or every pair's similarity"
    )
    fit_documents: int = option(
        200_000, "hybrid: fit on at most this many documents, then assign the rest", "N", 2
    )

    ONLY_WITH = (
        OnlyWith(["clusters"], "method", ["hybrid", "spectral"]),
        OnlyWith(["laplacian", "affinity"], "method", ["spectral"]),
        OnlyWith(["fit_documents"], "method", ["hybrid"]),
        *SimilarityConfig.ONLY_WITH,
        *SEMANTIC_ONLY_WITH,
    )

    @property
    def count_bounds(self) -> tuple[int, int | None]:
        """The fewest and most clusters allowed; "auto" has no most."""
        if self.clusters == "auto":
            return 1, None
        fewest, _, most = str(self.clusters).partition("..")
        return int(fewest), int(most or fewest)

    @property
    def facet_columns(self) -> list[tuple[str, str]]:
        """The columns that topics are counted by, each with its flag."""
        dated = [(self.date_column, "--date-column")] if self.date_column else []
        return [*((name, "--by") for name in self.by), *dated]

    @property
    def counts_rare_terms(self) -> bool:
        """A story has a bar for similarity. Words that no other text has should not keep a text under it."""
        return self.normalize and self.method != "entropy"
