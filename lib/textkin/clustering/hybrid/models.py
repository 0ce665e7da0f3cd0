"""The linear models that place new documents in the default method's clusters."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from textkin.arrays import Bools, Floats, Ints, softmax
from textkin.clustering.algebra import membership, multiply, unit_rows, unit_sparse_rows
from textkin.clustering.graphs import UNPLACED
from textkin.clustering.hybrid.discriminant import Components
from textkin.clustering.hybrid.refinement import inverse_temperature
from textkin.vectors.joining import embeddings_in

# A text is about something else if its cosine to every centroid is under this share of a far member's.
_FAR_MEMBERS, _SHARE_OF_FAR = 0.02, 0.6
_LEAST_MEANING_SHARE = 0.5


@dataclass(frozen=True)
class TermModel:
    """The log odds that each of `terms` gives each cluster."""

    terms: Ints
    weights: Floats

    def assign(self, vectors: sparse.csr_array) -> tuple[Ints, Floats]:
        """Each document's cluster and its probability; UNPLACED where none of its terms has a weight."""
        return likeliest(*self.probabilities(vectors))

    def probabilities(self, vectors: sparse.csr_array) -> tuple[Floats, Bools]:
        """Also whether each document can be placed."""
        known = unit_sparse_rows(vectors)[:, self.terms]
        return softmax(multiply(known, self.weights)), np.diff(known.indptr) > 0


@dataclass(frozen=True)
class JoinedModel:
    """The same for joined vectors: `columns` are some terms, and then every number of the embedding."""

    columns: Ints
    weights: Floats
    bias: Floats
    centroids: Floats  # of the embeddings, each divided by the least cosine that counts as near

    @classmethod
    def fit(
        cls, joined: sparse.csr_array, terms: TermModel, meaning: Components, labels: Ints, share: float
    ) -> Self:
        count, (dimensions, _) = terms.weights.shape[1], meaning.axes.shape
        weights, bias = meaning.linear_model(labels, count)
        embeddings, share = embeddings_in(joined, dimensions), max(share, _LEAST_MEANING_SHARE)
        of_terms, of_meaning = multiply(joined[:, terms.terms], terms.weights), embeddings @ weights + bias
        scales = (1 - share) * inverse_temperature(of_terms), share * inverse_temperature(of_meaning)
        overall = inverse_temperature(scales[0] * of_terms + scales[1] * of_meaning)
        centroids = unit_rows(multiply(membership(labels, count), embeddings))
        cosines = np.einsum("ij,ij->i", unit_rows(embeddings), centroids[labels])
        return cls(
            np.append(terms.terms, np.arange(joined.shape[1] - dimensions, joined.shape[1])),
            overall * np.vstack([scales[0] * terms.weights, scales[1] * weights]),
            overall * scales[1] * bias,
            centroids / max(_SHARE_OF_FAR * float(np.quantile(cosines, _FAR_MEMBERS)), 1e-3),
        )

    def assign(self, joined: sparse.csr_array) -> tuple[Ints, Floats]:
        return likeliest(*self.probabilities(joined))

    def probabilities(self, joined: sparse.csr_array) -> tuple[Floats, Bools]:
        known = joined[:, self.columns]
        return softmax(multiply(known, self.weights) + self.bias), np.diff(known.indptr) > 0

    def is_near(self, joined: sparse.csr_array) -> Bools:
        """Whether each document means something like any cluster's members."""
        embeddings = unit_rows(embeddings_in(joined, self.centroids.shape[1]))
        return (embeddings @ self.centroids.T).max(axis=1) >= 1


def likeliest(probabilities: Floats, placed: Bools) -> tuple[Ints, Floats]:
    return np.where(placed, probabilities.argmax(axis=1), UNPLACED), probabilities.max(axis=1) * placed
