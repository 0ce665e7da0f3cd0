"""Each measure's arithmetic: float32 weights that select candidates, and the exact score of a pair.

A search ranks by *closeness*, where larger is nearer: a similarity itself, or minus a distance's p-th power.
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
type Features = sparse.csr_array | Floats

_EPSILON = float(np.finfo(np.float32).eps)
# Between these, float32 neither underflows nor overflows.
_SMALLEST, _LARGEST = 1e-35, 1e36


def plain(array: Any, dtype: Any = None) -> Any:
    """numba compiles anew for an array that is read-only or strided."""
    return np.require(array, dtype, ["C", "W", "E"])


class FeatureRows:
    """Features, with what a measure has worked out for each row."""

    weights: Floats  # float32, in step with `values`
    own: Floats  # the sum that a row has with itself
    unshared: Floats  # the part of `own` that comes from terms that the row leaves out
    edge_counts: Ints

    def __init__(self, features: Features) -> None:
        self.count, self.width = features.shape
        self.is_dense = isinstance(features, np.ndarray)
        self.columns: Ints
        if isinstance(features, np.ndarray):
            self.offsets: Ints = np.arange(self.count + 1) * self.width
            self.values: Floats = plain(features).ravel()
        else:
            self.offsets, self.values = plain(features.indptr, np.int64), plain(features.data)
            signed, unsigned = ("i8", "u8") if self.width > FIRST_EDGE else ("i4", "u4")
            self.columns = plain(features.indices, signed).view(unsigned)

    @cached_property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    @property
    def sparse(self) -> exact.Values:
        return exact.Values(self.offsets, self.columns, self.values)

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
        """What a shared term adds, and the exponent if there is one."""
        return PRODUCT, 1.0

    @abstractmethod
    def prepare(self, features: Features) -> FeatureRows: ...

    @abstractmethod
    def closeness(self, left: FeatureRows, rows: Ints, right: FeatureRows, others: Ints) -> Floats:
        """Of each (row, other) pair, exactly. Row numbers are int32."""

    @abstractmethod
    def parts(self, columns: Ints, a: Floats, b: Floats) -> Floats:
        """What each column adds to the score, given two rows' values in all the columns that either has."""

    def error(self, rows: FeatureRows) -> Floats:
        """Two rows' errors add up to more than float32 can be wrong about the pair.

        A sum of m terms is off by at most m / 2 epsilons of their magnitudes, and those add up to no more
        than the rows' own sums. The rest is room for the roundings before and after.
        """
        return _bounded((rows.lengths + 16) * _EPSILON, rows.own)

    def bias(self, rows: FeatureRows) -> Floats:
        return np.zeros(rows.count)

    def edge_worth(self, rows: FeatureRows) -> Floats:
        return np.zeros(rows.count)

    def to_scores(self, closeness: Floats) -> Floats:
        return closeness

    def floor_for(self, score: float) -> float:
        """A closeness that every pair with this score, or a better one, reaches."""
        return score


def _bounded(share: Floats, sums: Floats) -> Floats:
    return np.where(sums < _LARGEST, share * sums + _SMALLEST, np.inf)


@dataclass(frozen=True)
class Dot(Measure):
    def prepare(self, features: Features) -> FeatureRows:
        rows = FeatureRows(features)
        with np.errstate(over="ignore"):
            rows.weights, rows.own = rows.values.astype(np.float32, copy=False), rows.sum_squares()
        return rows

    def closeness(self, left: FeatureRows, rows: Ints, right: FeatureRows, others: Ints) -> Floats:
        products = np.empty(len(rows))
        if left.is_dense:
            exact.dense_sums(left.dense, rows, right.dense, others, False, products)
        else:
            spread = np.zeros(left.width, left.values.dtype)
            exact.dot_products(left.sparse, rows, right.sparse, others, spread, products)
        return products

    def parts(self, columns: Ints, a: Floats, b: Floats) -> Floats:
        return a * b


def unindexed_length(squares: Floats) -> Floats:
    """What is missing from a unit vector whose values have this sum of squares, rounding aside."""
    return np.sqrt(np.where(squares < 1 - 8 * _EPSILON, 1 - squares, 0))


@dataclass(frozen=True)
class Cosine(Dot):
    """Rows need not have unit length. Identical ones score exactly 1, and an empty one 0."""

    unit: bool = False  # rows are unit vectors, less some terms that no two of them share

    def prepare(self, features: Features) -> FeatureRows:
        rows = FeatureRows(features)
        squares = rows.sum_squares()
        rows.own = np.where(unindexed_length(squares) > 0 if self.unit else squares == 0, 1, squares)
        lengths = np.repeat(np.sqrt(rows.own).astype(np.float32), rows.lengths)
        rows.weights = np.divide(rows.values, lengths, out=lengths)
        return rows

    def error(self, rows: FeatureRows) -> Floats:
        return (rows.lengths + 16) * (_EPSILON / 2)

    def closeness(self, left: FeatureRows, rows: Ints, right: FeatureRows, others: Ints) -> Floats:
        products = super().closeness(left, rows, right, others)
        return np.clip(products / np.sqrt(left.own[rows] * right.own[others]), -1, 1)

    def parts(self, columns: Ints, a: Floats, b: Floats) -> Floats:
        return a * b / (np.linalg.norm(a) * np.linalg.norm(b) or 1)


@dataclass(frozen=True)
class Minkowski(Measure):
    """(sum |a - b|^p)^(1/p): the two rows' own sums, less a gain for each term that they share."""

    p: float
    unit: bool = False  # as for `Cosine`. What a row leaves out counts as one term.
    is_distance: ClassVar[bool] = True

    @property
    def operation(self) -> tuple[int, float]:
        return {1.0: MINIMUM, 2.0: PRODUCT}.get(self.p, POWER), float(self.p)

    def prepare(self, features: Features) -> FeatureRows:
        rows = FeatureRows(features)
        if (self.p != 2) if rows.is_dense else (rows.values.min(initial=0) < 0):
            raise ValueError("Distances take sparse rows without negative values, or for p = 2 dense ones.")
        if self.p == 2:
            rows.weights, rows.own = np.multiply(rows.values, np.sqrt(2), dtype="f4"), rows.sum_squares()
        else:
            rows.weights = np.multiply(rows.values, 2 if self.p == 1 else 1, dtype="f4")
            powers = np.power(rows.values, self.p, dtype="f8")
            rows.own = np.bincount(row_numbers(rows.offsets), powers, rows.count).astype(np.float64)
        rows.unshared = unindexed_length(rows.sum_squares()) ** self.p if self.unit else np.zeros(rows.count)
        rows.own += rows.unshared
        return rows

    def error(self, rows: FeatureRows) -> Floats:
        return _bounded((rows.lengths + 16 + 2 * self.p) * _EPSILON, rows.own)

    def bias(self, rows: FeatureRows) -> Floats:
        return -rows.own

    def closeness(self, left: FeatureRows, rows: Ints, right: FeatureRows, others: Ints) -> Floats:
        sums = np.empty(len(rows))
        if left.is_dense:
            exact.dense_sums(left.dense, rows, right.dense, others, True, sums)
        else:
            exact.powered_differences(left.sparse, rows, right.sparse, others, float(self.p), sums)
        return -(sums + (left.unshared[rows] + right.unshared[others]))

    def parts(self, columns: Ints, a: Floats, b: Floats) -> Floats:
        """The distance, divided in proportion to |a - b|^p."""
        powers = np.abs(a - b) ** self.p
        return powers / (powers.sum() or 1) * powers.sum() ** (1 / self.p)

    def to_scores(self, closeness: Floats) -> Floats:
        return np.abs(closeness) ** (1 / self.p)

    def floor_for(self, score: float) -> float:
        return -float(np.float64(score * (1 + 1e-9)) ** self.p)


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

    def prepare(self, features: Features) -> FeatureRows:
        rows = FeatureRows(features)
        is_edge = rows.columns >= FIRST_EDGE
        rows.edge_counts = np.diff(np.searchsorted(np.flatnonzero(is_edge), rows.offsets))
        node_worth = (self.beta / np.maximum(rows.lengths - rows.edge_counts, 1)).astype(np.float32)
        rows.weights = np.where(is_edge, rows.values, np.repeat(node_worth, rows.lengths))
        rows.own = np.ones(rows.count)
        return rows

    def edge_worth(self, rows: FeatureRows) -> Floats:
        return (1 - self.beta) / np.maximum(rows.edge_counts, 1)

    def closeness(self, left: FeatureRows, rows: Ints, right: FeatureRows, others: Ints) -> Floats:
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
        return (
            np.minimum(a, b)
            / np.maximum(a, b)
            * np.where(is_edge, (1 - self.beta) / edges, self.beta / nodes)
        )


def named_measure(similarity: str, p: float = 2.0, beta: float = 0.5, unit: bool = False) -> Measure:
    return {
        "cosine": Cosine(unit),
        "mcs": CommonSubgraph(beta),
        "euclidean": Minkowski(2.0, unit),
        "manhattan": Minkowski(1.0, unit),
        "minkowski": Minkowski(p, unit),
    }[similarity]
