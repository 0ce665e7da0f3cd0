"""Each classifier against scikit-learn, or against its formula worked out densely."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, sparse
from sklearn.metrics.pairwise import cosine_similarity, euclidean_distances, rbf_kernel
from sklearn.naive_bayes import ComplementNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import LinearSVC

from textkin.classifiers.bayes import Bayes
from textkin.classifiers.examples import Examples
from textkin.classifiers.knn import Knn
from textkin.classifiers.linear import Linear
from textkin.classifiers.network import Network
from textkin.classifiers.rbf import RbfSvm
from textkin.classifiers.rocchio import Rocchio
from textkin.classifiers.svm import LinearSvm
from textkin.errors import InputError
from textkin.similarity.measures import Minkowski

ESTIMATORS = [Bayes(), Rocchio(), LinearSvm(), RbfSvm(), Network((8, 8)), Knn(5)]


def examples_of(rows, labels, classes=2):
    return Examples(sparse.csr_array(np.array(rows, np.float32)), np.array(labels), classes)


@pytest.mark.parametrize(("complement", "peer"), [(False, MultinomialNB), (True, ComplementNB)])
def test_bayes_scores_as_scikit_learn_does(problem, complement, peer):
    known, new = problem
    expected = peer(alpha=0.3).fit(known.vectors, known.labels).predict_joint_log_proba(new.vectors)
    assert Bayes(0.3, complement).fit(known).scores(new.vectors) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("t", [0, 0.6, 1])
def test_rocchio_finds_the_nearest_prototype(problem, t):
    known, new = problem
    dense = known.vectors.toarray()
    means = [(dense[known.labels == c].mean(axis=0), dense[known.labels != c].mean(axis=0)) for c in range(4)]
    prototypes = np.array([t * inside - (1 - t) * outside for inside, outside in means])
    by_cosine = Rocchio(t, "cosine").fit(known).scores(new.vectors)
    by_distance = Rocchio(t, "euclidean").fit(known).scores(new.vectors)
    assert by_cosine == pytest.approx(cosine_similarity(new.vectors, prototypes), abs=1e-5)
    assert 1 - by_distance == pytest.approx(euclidean_distances(new.vectors, prototypes) ** 2, abs=1e-5)


@given(st.integers(1, 399))
def test_class_sums_are_exactly_the_same_however_the_rows_are_split(problem, cut):
    known, _ = problem
    first, second = (Examples(known.vectors[rows], known.labels[rows], 4) for rows in np.s_[:cut, cut:])
    summed = second.sums + first.sums
    assert np.array_equal(summed.inside, known.sums.inside)
    assert np.array_equal(summed.sizes, known.sums.sizes)


def liblinear(cost):
    return LinearSVC(C=cost, intercept_scaling=0.1**0.5, tol=1e-8, max_iter=100_000)


@pytest.mark.parametrize("cost", [0.1, 1, 10])
def test_the_plain_svm_reaches_liblinears_solution(problem, cost):
    known, new = problem
    expected = liblinear(cost).fit(known.vectors, known.labels).decision_function(new.vectors)
    found = LinearSvm(cost, emphasis=0, tolerance=1e-4).fit(known).scores(new.vectors)
    assert found == pytest.approx(expected, abs=2e-3)


def test_emphasis_is_liblinear_on_features_scaled_by_their_bayes_ratio(problem):
    known, new = problem
    two_classes = Examples(known.vectors, (known.labels == 1).astype(int), 2)
    ratios = np.diff(
        MultinomialNB(alpha=0.1).fit(known.vectors, two_classes.labels).feature_log_prob_, axis=0
    )
    scales = np.abs(ratios) * np.sqrt(len(known) / ((known.vectors.toarray() * ratios) ** 2).sum())
    peer = liblinear(1).fit(known.vectors.toarray() * scales, two_classes.labels)
    expected = peer.decision_function(new.vectors.toarray() * scales)
    found = LinearSvm(emphasis=2, tolerance=1e-4).fit(two_classes).scores(new.vectors)
    assert found == pytest.approx(np.stack([-expected, expected], axis=1), abs=2e-3)


def test_the_rbf_svm_solves_its_dual(problem):
    known, new = problem
    signs = np.where(known.labels == 2, 1, -1)
    # min a'Qa / 2 - sum(a) for a >= 0 is a least-squares problem in Q's Cholesky factor.
    kernel = rbf_kernel(known.vectors.toarray().astype(float), gamma=0.7)
    factor = np.linalg.cholesky(kernel * np.outer(signs, signs) + np.eye(len(signs)) / (2 * 3))
    duals, _ = optimize.nnls(factor.T, np.linalg.solve(factor, np.ones(len(signs))))
    expected = rbf_kernel(new.vectors, known.vectors, gamma=0.7) @ (duals * signs)
    found = RbfSvm(cost=3, gamma=0.7, tolerance=1e-4).fit(known).scores(new.vectors)
    assert found[:, 2] == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("estimator", [RbfSvm(), Network((32,)), Network((32, 16))], ids=str)
def test_the_non_linear_classifiers_learn_exclusive_or(estimator):
    corners, labels = [[1, 0, 1, 0], [0, 1, 0, 1], [1, 0, 0, 1], [0, 1, 1, 0]], [0, 0, 1, 1]
    examples = examples_of(corners * 5, labels * 5)
    assert estimator.fit(examples).scores(examples.vectors).argmax(axis=1).tolist() == labels * 5


@pytest.mark.filterwarnings("ignore:Stochastic Optimizer")
def test_the_network_is_as_accurate_as_scikit_learns(problem):
    known, new = problem
    expected = MLPClassifier(random_state=0).fit(known.vectors, known.labels).score(new.vectors, new.labels)
    assert (Network().fit(known).scores(new.vectors).argmax(axis=1) == new.labels).mean() > expected - 0.02


def test_a_network_that_would_not_fit_in_memory_is_refused():
    examples = Examples(sparse.csr_array((2, 1_000_000), dtype=np.float32), np.arange(2), 2)
    with pytest.raises(InputError, match="lower --hidden"):
        Network((4096,)).fit(examples)


@pytest.mark.parametrize(
    ("rule", "peer"),
    [
        (Knn(7, "majority"), {"metric": "cosine"}),
        (Knn(7, "weighted"), {"metric": "cosine", "weights": lambda distances: 1 - distances}),
        (Knn(7, "weighted", Minkowski(1)), {"p": 1, "weights": "distance"}),
        (Knn(7, "weighted", Minkowski(3)), {"p": 3, "weights": "distance"}),
    ],
)
def test_knn_shares_the_vote_as_scikit_learn_does(problem, rule, peer):
    known, new = problem
    # Whole counts give ties, which the two would break differently.
    vectors = known.vectors.copy()
    vectors.data *= np.random.default_rng(0).uniform(0.9, 1.1, vectors.nnz).astype(np.float32)
    expected = KNeighborsClassifier(7, **peer).fit(vectors.toarray(), known.labels)
    shares = np.exp(rule.fit(Examples(vectors, known.labels, 4)).scores(new.vectors))
    assert shares - shares.min() == pytest.approx(expected.predict_proba(new.vectors.toarray()), abs=1e-4)


def test_a_tied_vote_goes_to_the_nearer_neighbour():
    examples = examples_of([[1, 0], [0, 1]], [0, 1])
    scores = Knn(2, "majority").fit(examples).scores(examples_of([[1, 2], [2, 1]], [0, 0]).vectors)
    assert scores.argmax(axis=1).tolist() == [1, 0]


def test_an_empty_document_does_not_vote():
    examples = examples_of([[0, 0, 0], [1, 1, 0]], [0, 1])
    model = Knn(1, measure=Minkowski(2)).fit(examples)
    assert model.scores(examples_of([[0, 1, 1]], [0]).vectors / 10).argmax() == 1


def test_a_blend_scores_as_the_sum_of_its_parts(problem):
    known, new = problem
    parts = [(0.3, Bayes().fit(known)), (2.0, LinearSvm().fit(known))]
    expected = sum(weight * model.scores(new.vectors) for weight, model in parts)
    assert np.diff(Linear.blend(parts).scores(new.vectors)) == pytest.approx(np.diff(expected), abs=1e-4)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=str)
def test_a_row_scores_the_same_alone_as_in_a_batch(problem, estimator):
    known, new = problem
    model = estimator.fit(known)
    alone = np.concatenate([model.scores(new.vectors[[row]]) for row in range(20)])
    assert np.array_equal(alone, model.scores(new.vectors)[:20])


@pytest.mark.parametrize("svm", [LinearSvm, RbfSvm])
def test_threads_change_nothing(problem, svm):
    known, new = problem
    assert np.array_equal(*(svm(threads=threads).fit(known).scores(new.vectors) for threads in (1, 3)))


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=str)
@pytest.mark.parametrize("rows", [[[1, 0], [0, 1]], [[0, 0], [0, 0]], [[], []]])
def test_a_fold_may_lack_a_class_or_any_feature(estimator, rows):
    examples = examples_of(rows, [0, 2], classes=3)
    scores = estimator.fit(examples).scores(examples.vectors)
    assert np.isfinite(scores).all()
    assert not examples.vectors.nnz or scores.argmax(axis=1).tolist() == [0, 2]
