"""The terms of a corpus, and TF-IDF weighting by them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from textkin.arrays import Floats, Ints, row_numbers
from textkin.text.analyzer import NO_TERM
from textkin.vectors.counts import TermCounts

type Weighting = Literal["sublinear", "classic", "binary"]


def frequent_terms(tally: pa.Table, min_df: int) -> pa.Table:
    """From summed word tallies: each term in `min_df` documents or more, with its commonest word."""
    ranked = tally.sort_by([("uses", "descending"), ("word", "ascending")])
    terms = ranked.group_by("term", use_threads=False).aggregate([("word", "first"), ("df", "sum")])
    terms = terms.rename_columns({"word_first": "word", "df_sum": "df"})
    return terms.filter(pc.greater_equal(terms["df"], min_df))


def inverse_frequency(df: Ints, documents: int, weighting: Weighting) -> Floats:
    if weighting == "sublinear":
        return 1 + np.log((1 + documents) / (1 + df))
    return np.log(documents / df) if weighting == "classic" else np.ones(len(df))


def weigh(counts: sparse.csr_array, idf: Floats, weighting: Weighting, normalize: bool) -> sparse.csr_array:
    """Counts as float32 TF-IDF. Each row is computed alone, so batching changes nothing.

    It has the counts' structure, even where classic weighting gives 0 to a term that every document has.
    """
    tf = counts.data.astype(np.float64)
    if weighting != "classic":
        tf = 1 + np.log(tf) if weighting == "sublinear" else np.ones_like(tf)
    weights = tf * idf[counts.indices]
    if normalize:
        rows = row_numbers(counts.indptr)
        lengths = np.sqrt(np.bincount(rows, weights * weights, counts.shape[0]))
        weights /= np.where(lengths > 0, lengths, 1)[rows]
    structure = counts.indices.copy(), counts.indptr.copy()
    return sparse.csr_array((weights.astype(np.float32), *structure), shape=counts.shape)


@dataclass(frozen=True)
class Vocabulary:
    """`table` has a row for each term, in term order: index, term, df, idf and word, the form to show."""

    table: pa.Table
    weighting: Weighting = "sublinear"
    normalize: bool = True

    @classmethod
    def fit(cls, terms: pa.Table, documents: int, weighting: Weighting, normalize: bool) -> Self:
        """From the output of `frequent_terms`."""
        terms = terms.sort_by("term")
        table = {
            "index": np.arange(len(terms), dtype=np.int32),
            "term": terms["term"],
            "df": terms["df"],
            "idf": inverse_frequency(terms["df"].to_numpy(), documents, weighting),
            "word": terms["word"],
        }
        return cls(pa.table(table), weighting, normalize)

    def __len__(self) -> int:
        return len(self.table)

    def __reduce__(self) -> tuple[type[Self], tuple[pa.Table, Weighting, bool]]:
        # Leave the cached look-ups behind: they are quicker to rebuild than to send.
        return type(self), (self.table, self.weighting, self.normalize)

    @cached_property
    def idf(self) -> Floats:
        return self.table["idf"].to_numpy()

    @cached_property
    def words(self) -> list[str]:
        return self.table["word"].to_pylist()

    @cached_property
    def _index_of(self) -> dict[str, int]:
        return {term: index for index, term in enumerate(self.table["term"].to_pylist())}

    def indices(self, terms: pa.Array) -> Ints:
        """Each term's index, or NO_TERM where it is unknown."""
        # Arrow hashes the whole vocabulary for each call, which pays for a batch and not for one document.
        if len(terms) * 20 > len(self):
            return pc.index_in(terms, self.table["term"]).fill_null(NO_TERM).to_numpy()
        return np.array([self._index_of.get(term, NO_TERM) for term in terms.to_pylist()], np.int32)

    def align(self, counts: TermCounts) -> sparse.csr_array:
        """A batch's counts in the vocabulary's columns, each row in term order."""
        indices = self.indices(counts.terms)
        known = np.argsort(indices)[np.count_nonzero(indices == NO_TERM) :]
        rows = counts.matrix[:, known].tocsr()
        shape = (rows.shape[0], len(self))
        return sparse.csr_array((rows.data, indices[known][rows.indices], rows.indptr), shape=shape)

    def weigh(self, counts: sparse.csr_array) -> sparse.csr_array:
        return weigh(counts, self.idf, self.weighting, self.normalize)
