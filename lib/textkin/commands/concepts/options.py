"""The options of `concepts`."""

from collections.abc import Sequence
from typing import Any, Literal

from textkin.commands.common.options import RunOptions
from textkin.options import Location, OnlyWith, option
from textkin.stages.config import EntropyConfig, ReadConfig, SemanticConfig, TextConfig

MOST_DOMAINS = 200


class ConceptsOptions(TextConfig, RunOptions, ReadConfig, EntropyConfig, SemanticConfig):
    wordnet: Location | Sequence[Location] = option(
        (), "a WN-LMF file, or a language whose wordnet to download", "FILE|zh|fr|en", main=True
    )
    domains: int | None = option(
        None, "how many domains to make (default: estimated)", "N", 1, MOST_DOMAINS, main=True
    )
    known: Location | Any | None = option(
        None, "a table of terms (id) and labels, to name and guide the domains", metavar="FILE", main=True
    )
    corpus: Location | Any | None = option(
        None, "documents that use the terms, as more evidence", metavar="INPUT", main=True
    )
    method: Literal["hybrid", "ksim"] = option(
        "hybrid", "ksim is the paper's: KSIM edges, then graph entropy"
    )
    threshold: float | None = option(
        None, "for ksim, the score above which terms are linked (default: the top 3%)", "KSIM", 0, 1
    )

    ONLY_WITH = (
        OnlyWith(["threshold", "min_size", "seed_order"], "method", ["ksim"]),
        OnlyWith(["known", "corpus", "domains", "semantic", "encoder"], "method", ["hybrid"]),
    )
