"""The documents that a clustering works on: one of each set of identical ones, and none that is empty.

Copies would fill each other's places in the neighbour graph. Left out, they follow their original instead,
so that identical texts always share a cluster.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from textkin.arrays import Bools, Ints
from textkin.clustering.graphs import as_similarities
from textkin.clustering.keywords import sum_vectors
from textkin.clustering.select_k import KRange
from textkin.commands.cluster.options import ClusterOptions, count_bounds
from textkin.commands.common.job import Job
from textkin.engine.sums import sum_arrays
from textkin.errors import InputError
from textkin.reporting.layout import counted
from textkin.similarity.copies import fingerprints
from textkin.similarity.measures import FeatureRows, Features
from textkin.stages.blocks import FeatureBatch
from textkin.stages.history import predecessor
from textkin.stages.knn_graph import ComparedCorpus, neighbor_graph
from textkin.stages.vectorize import WeightedCorpus
from textkin.vectors.non_answers import says_nothing


@dataclass(frozen=True)
class Neighborhood:
    """The graph of some documents, numbered by their place in `ordinals`."""

    ordinals: Ints
    graph: sparse.csr_array
    k: int
    reach: float | None  # for a distance, the median neighbour's

    def by_ordinal(self, matrix: sparse.csr_array, size: int) -> sparse.csr_array:
        """A matrix with a column for each of these documents, widened to one for each in the corpus."""
        cells = matrix.data, self.ordinals[matrix.indices], matrix.indptr
        return sparse.csr_array(cells, shape=(matrix.shape[0], size))


@dataclass(frozen=True)
class UniqueDocuments:
    weighted: WeightedCorpus
    compared: ComparedCorpus
    originals: Ints  # for each document, the first that is identical to it
    ordinals: Ints  # of the originals that are not empty
    wanted: KRange

    def __len__(self) -> int:
        return len(self.originals)

    def copies(self, ordinals: Ints) -> Ints:
        return np.bincount(self.originals)[ordinals]

    def mask(self, ordinals: Ints) -> Bools:
        return np.bincount(ordinals, minlength=len(self)) > 0

    def neighborhood(self, job: Job[ClusterOptions], ordinals: Ints, default_k: int) -> Neighborhood:
        k = job.settings["k"] or default_k
        scores = neighbor_graph(job, self.compared.only(job, self.mask(ordinals)), k)
        places = np.cumsum(self.mask(ordinals)) - 1
        cells = scores.data, places[scores.indices], np.append(scores.indptr[ordinals], scores.nnz)
        scores = sparse.csr_array(cells, shape=(len(ordinals), len(ordinals)))
        reach = None
        if self.compared.measure.is_distance:
            reach = float(np.median(scores.data) if scores.nnz else 0) or 1.0
        return Neighborhood(ordinals, as_similarities(scores, reach), k, reach)

    def sum_vectors(self, job: Job[ClusterOptions], members: sparse.csr_array) -> sparse.csr_array:
        """Groups x terms, from groups x documents."""
        shared = job.engine.broadcast(members.T.tocsr())
        batches = self.weighted.batches
        return sum_arrays(batches.map(lambda batch: sum_vectors(shared.value[batch.ordinals], batch.vectors)))


def find_unique_documents(
    job: Job[ClusterOptions], weighted: WeightedCorpus, compared: ComparedCorpus
) -> UniqueDocuments:
    with job.stage("copies"):
        ordinals, hashes, filled = map(
            np.concatenate, zip(*compared.batches.map(_identify).collect(), strict=True)
        )
        order = np.argsort(ordinals)
        filled = filled[order]
        if not job.settings["vector_column"]:
            filled[_non_answers(job, weighted)] = False
    _, firsts, kinds = np.unique(hashes[order], return_index=True, return_inverse=True)
    distinct = np.sort(firsts[filled[firsts]])
    job.counts |= {"distinct": len(distinct), "empty": int(np.count_nonzero(~filled))}
    wanted = _wanted_counts(job, weighted.survey.has_words, len(distinct))
    return UniqueDocuments(weighted, compared, firsts[kinds], distinct, wanted)


def _non_answers(job: Job[ClusterOptions], weighted: WeightedCorpus) -> Ints:
    roles = job.engine.broadcast(weighted.vectorizer.vocabulary.roles)
    found = weighted.batches.map(lambda batch: batch.ordinals[says_nothing(batch.vectors, roles.value)])
    return np.concatenate(found.collect())


def is_filled(rows: Features) -> Bools:
    return (np.count_nonzero(rows, axis=1) if isinstance(rows, np.ndarray) else np.diff(rows.indptr)) > 0


def _identify(batch: FeatureBatch) -> tuple[Ints, Ints, Bools]:
    return batch.ordinals, fingerprints(FeatureRows(batch.features)), is_filled(batch.features)


def _wanted_counts(job: Job[ClusterOptions], has_words: bool, distinct: int) -> KRange:
    fewest, most = count_bounds(job.settings["clusters"])
    if distinct < fewest:
        raise InputError(_too_few(job, has_words, distinct, fewest))
    incumbent = previous.counts["clusters"] if (previous := predecessor(job)) else None
    return KRange(fewest if most else min(2, distinct), most and min(most, distinct), incumbent)


def _too_few(job: Job[ClusterOptions], has_words: bool, distinct: int, fewest: int) -> str:
    min_df = job.settings["min_df"]
    if distinct:
        problem = f"{fewest:,} clusters cannot be made of {counted(distinct, 'distinct document')}"
        if min_df == 1 or job.settings["vector_column"]:
            return f"{problem}; lower --clusters."
        return f"{problem} (only terms in {min_df} or more tell texts apart); lower --clusters or --min-df."
    if job.settings["vector_column"]:
        return "Every embedding is all zeros; check --vector-column."
    if not has_words:
        return "The texts hold only stop words, emoji and marks; check --text-column."
    if min_df > 2:
        return f"No word is in {min_df} documents, so nothing can be compared; lower --min-df."
    return "No two texts share a word that says something, so nothing can be compared; check --text-column."
