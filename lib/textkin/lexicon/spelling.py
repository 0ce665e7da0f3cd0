"""Describing terms by their characters."""

import numpy as np
import pyarrow as pa
from scipy import sparse

from textkin.arrays import MIXER, Ints, offsets_of, row_numbers
from textkin.text.characters import HAN, LETTER, fold_texts

# A Chinese character means about as much as four or five letters.
_GRAMS = ((HAN, 1), (HAN, 2), (LETTER, 5))
_SPACE = ord(" ")


def character_grams(spelled: list[str]) -> tuple[sparse.csr_array, Ints]:
    """Which runs of characters each term holds, and each run's length. Spaces mark the ends of words."""
    padded = [f" {term} " for term in spelled]
    joined = "".join(padded) + "\0" * max(length for _, length in _GRAMS)
    folded = fold_texts(pa.array([joined], pa.large_string()))
    points, kinds = folded.points, folded.kinds
    term_at = row_numbers(offsets_of(np.array([len(term) for term in padded], int)))
    blocks, lengths = [], []
    for kind, length in _GRAMS:
        starts = np.arange(len(term_at))
        for step in range(length):
            is_end = kind == LETTER and step in (0, length - 1)
            starts = starts[(kinds[starts + step] == kind) | (is_end & (points[starts + step] == _SPACE))]
        hashes = np.zeros(len(starts), np.uint64)
        for step in range(length):
            hashes = hashes * MIXER + points[starts + step]
        distinct, columns = np.unique(hashes, return_inverse=True)
        cells = np.ones(len(starts), np.float32), (term_at[starts], columns.astype(np.int32))
        blocks.append(sparse.csr_array(cells, shape=(len(spelled), len(distinct))).sign())
        lengths.append(np.full(len(distinct), length))
    return sparse.hstack(blocks, format="csr"), np.concatenate(lengths)
