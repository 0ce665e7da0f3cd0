"""The terms that tell each class from the others, whichever classifier is used."""

import numpy as np

from textkin.arrays import Ints
from textkin.classifiers.bayes import log_likelihoods
from textkin.classifiers.examples import ClassSums

_ALPHA = 0.1


def discriminative_columns(sums: ClassSums, terms: int, count: int) -> list[Ints]:
    """For each class, the terms that add most to its divergence from the rest. They are the first columns.

    A term must be both common in the class and rare outside it.
    """
    columns, total = [], sums.total[:terms]
    for inside in sums.inside[:, :terms]:
        used = np.flatnonzero(inside)
        ratios = log_likelihoods(inside, _ALPHA) - log_likelihoods(total - inside, _ALPHA)
        worth = inside[used] * ratios[used]
        best = np.argsort(-worth, kind="stable")[:count]
        columns.append(used[best[worth[best] > 0]])
    return columns
