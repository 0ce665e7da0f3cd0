import pickle
from functools import partial

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist

from tests.similarity import references
from tests.similarity.references import assert_nearest, listed
from tests.similarity.test_top_k import texts
from textkin import InputError
from textkin.similarity.index import Index, score_matrix
from textkin.similarity.measures import CommonSubgraph, Cosine, Minkowski
from textkin.text.tokens import SENTENCE_END, Tokens
from textkin.vectors.word_graphs import WordGraphs

sizes = {"count": st.integers(2, 280), "k": st.sampled_from([1, 5, 70]), "seed": st.integers(0, 99)}


def check(features, measure, k, scores):
    """Among themselves, as queries, and as a whole matrix."""
    count, is_distance = len(scores), measure.is_distance
    assert_nearest(Index(features, measure, k).neighbors(threads=2), scores, k, is_distance)
    half = count // 2
    index = pickle.loads(pickle.dumps(Index(features[:half], measure, k)))
    assert_nearest(index.query(features[half:]), scores[half:, :half], k, is_distance, square=False)
    np.testing.assert_allclose(score_matrix(features, measure), scores * (1 - np.eye(count)), 1e-9, 1e-14)


def cosines(dense):
    return np.nan_to_num(1 - cdist(dense, dense, "cosine")) * (dense.astype(float) @ dense.T != 0)


def test_the_three_documents_of_the_paper():
    rows = sparse.csr_array(np.array([[1, 1, 1, 0], [0, 0, 1, 0], [0, 0, 0, 0]], np.float32))
    distances = Index(rows, Minkowski(2), 2).neighbors().toarray()
    assert (distances[1, 2], distances[0, 1]) == (1, pytest.approx(1.41, abs=0.005))
    cosine = Index(rows, Cosine(), 2).neighbors().toarray()
    assert (cosine[0, 1], cosine[1, 2]) == (pytest.approx(0.577, abs=0.0005), 0)


@given(length=st.sampled_from([1, 20]), **sizes)
def test_cosine_equals_scipy(small_tiles, count, k, seed, length):
    rows = texts(count, length=length, seed=seed)
    check(rows, Cosine(), k, cosines(rows.toarray()))


@given(p=st.sampled_from([1, 1.5, 2, 3, 12, 50]), length=st.sampled_from([1, 20]), **sizes)
def test_distances_equal_scipy(small_tiles, count, k, seed, p, length):
    rows = texts(count, width=60, length=length, seed=seed)
    check(rows, Minkowski(p), k, cdist(*[rows.toarray()] * 2, "minkowski", p=p))


def test_the_nearest_row_may_share_no_term():
    rows = sparse.csr_array(np.array([[1, 0, 0], [1, 9, 0], [0, 0, 1]], np.float32))
    assert listed(Index(rows, Minkowski(1), 1).neighbors())[0] == [(2, 2)]


def test_unit_vectors_that_share_nothing_are_not_all_compared(monkeypatch):
    scored, score_pairs = [], Minkowski.score_pairs
    monkeypatch.setattr(
        Minkowski, "score_pairs", lambda *pairs: scored.append(len(pairs[2])) or score_pairs(*pairs)
    )
    graph = Index(sparse.eye_array(3000, dtype=np.float32, format="csr"), Minkowski(2), 2).neighbors()
    assert graph.indices.tolist() == [1, 2, 0, 2] + [0, 1] * 2998
    assert sum(scored) < 3000


@given(width=st.sampled_from([1, 3, 50]), offset=st.sampled_from([0, 1000]), **sizes)
def test_embeddings_equal_scipy(small_tiles, count, k, seed, width, offset):
    random = np.random.default_rng(seed)
    rows = (random.normal(offset, size=(count, width))[random.integers(0, count, count)]).astype(np.float32)
    rows[::37] = 0
    check(rows, Cosine(), k, cosines(rows))
    check(rows, Minkowski(2), k, cdist(rows, rows))


def test_identical_rows_score_exactly_one():
    rows = texts(50, length=30) + sparse.eye_array(50, 300, dtype=np.float32)
    assert set(Index(rows, Cosine(), 1).query(rows).data) == {1}


def test_queries_of_another_width_are_refused():
    with pytest.raises(InputError, match="have 3 numbers and the searched ones 4"):
        Index(np.ones((5, 4), np.float32), Cosine(), 2).query(np.ones((1, 3), np.float32))


@given(
    beta=st.sampled_from([0, 0.3, 0.5, 1]),
    window=st.sampled_from([1, 2, 9]),
    graph_terms=st.sampled_from([0, 1, 4]),
    edge_weight=st.sampled_from(["count", "association"]),
    **(sizes | {"count": st.integers(2, 150)}),
)
def test_mcs_equals_sets_and_dicts(small_tiles, count, k, seed, beta, window, graph_terms, edge_weight):
    random, width = np.random.default_rng(seed), 40
    documents = [
        [(random.zipf(1.4, random.integers(0, 9)) % (width + 1) - 1).tolist() for _ in range(sentences)]
        for sentences in random.integers(0, 4, count)
    ]  # -1 stands for a stop word
    words = [
        [str(word) for sentence in document for word in [SENTENCE_END, *sentence]][1:]
        for document in documents
    ]
    tokens = Tokens.from_arrow(pa.array(words, pa.list_(pa.string())))
    terms = np.array([-1 if word == SENTENCE_END else int(word) for word in tokens.words], int)[tokens.codes]
    weights, graphs = np.zeros((count, width), np.float32), []
    for row, document in enumerate(documents):
        used = sorted({word for sentence in document for word in sentence} - {-1})
        weights[row, used] = random.integers(1, 4, len(used))
        nodes = sorted(used, key=(-weights[row]).item)[: graph_terms or None]
        graphs.append(references.word_graph(document, nodes, window, edge_weight))

    features = WordGraphs(graph_terms, window, edge_weight)(sparse.csr_array(weights), tokens, terms)
    scores = np.array([list(map(partial(references.mcs, graph, beta=beta), graphs)) for graph in graphs])
    check(features, CommonSubgraph(beta), k, scores)
