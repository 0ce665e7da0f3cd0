"""Refining clusters by naive Bayes, and distilling them into a linear model of terms."""

from operator import call

import numpy as np
from scipy import sparse

from textkin.arrays import Floats, Ints, softmax
from textkin.clustering.algebra import multiply
from textkin.clustering.hybrid.discriminant import Components
from textkin.similarity.threads import in_spans, in_threads

_ROUNDS, _ROUNDS_WITH_MEANING = 3, 4
_MEANING_SHARE = 0.4
# Additive smoothing: each feature is taken to be in this many more documents of a cluster of average size.
_PRIOR = 3.0
# The log odds that a typical document's terms give its best cluster over the next.
_TYPICAL_ODDS = 3.0
_NEIGHBOR_SHARE = 0.5
# Added to the probability of the cluster that a document had in the previous run.
_PREVIOUS_BONUS = 0.2
_RIDGE = 3.0
_RIDGE_ROUNDS = 5
_BLOCK = 1_024  # documents


def refine(
    features: sparse.csr_array,
    walk: sparse.csr_array,
    labels: Ints,
    count: int,
    previous: Ints,
    threads: int = 1,
    meaning: Components | None = None,
) -> tuple[Ints, Floats]:
    """New labels and their probabilities, from naive Bayes averaged with the neighbours' probabilities.

    `previous` has each document's cluster in a previous run, which it leaves only for a clearly likelier one.
    With a sentence model's `meaning`, its log odds are added to naive Bayes's.
    """
    bonus = (previous[:, None] == np.arange(count)) * np.float32(_PREVIOUS_BONUS)
    for _ in range(_ROUNDS_WITH_MEANING if meaning else _ROUNDS):
        log_odds = _held_out_log_odds(features, labels, count, threads)
        if meaning:
            of_meaning = meaning.held_out_log_odds(labels, count)
            log_odds *= (1 - _MEANING_SHARE) * inverse_temperature(log_odds)
            log_odds += _MEANING_SHARE * inverse_temperature(of_meaning) * of_meaning
        probabilities = softmax(log_odds * inverse_temperature(log_odds))
        probabilities = (1 - _NEIGHBOR_SHARE) * probabilities + _NEIGHBOR_SHARE * multiply(
            walk, probabilities, threads
        )
        moved = (probabilities + bonus).argmax(axis=1)
        # A cluster that would be left empty keeps its members.
        while not (filled := np.bincount(moved, minlength=count) > 0).all():
            moved = np.where(filled[labels], moved, labels)
        labels = moved
    return labels, probabilities[np.arange(len(labels)), labels]


def distil(features: sparse.csr_array, labels: Ints, scores: Floats, count: int, threads: int = 1) -> Floats:
    """Features x clusters: log odds that give these labels without the neighbours' help.

    Naive Bayes and ridge regression err differently, and their sum places new documents better than either.
    """
    targets = (labels[:, None] == np.arange(count)) * scores[:, None].astype(np.float32)
    fits = [
        lambda: ridge(features, targets - targets.mean(axis=1, keepdims=True), threads),
        lambda: _log_odds(_smoothed_counts(features, labels, count)),
    ]
    parts = [(part, multiply(features, part, threads)) for part in in_threads(call, fits, threads)]
    spreads = [float(log_odds.std()) or 1.0 for _, log_odds in parts]
    weights, log_odds = (
        first / spreads[0] + second / spreads[1] for first, second in zip(*parts, strict=True)
    )
    return weights * inverse_temperature(log_odds)


def _held_out_log_odds(features: sparse.csr_array, labels: Ints, count: int, threads: int) -> Floats:
    """Leave-one-out log odds. Otherwise a document's own rare words would hold it where it started."""
    counts = _smoothed_counts(features, labels, count)
    log_odds, totals = multiply(features, _log_odds(counts), threads), counts.sum(axis=0)

    def leave_out(start: int, stop: int) -> None:
        rows, own = features[start:stop], labels[start:stop]
        lengths = rows.sum(axis=1)
        own_length = lengths * np.log((1 - lengths / totals[own]).clip(1e-6))
        rows.data *= np.log((1 - rows.data / counts.take(_cells(rows, own, count))).clip(1e-6))
        log_odds[np.arange(start, stop), own] += rows.sum(axis=1) - own_length

    in_spans(leave_out, len(labels), _BLOCK, threads)
    return log_odds


def _cells(features: sparse.csr_array, labels: Ints, count: int) -> Ints:
    """For each entry, its place in a flat features x clusters table."""
    return features.indices * np.int64(count) + np.repeat(labels, np.diff(features.indptr))


def _smoothed_counts(features: sparse.csr_array, labels: Ints, count: int) -> Floats:
    cells = _cells(features, labels, count)
    counts = np.bincount(cells, features.data, features.shape[1] * count).reshape(-1, count)
    # In proportion to size, or the prior would make small clusters the likeliest home of every rare word.
    shares = (counts.sum(axis=0) / counts.sum()).clip(1e-6)
    return (counts + _PRIOR * features.data.mean() * count * shares).astype(np.float32)


def _log_odds(counts: Floats) -> Floats:
    logs = np.log(counts / counts.sum(axis=0, dtype=np.float64).astype(np.float32))
    return logs - logs.mean(axis=1, keepdims=True)


def inverse_temperature(log_odds: Floats) -> float:
    """Naive Bayes is far too sure of itself, and by a factor that depends on the corpus."""
    best_two = np.sort(log_odds, axis=1)[:, -2:]
    return _TYPICAL_ODDS / max(float(np.median(best_two[:, -1] - best_two[:, 0])), 1e-3)


def ridge(rows: sparse.csr_array, targets: Floats, threads: int, rounds: int = _RIDGE_ROUNDS) -> Floats:
    """Conjugate gradients on the dual problem, for every column of `targets` at once."""
    columns = rows.T.tocsr()
    weights = np.zeros((rows.shape[1], targets.shape[1]), np.float32)
    residual, direction = targets, targets
    for _ in range(rounds):
        update = multiply(columns, direction, threads)
        image = multiply(rows, update, threads) + _RIDGE * direction
        error = np.square(residual).sum(axis=0).clip(1e-20)
        step = error / (direction * image).sum(axis=0).clip(1e-20)
        weights += step * update
        residual = residual - step * image
        direction = residual + np.square(residual).sum(axis=0) / error * direction
    return weights
