"""The map: a place for each document, near its neighbours, and words to write over it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from textkin.arrays import Floats, Ints, group_rows, row_numbers
from textkin.clustering.algebra import membership, principal_axes, reciprocal, repeatable, unit_rows
from textkin.clustering.graphs import close_neighbors, links

# Links between clusters pull less, so that each cluster is one region to read.
_PULL_BETWEEN_GROUPS = 0.5
_DIMENSIONS, _SMOOTHING_STEPS = 16, 8
# How much the attraction is exaggerated, and for how many iterations. Early on, it gathers the clusters.
_PHASES = ((12, 50), (2.5, 100))
_SPREADING_ITERATIONS = 80
_FEWEST_FOR_GRID = 1_000
# A label goes where its group is densest, at this scale, among this many of its members.
_BANDWIDTH, _MOST_WEIGHED = 0.04, 300
_PURITY_NEIGHBORS = 10
_MOST_REGIONS, _WORDS_PER_REGION = 40, 2


class Label(NamedTuple):
    x: float
    y: float
    text: str
    group: int


@dataclass(frozen=True)
class Chart:
    graph: sparse.csr_array  # each document's nearest, best first
    points: Floats  # from 0 to 1; NaN for a document that is like no other
    labels: list[Label]  # the most important first
    measure: str
    is_distance: bool

    @property
    def unplaced(self) -> int:
        return int(np.isnan(self.points[:, 0]).sum())

    def nearest(self, row: int) -> list[tuple[int, float]]:
        cells = slice(*self.graph.indptr[row : row + 2])
        return list(zip(self.graph.indices[cells].tolist(), self.graph.data[cells].tolist(), strict=True))


def lay_out(graph: sparse.csr_array, groups: Ints) -> Floats:
    """t-SNE of the neighbour graph. `groups` is -1 for a document in none."""
    points = np.full((len(groups), 2), np.nan)
    edges = links(close_neighbors(graph, 1))
    linked = np.flatnonzero((np.diff(edges.indptr) > 0) | (groups >= 0))
    if len(linked):
        edges, groups = edges[linked][:, linked], groups[linked]
        edges.data[groups[row_numbers(edges.indptr)] != groups[edges.indices]] *= _PULL_BETWEEN_GROUPS
        edges = edges + _edges_within_groups(groups)
        with repeatable():
            places = _tsne(sparse.diags_array(reciprocal(edges.sum(axis=1))) @ edges, groups)
        spans = np.ptp(places, axis=0)
        points[linked] = (places - places.min(axis=0) - spans / 2) / spans.max(initial=1e-9) + 0.5
    return points


def _edges_within_groups(groups: Ints) -> sparse.csr_array:
    """A weak edge to a random member of the same group, which holds documents that have no neighbour."""
    order = np.lexsort((np.random.default_rng(0).random(len(groups)), groups))
    kept = (groups[order[:-1]] == groups[order[1:]]) & (groups[order[1:]] >= 0)
    ends = order[:-1][kept], order[1:][kept]
    edges = sparse.csr_array((np.full(kept.sum(), 0.3), ends), shape=(len(groups), len(groups)))
    return edges + edges.T


def _tsne(transitions: sparse.csr_array, groups: Ints) -> Floats:
    from openTSNE import TSNEEmbedding
    from openTSNE.affinity import PrecomputedAffinities

    count, start = len(groups), _initial_positions(transitions, groups)
    if not transitions.nnz:
        return start
    affinities = sparse.csr_matrix(transitions + transitions.T, dtype=np.float64)
    embedding = TSNEEmbedding(
        start,
        PrecomputedAffinities(affinities),
        negative_gradient_method="fft" if count >= _FEWEST_FOR_GRID else "bh",
        min_num_intervals=10,
        ints_in_interval=1.5,
    )
    # The last phase spreads the dots until each can be clicked. The fewer they are, the more room each has.
    spreading = float(np.interp(np.log10(count), (2, 4), (0.7, 1.2)))
    for exaggeration, iterations in (*_PHASES, (spreading, _SPREADING_ITERATIONS)):
        rate = count / max(exaggeration, 1)
        embedding.optimize(
            iterations, exaggeration=exaggeration, learning_rate=rate, momentum=0.8, inplace=True
        )
    axes, lengths = principal_axes(np.asarray(embedding) - np.mean(embedding, axis=0))
    return axes * lengths if len(lengths) == 2 else np.asarray(embedding)  # the long way lies across


def _initial_positions(transitions: sparse.csr_array, groups: Ints) -> Floats:
    """Members start together, and groups that link to each other start near."""
    random = np.random.default_rng(0)
    seeds = random.standard_normal((groups.max() + 1 + len(groups), _DIMENSIONS))
    points: Floats = seeds[np.where(groups >= 0, groups, -1 - np.arange(len(groups)))]
    for _ in range(_SMOOTHING_STEPS):
        points = unit_rows(points + transitions @ points)
    points -= points.mean(axis=0)
    plane = points @ np.linalg.eigh(points.T @ points)[1][:, -2:]
    return 1e-4 * (plane / (plane.std() or 1) + 0.01 * random.standard_normal(plane.shape))


def group_labels(points: Floats, groups: Ints, names: Sequence[str]) -> list[Label]:
    """Each name, at the member around which its group is densest and least mixed with others."""
    from scipy.spatial import KDTree
    from scipy.spatial.distance import cdist

    placed = np.flatnonzero(~np.isnan(points[:, 0]))
    if not len(placed):
        return []
    points, groups = points[placed], groups[placed]
    around = KDTree(points).query(points, range(1, min(_PURITY_NEIGHBORS, len(points)) + 1))[1]
    purity = (groups[around] == groups[:, None]).mean(axis=1)
    labels = []
    for group, rows in group_rows(groups + 1):
        if group:
            rows = rows[:: len(rows) // _MOST_WEIGHED + 1]
            density = np.exp(-cdist(points[rows], points[rows], "sqeuclidean") / (2 * _BANDWIDTH**2))
            x, y = points[rows[(density.sum(axis=1) * purity[rows]).argmax()]]
            labels.append(Label(float(x), float(y), names[group - 1], group - 1))
    return labels


def region_labels(points: Floats, vectors: sparse.csr_array, words: pa.ChunkedArray) -> list[Label]:
    """For a run without clusters: the words that set each part of the map apart."""
    from sklearn.cluster import KMeans

    rows = np.flatnonzero(~np.isnan(points[:, 0]))
    count = min(_MOST_REGIONS, int(0.8 * np.sqrt(len(rows))))
    if count < 2 or not vectors.nnz:
        return []
    regions = np.full(len(points), -1)
    regions[rows] = KMeans(count, n_init=1, random_state=0).fit_predict(points[rows])
    sizes = np.bincount(regions[rows], minlength=count)
    means = membership(regions, count, reciprocal(sizes.astype(float))[regions]) @ vectors
    everywhere = vectors.mean(axis=0)
    leading = (np.argsort(everywhere - means[[region]].toarray()[0]) for region in range(count))
    names = [", ".join(words.take(terms[:_WORDS_PER_REGION]).to_pylist()) for terms in leading]
    labels = sorted(group_labels(points, regions, names), key=lambda label: -sizes[label.group])
    return [label._replace(group=-1) for label in labels]
