"""Describing terms by the documents that use them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from textkin.arrays import MIXER, Ints
from textkin.clustering.algebra import reciprocal, scaled
from textkin.text.characters import is_han
from textkin.text.tokens import Tokens

# Every term keeps its documents with the lowest hashes, so two terms' samples overlap as their whole sets do.
_MOST_DOCUMENTS = 300


def searchable(tokens: Tokens, stems: list[str]) -> list[str]:
    """Each text as stems between spaces. Chinese is run together, since a term may be cut two ways."""
    spaced = pa.array([stem if is_han(stem[0]) else f" {stem} " for stem in stems], pa.string())
    texts = pa.ListArray.from_arrays(tokens.offsets.astype(np.int32), spaced.take(tokens.codes))
    return pc.binary_join(texts, "").to_pylist()


def find_uses(patterns: list[str], texts: list[str], documents: Ints) -> pa.Table:
    """(pattern, document) for each pattern in each text."""
    from ahocorasick_rs import BytesAhoCorasick

    automaton = BytesAhoCorasick([pattern.encode() for pattern in patterns])
    found = [
        {match[0] for match in automaton.find_matches_as_indexes(text.encode(), overlapping=True)}
        for text in texts
    ]
    numbers = np.array([number for numbers in found for number in numbers], np.int32)
    return pa.table(
        {"pattern": numbers, "document": np.repeat(documents, [len(numbers) for numbers in found])}
    )


def sample_uses(uses: pa.Table) -> pa.Table:
    """At most a few hundred documents for each pattern. Sampling samples gives the same result."""
    patterns = uses["pattern"].to_numpy()
    sampling_keys = uses["document"].to_numpy().astype(np.uint64) * MIXER
    order = np.lexsort((sampling_keys, patterns))
    ranks = np.arange(len(order)) - np.searchsorted(patterns[order], patterns[order])
    return uses.take(order[ranks < _MOST_DOCUMENTS])


def use_vectors(uses: pa.Table, patterns: int) -> sparse.csr_array:
    """Patterns x documents. A document that holds many terms says less about each."""
    documents, columns = np.unique(uses["document"].to_numpy(), return_inverse=True)
    cells = np.ones(len(uses), np.float32), (uses["pattern"].to_numpy(), columns.astype(np.int32))
    matrix = sparse.csr_array(cells, shape=(patterns, len(documents)))
    terms = np.bincount(columns, minlength=len(documents))
    return scaled(matrix, columns=reciprocal(terms**0.25) * (terms > 1))
