import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, sparse
from sklearn.metrics import adjusted_rand_score

from textkin.clustering.algebra import membership
from textkin.clustering.spectral import spectral_clusters, spectral_embedding

LAPLACIANS = ["sym", "rw", "unnormalized"]


def block_model(sizes, inside, outside):
    truth = np.repeat(np.arange(len(sizes)), sizes)
    probabilities = np.where(truth[:, None] == truth, inside, outside)
    upper = np.triu(np.random.default_rng(0).random(probabilities.shape) < probabilities, 1)
    return sparse.csr_array(upper | upper.T, dtype=np.float32), truth


@pytest.mark.parametrize("laplacian", LAPLACIANS)
@pytest.mark.parametrize("outside", [0.005, 0], ids=["connected", "repeated eigenvalue"])
@pytest.mark.parametrize("size", [60, 160], ids=["dense solver", "iterative solver"])
def test_eigenpairs_are_those_of_the_textbook_laplacian(laplacian, outside, size):
    graph, _ = block_model([size] * 4, 0.3, outside)
    weights = graph.toarray().astype(float)
    degrees = np.diag(weights.sum(axis=1))
    roots = np.diag(weights.sum(axis=1) ** -0.5)
    problem = {
        "sym": (roots @ (degrees - weights) @ roots,),
        "rw": (degrees - weights, degrees),
        "unnormalized": (degrees - weights,),
    }[laplacian]
    expected_values, expected_vectors = linalg.eigh(*problem, subset_by_index=(0, 3))
    values, vectors = spectral_embedding(graph, 4, laplacian, np.random.default_rng(0))
    np.testing.assert_allclose(values, expected_values, atol=1e-3)
    assert linalg.subspace_angles(vectors, expected_vectors).max() < 0.01


@pytest.mark.parametrize("laplacian", LAPLACIANS)
def test_recovers_planted_blocks(laplacian):
    graph, truth = block_model([300, 150, 80], 0.25, 0.005)
    assert adjusted_rand_score(truth, spectral_clusters(graph, 3, laplacian)) == 1


@pytest.mark.parametrize("laplacian", LAPLACIANS)
def test_small_components_and_lone_vertices_take_no_cluster(laplacian):
    core, truth = block_model([100, 100, 100], 0.3, 0.005)
    pair = np.array([[0, 1], [1, 0]])
    graph = sparse.block_diag([core, *[pair] * 10, sparse.csr_array((5, 5))], "csr")
    labels = spectral_clusters(sparse.csr_array(graph), 3, laplacian)
    assert adjusted_rand_score(truth, labels[:300]) == 1
    assert set(labels[300:]) == {-1}


def test_surplus_and_small_components_join_by_their_terms():
    graph, component = block_model([30, 30, 30, 30, 30, 30, 1, 1], 1, 0)
    topic = np.array([0, 1, 0, 1, 1, 0, 1, 2])[component]
    terms = sparse.csr_array(np.eye(3)[topic])
    labels = spectral_clusters(
        graph, 2, sum_terms=lambda groups: membership(groups, groups.max() + 1) @ terms
    )
    assert adjusted_rand_score(topic, labels) == 1
    assert labels[-1] == -1


def test_unrelated_components_are_dealt_out_evenly_and_whole():
    graph, component = block_model([10] * 12, 1, 0)
    labels = spectral_clusters(graph, 3)
    assert np.bincount(labels).tolist() == [40, 40, 40]
    assert len(set(zip(component, labels, strict=True))) == 12


@given(st.integers(1, 25), st.floats(0, 0.5), st.sampled_from(LAPLACIANS), st.data())
def test_any_graph_gives_exactly_the_clusters_asked_for(size, density, laplacian, data):
    count = data.draw(st.integers(1, size))
    labels = spectral_clusters(block_model([size], density, 0)[0], count, laplacian)
    assert set(labels.tolist()) - {-1} == set(range(count))


def test_weakly_linked_cliques_do_not_take_the_clusters(monkeypatch):
    random, topics, cliques = np.random.default_rng(0), 3, 8
    truth = np.append(np.arange(1200) % topics, np.repeat(np.arange(cliques) % topics, 20))
    probabilities = np.where(truth[:, None] == truth, 0.04, 0.005)
    probabilities[:, 1200:] = 0
    for first in range(1200, len(truth), 20):
        probabilities[first : first + 20, first : first + 20] = probabilities[first - 1200, first] = 1
    upper = np.triu(random.random(probabilities.shape) < probabilities, 1)
    graph, terms = sparse.csr_array(upper + upper.T, dtype=np.float32), membership(truth, topics).T

    def score():
        found = spectral_clusters(
            graph, topics, sum_terms=lambda groups: membership(groups, groups.max() + 1) @ terms
        )
        return adjusted_rand_score(truth, found)

    assert score() > 0.95
    monkeypatch.setattr("textkin.clustering.spectral._CLIQUE_WALKS", ())
    assert score() < 0.5


@pytest.mark.filterwarnings("error")
def test_a_long_chain_is_iterated_until_its_close_eigenvalues_part():
    size = 3000
    chain = sparse.diags_array([np.ones(size - 1)] * 2, offsets=[-1, 1], format="csr")
    _, vectors = spectral_embedding(chain, 3, "unnormalized", np.random.default_rng(0))
    waves = np.cos(np.pi * np.outer(np.arange(size) + 0.5, np.arange(3)) / size)
    assert linalg.subspace_angles(vectors, waves).max() < 0.15
