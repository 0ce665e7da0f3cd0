"""Counting the terms of a batch of documents."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy import sparse

from textkin.arrays import Ints, keep_elements
from textkin.text.analyzer import NO_TERM, Terms


@dataclass(frozen=True)
class TermCounts:
    """How often each document of a batch uses each of the batch's own terms."""

    terms: pa.StringArray
    matrix: sparse.csc_array


def count_codes(codes: Ints, offsets: Ints, width: int) -> sparse.csc_array:
    """How often each row holds each code, NO_TERM aside."""
    positions, offsets = keep_elements(offsets, codes != NO_TERM)
    occurrences = (np.ones(len(positions), np.int32), codes[positions], offsets.astype(np.int32))
    # Transposing puts a document's repeats of a term side by side without a sort.
    matrix = sparse.csr_array(occurrences, shape=(len(offsets) - 1, width)).tocsc()
    matrix.sum_duplicates()
    return matrix


def count_terms(terms: Terms) -> TermCounts:
    return TermCounts(terms.names, count_codes(terms.codes, terms.offsets, len(terms.names)))


def tally_words(terms: Terms, counts: TermCounts) -> pa.Table:
    """A batch's part of the vocabulary: (term, word, uses, df), to be summed by term and word."""
    codes, uses = terms.word_uses()
    # A term's document frequency goes on one of its rows, so that summing counts it once.
    row_of_term = np.empty(len(terms.names), np.int64)
    row_of_term[codes] = np.arange(len(codes))
    df = np.zeros(len(codes), np.int64)
    df[row_of_term] = np.diff(counts.matrix.indptr)
    return uses.add_column(0, "term", terms.names.take(codes)).append_column("df", [df])
