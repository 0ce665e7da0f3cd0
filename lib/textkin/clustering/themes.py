"""Grouping topics into a few themes, by Ward's rule on their terms and on the links between their members."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from textkin.arrays import Ints
from textkin.clustering.algebra import membership, reciprocal, repeatable, scaled, unit_sparse_rows
from textkin.clustering.graphs import UNPLACED, random_walk, squared
from textkin.clustering.kmeans import Partition, WeightedPoints

# Fewer topics are read at a glance, so each is its own theme.
FEWEST_GROUPED = 10
_FEWEST_THEMES, _MOST_THEMES = 4, 25
# Ward's rule takes cubic time, so any smaller topics then join the nearest theme.
_MOST_MERGED = 400
# Earlier themes stay while this share of the topics has one, and their number is within this factor of right.
_LEAST_CONTINUED, _COUNT_TOLERANCE = 0.5, 1.4
_SEPARATOR, _MOST_PARTS, _LONGEST_NAME = " / ", 3, 45


def theme_count(topics: int) -> int:
    return (
        topics if topics < FEWEST_GROUPED else int(np.clip(round(topics**0.5), _FEWEST_THEMES, _MOST_THEMES))
    )


def topic_profiles(
    sums: sparse.csr_array, members: sparse.csr_array, graph: sparse.csr_array
) -> sparse.csr_array:
    """A row for each topic: its terms, from `sums`, and the topics that its members' neighbours are in."""
    members = members.sign()
    links = members @ random_walk(squared(graph)) @ members.T
    links = sparse.csr_array(links + links.T - 2 * sparse.diags_array(links.diagonal()))
    damping = reciprocal(np.sqrt(links.sum(axis=1)))
    links = scaled(links, damping, damping)
    # A topic is as close to itself as to its closest, so that two which link only to each other are alike.
    links = sparse.csr_array(links + sparse.diags_array(links.max(axis=1).toarray()))
    return sparse.hstack([unit_sparse_rows(links), unit_sparse_rows(sums)], "csr")


def are_continued(earlier: Ints) -> bool:
    """Whether the topics' earlier themes, UNPLACED for a new topic, still suit them."""
    known, wanted = earlier[earlier != UNPLACED], theme_count(len(earlier))
    ratio = len(np.unique(known)) / wanted
    return len(known) >= _LEAST_CONTINUED * len(earlier) and 1 / _COUNT_TOLERANCE <= ratio <= _COUNT_TOLERANCE


def group_topics(profiles: sparse.csr_array, sizes: Ints) -> Ints:
    """Each topic's theme, numbered by falling size."""
    largest = np.argsort(-sizes, kind="stable")[:_MOST_MERGED]
    with repeatable():
        variances, axes = np.linalg.eigh((profiles[largest] @ profiles[largest].T).toarray().astype(float))
        topics = WeightedPoints.of(axes * np.sqrt(variances.clip(0)))
        apart = Partition(np.arange(len(largest)), topics.points, topics.weights)
        themes = np.full(len(sizes), UNPLACED)
        themes[largest] = topics.lloyd(apart.merged(theme_count(len(sizes))), rounds=1).labels
    themes = join_nearest(profiles, themes)
    return np.argsort(np.argsort(-np.bincount(themes, sizes), kind="stable"))[themes]


def join_nearest(profiles: sparse.csr_array, themes: Ints) -> Ints:
    """Puts each topic that is UNPLACED in the theme that it is most like."""
    placed = np.unique(themes[themes != UNPLACED])
    centres = unit_sparse_rows(membership(themes, placed[-1] + 1)[placed] @ profiles)
    return np.where(themes == UNPLACED, placed[(profiles @ centres.T).toarray().argmax(axis=1)], themes)


def name_theme(topics: Sequence[str], earlier: str | None) -> str:
    """The names of its largest topics, which come first, without those that repeat a word."""
    if (
        earlier
        and set(earlier.split(_SEPARATOR)) <= set(topics)
        and (_SEPARATOR in earlier or len(topics) == 1)
    ):
        return earlier
    chosen, words = [topics[0]], set(topics[0].casefold().split())
    for name in topics[1:]:
        is_short = len(chosen) == 1 or len(_SEPARATOR.join([*chosen, name])) <= _LONGEST_NAME
        if len(chosen) < _MOST_PARTS and is_short and words.isdisjoint(name.casefold().split()):
            chosen.append(name)
            words.update(name.casefold().split())
    return _SEPARATOR.join(chosen if len(chosen) > 1 else topics[:2])
