"""The terms of a corpus, and TF-IDF weighting by them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from textkin.arrays import Floats, Ints, row_numbers
from textkin.text.analyzer import FUNCTION_MARK, NO_TERM, Analyzer
from textkin.vectors.counts import TermCounts
from textkin.vectors.non_answers import roles_of

type Weighting = Literal["sublinear", "classic", "binary"]

_FIXED_POINT = 2**20


def frequent_terms(tally: pa.Table, min_df: int) -> pa.Table:
    """From summed word tallies: each term in `min_df` documents or more, with its commonest word."""
    terms = tally["term"].combine_chunks().dictionary_encode()
    codes, uses = terms.indices.to_numpy(), tally["uses"].to_numpy()
    df, most_uses = np.zeros((2, len(terms.dictionary)), np.int64)
    np.add.at(df, codes, tally["df"].to_numpy())
    np.maximum.at(most_uses, codes, uses)
    rows = pa.table({"code": codes, "word": tally["word"]})
    rows = rows.filter((df[codes] >= min_df) & (uses == most_uses[codes]))
    best = rows.group_by("code", use_threads=False).aggregate([("word", "min")])
    kept = best["code"].to_numpy()
    return pa.table({"term": terms.dictionary.take(kept), "word": best["word_min"], "df": df[kept]})


def inverse_frequency(df: Ints, documents: int, weighting: Weighting) -> Floats:
    if weighting == "sublinear":
        return 1 + np.log((1 + documents) / (1 + df))
    return np.log(documents / df) if weighting == "classic" else np.ones(len(df))


def _term_frequency(counts: Ints, weighting: Weighting) -> Floats:
    tf = counts.astype(np.float64)
    if weighting == "classic":
        return tf
    return 1 + np.log(tf) if weighting == "sublinear" else np.ones_like(tf)


def weigh(
    counts: sparse.csr_array,
    idf: Floats,
    weighting: Weighting,
    normalize: bool,
    unindexed: Floats | float = 0,
) -> sparse.csr_array:
    """Counts as float32 TF-IDF. Each row is computed alone, so batching changes nothing.

    `unindexed` is what each row's other terms add to its square length.

    It has the counts' structure, even where classic weighting gives 0 to a term that every document has.
    """
    weights = _term_frequency(counts.data, weighting) * idf[counts.indices]
    if normalize:
        rows = row_numbers(counts.indptr)
        lengths = np.sqrt(np.bincount(rows, weights * weights, counts.shape[0]) + unindexed)
        weights /= np.where(lengths > 0, lengths, 1)[rows]
    structure = counts.indices.copy(), counts.indptr.copy()
    return sparse.csr_array((weights.astype(np.float32), *structure), shape=counts.shape)


def tfidf(counts: sparse.csc_array) -> sparse.csr_array:
    """Unit vectors, weighted by the document frequencies of these rows alone."""
    idf = inverse_frequency(np.diff(counts.indptr), counts.shape[0], "sublinear")
    return weigh(counts.tocsr(), idf, "sublinear", normalize=True)


@dataclass(frozen=True)
class WeightingConfig:
    weighting: Weighting = "sublinear"
    normalize: bool = True
    min_df: int = 2
    idf_power: float = 1.0
    function_weight: float = 1.0  # of a stop word, where it is a term


@dataclass(frozen=True)
class Vocabulary:
    """`table` has a row for each term, in term order: index, term, df, idf, word, weight and role.

    `word` is the form to show, and `weight` what a term's frequency is multiplied by.
    """

    table: pa.Table
    weighting: Weighting = "sublinear"
    normalize: bool = True
    rare_weights: tuple[float, float] = (0, 0)  # of a word and of a stop word that are not in the table

    @classmethod
    def fit(cls, terms: pa.Table, documents: int, config: WeightingConfig, analyzer: Analyzer) -> Self:
        """From the output of `frequent_terms`."""
        terms = terms.sort_by("term")
        idf = inverse_frequency(np.append(terms["df"].to_numpy(), 1), documents, config.weighting)
        weights, factor = idf**config.idf_power, config.function_weight if analyzer.short_text else 1
        table = {
            "index": np.arange(len(terms), dtype=np.int32),
            "term": terms["term"],
            "df": terms["df"],
            "idf": idf[:-1],
            "word": terms["word"],
            "weight": weights[:-1] * np.where(pc.starts_with(terms["term"], FUNCTION_MARK), factor, 1),
            "role": roles_of(terms["term"], analyzer),
        }
        rare = float(weights[-1])
        return cls(pa.table(table), config.weighting, config.normalize, (rare, rare * factor))

    def __len__(self) -> int:
        return len(self.table)

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        # Leave the cached look-ups behind: they are quicker to rebuild than to send.
        return type(self), (self.table, self.weighting, self.normalize, self.rare_weights)

    @cached_property
    def weights(self) -> Floats:
        return self.table["weight"].to_numpy()

    @cached_property
    def roles(self) -> Ints:
        return self.table["role"].to_numpy()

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

    def weigh(self, counts: TermCounts) -> tuple[sparse.csr_array, sparse.csr_array]:
        """A batch's counts and TF-IDF in the vocabulary's columns, each row in term order.

        A term that is not in the vocabulary still counts in a vector's length. Otherwise, two texts that
        differ only in rare words would be the same.
        """
        indices = self.indices(counts.terms)
        known = np.argsort(indices)[np.count_nonzero(indices == NO_TERM) :]
        rows = counts.matrix[:, known].tocsr()
        shape = (rows.shape[0], len(self))
        aligned = sparse.csr_array((rows.data, indices[known][rows.indices], rows.indptr), shape=shape)
        unindexed = self._square_lengths(counts, np.flatnonzero(indices == NO_TERM))
        return aligned, weigh(aligned, self.weights, self.weighting, self.normalize, unindexed)

    def _square_lengths(self, counts: TermCounts, columns: Ints) -> Floats:
        cells = counts.matrix[:, columns]
        is_function = np.asarray(pc.starts_with(counts.terms.take(columns), FUNCTION_MARK))
        weights = np.repeat(np.take(self.rare_weights, is_function), np.diff(cells.indptr))
        # Whole numbers add up alike in any order, and the order of a batch's terms depends on the batch.
        squares = np.round(np.square(_term_frequency(cells.data, self.weighting) * weights) * _FIXED_POINT)
        return np.bincount(cells.indices, squares, cells.shape[0]) / _FIXED_POINT
