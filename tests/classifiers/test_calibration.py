import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from textkin.classifiers.calibration import NO_CLASS, Calibration, calibration_error, fit_blend


def draw(scores, random):
    """Labels whose true probabilities are softmax(scores)."""
    return (scores + random.gumbel(size=scores.shape)).argmax(axis=1)


def test_the_weights_recover_the_blend_that_made_the_labels():
    random = np.random.default_rng(0)
    first, second, misleading = random.normal(size=(3, 20_000, 4))
    labels = draw(2 * first + 0.5 * second - misleading / 5, random)
    weights = fit_blend([first, 100 * second, misleading], labels)
    assert weights[:2] == pytest.approx([2, 0.005], rel=0.06)
    assert weights[2] == 0


def test_scores_that_no_temperature_suits_are_corrected():
    random = np.random.default_rng(0)
    scores = random.normal(size=(20_000, 10))
    labels = draw(3 * scores, random)
    scores *= np.exp(random.normal(size=(len(scores), 1)))
    scores *= fit_blend([scores], labels)
    correct = scores.argmax(axis=1) == labels
    _, confidence = Calibration([1] * 10).fit(scores, labels).decide(scores, np.ones(len(scores), bool))
    assert (
        calibration_error(confidence, correct)
        < 0.04
        < 0.1
        < calibration_error(softmax(scores, 1).max(1), correct)
    )


@given(st.integers(0, 1000), st.integers(0, 12), st.integers(2, 4))
def test_calibration_never_changes_the_winner_or_claims_certainty(seed, documents, classes):
    random = np.random.default_rng(seed)
    scores, labels = random.normal(size=(documents, classes)), random.integers(classes, size=documents)
    scaled = scores * fit_blend([scores], labels)
    winners, confidence = (
        Calibration([1] * classes).fit(scaled, labels).decide(scaled, np.ones(documents, bool))
    )
    assert np.array_equal(winners, scores.argmax(axis=1))
    assert ((confidence > 0) & (confidence < 1)).all()


def test_a_few_right_answers_give_only_modest_confidence():
    labels = np.arange(8) % 2
    scores = np.eye(2)[labels]
    assert softmax(scores * fit_blend([scores], labels), 1).max() == pytest.approx(9 / 10, abs=1e-3)


def test_an_unfamiliar_document_gets_no_class():
    winners, confidence = Calibration([1, 3], slope=2).decide(np.array([[5.0, 0]]), np.array([False]))
    assert (winners[0], confidence[0]) == (NO_CLASS, 0)


def test_a_document_that_is_much_less_known_than_usual_keeps_its_class_with_a_lower_score():
    scores = np.log([[0.9, 0.1]] * 3)
    winners, confidence = Calibration([1, 1], least_trusted=0.6).decide(scores, np.array([1, 0.6, 0.2]))
    assert (winners.tolist(), confidence) == ([0] * 3, pytest.approx([0.9, 0.9, 0.3]))


def test_calibration_error_weighs_each_bin_by_its_size():
    confidence, correct = np.array([1, 1, 1, 0.5]), np.array([True, True, False, True])
    assert calibration_error(confidence, correct) == pytest.approx(3 / 4 * (1 / 3) + 1 / 4 * 0.5)
