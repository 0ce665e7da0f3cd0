"""The columns that a classifier sees, and their weighting."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pyarrow as pa
from scipy import sparse

from textkin.arrays import Floats, Ints, keep_elements, row_numbers
from textkin.text.analyzer import NO_TERM, Terms
from textkin.text.tokens import Tokens
from textkin.vectors.grams import GramCounts, Kind, count_grams, first_key, kinds_of, term_keys
from textkin.vectors.joining import join
from textkin.vectors.key_index import KeyIndex
from textkin.vectors.vocabulary import Weighting, inverse_frequency, weigh
from textkin.vectors.word_graphs import WordGraphs

type FeatureSet = Literal["words", "pairs", "grams"]

KINDS: dict[FeatureSet, tuple[Kind, ...]] = {
    "words": (Kind.TERM,),
    "pairs": (Kind.TERM, Kind.PAIR, Kind.OPENING),
    "grams": (Kind.TERM, Kind.PAIR, Kind.GRAM, Kind.OPENING),
}

# Of a vector's body and its opening, which would vanish in a long text if scaled with it. Squares sum to 1.
_LENGTHS = (0.96, 0.28)
_TERMS_PER_GRAM = 4


@dataclass(frozen=True)
class FeatureConfig:
    """How counts become vectors."""

    features: FeatureSet = "words"
    min_df: int = 2
    weighting: Weighting = "sublinear"
    normalize: bool = True
    raw_counts: bool = False  # no IDF: embeddings, or counts as they are
    graphs: WordGraphs | None = None  # made from the weighted terms, in place of them
    embedding_weight: float = 0  # of a sentence model's embeddings, where they are joined to the terms

    def count(self, tokens: Tokens, terms: Terms, embeddings: Floats | None = None) -> GramCounts:
        counts = count_grams(tokens, terms, KINDS[self.features])
        return replace(counts, text=(tokens, terms) if self.graphs else None, embeddings=embeddings)


def frequent_keys(tally: pa.Table, min_df: int, limit: int) -> pa.Table:
    """The commonest keys of each kind in a summed tally, in order.

    Applying this to parts of a tally first changes nothing, so no machine needs the whole.
    """
    keys, df = tally["key"].to_numpy(), tally["df"].to_numpy()
    rows = np.flatnonzero(df >= min_df)
    rows = rows[np.argsort(keys[rows])]
    kept = []
    for kind in Kind:
        of_kind = rows[kinds_of(keys[rows]) == kind]
        commonest = np.argsort(-df[of_kind], kind="stable")
        kept.append(of_kind[np.sort(commonest[: limit * (_TERMS_PER_GRAM if kind == Kind.TERM else 1)])])
    return tally.take(np.concatenate(kept))


def only_keys(counts: GramCounts, known: KeyIndex) -> GramCounts:
    kept = known.places(counts.keys) != NO_TERM
    return replace(counts, keys=counts.keys[kept], matrix=counts.matrix[:, kept])


@dataclass(frozen=True)
class FeatureSpace:
    keys: Ints  # in order, one for each column
    idf: Floats
    config: FeatureConfig

    @classmethod
    def fit(cls, keys: Ints, df: Ints, documents: int, config: FeatureConfig) -> Self:
        """From keys in order, and how many of the documents have each."""
        kept = (df >= config.min_df) & np.isin(kinds_of(keys), KINDS[config.features])
        return cls(keys[kept], inverse_frequency(df[kept], documents, config.weighting), config)

    def __len__(self) -> int:
        return len(self.keys)

    def first_column(self, kind: Kind) -> int:
        return int(np.searchsorted(self.keys, first_key(kind)))

    def vectors(self, counts: GramCounts) -> sparse.csr_array:
        """What a classifier is given for each document of a batch."""
        vectors = self.weigh(counts)
        if not (self.config.graphs and counts.text):
            return vectors
        tokens, terms = counts.text
        columns = np.append(self.index.places(term_keys(terms)), NO_TERM)
        return self.config.graphs(vectors, tokens, columns[terms.codes])

    def weigh(self, counts: GramCounts) -> sparse.csr_array:
        config = self.config
        columns = self.index.places(counts.keys)[counts.matrix.indices]
        kept, offsets = keep_elements(counts.matrix.indptr, columns != NO_TERM)
        arrays = counts.matrix.data[kept], columns[kept], offsets.astype(np.int32)
        known = sparse.csr_array(arrays, shape=(len(offsets) - 1, len(self)))
        if config.raw_counts:
            vectors = known.astype(np.float32)
        else:
            vectors = weigh(known, self.idf, config.weighting, normalize=False)
            vectors.eliminate_zeros()  # classic weighting gives 0 to a term that every document has
        if config.normalize:
            parts = 2 * row_numbers(vectors.indptr) + (vectors.indices >= self.first_column(Kind.OPENING))
            squares = np.bincount(parts, np.square(vectors.data, dtype=np.float64), 2 * vectors.shape[0])
            wanted = _LENGTHS if Kind.OPENING in KINDS[config.features] else 1
            vectors.data /= (np.sqrt(squares).reshape(-1, 2) / wanted).astype(np.float32).ravel()[parts]
        if config.embedding_weight and counts.embeddings is not None:
            return join(vectors, counts.embeddings, config.embedding_weight)
        return vectors

    @cached_property
    def index(self) -> KeyIndex:
        return KeyIndex(self.keys)
