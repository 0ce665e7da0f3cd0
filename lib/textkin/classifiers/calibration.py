"""Turning a classifier's scores into probabilities, fitted on held-out documents.

Temperature scaling gives every class a probability. Platt scaling then corrects the winner's, since one
temperature cannot suit both the clear cases and the close ones. Neither changes which class wins.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from textkin.arrays import Bools, Floats, Ints, softmax

NO_CLASS = -1

# L2 penalties, for when few documents are held out: towards an even blend, and towards no Platt correction.
_BLEND_PENALTY = 5.0
_PLATT_PENALTIES = (16.0, 6.0)
_LEAST_WEIGHT = 1e-3
_MOST_CELLS = 1_000_000  # of scores: enough to fit a few numbers on
_MOST_STEPS = 50
_CONFIDENCE_BINS = 15


def log_loss(probabilities: Floats, labels: Ints) -> float:
    """The mean of -ln P(true class)."""
    return float(-np.log(np.maximum(probabilities[np.arange(len(labels)), labels], 1e-15)).mean())


def calibration_error(confidence: Floats, correct: Bools) -> float:
    """The expected calibration error: the mean gap between confidence and accuracy, in equal-width bins."""
    bins = np.minimum(confidence * _CONFIDENCE_BINS, _CONFIDENCE_BINS - 1).astype(np.int64)
    return float(np.abs(np.bincount(bins, confidence - correct)).sum() / len(correct))


@dataclass(frozen=True)
class Calibration:
    class_sizes: list[int]
    scale: float = 1.0  # of the scores: the inverse of a temperature
    slope: float = 1.0  # of the winner's log odds
    intercept: float = 0.0
    phrase_keys: Sequence[int] = ()  # of the training documents that have no content: see `familiarity`
    least_trusted: float = 0.0  # a document with a smaller known share has its score lowered in proportion

    def fit(self, scores: Floats, labels: Ints) -> Self:
        """Fits Platt's slope and intercept, to scores that `fit_blend` has already scaled."""
        odds = _winners_log_odds(softmax(scores))
        inputs = np.zeros((len(labels), 2, 2))
        inputs[:, 1, 0], inputs[:, 1, 1] = odds, 1
        correct = (scores.argmax(axis=1) == labels).astype(np.int64)
        start, minima = np.array([1.0, 0.0]), np.array([_LEAST_WEIGHT, -np.inf])
        slope, intercept = _fit_logistic(inputs, correct, start, np.diag(_PLATT_PENALTIES), minima).tolist()
        return replace(self, slope=slope, intercept=intercept)

    def lowered_to(self, accuracy: float, confidence: Floats) -> Self:
        """Such that the mean of these confidences, which it gave, would be at most `accuracy`."""
        odds = (1 - (clipped := confidence.clip(1e-9, 1 - 1e-9))) / clipped
        shifts = (
            shift for shift in np.arange(0, 20, 0.1) if np.mean(1 / (1 + odds * np.exp(shift))) <= accuracy
        )
        return replace(self, intercept=self.intercept - float(next(shifts, 0)))

    def probabilities(self, scores: Floats, is_familiar: Bools) -> Floats:
        """Each class's probability. An unfamiliar document gets the class priors."""
        priors = np.divide(self.class_sizes, sum(self.class_sizes))
        return np.where(is_familiar[:, None], softmax(self.scale * scores.astype(np.float64)), priors)

    def decide(self, scores: Floats, known_shares: Floats) -> tuple[Ints, Floats]:
        """Each document's class, and the probability that it is right. NO_CLASS and 0 if it is unfamiliar."""
        is_familiar = known_shares > 0
        probabilities = self.probabilities(scores, is_familiar)
        corrected = 1 / (1 + np.exp(-self.slope * _winners_log_odds(probabilities) - self.intercept))
        trust = np.minimum(known_shares / self.least_trusted, 1) if self.least_trusted else is_familiar
        return np.where(is_familiar, probabilities.argmax(axis=1), NO_CLASS), corrected * trust


def _winners_log_odds(probabilities: Floats) -> Floats:
    top = np.minimum(probabilities.max(axis=1), 1 - 1e-9)
    return np.log(top / (1 - top))


def fit_blend(scores: list[Floats], labels: Ints) -> Floats:
    """Non-negative weights for the classifiers, which minimise the log loss of softmax(weighted sum)."""
    models = len(scores)
    if not len(labels):
        return np.full(models, _LEAST_WEIGHT)
    stride = -(-scores[0].size // _MOST_CELLS)
    inputs = np.stack([each[::stride] for each in scores], axis=-1).astype(np.float64)
    inputs -= inputs.mean(axis=1, keepdims=True)
    deviations = np.sqrt((inputs**2).mean(axis=(0, 1)))
    deviations[deviations < 1e-9] = 1
    penalties = _BLEND_PENALTY * (np.eye(models) - 1 / models) + 1e-6 * np.eye(models)
    even = np.full(models, 1 / models)
    weights = _fit_logistic(inputs / deviations, labels[::stride], even, penalties, minima=np.zeros(models))
    # Where validation finds no skill the scores still pick the class, with no more confidence than chance.
    return (weights if weights.any() else even * _LEAST_WEIGHT) / deviations


def _fit_logistic(inputs: Floats, labels: Ints, start: Floats, penalties: Floats, minima: Floats) -> Floats:
    """Logistic regression on documents x classes x variables, by Newton's method.

    SciPy's optimisers take longer to import than this takes to run; scikit-learn has no bounds or priors.
    """
    documents, classes, _ = inputs.shape
    # Laplace's rule: n right answers out of n do not make the next one certain.
    smoothing = 1 / (documents + 2)
    targets = np.full((documents, classes), smoothing / (classes - 1))
    targets[np.arange(documents), labels] = 1 - smoothing
    wanted = np.einsum("dc,dcv->v", targets, inputs)

    def loss(weights: Floats) -> float:
        scores = np.einsum("dcv,v->dc", inputs, weights)
        top = scores.max(axis=1)
        normalizers = top + np.log(np.exp(scores - top[:, None]).sum(axis=1))
        return normalizers.sum() - wanted @ weights + (weights - start) @ penalties @ (weights - start) / 2

    weights, best_loss = start, loss(start)
    for _ in range(_MOST_STEPS):
        weighted = inputs * softmax(np.einsum("dcv,v->dc", inputs, weights))[..., None]
        expected = weighted.sum(axis=1)
        gradient = expected.sum(axis=0) - wanted + penalties @ (weights - start)
        hessian = np.einsum("dcv,dcw->vw", weighted, inputs) - np.einsum("dv,dw->vw", expected, expected)
        free = (weights > minima) | (gradient < 0)
        step = np.zeros(len(weights))
        step[free] = np.linalg.solve((hessian + penalties)[np.ix_(free, free)], -gradient[free])
        if -gradient @ step < 1e-4:
            break
        trials = (np.maximum(weights + step / 2**halvings, minima) for halvings in range(30))
        better = next(((trial, found) for trial in trials if (found := loss(trial)) < best_loss), None)
        if better is None:
            break
        weights, best_loss = better
    return weights
