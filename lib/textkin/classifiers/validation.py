"""Trying classifiers on held-out documents, to choose among them and to calibrate them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from textkin.arrays import Floats, Ints
from textkin.classifiers.calibration import Calibration, fit_shares, log_loss
from textkin.classifiers.examples import Estimator
from textkin.classifiers.sample import Sample
from textkin.vectors.features import FeatureConfig

# In log likelihood. On a handful of documents, dropping the rare features can win by luck and leave nothing.
_PRICE_OF_DROPPING = 2.0
# Validation says nothing of texts that are much less known than the held-out ones were.
_TRUSTED_SHARE_OF_USUAL = 0.75


@dataclass(frozen=True)
class Trial:
    """A classifier or a blend of them, and how it did on the held-out documents."""

    name: str
    config: FeatureConfig
    shares: dict[Estimator, float]  # of each one's scores in the calibrated sum
    calibration: Calibration  # of that sum
    predicted: Ints  # NO_CLASS where it knew too little of the document
    confidence: Floats
    accuracy: float  # of the labels that it gave
    loss: float


@dataclass(frozen=True)
class _HeldOut:
    scores: dict[Estimator, Floats]
    known_shares: Floats


def compare(
    sample: Sample, folds: Sequence[Ints], config: FeatureConfig, estimators: Sequence[Estimator]
) -> list[Trial]:
    """A trial of each estimator and last, if there are several, of their blend.

    With no folds, nothing can be held out: the trials are then on the training documents themselves.
    """
    everything = np.arange(len(sample))
    splits = [(np.delete(everything, fold), fold) for fold in folds] or [(everything, everything)]
    labels = sample.labels[np.concatenate([held_out for _, held_out in splits])]
    sizes = np.bincount(sample.labels, minlength=sample.classes).tolist()
    results = [_hold_out(sample, training, held_out, config, estimators) for training, held_out in splits]
    known_shares = np.concatenate([result.known_shares for result in results])
    scores = {
        estimator: np.concatenate([result.scores[estimator] for result in results])
        for estimator in estimators
    }
    teams = [{estimator: scores[estimator]} for estimator in estimators] + (
        [scores] if len(scores) > 1 else []
    )
    uncalibrated = Calibration(
        sizes,
        phrase_keys=sample.phrase_keys(everything),
        least_trusted=_TRUSTED_SHARE_OF_USUAL * float(np.median(known_shares)),
    )
    return [_calibrate(config, team, known_shares, labels, uncalibrated) for team in teams]


def choose(trials: Sequence[Trial]) -> Trial:
    """By log loss, which is steadier than accuracy."""

    def cost(trial: Trial) -> float:
        return trial.loss * len(trial.predicted) + _PRICE_OF_DROPPING * (trial.config.min_df > 1)

    return min(trials, key=cost)


def _hold_out(
    sample: Sample, training: Ints, held_out: Ints, config: FeatureConfig, estimators: Sequence[Estimator]
) -> _HeldOut:
    space = sample.space(training, config)
    known, new = sample.examples(space, training, held_out)
    scores = {estimator: estimator.fit(known).scores(new.vectors) for estimator in estimators}
    return _HeldOut(
        scores, sample.known_shares(space, training, held_out) * (np.diff(new.vectors.indptr) > 0)
    )


def _calibrate(
    config: FeatureConfig,
    scores: dict[Estimator, Floats],
    known_shares: Floats,
    labels: Ints,
    uncalibrated: Calibration,
) -> Trial:
    is_familiar = known_shares > 0
    fitted = fit_shares([each[is_familiar] for each in scores.values()], labels[is_familiar])
    shares = {estimator: float(share) for estimator, share in zip(scores, fitted, strict=True) if share}
    blended = np.sum(
        [share * scores[estimator].astype(np.float64) for estimator, share in shares.items()], axis=0
    )
    calibration = uncalibrated.fit(blended[is_familiar], labels[is_familiar])
    predicted, confidence = calibration.decide(blended, known_shares)
    loss = log_loss(calibration.chances(blended, is_familiar), labels)
    name = str(*scores) if len(scores) == 1 else "blend"
    accuracy = float((predicted == labels).sum() / max(is_familiar.sum(), 1))
    return Trial(name, config, shares, calibration, predicted, confidence, accuracy, loss)
