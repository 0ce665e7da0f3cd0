"""Points for documents that join the evidence of their terms with the neighbour graph's spectrum."""

import numpy as np
from scipy import sparse

from textkin.arrays import Floats
from textkin.clustering.algebra import multiply, principal_axes, scaled, unit_rows

_POWER_ROUNDS = 3
_SMOOTHING_STEPS = 6
_STAY = 0.25


def embed(
    features: sparse.csr_array | Floats,
    walk: sparse.csr_array,
    weights: Floats,
    dimensions: int,
    random: np.random.Generator,
    threads: int = 1,
) -> Floats:
    """Unit vectors: the features' principal components, averaged over a few steps of the walk.

    Averaging damps each of the graph's eigenvectors by a power of its eigenvalue. What is left is smooth on
    the graph and also explains many words, which a clique of near-duplicates does not.
    """
    if isinstance(features, np.ndarray):
        centred = (features - features.mean(axis=0)).astype(np.float32)
        axes, lengths = principal_axes(centred)
    else:
        axes, lengths = _leading_axes(scaled(features, np.sqrt(weights)), dimensions, random, threads)
    points = unit_rows((axes * lengths.astype(np.float32))[:, :dimensions])
    for _ in range(_SMOOTHING_STEPS):
        points = _STAY * points + (1 - _STAY) * multiply(walk, points, threads)
    return unit_rows(points - points.mean(axis=0))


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
