"""What the hybrid method reads in a document: its terms and, if texts are short, their Chinese characters."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from textkin.arrays import Floats, Ints, offsets_of
from textkin.clustering.algebra import multiply, scaled, unit_sparse_rows
from textkin.text.characters import is_han, to_points

# Chinese texts with fewer terms than this share too few words, but related words share characters.
_SHORT_TEXT = 100
_CHARACTER_WEIGHT = 0.55


@dataclass(frozen=True)
class HybridFeatures:
    """`rows` has each document's unit vector. Its columns are `terms`, commonest first, then characters."""

    rows: sparse.csr_array
    terms: Ints
    spelling: sparse.csr_array  # terms x characters

    @classmethod
    def of(cls, vectors: sparse.csr_array, words: Sequence[str], most_terms: int) -> Self:
        frequencies = np.bincount(vectors.indices, minlength=vectors.shape[1])
        # This order keeps the busiest rows of every dense factor together in the cache.
        terms = np.argsort(-frequencies, kind="stable")[: min(most_terms, np.count_nonzero(frequencies))]
        rows = vectors[:, terms]
        spelling = sparse.csr_array((len(terms), 0), dtype=np.float32)
        if words and np.median(np.diff(vectors.indptr)) < _SHORT_TEXT:
            spelling = _weighted_spelling([words[term] for term in terms.tolist()], frequencies[terms])
            rows = sparse.hstack([rows, rows @ spelling], format="csr")
        return cls(unit_sparse_rows(rows), terms, spelling)

    def common(self, most_terms: int) -> sparse.csr_array:
        """The rows without all but the commonest terms."""
        if len(self.terms) <= most_terms:
            return self.rows
        return unit_sparse_rows(self.rows[:, np.r_[:most_terms, len(self.terms) : self.rows.shape[1]]])

    def term_weights(self, weights: Floats) -> Floats:
        """Weights of features as weights of terms, which works because features are linear in terms."""
        return weights[: len(self.terms)] + multiply(self.spelling, weights[len(self.terms) :])


def _weighted_spelling(words: list[str], frequencies: Ints) -> sparse.csr_array:
    """The characters of each Chinese word, the rarer ones weighing more."""
    chinese = [word if is_han(word[0]) else "" for word in words]
    characters, codes = np.unique(to_points("".join(chinese)), return_inverse=True)
    offsets = offsets_of(np.array([len(word) for word in chinese], np.int64)).astype(np.int32)
    entries = np.ones(len(codes), np.float32), codes.astype(np.int32), offsets
    spelling = sparse.csr_array(entries, shape=(len(words), len(characters)))
    if not len(characters):
        return spelling
    uses = frequencies @ spelling
    rarity = np.log1p(uses.max() / uses) + 1
    return scaled(spelling, columns=_CHARACTER_WEIGHT * rarity / np.average(rarity, weights=uses))
