"""The options of `communities`, `terms` and `concepts`."""

from collections.abc import Sequence
from typing import Annotated, Literal, TypedDict

from textkin.commands.common.options import (
    CorpusOptions,
    FileOptions,
    ReadingOptions,
    RunOptions,
    TextOptions,
)
from textkin.options import Location, Option

MOST_DOMAINS = 200


class EntropyOptions(TypedDict, total=False):
    min_size: Annotated[int, Option("drop entropy clusters with fewer members", 3, "N", minimum=2)]
    seed_order: Annotated[
        Literal["degree", "random"],
        Option("where entropy clusters start: the best linked first, or at random as in the paper", "degree"),
    ]


class CommunitiesOptions(EntropyOptions, FileOptions, RunOptions, total=False):
    pass


class TermsOptions(CorpusOptions, TextOptions, total=False):
    top: Annotated[int, Option("how many terms to find for each label", 100, "N", 1, 100_000, main=True)]
    max_words: Annotated[int, Option("the most words in a compound term", 3, "N", 1, 8, main=True)]


class ConceptsOptions(EntropyOptions, ReadingOptions, RunOptions, TextOptions, total=False):
    wordnet: Annotated[
        Location | Sequence[Location],
        Option("a WN-LMF file, or a language whose wordnet to download", (), "FILE|zh|fr|en", main=True),
    ]
    domains: Annotated[
        int | None,
        Option("how many domains to make (default: estimated)", None, "N", 1, MOST_DOMAINS, main=True),
    ]
    known: Annotated[
        Location | None,
        Option("a table of terms (id) and labels, to name and guide the domains", metavar="FILE", main=True),
    ]
    corpus: Annotated[
        Location | None, Option("documents that use the terms, as more evidence", metavar="INPUT", main=True)
    ]
    method: Annotated[
        Literal["hybrid", "ksim"], Option("ksim is the paper's: KSIM edges, then graph entropy", "hybrid")
    ]
    threshold: Annotated[
        float | None,
        Option("for ksim, the score above which terms are linked (default: the top 3%)", None, "KSIM", 0, 1),
    ]
