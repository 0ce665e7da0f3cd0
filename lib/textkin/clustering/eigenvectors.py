"""The leading eigenvectors of a symmetric matrix, in bounded time."""

import warnings

import numpy as np
from scipy import sparse

from textkin.arrays import Floats
from textkin.clustering.algebra import multiply, principal_axes

_LARGEST_DENSE = 400
_MOST_PRODUCTS = 5_000
_MOST_DEGREE = 40
# How much more a filter may stretch one vector than another before float32 loses the weaker.
_MOST_GAIN = 1e3
_TOLERANCE = 1e-3
# Smaller residuals than this are float32's rounding noise.
_PRECISION = 1e-5


class ConvergenceWarning(RuntimeWarning):
    """The eigenvectors were still changing when the iteration had to stop."""


def leading_eigenvectors(
    matrix: sparse.csr_array, count: int, random: np.random.Generator, threads: int = 1
) -> tuple[Floats, Floats]:
    """The `count` largest eigenvalues of a matrix whose spectrum is within [-1, 1], and their vectors.

    This is subspace iteration with Chebyshev filters. ARPACK follows one vector, so it misses repeated
    eigenvalues, and a graph has one for each component.
    """
    size = matrix.shape[0]
    width = (count + count // 4 + 15) // 8 * 8
    if size <= max(_LARGEST_DENSE, 3 * width):
        values, vectors = np.linalg.eigh(matrix.toarray().astype(np.float64))
        return values[::-1][:count], vectors[:, ::-1][:, :count].astype(np.float32)

    vectors = random.standard_normal((size, width), np.float32)
    products = 0
    while True:
        vectors, _ = principal_axes(vectors)
        images = multiply(matrix, vectors, threads)
        values, rotation = np.linalg.eigh((vectors.T @ images).astype(np.float64))
        values, rotation = values[::-1], rotation[:, ::-1].astype(np.float32)
        vectors, images = vectors @ rotation, images @ rotation
        errors = np.linalg.norm((images - vectors * values.astype(np.float32))[:, :count], axis=0)
        is_converged = errors.max() <= max(_TOLERANCE * (1 - values[-1]), _PRECISION)
        if is_converged or products >= _MOST_PRODUCTS:
            if not is_converged:
                message = f"The eigenvectors did not converge in {_MOST_PRODUCTS:,} steps"
                warnings.warn(message, ConvergenceWarning, stacklevel=2)
            return values[:count], vectors[:, :count]
        vectors, degree = _damp_below(matrix, vectors, images, float(values[-1]), threads)
        products += degree


def _damp_below(
    matrix: sparse.csr_array, vectors: Floats, images: Floats, cut: float, threads: int
) -> tuple[Floats, int]:
    """The vectors through a polynomial that is small on [-1, cut] and steep above it; and its degree."""
    centre, radius = (cut - 1) / 2, max((cut + 1) / 2, 0.01)
    steepness = np.arccosh(max((1 - centre) / radius, 1 + 1e-9))
    degree = int(np.clip(np.arccosh(_MOST_GAIN) / steepness, 1, _MOST_DEGREE))
    older, newer = vectors, (images - centre * vectors) / radius
    for _ in range(degree - 1):
        older, newer = newer, (multiply(matrix, newer, threads) - centre * newer) * (2 / radius) - older
    return newer, degree
