"""Embedding documents: their principal components, smoothed over the neighbour graph."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from textkin.arrays import Floats
from textkin.clustering.algebra import multiply, principal_axes, scaled, squared_lengths, unit_rows

_POWER_ROUNDS = 3
_LIGHT_STEPS, _SMOOTHING_STEPS = 5, 10
_LAZINESS = 0.25


class Embedding(NamedTuple):
    """Documents are clustered on `smooth`. It blurs related topics, so their number is chosen on `light`."""

    light: Floats
    smooth: Floats


def embed_terms(
    features: sparse.csr_array,
    walk: sparse.csr_array,
    weights: Floats,
    dimensions: int,
    random: np.random.Generator,
    threads: int = 1,
    beside: Floats | None = None,
    share: float = 0,
) -> Embedding:
    """Unit vectors: the features' principal components, averaged over a few steps of the walk.

    Averaging damps each of the graph's eigenvectors by a power of its eigenvalue. Starting from principal
    components keeps out the eigenvectors of near-duplicate cliques, which explain little of the variance.
    `beside` has unit vectors of another view, which is given this `share`.
    """
    axes, lengths = _leading_axes(scaled(features, np.sqrt(weights)), dimensions, random, threads)
    points = axes * lengths.astype(np.float32)
    if beside is not None:
        points = np.hstack([(1 - share) ** 0.5 * unit_rows(points), share**0.5 * beside])
    return _smooth(points, walk, unit_rows, threads)


def embed_vectors(
    vectors: Floats, walk: sparse.csr_array, dimensions: int, by_distance: bool, threads: int = 1
) -> Embedding:
    """The same for the user's embeddings. Compared by distance, they keep their relative lengths."""
    normalize = _unit_spread if by_distance else unit_rows
    # The first division keeps squares within float32's range.
    points = normalize(vectors / np.abs(vectors).max())
    axes, lengths = principal_axes(points - points.mean(axis=0))
    return _smooth((axes * lengths.astype(np.float32))[:, :dimensions], walk, normalize, threads)


def _smooth(
    points: Floats, walk: sparse.csr_array, normalize: Callable[[Floats], Floats], threads: int
) -> Embedding:
    points, stages = normalize(points), []
    for steps in (_LIGHT_STEPS, _SMOOTHING_STEPS - _LIGHT_STEPS):
        # Among a handful of documents, a few steps would make all the points alike.
        for _ in range(min(steps, len(points) // 8)):
            points = _LAZINESS * points + (1 - _LAZINESS) * multiply(walk, points, threads)
        stages.append(normalize(points - points.mean(axis=0)))
    return Embedding(*stages)


def _unit_spread(points: Floats) -> Floats:
    """All scaled alike, to a mean square length of 1."""
    return points / (float(np.sqrt(squared_lengths(points).mean())) or 1.0)


def _leading_axes(
    rows: sparse.csr_array, count: int, random: np.random.Generator, threads: int
) -> tuple[Floats, Floats]:
    """The centred rows' leading left singular vectors and values, roughly, by subspace iteration."""
    columns = rows.T.tocsr()
    axes = random.standard_normal((rows.shape[0], count), np.float32)
    for _ in range(_POWER_ROUNDS):
        axes = multiply(rows, multiply(columns, axes, threads), threads)
        axes, squares = principal_axes(axes - axes.mean(axis=0))
    return axes, np.sqrt(squares)
