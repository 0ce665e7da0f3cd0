"""The options of `neighbors`."""

from typing import Any

from textkin.commands.common.options import CorpusOptions
from textkin.options import Location, OnlyWith, option
from textkin.stages.config import (
    SEMANTIC_ONLY_WITH,
    SemanticConfig,
    SimilarityConfig,
    TextConfig,
    TfidfConfig,
)


class NeighborsOptions(TfidfConfig, TextConfig, CorpusOptions, SimilarityConfig, SemanticConfig):
    k: int = option(20, "how many neighbours each document gets, at most", "N", minimum=1, main=True)
    min_score: float | None = option(
        None, "leave out less similar pairs; for near-duplicates, 0.9", "SCORE", -1, 1, main=True
    )
    max_distance: float | None = option(
        None, "with a distance: leave out pairs that are further apart", "DISTANCE", 0
    )
    # From Python, also a list or a table.
    query: Location | Any | None = option(
        None, "find the neighbours of these other documents in INPUT", metavar="OTHER", main=True
    )

    ONLY_WITH = (
        OnlyWith(["min_score"], "similarity", ["cosine", "mcs"]),
        OnlyWith(["max_distance"], "similarity", ["euclidean", "manhattan", "minkowski"]),
        *SimilarityConfig.ONLY_WITH,
        *SEMANTIC_ONLY_WITH,
    )
