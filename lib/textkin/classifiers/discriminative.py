"""The discriminative terms of each class, whichever classifier is used."""

import numpy as np

from textkin.arrays import Ints
from textkin.classifiers.bayes import log_ratios
from textkin.classifiers.examples import ClassSums


def discriminative_columns(sums: ClassSums, terms: int, count: int) -> list[Ints]:
    """For each class, the terms that add most to its divergence from the rest. They are the first columns.

    A term must be both common in the class and rare outside it.
    """
    columns, total = [], sums.total[:terms]
    for inside in sums.inside[:, :terms]:
        used = np.flatnonzero(inside)
        gains = inside[used] * log_ratios(inside, total - inside)[used]
        best = np.argsort(-gains, kind="stable")[:count]
        columns.append(used[best[gains[best] > 0]])
    return columns
