"""The similarity and distance measures: float32 weights that select candidates, and exact scores of pairs.

Inside a search a larger score is always nearer, so a distance d is scored as -(d^p). Results report d itself.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from textkin.arrays import Floats, Ints, row_numbers
from textkin.similarity import exact
from textkin.similarity.kernels import MINIMUM, POWER, PRODUCT
from textkin.vectors.word_graphs import FIRST_EDGE

# A row for each document: a CSR array in term order, or a dense array of embeddings.
type FeatureMatrix = sparse.csr_array | Floats

_EPSILON = float(np.finfo(np.float32).eps)
# Between these, float32 neither underflows nor overflows.
_SMALLEST, _LARGEST = 1e-35, 1e36


def kernel_array(array: Any, dtype: Any = None) -> Any:
    """Contiguous and writable, since numba would compile a kernel anew for any other array."""
    return np.require(array, dtype, ["C", "W", "E"])


class FeatureRows:
    """A feature matrix as flat arrays, with what `Measure.prepare` has computed for each row."""

    weights: Floats  # float32, one for each of `values`
    self_sums: Floats  # what a row's terms add up to, such as its squared length
    unindexed_sums: Floats  # the part of `self_sums` from terms that have no column
    edge_counts: Ints

    def __init__(self, features: FeatureMatrix) -> None:
        self.count, self.width = features.shape
        self.is_dense = isinstance(features, np.ndarray)
        self.columns: Ints
        if isinstance(features, np.ndarray):
            self.offsets: Ints = np.arange(self.count + 1) * self.width
            self.values: Floats = kernel_array(features).ravel()
        else:
            self.offsets, self.values = kernel_array(features.indptr, np.int64), kernel_array(features.data)
            signed, unsigned = ("i8", "u8") if self.width > FIRST_EDGE else ("i4", "u4")
            self.columns = kernel_array(features.indices, signed).view(unsigned)

    @cached_property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    @property
    def sparse(self) -> exact.SparseRows:
        return exact.SparseRows(self.offsets, self.columns, self.values)

    @property
    def dense(self) -> Floats:
        return self.values.reshape(self.count, self.width)

    def sum_squares(self) -> Floats:
        squares = np.empty(self.count)
        exact.sum_squares(self.offsets, self.values, squares)
        return squares


class Measure(ABC):
    is_distance: ClassVar[bool] = False

    @property
    def operation(self) -> tuple[int, float]:
        """How the kernel combines the two weights of a shared term, and the exponent if there is one."""
        return PRODUCT, 1.0

    @abstractmethod
    def prepare(self, features: FeatureMatrix) -> FeatureRows: ...

    @abstractmethod
    def score_pairs(self, left: FeatureRows, rows: Ints, right: FeatureRows, others: Ints) -> Floats:
        """The exact score of each (row, other) pair. Row numbers are int32."""

    @abstractmethod
    def parts(self, columns: Ints, a: Floats, b: Floats) -> Floats:
        """What each column adds to the score, given two rows' values in all the columns that either has."""

    def error(self, rows: FeatureRows) -> Floats:
        """A bound for each row, such that a pair's float32 score is off by less than its two rows' bounds.

        A sum of m terms is off by at most m / 2 epsilons of their magnitudes, and those add up to no more
        than the rows' `self_sums`. The rest is room for the roundings before and after.
        """
        return _bounded((rows.lengths + 16) * _EPSILON, rows.self_sums)

    def bias(self, rows: FeatureRows) -> Floats:
        """What each row adds to the score of every pair that it is in."""
        return np.zeros(rows.count)

    def edge_scale(self, rows: FeatureRows) -> Floats:
        return np.zeros(rows.count)

    def to_reported(self, scores: Floats) -> Floats:
        """Search scores as results report them: similarities or distances."""
        return scores

    def threshold_for(self, limit: float) -> float:
        """A search score that every pair within this limit on similarity or distance reaches."""
        return limit


def _bounded(relative_error: Floats, sums: Floats) -> Floats:
    return np.where(sums < _LARGEST, relative_error * sums + _SMALLEST, np.inf)


@dataclass(frozen=True)
class Dot(Measure):
    def prepare(self, features: FeatureMatrix) -> FeatureRows:
        rows = FeatureRows(features)
        with np.errstate(over="ignore"):
            rows.weights, rows.self_sums = rows.values.astype(np.float32, copy=False), rows.sum_squares()
        return rows

    def score_pairs(self, left: FeatureRows, rows: Ints, right: FeatureRows, others: Ints) -> Floats:
        products = np.empty(len(rows))
        if left.is_dense:
            exact.dense_sums(left.dense, rows, right.dense, others, False, products)
        else:
            dense_row = np.zeros(left.width, left.values.dtype)
            exact.dot_products(left.sparse, rows, right.sparse, others, dense_row, products)
        return products

    def parts(self, columns: Ints, a: Floats, b: Floats) -> Floats:
        return a * b


def unindexed_length(squares: Floats) -> Floats:
    """The length of a unit vector's terms that have no column, from the squares of those that have one."""
    return np.sqrt(np.where(squares < 1 - 8 * _EPSILON, 1 - squares, 0))


@dataclass(frozen=True)
class Cosine(Dot):
    """Rows need not have unit length. Identical ones score exactly 1, and an empty one 0."""

    unit: bool = False  # rows are unit vectors, less some terms that no two of them share

    def prepare(self, features: FeatureMatrix) -> FeatureRows:
        rows = FeatureRows(features)
        squares = rows.sum_squares()
        rows.self_sums = np.where(unindexed_length(squares) > 0 if self.unit else squares == 0, 1, squares)
        lengths = np.repeat(np.sqrt(rows.self_sums).astype(np.float32), rows.lengths)
        rows.weights = np.divide(rows.values, lengths, out=lengths)
        return rows

    def error(self, rows: FeatureRows) -> Floats:
        return (rows.lengths + 16) * (_EPSILON / 2)

    def score_pairs(self, left: FeatureRows, rows: Ints, right: FeatureRows, others: Ints) -> Floats:
        products = super().score_pairs(left, rows, right, others)
        return np.clip(products / np.sqrt(left.self_sums[rows] * right.self_sums[others]), -1, 1)

    def parts(self, columns: Ints, a: Floats, b: Floats) -> Floats:
        return a * b / (np.linalg.norm(a) * np.linalg.norm(b) or 1)


@dataclass(frozen=True)
class Minkowski(Measure):
    """(sum |a - b|^p)^(1/p). The sum is sum(a^p) + sum(b^p), less a correction for each shared term."""

    p: float
    unit: bool = False  # as for `Cosine`. What a row leaves out counts as one term.
    is_distance: ClassVar[bool] = True

    @property
    def operation(self) -> tuple[int, float]:
        return {1.0: MINIMUM, 2.0: PRODUCT}.get(self.p, POWER), float(self.p)

    def prepare(self, features: FeatureMatrix) -> FeatureRows:
        rows = FeatureRows(features)
        if (self.p != 2) if rows.is_dense else (rows.values.min(initial=0) < 0):
            raise ValueError("Distances take sparse rows without negative values, or for p = 2 dense ones.")
        if self.p == 2:
            rows.weights, rows.self_sums = (
                np.multiply(rows.values, np.sqrt(2), dtype="f4"),
                rows.sum_squares(),
            )
        else:
            rows.weights = np.multiply(rows.values, 2 if self.p == 1 else 1, dtype="f4")
            powers = np.power(rows.values, self.p, dtype="f8")
            rows.self_sums = np.bincount(row_numbers(rows.offsets), powers, rows.count).astype(np.float64)
        rows.unindexed_sums = (
            unindexed_length(rows.sum_squares()) ** self.p if self.unit else np.zeros(rows.count)
        )
        rows.self_sums += rows.unindexed_sums
        return rows

    def error(self, rows: FeatureRows) -> Floats:
        return _bounded((rows.lengths + 16 + 2 * self.p) * _EPSILON, rows.self_sums)

    def bias(self, rows: FeatureRows) -> Floats:
        return -rows.self_sums

    def score_pairs(self, left: FeatureRows, rows: Ints, right: FeatureRows, others: Ints) -> Floats:
        sums = np.empty(len(rows))
        if left.is_dense:
            exact.dense_sums(left.dense, rows, right.dense, others, True, sums)
        else:
            exact.powered_differences(left.sparse, rows, right.sparse, others, float(self.p), sums)
        return -(sums + (left.unindexed_sums[rows] + right.unindexed_sums[others]))

    def parts(self, columns: Ints, a: Floats, b: Floats) -> Floats:
        """The distance, divided in proportion to |a - b|^p."""
        powers = np.abs(a - b) ** self.p
        return powers / (powers.sum() or 1) * powers.sum() ** (1 / self.p)

    def to_reported(self, scores: Floats) -> Floats:
        return np.abs(scores) ** (1 / self.p)

    def threshold_for(self, limit: float) -> float:
        return -float(np.float64(limit * (1 + 1e-9)) ** self.p)


@dataclass(frozen=True)
class CommonSubgraph(Measure):
    """MCS, over the rows of `vectors.word_graphs`.

    beta * shared nodes / max(nodes) + (1 - beta) * sum(min / max weight of a shared edge) / max(edges).
    Since 1 / max(a, b) = min(1 / a, 1 / b), a shared node adds the smaller of two weights.
    """

    beta: float = 0.5

    @property
    def operation(self) -> tuple[int, float]:
        return MINIMUM, 1.0

    def prepare(self, features: FeatureMatrix) -> FeatureRows:
        rows = FeatureRows(features)
        is_edge = rows.columns >= FIRST_EDGE
        rows.edge_counts = np.diff(np.searchsorted(np.flatnonzero(is_edge), rows.offsets))
        node_weights = (self.beta / np.maximum(rows.lengths - rows.edge_counts, 1)).astype(np.float32)
        rows.weights = np.where(is_edge, rows.values, np.repeat(node_weights, rows.lengths))
        rows.self_sums = np.ones(rows.count)
        return rows

    def edge_scale(self, rows: FeatureRows) -> Floats:
        return (1 - self.beta) / np.maximum(rows.edge_counts, 1)

    def score_pairs(self, left: FeatureRows, rows: Ints, right: FeatureRows, others: Ints) -> Floats:
        nodes, edges = np.zeros(len(rows)), np.zeros(len(rows))
        marks = np.zeros(2**exact.MARK_BITS, np.int32)
        exact.common_subgraphs(left.sparse, rows, right.sparse, others, FIRST_EDGE, marks, nodes, edges)
        edge_counts = left.edge_counts[rows], right.edge_counts[others]
        most_nodes = np.maximum(left.lengths[rows] - edge_counts[0], right.lengths[others] - edge_counts[1])
        node_share = nodes / np.maximum(most_nodes, 1)
        edge_share = edges / np.maximum(np.maximum(*edge_counts), 1)
        return self.beta * node_share + (1 - self.beta) * edge_share

    def parts(self, columns: Ints, a: Floats, b: Floats) -> Floats:
        is_edge = columns >= FIRST_EDGE
        nodes, edges = (
            np.count_nonzero([a[kind], b[kind]], axis=1).max() or 1 for kind in (~is_edge, is_edge)
        )
        ratios = np.minimum(a, b) / np.maximum(a, b)
        return ratios * np.where(is_edge, (1 - self.beta) / edges, self.beta / nodes)


def named_measure(similarity: str, p: float = 2.0, beta: float = 0.5, unit: bool = False) -> Measure:
    return {
        "cosine": Cosine(unit),
        "mcs": CommonSubgraph(beta),
        "euclidean": Minkowski(2.0, unit),
        "manhattan": Minkowski(1.0, unit),
        "minkowski": Minkowski(p, unit),
    }[similarity]
