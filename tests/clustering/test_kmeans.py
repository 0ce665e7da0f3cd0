import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from textkin.clustering.algebra import multiply
from textkin.clustering.kmeans import kmeans


def inertia(points, labels, weights=None):
    weights = np.ones(len(points)) if weights is None else weights
    total = 0
    for label in set(labels.tolist()):
        own, mass = points[labels == label], weights[labels == label]
        total += mass @ np.square(own - np.average(own, axis=0, weights=mass)).sum(axis=1)
    return total


@given(st.integers(0, 10**6), st.integers(1, 40), st.integers(1, 70))
def test_multiply_equals_scipy(seed, rows, width):
    random = np.random.default_rng(seed)
    matrix = sparse.random_array((rows, 30), density=random.random(), format="csr", rng=random)
    dense = random.standard_normal((30, width))
    np.testing.assert_allclose(multiply(matrix, dense), matrix @ dense, atol=1e-4)


def test_multiply_is_the_same_on_any_number_of_threads():
    random = np.random.default_rng(0)
    matrix = sparse.random_array((3000, 2000), density=0.05, format="csr", rng=random)
    dense = random.standard_normal((2000, 64))
    assert np.array_equal(multiply(matrix, dense, 1), multiply(matrix, dense, 3))


@pytest.mark.parametrize("seed", range(5))
def test_finds_the_optimum_of_a_small_weighted_problem(seed):
    random = np.random.default_rng(seed)
    points, weights = random.standard_normal((7, 2)), random.uniform(0.2, 5, 7)
    best = min(inertia(points, np.array(labels), weights) for labels in itertools.product(range(3), repeat=7))
    assert inertia(points, kmeans(points, 3, weights=weights), weights) == pytest.approx(best)


def test_is_as_tight_as_ten_restarts_of_scikit_learn():
    random = np.random.default_rng(0)
    points = random.standard_normal((30, 8))[random.integers(30, size=3000)] + random.normal(
        0, 0.5, (3000, 8)
    )
    assert (
        inertia(points, kmeans(points, 25))
        <= 1.005 * KMeans(25, n_init=10, random_state=0).fit(points).inertia_
    )


def test_finds_a_tiny_cluster_beside_large_ones():
    truth = np.repeat(np.arange(4), [3000, 2000, 1000, 12])
    points = 4 * np.eye(4)[truth] + np.random.default_rng(0).normal(0, 0.05, (len(truth), 4))
    assert adjusted_rand_score(truth, kmeans(points, 4)) == 1


@given(st.lists(st.integers(0, 3), min_size=1, max_size=30), st.data())
def test_no_cluster_is_empty_even_among_equal_points(values, data):
    count = data.draw(st.integers(1, len(values)))
    assert set(kmeans(np.array(values, float)[:, None], count).tolist()) == set(range(count))
