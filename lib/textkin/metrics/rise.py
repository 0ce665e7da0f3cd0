"""How far a topic's share has risen, in standard deviations of what chance would do."""

from statistics import NormalDist

import numpy as np

from textkin.arrays import Floats, Ints

_FALSE_ALARMS = 0.05  # the chance that any topic at all seems to rise where none does
_USUAL_DRIFT = 0.15  # from one period to the next, relative to the share


def rise(sizes: Ints, totals: Ints) -> Floats:
    """Of each topic in the last period, from topics x periods and each period's documents.

    It is the signed root of the G-test of the last period against all before it. A topic whose share has
    always swung by more than chance, as a seasonal one's does, is measured against those swings instead.
    Every share also drifts a little, so a large topic does not lead by its size alone.
    """
    if len(totals) < 2:
        return np.zeros(len(sizes))
    before, total_before = sizes[:, :-1].sum(axis=1, keepdims=True), totals[:-1].sum()
    both = np.column_stack([before, sizes[:, -1]])
    deviance = _deviance(both, np.array([total_before, totals[-1]]))
    dispersion = _deviance(sizes[:, :-1], totals[:-1]) / max(len(totals) - 2, 1)
    chance = dispersion.clip(1) / deviance.clip(1e-12)
    shares = both / [total_before, totals[-1]]
    # Half a document keeps the ratio finite for a topic that is new, or gone.
    ratios = (shares[:, 1] + 0.5 / totals.sum()) / (shares[:, 0] + 0.5 / totals.sum())
    drift = _USUAL_DRIFT**2 / np.square(np.log(ratios)).clip(1e-12)
    return np.sign(ratios - 1) / np.sqrt(chance + drift)


def least_rise(topics: int) -> float:
    """What counts as more than chance, where this many topics each have a chance (Bonferroni)."""
    return NormalDist().inv_cdf(1 - _FALSE_ALARMS / max(topics, 1))


def _deviance(sizes: Ints, totals: Ints) -> Floats:
    """Of each row from one share in all the periods."""

    def part(counts: Ints) -> Floats:
        expected = counts.sum(axis=1, keepdims=True) * totals / totals.sum()
        ratios = np.divide(counts, expected, out=np.ones(counts.shape), where=counts > 0)
        return (np.log(ratios) * counts).sum(axis=1, dtype=float)

    return (2 * (part(sizes) + part(totals - sizes))).clip(0)
