"""The documents that a clustering works on: one of each set of identical ones, and none that is empty.

Copies would fill each other's places in the neighbour graph. Left out, they follow their original instead,
so that identical texts always share a cluster.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy import sparse

from textkin.arrays import Bools, Ints
from textkin.clustering.keywords import sum_vectors
from textkin.clustering.select_k import KRange
from textkin.commands.cluster.options import ClusterOptions
from textkin.engine.protocol import Engine
from textkin.engine.sums import sum_arrays
from textkin.errors import InputError
from textkin.reporting.layout import counted
from textkin.similarity.copies import fingerprints
from textkin.similarity.measures import FeatureRows
from textkin.stages.blocks import FeatureBatch
from textkin.stages.context import Context
from textkin.stages.featurize import CorpusFeatures, Encoded
from textkin.stages.vectorize import WeightedCorpus
from textkin.vectors.non_answers import says_nothing


@dataclass(frozen=True)
class Neighborhood:
    """The graph of some documents, numbered by their place in `ordinals`."""

    ordinals: Ints
    graph: sparse.csr_array
    k: int
    bandwidth: float | None  # for a distance, the median neighbour's

    def by_ordinal(self, matrix: sparse.csr_array, size: int) -> sparse.csr_array:
        """A matrix with a column for each of these documents, widened to one for each in the corpus."""
        cells = matrix.data, self.ordinals[matrix.indices], matrix.indptr
        return sparse.csr_array(cells, shape=(matrix.shape[0], size))


@dataclass(frozen=True)
class UniqueDocuments:
    weighted: WeightedCorpus
    features: CorpusFeatures
    originals: Ints  # for each document, the first that is identical to it
    ordinals: Ints  # of the originals that are not empty

    def __len__(self) -> int:
        return len(self.originals)

    @property
    def ids(self) -> pa.Array:
        return self.weighted.tokenized.corpus.ids

    @property
    def has_terms(self) -> bool:
        """Whether they are compared by their terms, and not by embeddings."""
        return not self.features.comparison.embeddings

    def only(self, engine: Engine, ordinals: Ints) -> CorpusFeatures:
        return self.features.only(engine, self.mask(ordinals))

    def copies(self, ordinals: Ints) -> Ints:
        return np.bincount(self.originals)[ordinals]

    def mask(self, ordinals: Ints) -> Bools:
        return np.bincount(ordinals, minlength=len(self)) > 0

    def sum_vectors(self, engine: Engine, members: sparse.csr_array) -> sparse.csr_array:
        """Groups x terms, from groups x documents."""
        shared = engine.broadcast(members.T.tocsr())
        batches = self.weighted.batches
        return sum_arrays(batches.map(lambda batch: sum_vectors(shared.value[batch.ordinals], batch.vectors)))

    def k_range(self, options: ClusterOptions, incumbent: int | None) -> KRange:
        """How many clusters may be made of them."""
        (fewest, most), distinct = options.count_bounds, len(self.ordinals)
        if distinct < fewest:
            raise InputError(_too_few(self, options.min_df, fewest))
        return KRange(fewest if most else min(2, distinct), most and min(most, distinct), incumbent)


def find_unique_documents(
    context: Context, weighted: WeightedCorpus, features: CorpusFeatures
) -> UniqueDocuments:
    with context.stage("copies"):
        ordinals, hashes, filled = map(
            np.concatenate, zip(*features.batches.map(_identify).collect(), strict=True)
        )
        order = np.argsort(ordinals)
        filled = filled[order]
        if not features.comparison.embeddings:
            filled[_non_answers(context.engine, weighted)] = False
    _, firsts, kinds = np.unique(hashes[order], return_index=True, return_inverse=True)
    distinct = np.sort(firsts[filled[firsts]])
    context.run.counts |= {"distinct": len(distinct), "empty": int(np.count_nonzero(~filled))}
    return UniqueDocuments(weighted, features, firsts[kinds], distinct)


def _non_answers(engine: Engine, weighted: WeightedCorpus) -> Ints:
    roles = engine.broadcast(weighted.vectorizer.vocabulary.roles)
    found = weighted.batches.map(lambda batch: batch.ordinals[says_nothing(batch.vectors, roles.value)])
    return np.concatenate(found.collect())


def _identify(batch: FeatureBatch) -> tuple[Ints, Ints, Bools]:
    is_filled = Encoded.of(batch.features).known_shares > 0
    return batch.ordinals, fingerprints(FeatureRows(batch.features)), is_filled


def _too_few(unique: UniqueDocuments, min_df: int, fewest: int) -> str:
    if distinct := len(unique.ordinals):
        problem = f"{fewest:,} clusters cannot be made of {counted(distinct, 'distinct document')}"
        if min_df == 1 or not unique.has_terms:
            return f"{problem}; lower --clusters."
        return f"{problem} (only terms in {min_df} or more tell texts apart); lower --clusters or --min-df."
    if not unique.has_terms:
        return "Every embedding is all zeros; check --vector-column."
    if not unique.weighted.survey.has_words:
        return "The texts hold only stop words, emoji and marks; check --text-column."
    if min_df > 2:
        return f"No word is in {min_df} documents, so nothing can be compared; lower --min-df."
    return "No two texts share a word that says something, so nothing can be compared; check --text-column."
