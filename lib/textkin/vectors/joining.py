"""Joined vectors: a document's terms, and after them the numbers of its embedding.

The dot product of two is a weighted mean of their two cosines. So every method that takes sparse rows takes
these, and neighbours stay exact.
"""

import numpy as np
from scipy import sparse

from textkin.arrays import Floats

# The mean of a few texts is mostly their own meaning, so it is shrunk as if there were this many more.
_CENTRE_PRIOR = 20


def join(vectors: sparse.csr_array, embeddings: Floats, weight: float) -> sparse.csr_array:
    """`weight` is that of the embeddings' cosine, from 0 to 1."""
    dense = sparse.csr_array(np.multiply(embeddings, np.sqrt(weight), dtype=np.float32))
    return sparse.hstack([vectors * np.float32(np.sqrt(1 - weight)), dense], format="csr")


def embeddings_in(joined: sparse.csr_array, dimensions: int) -> Floats:
    """Not at their own length, but all scaled alike."""
    return joined[:, joined.shape[1] - dimensions :].toarray()


def centre_of(embeddings: Floats) -> Floats:
    """What all the texts have in common."""
    return embeddings.sum(axis=0, dtype=np.float64) / (len(embeddings) + _CENTRE_PRIOR)


def centred(embeddings: Floats, centre: Floats) -> Floats:
    """Unit vectors. A text that has no embedding keeps its zeros."""
    moved = (embeddings - centre.astype(np.float32)) * embeddings.any(axis=1, keepdims=True)
    return moved / np.sqrt(np.einsum("ij,ij->i", moved, moved)).clip(1e-12)[:, None]
