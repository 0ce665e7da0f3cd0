"""The options of `cluster`."""

import re
from typing import Annotated, Any, Literal

from textkin.commands.common.options import VectorizeOptions
from textkin.commands.neighbors.options import SimilarityOptions
from textkin.options import Option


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


def count_bounds(counts: int | str) -> tuple[int, int | None]:
    """The fewest and most clusters that a parsed `clusters` allows; "auto" has no most."""
    if counts == "auto":
        return 1, None
    fewest, _, most = str(counts).partition("..")
    return int(fewest), int(most or fewest)


class ClusterOptions(SimilarityOptions, VectorizeOptions, total=False):
    clusters: Annotated[
        int | str,
        Option("how many clusters to make", "auto", "auto|N|MIN..MAX", parse=parse_counts, main=True),
    ]
    method: Annotated[
        Literal["hybrid", "spectral", "entropy"],
        Option(
            "hybrid and spectral find topics; entropy finds small, overlapping stories", "hybrid", main=True
        ),
    ]
    k: Annotated[
        int | None,
        Option(
            "each document's neighbours in the graph (default: 20, and 10 for entropy)", None, "N", 1, 1000
        ),
    ]
    laplacian: Annotated[Literal["sym", "rw", "unnormalized"], Option("spectral: which Laplacian", "sym")]
    affinity: Annotated[
        Literal["neighbors", "full"],
        Option("spectral: the neighbour graph, or every pair's similarity", "neighbors"),
    ]
    fit_documents: Annotated[
        int, Option("hybrid: fit on at most this many documents, then assign the rest", 200_000, "N", 2)
    ]
