"""Choosing which documents to fit on, and which to hold out."""

import numpy as np

from textkin.arrays import Ints, offsets_of

NEVER_HELD_OUT = -1

FOLDS = 5
# Enough to compare and calibrate on: accuracy is then known to about a point.
_ENOUGH_HELD_OUT = 2000


def assign_folds(labels: Ints, fingerprints: Ints, folds: int, seed: int) -> Ints:
    """Each document's fold. Classes are spread evenly, and documents with one fingerprint stay together.

    A class's only text is never held out, since nothing would be left to learn the class from.
    scikit-learn's StratifiedGroupKFold would hold it out, and loops over the groups in Python.
    """
    _, firsts, group_of = np.unique(fingerprints, return_index=True, return_inverse=True)
    group_labels = labels[firsts]
    shuffled = np.random.default_rng(seed).permutation(len(firsts))
    shuffled = shuffled[np.bincount(group_labels)[group_labels[shuffled]] > 1]
    by_class = shuffled[np.argsort(group_labels[shuffled], kind="stable")]
    fold_of_group = np.full(len(firsts), NEVER_HELD_OUT)
    fold_of_group[by_class] = np.arange(len(by_class)) % folds
    return fold_of_group[group_of]


def held_out_rows(labels: Ints, fingerprints: Ints, folds: int | None, seed: int) -> list[Ints]:
    """The rows of each fold. Unless a number is asked for, only as many of five folds as are needed."""
    fold_of = assign_folds(labels, fingerprints, min(folds or FOLDS, len(labels)), seed)
    held_out: list[Ints] = [np.flatnonzero(fold_of == fold) for fold in range(fold_of.max() + 1)]
    if folds:
        return held_out
    return held_out[: np.searchsorted(np.cumsum([len(rows) for rows in held_out]), _ENOUGH_HELD_OUT) + 1]


def sample_rows(labels: Ints, keys: Ints, limit: int, class_sizes: Ints | None = None) -> Ints:
    """At most `limit` rows, in order: a stratified sample by lowest sampling key, with every class.

    `class_sizes` is for rows that are only those of each class with the lowest keys.
    """
    counts = np.bincount(labels)
    sizes = counts if class_sizes is None else class_sizes
    order = np.lexsort((keys, labels))
    ranks = np.arange(len(labels)) - offsets_of(counts)[labels[order]]
    return np.sort(order[np.argsort(ranks / sizes[labels[order]], kind="stable")[:limit]])
