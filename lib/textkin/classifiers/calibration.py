"""Turning scores into probabilities, by what they were worth on held-out documents.

Temperature scaling gives every class a probability. Platt scaling then corrects the winner's, since one
temperature cannot suit both the clear cases and the close ones. Neither changes which class wins.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from textkin.arrays import Bools, Floats, Ints

NO_CLASS = -1

# A few documents cannot settle much, so straying from even shares, or from no correction, has a price.
_UNEVENNESS_PRICE = 5.0
_CORRECTION_PRICES = (16.0, 6.0)
_LEAST_SHARE = 1e-3
_MOST_CELLS = 1_000_000  # of scores: enough to fit a few numbers on
_MOST_STEPS = 50
_CONFIDENCE_BINS = 15


def softmax(scores: Floats) -> Floats:
    raised = np.exp(scores - scores.max(axis=1, keepdims=True))
    return raised / raised.sum(axis=1, keepdims=True)


def log_loss(chances: Floats, labels: Ints) -> float:
    """The mean of -ln P(true class)."""
    return float(-np.log(np.maximum(chances[np.arange(len(labels)), labels], 1e-15)).mean())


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
    phrase_keys: Sequence[int] = ()  # which documents without content it holds for: see `familiarity`
    least_trusted: float = 0.0  # a document with a smaller known share has its score lowered in proportion

    def fit(self, scores: Floats, labels: Ints) -> Self:
        """With the correction for scores that `fit_shares` has already scaled."""
        odds = _winners_log_odds(softmax(scores))
        evidence = np.zeros((len(labels), 2, 2))
        evidence[:, 1, 0], evidence[:, 1, 1] = odds, 1
        correct = (scores.argmax(axis=1) == labels).astype(np.int64)
        start, floors = np.array([1.0, 0.0]), np.array([_LEAST_SHARE, -np.inf])
        slope, intercept = _regress(evidence, correct, start, np.diag(_CORRECTION_PRICES), floors).tolist()
        return replace(self, slope=slope, intercept=intercept)

    def chances(self, scores: Floats, is_familiar: Bools) -> Floats:
        """Each class's probability. Of an unfamiliar document, only the classes' sizes tell."""
        priors = np.divide(self.class_sizes, sum(self.class_sizes))
        return np.where(is_familiar[:, None], softmax(self.scale * scores.astype(np.float64)), priors)

    def decide(self, scores: Floats, known_shares: Floats) -> tuple[Ints, Floats]:
        """Each document's class, and the probability that it is right. NO_CLASS and 0 if it is unfamiliar."""
        is_familiar = known_shares > 0
        chances = self.chances(scores, is_familiar)
        corrected = 1 / (1 + np.exp(-self.slope * _winners_log_odds(chances) - self.intercept))
        trust = np.minimum(known_shares / self.least_trusted, 1) if self.least_trusted else is_familiar
        return np.where(is_familiar, chances.argmax(axis=1), NO_CLASS), corrected * trust


def _winners_log_odds(chances: Floats) -> Floats:
    top = np.minimum(chances.max(axis=1), 1 - 1e-9)
    return np.log(top / (1 - top))


def fit_shares(scores: list[Floats], labels: Ints) -> Floats:
    """The share of each classifier, none negative, that gives softmax(sum(share * scores)) the least loss."""
    members = len(scores)
    if not len(labels):
        return np.full(members, _LEAST_SHARE)
    stride = -(-scores[0].size // _MOST_CELLS)
    evidence = np.stack([each[::stride] for each in scores], axis=-1).astype(np.float64)
    evidence -= evidence.mean(axis=1, keepdims=True)
    spreads = np.sqrt((evidence**2).mean(axis=(0, 1)))
    spreads[spreads < 1e-9] = 1
    prices = _UNEVENNESS_PRICE * (np.eye(members) - 1 / members) + 1e-6 * np.eye(members)
    even = np.full(members, 1 / members)
    shares = _regress(evidence / spreads, labels[::stride], even, prices, floors=np.zeros(members))
    # Where validation finds no skill the scores still pick the class, with no more confidence than chance.
    return (shares if shares.any() else even * _LEAST_SHARE) / spreads


def _regress(evidence: Floats, labels: Ints, start: Floats, prices: Floats, floors: Floats) -> Floats:
    """Logistic regression on documents x classes x variables, by Newton's method.

    SciPy's optimisers would take longer to import than this takes to run.
    """
    documents, classes, _ = evidence.shape
    # Laplace's rule: n right answers out of n do not make the next one certain.
    doubt = 1 / (documents + 2)
    targets = np.full((documents, classes), doubt / (classes - 1))
    targets[np.arange(documents), labels] = 1 - doubt
    wanted = np.einsum("dc,dcv->v", targets, evidence)

    def loss(weights: Floats) -> float:
        scores = np.einsum("dcv,v->dc", evidence, weights)
        top = scores.max(axis=1)
        normalizers = top + np.log(np.exp(scores - top[:, None]).sum(axis=1))
        return normalizers.sum() - wanted @ weights + (weights - start) @ prices @ (weights - start) / 2

    weights, least = start, loss(start)
    for _ in range(_MOST_STEPS):
        weighted = evidence * softmax(np.einsum("dcv,v->dc", evidence, weights))[..., None]
        expected = weighted.sum(axis=1)
        slope = expected.sum(axis=0) - wanted + prices @ (weights - start)
        curvature = np.einsum("dcv,dcw->vw", weighted, evidence) - np.einsum("dv,dw->vw", expected, expected)
        free = (weights > floors) | (slope < 0)
        step = np.zeros(len(weights))
        step[free] = np.linalg.solve((curvature + prices)[np.ix_(free, free)], -slope[free])
        if -slope @ step < 1e-4:
            break
        trials = (np.maximum(weights + step / 2**halvings, floors) for halvings in range(30))
        better = next(((trial, found) for trial in trials if (found := loss(trial)) < least), None)
        if better is None:
            break
        weights, least = better
    return weights
