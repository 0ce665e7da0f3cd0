"""Each `--method`, from the documents to their memberships."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import sparse

from textkin.arrays import Floats, Ints, row_numbers
from textkin.clustering.algebra import membership
from textkin.clustering.components import find_components, k_range_for, keep_apart
from textkin.clustering.eigenvectors import ConvergenceWarning
from textkin.clustering.graphs import UNPLACED, agreement, as_similarities, close_neighbors, links
from textkin.clustering.hybrid.fit import TermModel, hybrid_clusters
from textkin.clustering.select_k import Candidate, KRange
from textkin.commands.cluster.changes import has_same_settings
from textkin.commands.cluster.languages import sample_languages
from textkin.commands.cluster.model import Clustering, KnnAssigner
from textkin.commands.cluster.options import ClusterOptions
from textkin.commands.cluster.unique_documents import Neighborhood, UniqueDocuments
from textkin.errors import InputError
from textkin.reporting.layout import counted
from textkin.runs.writer import RunWriter
from textkin.stages.blocks import driver_threads, full_matrix, gather
from textkin.stages.context import Context
from textkin.stages.history import History
from textkin.stages.knn_graph import block_search, knn_graph
from textkin.stages.memberships import note_hubs
from textkin.text.hashing import sampling_keys

_NEIGHBORS = 20
_LARGEST_FULL_MATRIX = 5_000
_RUNNERS_UP = 5
_SMALLEST_STORY = 3


class ClusterFitter:
    """`check_count` may refuse a number of clusters once it is chosen."""

    def __init__(
        self,
        context: Context,
        options: ClusterOptions,
        unique: UniqueDocuments,
        history: History | None,
        check_count: Callable[[int], None],
    ) -> None:
        self._context, self._options, self._unique = context, options, unique
        self._history, self._check_count = history, check_count
        self._k_range = unique.k_range(options, history.previous.counts["clusters"] if history else None)
        self._engine, self._threads = context.engine, driver_threads(context.engine)

    def fit(self) -> Clustering:
        return {"hybrid": self._hybrid, "spectral": self._spectral, "entropy": self._entropy}[
            self._options.method
        ]()

    def _hybrid(self) -> Clustering:
        unique, history = self._unique, self._history
        neighborhood = self._neighborhood(self._sample(), _NEIGHBORS)
        # Other settings get a fresh answer.
        is_continued = history and has_same_settings(history.previous, self._options)
        earlier = history.labels(unique.ids) if history and is_continued else None
        with self._context.stage("cluster"):
            connected, components, k_range = self._without_small_components(neighborhood)
            fitted = connected.ordinals
            batches = unique.weighted.features if unique.has_terms else unique.features.batches
            fit = hybrid_clusters(
                gather(self._engine, batches, unique.mask(fitted)).features,
                connected.graph,
                k_range,
                words=unique.weighted.vectorizer.vocabulary.words,
                copies=unique.copies(fitted),
                components=components,
                languages=self._languages(fitted, k_range),
                earlier=None if earlier is None else earlier[fitted],
                by_distance=unique.features.comparison.measure.is_distance,
                seed=self._options.seed,
                threads=self._threads,
                check_count=self._check_count,
            )
            self._record(fit.candidates)
            members = self._members(fitted, fit.labels, fit.scores)
            model = fit.model or KnnAssigner(members, neighborhood.k, neighborhood.bandwidth)
            if len(rest := np.setdiff1d(unique.ordinals, neighborhood.ordinals, assume_unique=True)):
                labels, scores = self._assign(neighborhood, model)
                members = members + self._members(rest, labels[rest], scores[rest], members.shape[0])
        return Clustering(members, neighborhood, model)

    def _spectral(self) -> Clustering:
        from textkin.clustering.spectral import REGULARIZATION, rank_spectral_counts, spectral_clusters

        options, ordinals, threads = self._options, self._unique.ordinals, self._threads
        is_full = options.affinity == "full"
        if is_full and len(ordinals) > _LARGEST_FULL_MATRIX:
            raise InputError(
                f"--affinity full takes up to {_LARGEST_FULL_MATRIX:,} distinct documents, "
                f"not {len(ordinals):,}; use --affinity neighbors."
            )
        neighborhood = self._neighborhood(ordinals, _NEIGHBORS)
        connected, components, k_range = self._without_small_components(neighborhood)
        graph = connected.graph if options.k else close_neighbors(connected.graph, k_range.fewest)
        affinity = self._full_affinity(connected) if is_full else links(graph)
        copies = self._unique.copies(connected.ordinals)
        with self._context.stage("cluster"), _noting_convergence(self._context.run):
            candidates = []
            if not k_range.is_given:
                languages = self._languages(connected.ordinals, k_range)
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
            members = self._members(connected.ordinals, labels, agreement(graph, labels))
        return Clustering(members, neighborhood, KnnAssigner(members, neighborhood.k, neighborhood.bandwidth))

    def _entropy(self) -> Clustering:
        from textkin.clustering.entropy import STORY_NEIGHBORS, entropy_clusters, story_graph

        unique = self._unique
        neighborhood = self._neighborhood(unique.ordinals, STORY_NEIGHBORS)
        graph = neighborhood.graph
        with self._context.stage("cluster"):
            rows = row_numbers(graph.indptr)
            cells = rows, np.arange(graph.nnz) - graph.indptr[rows]
            neighbors = np.full((graph.shape[0], neighborhood.k), UNPLACED, np.int32)
            scores = np.zeros(neighbors.shape)
            neighbors[cells], scores[cells] = graph.indices, graph.data
            close = story_graph(neighbors, scores)
            stories = entropy_clusters(close, min_size=2, seed=self._options.seed)
            note_hubs(self._context.run, close, unique.ids.take(unique.ordinals))
            # Copies count towards a story's size, so a much-copied text is one even without neighbours.
            singletons = sparse.eye_array(graph.shape[0], format="csr")[stories.sum(axis=0) == 0]
            stories = sparse.vstack([stories, singletons], "csr")
            stories = stories[stories.sign() @ unique.copies(unique.ordinals) >= _SMALLEST_STORY]
            members = neighborhood.by_ordinal(stories, len(unique))
        threshold = float(close.data.min(initial=1))
        return Clustering(
            members, neighborhood, KnnAssigner(members, neighborhood.k, neighborhood.bandwidth, threshold)
        )

    def _sample(self) -> Ints:
        ordinals, most, run = self._unique.ordinals, self._options.fit_documents, self._context.run
        if len(ordinals) <= most:
            return ordinals
        if most < (self._k_range.most or 0):
            raise InputError(
                f"--fit-documents {most} is too few for {self._k_range.most:,} clusters; raise it."
            )
        keys = sampling_keys(self._unique.ids.take(ordinals), self._options.seed)
        run.counts["fitted"] = most
        run.notes.append(
            f"Fitted on a sample of {most:,} of the {len(ordinals):,} distinct documents (--fit-documents); "
            "the model assigned the rest."
        )
        return np.sort(ordinals[np.argsort(keys, kind="stable")[:most]])

    def _neighborhood(self, ordinals: Ints, default_k: int) -> Neighborhood:
        k, features = self._options.k or default_k, self._unique.only(self._engine, ordinals)
        scores = knn_graph(self._context, features, self._options, k)
        places = np.cumsum(self._unique.mask(ordinals)) - 1
        cells = scores.data, places[scores.indices], np.append(scores.indptr[ordinals], scores.nnz)
        scores = sparse.csr_array(cells, shape=(len(ordinals), len(ordinals)))
        bandwidth = None
        if features.comparison.measure.is_distance:
            bandwidth = float(np.median(scores.data) if scores.nnz else 0) or 1.0
        return Neighborhood(ordinals, as_similarities(scores, bandwidth), k, bandwidth)

    def _without_small_components(self, neighborhood: Neighborhood) -> tuple[Neighborhood, Ints, KRange]:
        """The documents that can be clustered, the component of each, and the counts that suit those."""
        graph, ordinals = neighborhood.graph, neighborhood.ordinals

        def have_more_neighbors(groups: Ints) -> sparse.csr_array:
            """Embeddings have no terms to share, but a full list of neighbours may go on to any group."""
            return sparse.csr_array(np.bincount(groups, np.diff(graph.indptr) == neighborhood.k)[:, None])

        shared = partial(self._sum_terms, neighborhood) if self._unique.has_terms else have_more_neighbors
        components = find_components(graph, shared, self._unique.copies(ordinals), self._k_range)
        if not (is_kept := components != UNPLACED).all():
            neighborhood = replace(neighborhood, ordinals=ordinals[is_kept], graph=graph[is_kept][:, is_kept])
            components = components[is_kept]
        k_range = k_range_for(components, self._k_range)
        if (count := components.max() + 1) > k_range.fewest:
            self._context.run.notes.append(
                f"The documents fall into {count:,} groups that have nothing in common, so with at most "
                f"{counted(k_range.fewest, 'cluster')} some of them share one; raise --clusters to part them."
            )
        return neighborhood, components, k_range

    def _languages(self, ordinals: Ints, k_range: KRange) -> Ints | None:
        """Only the count needs them. Embeddings may well put a topic's languages together."""
        if k_range.is_given or not self._unique.has_terms:
            return None
        return sample_languages(self._engine, self._unique.weighted, ordinals, self._options.seed)

    def _sum_terms(self, neighborhood: Neighborhood, groups: Ints) -> sparse.csr_array:
        members = neighborhood.by_ordinal(membership(groups, groups.max() + 1), len(self._unique))
        return self._unique.sum_vectors(self._engine, members)

    def _full_affinity(self, neighborhood: Neighborhood) -> sparse.csr_array:
        features = self._unique.only(self._engine, neighborhood.ordinals)
        with self._context.stage("graph"):
            scores = full_matrix(self._engine, features.batches, features.comparison.measure)
        return as_similarities(sparse.csr_array(scores), neighborhood.bandwidth)

    def _assign(self, fitted: Neighborhood, model: TermModel | KnnAssigner) -> tuple[Ints, Floats]:
        """Every document's cluster and score by the model, by ordinal."""
        unique = self._unique
        if isinstance(model, KnnAssigner):
            search = block_search(
                self._context, unique.only(self._engine, fitted.ordinals), self._options, model.k
            )
            return model.assign(search.query(unique.features.batches, len(unique)))
        shared = self._engine.broadcast(model)
        parts = unique.weighted.batches.map(
            lambda batch: (batch.ordinals, *shared.value.assign(batch.vectors))
        )
        ordinals, labels, scores = map(np.concatenate, zip(*parts.collect(), strict=True))
        order = np.argsort(ordinals)
        return labels[order], scores[order]

    def _record(self, candidates: list[Candidate]) -> None:
        if candidates:
            self._context.run.metrics["candidates"] = [
                {"clusters": count, "score": round(score, 4)}
                for count, score in candidates[: 1 + _RUNNERS_UP]
            ]

    def _members(
        self, ordinals: Ints, labels: Ints, scores: Floats, count: int | None = None
    ) -> sparse.csr_array:
        placed = labels != UNPLACED
        # Sparse arithmetic would drop a member whose score is 0.
        cells = scores[placed].clip(1e-6, 1), (labels[placed], ordinals[placed])
        return sparse.csr_array(cells, shape=(count or labels.max() + 1, len(self._unique)))


@contextmanager
def _noting_convergence(run: RunWriter) -> Iterator[None]:
    with warnings.catch_warnings(record=True, action="always", category=ConvergenceWarning) as caught:
        yield
    if failures := [warning.message for warning in caught if warning.category is ConvergenceWarning]:
        run.notes.append(f"{failures[0]}, so the clusters may be poor; try a higher --k or --method hybrid.")
