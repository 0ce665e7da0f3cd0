"""Each `--method`, from the documents to their memberships."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import sparse

from textkin.arrays import Bools, Floats, Ints, row_numbers
from textkin.clustering.components import find_components, k_range_for, keep_apart
from textkin.clustering.graphs import (
    UNPLACED,
    agreement,
    as_similarities,
    bandwidth_of,
    close_neighbors,
    links,
)
from textkin.clustering.hybrid.fit import Meaning, hybrid_clusters, learnt_from
from textkin.clustering.select_k import Candidate, KRange
from textkin.commands.cluster.model import LEAST_SCORE, Clustering, KnnAssigner
from textkin.commands.cluster.options import ClusterOptions
from textkin.commands.cluster.sample import FitSample
from textkin.errors import InputError
from textkin.reporting.layout import counted
from textkin.similarity.index import score_matrix
from textkin.similarity.measures import FeatureMatrix
from textkin.stages.blocks import driver_threads, gather
from textkin.stages.context import Context
from textkin.stages.convergence import noting_convergence
from textkin.stages.knn_graph import knn_graph
from textkin.stages.memberships import note_hubs

_NEIGHBORS = 20
_LARGEST_FULL_MATRIX = 5_000
_RUNNERS_UP = 5
_SMALLEST_STORY = 3
# Clusters' languages are all that matters to their number, and this many documents tell them.
_LANGUAGE_SAMPLE = 8_000


@dataclass(frozen=True)
class Neighborhood:
    """The graph of some rows of the sample, numbered by their place in `rows`."""

    rows: Ints
    graph: sparse.csr_array
    k: int
    bandwidth: float | None  # for a distance, the median neighbour's


class ClusterFitter:
    """`check_count` may refuse a number of clusters once it is chosen."""

    def __init__(
        self,
        context: Context,
        options: ClusterOptions,
        sample: FitSample,
        k_range: KRange,
        earlier_labels: Ints | None,
        check_count: Callable[[int], None],
    ) -> None:
        self._context, self._options, self._sample = context, options, sample
        self._k_range, self._earlier_labels, self._check_count = k_range, earlier_labels, check_count
        self._engine, self._threads = context.engine, driver_threads(context.engine)

    def fit(self) -> Clustering:
        return {"hybrid": self._hybrid, "spectral": self._spectral, "entropy": self._entropy}[
            self._options.method
        ]()

    def _hybrid(self) -> Clustering:
        sample, earlier = self._sample, self._earlier_labels
        self._note_sampling()
        neighborhood = self._neighborhood(_NEIGHBORS)
        with self._context.stage("cluster"):
            connected, components, k_range = self._without_small_components(neighborhood)
            fitted = connected.rows
            vectors, meaning = self._vectors(fitted)
            fit = hybrid_clusters(
                vectors,
                connected.graph,
                k_range,
                words=sample.weighted.vectorizer.vocabulary.words,
                copies=sample.copies[fitted],
                components=components,
                languages=self._languages(fitted, k_range),
                earlier=None if earlier is None else earlier[fitted],
                by_distance=sample.features.comparison.measure.is_distance,
                meaning=meaning,
                seed=self._options.seed,
                threads=self._threads,
                check_count=self._check_count,
            )
            self._record(fit.candidates)
            members = self._members(fitted, fit.labels, fit.scores)
            model = fit.model or KnnAssigner(members, neighborhood.k, neighborhood.bandwidth)
        return Clustering(members, neighborhood.graph, model)

    def _vectors(self, rows: Ints) -> tuple[FeatureMatrix, Meaning | None]:
        """What the default method learns from, on the driver."""
        sample, joined = self._sample, self._sample.joined
        found = gather(self._engine, sample.vectors, self._marked(rows)).features
        return learnt_from(
            found, len(sample.weighted.vectorizer.vocabulary), joined.mix.share if joined else None
        )

    def _spectral(self) -> Clustering:
        from textkin.clustering.spectral import REGULARIZATION, rank_spectral_counts, spectral_clusters

        options, size, threads = self._options, len(self._sample), self._threads
        is_full = options.affinity == "full"
        if is_full and size > _LARGEST_FULL_MATRIX:
            raise InputError(
                f"--affinity full takes up to {_LARGEST_FULL_MATRIX:,} distinct documents, "
                f"not {size:,}; use --affinity neighbors."
            )
        neighborhood = self._neighborhood(_NEIGHBORS)
        connected, components, k_range = self._without_small_components(neighborhood)
        graph = connected.graph if options.k else close_neighbors(connected.graph, k_range.fewest)
        affinity = self._full_affinity(connected) if is_full else links(graph)
        copies = self._sample.copies[connected.rows]
        with (
            self._context.stage("cluster"),
            noting_convergence(self._context.run, "try a higher --k or --method hybrid"),
        ):
            candidates = []
            if not k_range.is_given:
                languages = self._languages(connected.rows, k_range)
                candidates = rank_spectral_counts(graph, k_range, copies, languages, options.seed, threads)
            self._record(candidates)
            self._check_count(count := candidates[0].clusters if candidates else k_range.fewest)
            labels = spectral_clusters(
                affinity,
                count,
                options.laplacian,
                regularization=0 if is_full else REGULARIZATION,
                copies=copies,
                sum_terms=partial(self._sum_terms, connected),
                seed=options.seed,
                threads=threads,
            )
            labels = keep_apart(labels, components, graph)
            members = self._members(connected.rows, labels, agreement(graph, labels))
        return Clustering(
            members, neighborhood.graph, KnnAssigner(members, neighborhood.k, neighborhood.bandwidth)
        )

    def _entropy(self) -> Clustering:
        from textkin.clustering.entropy import STORY_NEIGHBORS, entropy_clusters, story_graph

        sample = self._sample
        neighborhood = self._neighborhood(STORY_NEIGHBORS)
        graph = neighborhood.graph
        with self._context.stage("cluster"):
            rows = row_numbers(graph.indptr)
            cells = rows, np.arange(graph.nnz) - graph.indptr[rows]
            neighbors = np.full((graph.shape[0], neighborhood.k), UNPLACED, np.int32)
            scores = np.zeros(neighbors.shape)
            neighbors[cells], scores[cells] = graph.indices, graph.data
            close = story_graph(neighbors, scores)
            stories = entropy_clusters(close, min_size=2, seed=self._options.seed)
            note_hubs(self._context.run, close, sample.ids)
            # Copies count towards a story's size, so a much-copied text is one even without neighbours.
            singletons = sparse.eye_array(graph.shape[0], format="csr")[stories.sum(axis=0) == 0]
            stories = sparse.vstack([stories, singletons], "csr")
            stories = stories[stories.sign() @ sample.copies >= _SMALLEST_STORY]
        threshold = float(close.data.min(initial=1))
        return Clustering(
            stories,
            neighborhood.graph,
            KnnAssigner(stories, neighborhood.k, neighborhood.bandwidth, threshold),
        )

    def _note_sampling(self) -> None:
        size, distinct, run = len(self._sample), self._sample.distinct, self._context.run
        if size == distinct:
            return
        if size < (self._k_range.most or 0):
            raise InputError(
                f"--fit-documents {size} is too few for {self._k_range.most:,} clusters; raise it."
            )
        run.counts["fitted"] = size
        run.notes.append(
            f"Fitted on a sample of {size:,} of the {distinct:,} distinct documents (--fit-documents); "
            "the model assigned the rest."
        )

    def _neighborhood(self, default_k: int) -> Neighborhood:
        k, sample = self._options.k or default_k, self._sample
        scores = knn_graph(self._context, sample.features, sample.ordinals, self._options, k)
        bandwidth = bandwidth_of(scores, sample.features.comparison.measure.is_distance)
        return Neighborhood(np.arange(len(sample)), as_similarities(scores, bandwidth), k, bandwidth)

    def _marked(self, rows: Ints) -> Bools:
        return np.bincount(rows, minlength=len(self._sample)) > 0

    def _without_small_components(self, neighborhood: Neighborhood) -> tuple[Neighborhood, Ints, KRange]:
        """The documents that can be clustered, the component of each, and the counts that suit those."""
        graph, rows = neighborhood.graph, neighborhood.rows

        def have_more_neighbors(groups: Ints) -> sparse.csr_array:
            """Embeddings have no terms to share, but a full list of neighbours may go on to any group."""
            return sparse.csr_array(np.bincount(groups, np.diff(graph.indptr) == neighborhood.k)[:, None])

        def mean_something(groups: Ints) -> sparse.csr_array:
            """A sentence model relates any two texts, even those that share no word and no neighbour."""
            return sparse.csr_array(np.ones((groups.max() + 1, 1)))

        shared = partial(self._sum_terms, neighborhood) if self._sample.has_terms else have_more_neighbors
        shared = mean_something if self._sample.joined else shared
        components = find_components(graph, shared, self._sample.copies[rows], self._k_range)
        if not (is_kept := components != UNPLACED).all():
            neighborhood = replace(neighborhood, rows=rows[is_kept], graph=graph[is_kept][:, is_kept])
            components = components[is_kept]
        k_range = k_range_for(components, self._k_range)
        if (count := components.max() + 1) > k_range.fewest:
            self._context.run.notes.append(
                f"The documents fall into {count:,} groups that have nothing in common, so with at most "
                f"{counted(k_range.fewest, 'cluster')} some of them share one; raise --clusters to part them."
            )
        return neighborhood, components, k_range

    def _languages(self, rows: Ints, k_range: KRange) -> Ints | None:
        """A number for each document's language, or -1 if it was not looked at.

        Only the count needs them. Embeddings may well put a topic's languages together.
        """
        joined = self._sample.joined
        if k_range.is_given or not self._sample.has_terms or (joined and joined.is_multilingual):
            return None
        languages = np.full(len(self._sample), -1)
        chosen = np.sort(np.random.default_rng(self._options.seed).permutation(rows)[:_LANGUAGE_SAMPLE])
        languages[chosen] = np.unique(self._sample.texts.languages(chosen), return_inverse=True)[1]
        return languages[rows]

    def _sum_terms(self, neighborhood: Neighborhood, groups: Ints) -> sparse.csr_array:
        return self._sample.texts.sum_vectors(self._members(neighborhood.rows, groups, np.ones(len(groups))))

    def _full_affinity(self, neighborhood: Neighborhood) -> sparse.csr_array:
        features = self._sample.features
        with self._context.stage("graph"):
            rows = gather(self._engine, features.batches, self._marked(neighborhood.rows))
            scores = score_matrix(rows.features, features.comparison.measure, self._threads)
        return as_similarities(sparse.csr_array(scores), neighborhood.bandwidth)

    def _record(self, candidates: list[Candidate]) -> None:
        if candidates:
            self._context.run.metrics["candidates"] = [
                {"clusters": count, "score": round(score, 4)}
                for count, score in candidates[: 1 + _RUNNERS_UP]
            ]

    def _members(self, rows: Ints, labels: Ints, scores: Floats) -> sparse.csr_array:
        placed = labels != UNPLACED
        cells = scores[placed].clip(LEAST_SCORE, 1), (labels[placed], rows[placed])
        return sparse.csr_array(cells, shape=(labels.max() + 1, len(self._sample)))
