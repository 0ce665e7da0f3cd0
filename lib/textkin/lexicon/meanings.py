"""Describing terms and senses by the words of the glosses around them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow.compute as pc
from scipy import sparse

from textkin.arrays import Bools
from textkin.clustering.algebra import reciprocal, scaled
from textkin.lexicon.matching import shares, word_senses
from textkin.lexicon.spelling import character_grams
from textkin.lexicon.wordnet import Wordnet

# What the synsets one and two links away, and the fields of all those, count beside the sense itself.
_ONE_LINK, _TWO_LINKS, _FIELDS = 1.5, 2.5, 0.8
_ANCESTOR_STEPS, _ANCESTOR_DECAY = 8, 0.8
_KEPT_SYNSETS, _KEPT_FIELDS, _KEPT_WORDS, _KEPT_LOOKALIKES = 100, 20, 200, 60
_LOOKALIKES = 1.5
# Flatter weights make a domain's many faint words count against a family's few strong ones.
_FLATTENING = 0.4


def strongest(matrix: sparse.csr_array, count: int) -> sparse.csr_array:
    """Only the `count` greatest values of each row."""
    matrix = matrix.copy()
    for row in np.flatnonzero(np.diff(matrix.indptr) > count).tolist():
        values = matrix.data[matrix.indptr[row] : matrix.indptr[row + 1]]
        values[np.argsort(values, kind="stable")[:-count]] = 0
    matrix.eliminate_zeros()
    return matrix


def unit_length(matrix: sparse.csr_array) -> sparse.csr_array:
    return scaled(matrix, reciprocal(np.sqrt(matrix.power(2).sum(axis=1))))


@dataclass(frozen=True)
class Meanings:
    """The parts of a wordnet that descriptions are made from. A row's result depends on no other row."""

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
            shares(wordnet.links + directed + directed.T),
            shares(wordnet.parents) * np.float32(_ANCESTOR_DECAY),
            wordnet.topics + sparse.diags_array(is_field, format="csr"),
        )

    def describe(self, senses: sparse.csr_array) -> sparse.csr_array:
        """For each row of weighted synsets, the weighted words of their glosses and their neighbours'."""
        near = strongest(senses @ self.neighbors, _KEPT_SYNSETS)
        far = strongest(near @ self.neighbors, _KEPT_SYNSETS)
        lineage = above = senses
        for _ in range(_ANCESTOR_STEPS):
            above = above @ self.parents
            lineage = lineage + above
        fields = strongest((lineage + near + far) @ self.fields, _KEPT_FIELDS)
        context = senses + _ONE_LINK * near + _TWO_LINKS * far + _FIELDS * fields
        return strongest(context @ self.glosses, _KEPT_WORDS).power(_FLATTENING).sorted_indices()


@dataclass(frozen=True)
class Lookalikes:
    """Chinese words that share characters tend to share a field, so they can speak for an unknown term."""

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
        """The senses of these rows' terms, with those of their lookalikes."""
        borrowed = strongest(self.grams[rows] @ self.words, _KEPT_LOOKALIKES) @ self.senses
        return unit_length(senses) + _LOOKALIKES * unit_length(borrowed)
