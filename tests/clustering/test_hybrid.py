import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.metrics import adjusted_rand_score, roc_auc_score
from threadpoolctl import threadpool_limits

from tests.clustering.planted import planted_texts
from textkin.clustering.algebra import unit_rows
from textkin.clustering.graphs import as_similarities
from textkin.clustering.hybrid import refinement
from textkin.clustering.hybrid.features import HybridFeatures
from textkin.clustering.hybrid.fit import hybrid_clusters
from textkin.clustering.select_k import KRange
from textkin.similarity.top_k import top_k


def prepare(texts):
    vectors = sparse.csr_array(TfidfVectorizer(dtype=np.float32).fit_transform(texts)).sorted_indices()
    return vectors, as_similarities(sparse.csr_array(top_k(vectors, 20)), None)


@pytest.mark.parametrize(
    "sizes",
    [[15] * 2, [400] * 2, [10] * 5, [150] * 5, [8] * 40, [40] * 40, [12] * 70, [600, 200, 60, 25]],
    ids=lambda sizes: f"{len(sizes)} topics of {sum(sizes)}",
)
def test_finds_planted_topics_and_their_number(sizes):
    texts, topics = planted_texts(sizes)
    fit = hybrid_clusters(*prepare(texts))
    assert fit.candidates[0].clusters == len(sizes)
    assert adjusted_rand_score(topics, fit.labels) > 0.99


def test_a_range_bounds_the_count_and_ranks_every_candidate():
    fit = hybrid_clusters(*prepare(planted_texts([30] * 8)[0]), KRange(3, 6))
    assert [candidate.clusters for candidate in fit.candidates] == [6, 5, 4, 3]
    assert set(fit.labels) == set(range(6))


def test_the_incumbent_count_stays_only_while_the_corpus_leaves_room_for_doubt():
    blurred = prepare(planted_texts([600], length=12)[0])
    best, second = hybrid_clusters(*blurred).candidates[:2]
    assert hybrid_clusters(*blurred, KRange(incumbent=second.clusters)).candidates[:2] == [second, best]
    plain = prepare(planted_texts([20] * 12)[0])
    assert hybrid_clusters(*plain, KRange(incumbent=11)).candidates[0].clusters == 12


def test_poor_earlier_clusters_are_given_up():
    texts, topics = planted_texts([60] * 4)
    earlier = np.where(topics == 3, 2, topics)
    earlier[np.flatnonzero(topics == 0)[::2]] = 3
    assert (
        adjusted_rand_score(topics, hybrid_clusters(*prepare(texts), KRange(4, 4), earlier=earlier).labels)
        == 1
    )


def test_wrong_assignments_have_lower_scores():
    texts, topics = planted_texts([300] * 4, length=14, topical=0.15)
    fit = hybrid_clusters(*prepare(texts), KRange(4, 4))
    majority = np.array([np.bincount(topics[fit.labels == label]).argmax() for label in range(4)])
    right = majority[fit.labels] == topics
    assert roc_auc_score(right, fit.scores) > 0.9


def test_threads_change_nothing():
    corpus = prepare(planted_texts([1500] * 3, length=60, topical=0.05)[0])
    with threadpool_limits(1):
        alone = hybrid_clusters(*corpus, KRange(7, 7), threads=1)
    with threadpool_limits(4):
        together = hybrid_clusters(*corpus, KRange(7, 7), threads=3)
    assert np.array_equal(alone.scores, together.scores)
    assert np.array_equal(alone.model.weights, together.model.weights)


def test_folding_characters_into_terms_keeps_the_log_odds():
    words = ["火车", "汽车", "车站", "rail"]
    vectors = sparse.csr_array(np.random.default_rng(0).random((5, 4), np.float32))
    features = HybridFeatures.of(vectors, words, 100)
    assert features.rows.shape == (5, 4 + len(set("火车汽站")))
    weights = np.random.default_rng(1).standard_normal((8, 3), np.float32)
    folded = vectors[:, features.terms] @ features.term_weights(weights)
    np.testing.assert_allclose(unit_rows(folded), unit_rows(features.rows @ weights), atol=1e-5)


def test_held_out_odds_equal_counting_again_without_the_document():
    vectors, _ = prepare(planted_texts([6] * 3)[0])
    labels = np.arange(18) % 3
    counts = refinement._smoothed_counts(vectors, labels, 3).astype(float)
    odds = refinement._held_out_log_odds(vectors, labels, 3, 1)
    for row, label, found in zip(vectors.toarray(), labels, odds, strict=True):
        without = counts - np.outer(row, np.eye(3)[label])
        expected = row @ np.log(without / without.sum(axis=0))
        np.testing.assert_allclose(found - found[0], expected - expected[0], atol=1e-3)


def test_ridge_is_close_to_scikit_learns():
    texts, topics = planted_texts([40] * 3)
    vectors, targets = prepare(texts)[0], np.eye(3, dtype=np.float32)[topics]
    expected = Ridge(refinement._RIDGE, fit_intercept=False, tol=1e-8).fit(vectors, targets).coef_.T
    np.testing.assert_allclose(refinement.ridge(vectors, targets, 1), expected, atol=0.01)
