"""Topics that a user merged, split, renamed or dropped: in a linear model, and in a later clustering."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from textkin.arrays import Bools, Floats, Ints
from textkin.clustering.algebra import unit_sparse_rows
from textkin.clustering.graphs import UNPLACED, best_clusters
from textkin.clustering.hybrid.models import JoinedModel, TermModel, likeliest
from textkin.clustering.hybrid.refinement import ridge

# A cluster feeds an edited topic if the two share this much of the cluster, or this much of the topic.
_SHARE_OF_CLUSTER, _SHARE_OF_TOPIC = 0.2, 0.25
# A cluster is about something new if it has under this share of the usual number of earlier documents.
_FEW_KNOWN = 0.5
_RIDGE_ROUNDS = 10


class Split(NamedTuple):
    """Documents that reach any of the `sources` go on to the one of the `targets` that `model` picks."""

    sources: Ints
    model: TermModel
    targets: Ints


@dataclass(frozen=True)
class EditedModel:
    """The fitted model's clusters are the first *nodes*, and each split adds more. Nodes lead to topics."""

    fitted: TermModel | JoinedModel
    topics: Ints  # of each node
    splits: tuple[Split, ...] = ()

    def assign(self, rows: sparse.csr_array) -> tuple[Ints, Floats]:
        probabilities, placed = self.fitted.probabilities(rows)
        nodes, of_fitted = likeliest(probabilities, placed)[0], self.topics[: probabilities.shape[1]]
        # A doubt between two clusters is none once they are merged.
        scores = (probabilities * (of_fitted == of_fitted[nodes, None])).sum(axis=1).clip(max=1) * placed
        for sources, model, targets in self.splits:
            reached = np.flatnonzero(np.isin(nodes, sources))
            nodes[reached] = targets[choose(model, rows[reached])]
        return np.where(placed, self.topics[nodes], UNPLACED), scores

    def with_split(self, sources: Ints, model: TermModel, topics: Ints) -> Self:
        split = Split(sources, model, len(self.topics) + np.arange(len(topics)))
        return replace(self, topics=np.append(self.topics, topics), splits=(*self.splits, split))


def fit_choice(rows: sparse.csr_array, labels: Ints, count: int) -> TermModel:
    """A model that gives these labels. It takes terms, embeddings or both."""
    columns = np.flatnonzero(np.bincount(rows.indices, minlength=rows.shape[1]))
    targets = (labels[:, None] == np.arange(count)).astype(np.float32)
    known = unit_sparse_rows(rows)[:, columns]
    return TermModel(columns, ridge(known, targets - targets.mean(axis=1, keepdims=True), 1, _RIDGE_ROUNDS))


def choose(model: TermModel, rows: sparse.csr_array) -> Ints:
    """A row that the model knows nothing of gets the first label."""
    return model.assign(rows)[0].clip(0)


class Reapplied(NamedTuple):
    """The first rows of `members` are the clusters that are left, and the last are the edited topics."""

    members: sparse.csr_array
    rows: Ints  # for each of the fitted clusters, where most of it went
    choices: dict[int, tuple[TermModel, Ints]]  # for those that feed several rows, how they choose


def reapply_edits(
    members: sparse.csr_array,
    earlier: sparse.csr_array,
    edited_ids: Ints,
    is_continued: Bools,
    vectors_of: Callable[[Ints], sparse.csr_array],
) -> Reapplied:
    """Carves the edited topics out of newly fitted clusters. Some of the result's rows may be empty.

    `earlier` has the previous run's clusters, by id. A document that was in an edited topic stays there,
    and one that was in another stays out. A new document goes where the earlier ones of its cluster went.
    `is_continued` says which clusters the previous fit had too.
    """
    count, size = members.shape
    edited = earlier[edited_ids].sign()
    others = earlier[np.setdiff1d(np.arange(earlier.shape[0]), edited_ids)].sign()
    in_edited, in_other = edited.sum(axis=0) > 0, others.sum(axis=0) > 0
    is_known, inside = in_edited | in_other, members.sign()
    known, shared = inside @ is_known, (inside @ edited.T).toarray()
    feeds = (shared > 0) & (
        (shared >= _SHARE_OF_CLUSTER * known[:, None]) | (shared >= _SHARE_OF_TOPIC * edited.sum(axis=1))
    )
    feeds[~is_continued & (known < _FEW_KNOWN * is_known.mean() * inside.sum(axis=1))] = False
    homes = best_clusters(sparse.csr_array(inside @ others.T))  # where most of each other topic is now
    is_left = ~feeds.any(axis=1) | np.isin(np.arange(count), homes)
    best_edited, best_home = best_clusters(edited), np.append(homes, UNPLACED)[best_clusters(others)]

    scores, pinned = members.max(axis=0).toarray(), edited.tocoo()
    cells = [(count + pinned.row, pinned.col, np.where(scores > 0, scores, 1)[pinned.col])]
    rows, choices = np.arange(count), {}
    for cluster in range(count):
        span = slice(*members.indptr[cluster : cluster + 2])
        documents = members.indices[span]
        targets = np.append(np.full(int(is_left[cluster]), cluster), count + np.flatnonzero(feeds[cluster]))
        went = np.where(in_edited[documents], count + best_edited[documents], cluster)
        taught = is_known[documents] & np.isin(went, targets)
        labels = np.searchsorted(targets, went[taught])
        rows[cluster] = targets[np.bincount(labels, minlength=len(targets)).argmax()]
        goes = np.full(len(documents), rows[cluster])
        if len(targets) > 1:
            vectors = vectors_of(documents)
            choices[cluster] = fit_choice(vectors[taught], labels, len(targets)), targets
            goes = targets[choose(choices[cluster][0], vectors)]
        goes = np.where(in_other[documents], cluster if is_left[cluster] else best_home[documents], goes)
        is_free = in_other[documents] | ~in_edited[documents]
        cells.append((goes[is_free], documents[is_free], members.data[span][is_free]))
    clusters, documents, values = map(np.concatenate, zip(*cells, strict=True))
    found = sparse.csr_array((values, (clusters, documents)), (count + len(edited_ids), size))
    found.data = found.data.clip(max=1)
    return Reapplied(found, rows, choices)
