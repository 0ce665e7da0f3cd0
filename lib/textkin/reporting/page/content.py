"""What a report is about, in the one form that every kind of run takes."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textkin.arrays import Ints

NO_GROUP = -1
MOST_CARDS, QUOTES_PER_CARD = 48, 3

_COLOURS = [
    "#3b7dd8", "#ee7f2d", "#2fa866", "#dc4453", "#8d62d0", "#17a9bd", "#d6a80f",
    "#dd62ad", "#94694a", "#84b52b", "#4c4fb5", "#f29a86", "#1f7a6d", "#a32f6b",
    "#78aee8", "#b8591b", "#62cba5", "#bd97e6", "#7d8420", "#5b7a99",
]  # fmt: skip


def colour_of(group: int) -> str:
    return _COLOURS[group % len(_COLOURS)]


class Group(NamedTuple):
    """A cluster, or the documents that have one label."""

    number: int | None  # a cluster's id
    name: str
    size: int
    keywords: list[str]
    examples: list[str]  # ids


class Pair(NamedTuple):
    first: str
    second: str
    score: float


@dataclass(frozen=True)
class Content:
    """Items are the run's documents, terms or vertices."""

    title: str
    figures: list[tuple[Any, str]]  # the headline numbers, and what each is
    ids: pa.Array  # of every item, in order
    nouns: tuple[str, str] = ("document", "documents")
    group_noun: str = "cluster"
    groups: list[Group] = field(default_factory=list)  # the largest first
    # id, group (a place in `groups`), score and note. An item's rows are together, its best first.
    members: pa.Table | None = None
    has_map: bool = False
    pairs: list[Pair] = field(default_factory=list)
    quoted: list[str] = field(default_factory=list)  # the ids that section.html shows
    quoted_queries: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)  # for section.html

    def main_groups(self, ids: pa.Array) -> Ints:
        if self.members is None:
            return pa.repeat(NO_GROUP, len(ids)).to_numpy()
        first_rows = pc.index_in(ids, self.members["id"])
        return self.members["group"].take(first_rows).fill_null(NO_GROUP).to_numpy()


def to_members(ids: Any, keys: Any, group_keys: Any, scores: Any, notes: Any = None) -> pa.Table:
    """`keys` are clusters or labels, and `group_keys` are those of the groups, in their order."""
    groups = pc.index_in(keys, pa.array(group_keys, keys.type)).fill_null(NO_GROUP)
    notes = pa.nulls(len(ids), pa.string()) if notes is None else notes
    return pa.table({"id": ids, "group": groups, "score": scores, "note": notes})


def histogram(scores: pa.ChunkedArray, highest: float = 1.0) -> list[tuple[float, float, int]]:
    """Twenty bins: where each starts and ends, and how many scores it holds."""
    values = scores.drop_null().to_numpy()
    if not len(values):
        return []
    counts, edges = np.histogram(values.clip(0, highest), 20, (0, highest))
    return list(zip(edges[:-1].tolist(), edges[1:].tolist(), counts.tolist(), strict=True))
