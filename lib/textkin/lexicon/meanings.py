"""Describing terms and senses by the words of the glosses around them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow.compute as pc
from scipy import sparse

from textkin.arrays import Bools
from textkin.clustering.algebra import scaled, unit_sparse_rows
from textkin.lexicon.matching import unit_sum, word_senses
from textkin.lexicon.spelling import character_grams
from textkin.lexicon.wordnet import Wordnet

# What the synsets one and two links away, and the fields of all those, count beside the sense itself.
_ONE_LINK, _TWO_LINKS, _FIELDS = 1.5, 2.5, 0.8
_ANCESTOR_STEPS, _ANCESTOR_DECAY = 8, 0.8
_KEPT_SYNSETS, _KEPT_FIELDS, _KEPT_WORDS, _KEPT_SIMILAR_WORDS = 100, 20, 200, 60
_BORROWED_WEIGHT = 1.5
# Flatter weights make a domain's many faint words count against a family's few strong ones.
_FLATTENING = 0.4


def keep_largest(matrix: sparse.csr_array, count: int) -> sparse.csr_array:
    """Only the `count` greatest values of each row."""
    matrix = matrix.copy()
    for row in np.flatnonzero(np.diff(matrix.indptr) > count).tolist():
        values = matrix.data[matrix.indptr[row] : matrix.indptr[row + 1]]
        values[np.argsort(values, kind="stable")[:-count]] = 0
    matrix.eliminate_zeros()
    return matrix


@dataclass(frozen=True)
class GlossExpander:
    """Describes senses by their glosses and those of related synsets, as extended Lesk does, row by row."""

    glosses: sparse.csr_array
    neighbors: sparse.csr_array
    parents: sparse.csr_array
    fields: sparse.csr_array

    @classmethod
    def of(cls, wordnet: Wordnet) -> Self:
        directed = wordnet.parents + wordnet.topics
        is_field = (wordnet.topics.sum(axis=0) > 2).astype(np.float32)
        return cls(
            wordnet.glosses,
            unit_sum(wordnet.links + directed + directed.T),
            unit_sum(wordnet.parents) * np.float32(_ANCESTOR_DECAY),
            wordnet.topics + sparse.diags_array(is_field, format="csr"),
        )

    def describe(self, senses: sparse.csr_array) -> sparse.csr_array:
        """For each row of weighted synsets, the weighted words of their glosses and their neighbours'."""
        near = keep_largest(senses @ self.neighbors, _KEPT_SYNSETS)
        far = keep_largest(near @ self.neighbors, _KEPT_SYNSETS)
        lineage = above = senses
        for _ in range(_ANCESTOR_STEPS):
            above = above @ self.parents
            lineage = lineage + above
        fields = keep_largest((lineage + near + far) @ self.fields, _KEPT_FIELDS)
        context = senses + _ONE_LINK * near + _TWO_LINKS * far + _FIELDS * fields
        return keep_largest(context @ self.glosses, _KEPT_WORDS).power(_FLATTENING).sorted_indices()


@dataclass(frozen=True)
class CharacterBackoff:
    """An unknown Chinese term borrows the senses of words with its characters, which often share a field."""

    grams: sparse.csr_array  # terms x grams, weighted
    words: sparse.csr_array  # grams x the wordnet's words
    senses: sparse.csr_array

    @classmethod
    def of(cls, spelled: list[str], is_unknown: Bools, wordnet: Wordnet) -> Self:
        chinese = np.flatnonzero(pc.match_substring_regex(wordnet.words["word"], r"^\p{Han}+$").to_numpy())
        grams, lengths = character_grams([*spelled, *wordnet.words["word"].take(chinese).to_pylist()])
        words = grams[len(spelled) :].T.tocsr()
        uses = np.maximum(np.diff(words.indptr), 1)
        weights = lengths * np.log1p(len(chinese) / uses) / uses**0.8
        of_unknown = scaled(grams[: len(spelled)], is_unknown * 1.0, weights)
        of_unknown.eliminate_zeros()
        return cls(of_unknown, words, word_senses(wordnet)[chinese])

    def add_to(self, senses: sparse.csr_array, rows: slice) -> sparse.csr_array:
        """The senses of these rows' terms, with those of the words that share their characters."""
        borrowed = keep_largest(self.grams[rows] @ self.words, _KEPT_SIMILAR_WORDS) @ self.senses
        return unit_sparse_rows(senses) + _BORROWED_WEIGHT * unit_sparse_rows(borrowed.sorted_indices())
