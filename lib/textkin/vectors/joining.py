"""Joined vectors: a document's terms, and after them the numbers of its embedding.

The dot product of two is a weighted mean of their two cosines. So every method that takes sparse rows takes
these, and neighbours stay exact.
"""

import numpy as np
from scipy import sparse

from textkin.arrays import Floats


def join(vectors: sparse.csr_array, embeddings: Floats, weight: float) -> sparse.csr_array:
    """`weight` is that of the embeddings' cosine, from 0 to 1."""
    dense = sparse.csr_array(np.multiply(embeddings, np.sqrt(weight), dtype=np.float32))
    return sparse.hstack([vectors * np.float32(np.sqrt(1 - weight)), dense], format="csr")


def embeddings_in(joined: sparse.csr_array, dimensions: int) -> Floats:
    """Not at their own length, but all scaled alike."""
    return joined[:, joined.shape[1] - dimensions :].toarray()
