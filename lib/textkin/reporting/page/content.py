"""What a report is about, in the one form that every kind of run takes."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textkin.arrays import Ints
from textkin.reporting.distributions import Distribution
from textkin.reporting.page.colours import group_colours

NO_GROUP = -1
MOST_CARDS, QUOTES_PER_CARD = 48, 3


class Group(NamedTuple):
    """A cluster, or the documents that have one label."""

    number: int | None  # a cluster's id
    name: str
    size: int
    keywords: list[str]
    examples: list[str]  # ids


class Theme(NamedTuple):
    name: str
    size: int
    places: list[int]  # of its groups, the largest first


class Selection(NamedTuple):
    """Items that a section can open as a list, such as those of one cell of a table."""

    title: str
    ids: pa.Array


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
    themes: list[Theme] = field(default_factory=list)  # the largest first
    breakdowns: list[Distribution] = field(default_factory=list)
    trends: Distribution | None = None
    selections: dict[str, Selection] = field(default_factory=dict)
    has_map: bool = False
    pairs: list[Pair] = field(default_factory=list)
    quoted: list[str] = field(default_factory=list)  # the ids that section.html shows
    quoted_queries: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)  # for section.html

    @cached_property
    def colours(self) -> list[str]:
        return group_colours(len(self.groups), [theme.places for theme in self.themes])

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
