"""Comparing each sense of a term with the domains, so that a term with several senses can be in several."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from textkin.arrays import Bools, Floats, Ints, row_numbers
from textkin.clustering.algebra import membership, multiply, reciprocal, scaled, unit_sparse_rows
from textkin.lexicon.meanings import GlossExpander, keep_largest
from textkin.lexicon.term_vectors import TermVectors
from textkin.lexicon.wordnet import NO_SENSE

# How well a sense must fit a further domain, where that domain's median member has a fit of 1. The sense
# behind the first domain must fit better, since it has a domain already.
_OTHER_SENSE, _SAME_SENSE = 0.46, 1.1
# It must also fit there about as well as in the term's first domain.
_LEAST_RATIO = 0.9
# Of a word's twenty senses one will fit by chance, so a rare sense must fit better.
_RARITY = 0.15
_PARTS_CONSIDERED = 4


class Placements(NamedTuple):
    """One row for each membership of a term, and the sense behind it."""

    terms: Ints
    domains: Ints
    scores: Floats
    synsets: Ints  # NO_SENSE where there is none

    def where(self, rows: Bools | Ints) -> Placements:
        return Placements(self.terms[rows], self.domains[rows], self.scores[rows], self.synsets[rows])

    @staticmethod
    def join(parts: Iterable[Placements]) -> Placements:
        return Placements(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class SenseAssigner:
    sums: Floats  # gloss words x domains
    scales: Floats  # for each domain, what makes its median member's fit 1
    gloss_weights: Floats

    @classmethod
    def of(cls, vectors: TermVectors, domains: Ints, count: int) -> Self:
        sums = (membership(domains, count) @ vectors.glosses).T.toarray()
        own = vectors.glosses.power(2).sum(axis=1)
        fits = multiply(vectors.glosses, sums)[np.arange(len(domains)), domains] - own
        members = (fits[(domains == domain) & (fits > 1e-5)] for domain in range(count))
        medians = np.array([np.median(found) if len(found) else 0 for found in members])
        # The glosses of a domain of names agree on nothing, which must not make it easy to enter.
        lengths = np.linalg.norm(sums, axis=0)
        usual = np.median(medians * reciprocal(lengths)) * lengths
        return cls(sums, reciprocal(np.maximum(medians, usual)), vectors.gloss_weights)

    def place(
        self,
        expander: GlossExpander,
        senses: sparse.csr_array,
        is_exact: Bools,
        glosses: sparse.csr_array,
        first_domains: Ints,
        known: Floats,
    ) -> Placements:
        """Every membership of a block of terms. A term's first domain, and any known one, scores 1."""
        of_parts = keep_largest(scaled(senses, ~is_exact * 1.0), _PARTS_CONSIDERED)
        senses = scaled(senses, is_exact * 1.0) + of_parts
        terms, first = row_numbers(senses.indptr), np.repeat(first_domains, np.diff(senses.indptr))
        synsets, places = np.unique(senses.indices, return_inverse=True)
        alone = sparse.eye_array(senses.shape[1], dtype=np.float32, format="csr")[synsets]
        described = unit_sparse_rows(scaled(expander.describe(alone), columns=self.gloss_weights))
        fits, all_senses = multiply(described, self.sums)[places], np.arange(len(terms))
        # The term is part of its domain's sum, and would make any of its own senses fit there.
        fits[all_senses, first] -= described[places].multiply(glosses[terms]).sum(axis=1) * (first >= 0)
        fits = np.maximum(fits * self.scales, 0)

        is_fixed = np.pad(known > 0, ((0, 0), (0, len(self.scales) - known.shape[1])))
        is_fixed[np.flatnonzero(first_domains >= 0), first_domains[first_domains >= 0]] = True
        # Of a term's parts the longest matters most; of its own senses, a rare one may be meant.
        preference = (fits + 1e-3) * (senses.data ** np.where(is_exact[terms], 0.25, 1))[:, None]
        rows, domains = np.nonzero(is_fixed[terms])
        with_sense = Placements(terms[rows], domains, 1 + preference[rows, domains], senses.indices[rows])
        rows, domains = np.nonzero(is_fixed)
        fallback = Placements(rows, domains, np.ones(len(rows)), np.full(len(rows), NO_SENSE))
        fixed = _best_of_each(Placements.join([with_sense, fallback]))

        in_first = fits[all_senses, first]
        fits[is_fixed[terms]] = 0
        second, fit = fits.argmax(axis=1), fits.max(axis=1, initial=0)
        width = np.int64(senses.shape[1] + 1)
        is_placed = np.isin(terms * width + senses.indices, fixed.terms * width + fixed.synsets)
        needed = np.where(is_placed, _SAME_SENSE, _OTHER_SENSE * (2 * senses.data) ** -_RARITY)
        added = (fit >= needed) & (fit >= _LEAST_RATIO * in_first)
        added &= is_exact[terms] & (first >= 0) & (known.sum(axis=1) == 0)[terms]
        scores = np.minimum(fit, 1)[added] * fit[added] / (fit + in_first)[added]
        further = _best_of_each(Placements(terms[added], second[added], scores, senses.indices[added]))
        return Placements.join([fixed._replace(scores=np.ones(len(fixed.terms))), further])


def _best_of_each(found: Placements) -> Placements:
    """Of the senses that put a term in one domain, the one that scores highest."""
    order = np.lexsort((found.synsets, -found.scores, found.domains, found.terms))
    terms, domains = found.terms[order], found.domains[order]
    is_first = (np.diff(terms, prepend=-1) != 0) | (np.diff(domains, prepend=-1) != 0)
    return found.where(order[is_first])
