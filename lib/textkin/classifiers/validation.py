"""Trying classifiers on held-out documents, to choose among them and to calibrate them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from textkin.arrays import Floats, Ints
from textkin.classifiers.calibration import Calibration, fit_blend, log_loss
from textkin.classifiers.examples import Estimator
from textkin.classifiers.sample import Sample
from textkin.vectors.features import FeatureConfig

# In log likelihood. On a handful of documents, dropping the rare features can win by luck and leave nothing.
_MIN_DF_PENALTY = 2.0
# Validation says nothing of texts that are much less known than the held-out ones were.
_TRUSTED_SHARE_OF_USUAL = 0.75


@dataclass(frozen=True)
class Trial:
    """A classifier or a blend of them, and how it did on the held-out documents."""

    name: str
    config: FeatureConfig
    weights: dict[Estimator, float]  # the weight of each one's scores in the blend
    calibration: Calibration  # of the blended scores
    predicted: Ints  # NO_CLASS where it knew too little of the document
    confidence: Floats
    accuracy: float  # of the labels that it gave
    loss: float
    influences: dict[Estimator, float]  # how far each one's weighted scores differ between classes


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
    fold_scores, fold_shares = zip(
        *(_hold_out(sample, *split, config, estimators) for split in splits), strict=True
    )
    known_shares = np.concatenate(fold_shares)
    scores = {each: np.concatenate([fold[each] for fold in fold_scores]) for each in estimators}
    blends = [{estimator: scores[estimator]} for estimator in estimators]
    if len(scores) > 1:
        blends.append(scores)
    uncalibrated = Calibration(
        sizes,
        phrase_keys=sample.phrase_keys(everything),
        least_trusted=_TRUSTED_SHARE_OF_USUAL * float(np.median(known_shares)),
    )
    return [_calibrate(config, blend, known_shares, labels, uncalibrated) for blend in blends]


def choose(trials: Sequence[Trial]) -> Trial:
    """By log loss, which is steadier than accuracy."""

    def cost(trial: Trial) -> float:
        return trial.loss * len(trial.predicted) + _MIN_DF_PENALTY * (trial.config.min_df > 1)

    return min(trials, key=cost)


def _hold_out(
    sample: Sample, training: Ints, held_out: Ints, config: FeatureConfig, estimators: Sequence[Estimator]
) -> tuple[dict[Estimator, Floats], Floats]:
    """Each estimator's scores of the held-out documents, and their known shares."""
    space = sample.space(training, config)
    known, new = sample.examples(space, training, held_out)
    scores = {estimator: estimator.fit(known).scores(new.vectors) for estimator in estimators}
    return scores, sample.known_shares(space, training, held_out) * (np.diff(new.vectors.indptr) > 0)


def _calibrate(
    config: FeatureConfig,
    scores: dict[Estimator, Floats],
    known_shares: Floats,
    labels: Ints,
    uncalibrated: Calibration,
) -> Trial:
    is_familiar = known_shares > 0
    fitted = fit_blend([each[is_familiar] for each in scores.values()], labels[is_familiar])
    weights = {estimator: float(weight) for estimator, weight in zip(scores, fitted, strict=True) if weight}
    blended = np.sum([weight * scores[each].astype(np.float64) for each, weight in weights.items()], axis=0)
    calibration = uncalibrated.fit(blended[is_familiar], labels[is_familiar])
    predicted, confidence = calibration.decide(blended, known_shares)
    loss = log_loss(calibration.probabilities(blended, is_familiar), labels)
    name = str(*scores) if len(scores) == 1 else "blend"
    accuracy = float((predicted == labels).sum() / max(is_familiar.sum(), 1))
    influences = {each: weight * float(scores[each].std(axis=1).mean()) for each, weight in weights.items()}
    return Trial(name, config, weights, calibration, predicted, confidence, accuracy, loss, influences)
