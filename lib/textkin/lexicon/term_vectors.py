"""Joining what is known of each term into one vector, so that a dot product weighs all of it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from textkin.arrays import Floats
from textkin.clustering.algebra import scaled, unit_sparse_rows

# What the cosines of spellings and of uses in a corpus count, beside 1 for the glosses'.
_SPELLING, _USES = 0.3, 2.0
# A term in this many documents has its uses counted at half strength.
_FEW_DOCUMENTS = 5
# Gloss words are already weighted by their rarity in the wordnet.
_GLOSS_RARITY = 0.5


def _rarity(features: sparse.csr_array) -> Floats:
    """0 for a feature that only one term has, since it links that term to nothing."""
    terms = np.bincount(features.indices, minlength=features.shape[1])
    return np.log((features.shape[0] + 2) / (terms + 1)) * (terms > 1)


@dataclass(frozen=True)
class TermVectors:
    vectors: sparse.csr_array
    glosses: sparse.csr_array  # the glosses' part alone, at unit length
    gloss_weights: Floats

    @classmethod
    def join(
        cls,
        glosses: sparse.csr_array,
        grams: sparse.csr_array,
        uses: sparse.csr_array | None,
        embeddings: Floats | None = None,
    ) -> Self:
        gloss_weights = _rarity(glosses) ** _GLOSS_RARITY
        glosses = unit_sparse_rows(scaled(glosses, columns=gloss_weights))
        parts = [glosses, _SPELLING**0.5 * unit_sparse_rows(scaled(grams, columns=_rarity(grams)))]
        if uses is not None:
            documents = np.diff(uses.indptr)
            strengths = np.sqrt(_USES * documents / (documents + _FEW_DOCUMENTS))
            parts.append(scaled(unit_sparse_rows(uses), strengths))
        if embeddings is not None:
            parts.append(sparse.csr_array(embeddings))
        vectors = unit_sparse_rows(sparse.hstack(parts, format="csr"))
        vectors.eliminate_zeros()
        return cls(vectors[:, np.flatnonzero(np.bincount(vectors.indices))], glosses, gloss_weights)
