"""Each `--method`, from the documents to their memberships."""

import warnings
from collections.abc import Iterator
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
from textkin.commands.cluster.languages import sample_languages
from textkin.commands.cluster.model import Found, KnnAssigner
from textkin.commands.cluster.options import ClusterOptions
from textkin.commands.cluster.unique_documents import Neighborhood, UniqueDocuments
from textkin.commands.common.job import Job
from textkin.errors import InputError
from textkin.reporting.layout import counted
from textkin.stages.blocks import FeatureBatch, driver_threads, gather
from textkin.stages.history import earlier_labels
from textkin.stages.knn_graph import block_search, similarity_matrix
from textkin.stages.memory.budget import admit_clusters
from textkin.text.hashing import sampling_keys

_NEIGHBORS = 20
_LARGEST_FULL_MATRIX = 5_000
_RUNNERS_UP = 5
_SMALLEST_STORY = 3


def _hybrid(job: Job[ClusterOptions], subjects: UniqueDocuments) -> Found:
    neighborhood = subjects.neighborhood(job, _sample(job, subjects), _NEIGHBORS)
    weighted = subjects.weighted
    earlier = earlier_labels(job, weighted.tokenized.corpus.ids)
    with job.stage("cluster"):
        connected, components, wanted = _without_crumbs(job, subjects, neighborhood)
        fitted = connected.ordinals
        vectors = weighted.batches.map(lambda batch: FeatureBatch(batch.ordinals, batch.vectors))
        batches = subjects.compared.batches if job.settings["vector_column"] else vectors
        fit = hybrid_clusters(
            gather(job.engine, batches, subjects.mask(fitted)).features,
            connected.graph,
            wanted,
            words=weighted.vectorizer.vocabulary.words,
            copies=subjects.copies(fitted),
            components=components,
            languages=_languages(job, subjects, fitted, wanted),
            earlier=None if earlier is None else earlier[fitted],
            by_distance=subjects.compared.measure.is_distance,
            seed=job.settings["seed"],
            threads=driver_threads(job.engine),
            check_count=partial(admit_clusters, job),
        )
        _record(job, fit.candidates)
        members = _members(subjects, fitted, fit.labels, fit.scores)
        model = fit.model or KnnAssigner(members, neighborhood.k, neighborhood.reach)
        if len(rest := np.setdiff1d(subjects.ordinals, neighborhood.ordinals, assume_unique=True)):
            labels, scores = _assign(job, subjects, neighborhood, model)
            members = members + _members(subjects, rest, labels[rest], scores[rest], members.shape[0])
    return Found(members, neighborhood, model)


def _without_crumbs(
    job: Job[ClusterOptions], subjects: UniqueDocuments, neighborhood: Neighborhood
) -> tuple[Neighborhood, Ints, KRange]:
    """The documents that can be clustered, the island of each, and the counts that suit those components."""
    graph, ordinals = neighborhood.graph, neighborhood.ordinals

    def have_more_neighbors(groups: Ints) -> sparse.csr_array:
        """Embeddings have no terms to share, but a full list of neighbours may have gone on to any group."""
        return sparse.csr_array(np.bincount(groups, np.diff(graph.indptr) == neighborhood.k)[:, None])

    sum_terms = partial(_sum_terms, job, subjects, neighborhood)
    shared = have_more_neighbors if job.settings["vector_column"] else sum_terms
    components = find_components(graph, shared, subjects.copies(ordinals), subjects.wanted)
    if not (is_kept := components != UNPLACED).all():
        neighborhood = replace(neighborhood, ordinals=ordinals[is_kept], graph=graph[is_kept][:, is_kept])
        components = components[is_kept]
    wanted = k_range_for(components, subjects.wanted)
    if (count := components.max() + 1) > wanted.fewest:
        job.notes.append(
            f"The documents fall into {count:,} groups that have nothing in common, so with at most "
            f"{counted(wanted.fewest, 'cluster')} some of them share one; raise --clusters to part them."
        )
    return neighborhood, components, wanted


def _languages(
    job: Job[ClusterOptions], subjects: UniqueDocuments, ordinals: Ints, wanted: KRange
) -> Ints | None:
    """Only the count needs them. Embeddings may well put a topic's languages together."""
    if wanted.is_given or job.settings["vector_column"]:
        return None
    return sample_languages(job, subjects.weighted, ordinals)


def _sum_terms(
    job: Job[ClusterOptions], subjects: UniqueDocuments, neighborhood: Neighborhood, groups: Ints
) -> sparse.csr_array:
    members = neighborhood.by_ordinal(membership(groups, groups.max() + 1), len(subjects))
    return subjects.sum_vectors(job, members)


def _sample(job: Job[ClusterOptions], subjects: UniqueDocuments) -> Ints:
    ordinals, most = subjects.ordinals, job.settings["fit_documents"]
    if len(ordinals) <= most:
        return ordinals
    if most < (subjects.wanted.most or 0):
        raise InputError(
            f"--fit-documents {most} is too few for {subjects.wanted.most:,} clusters; raise it."
        )
    keys = sampling_keys(subjects.weighted.tokenized.corpus.ids.take(ordinals), job.settings["seed"])
    job.counts["fitted"] = most
    job.notes.append(
        f"Fitted on a sample of {most:,} of the {len(ordinals):,} distinct documents (--fit-documents); "
        "the model assigned the rest."
    )
    return np.sort(ordinals[np.argsort(keys, kind="stable")[:most]])


def _assign(
    job: Job[ClusterOptions], subjects: UniqueDocuments, fitted: Neighborhood, model: TermModel | KnnAssigner
) -> tuple[Ints, Floats]:
    """Every document's cluster and score by the model, by ordinal."""
    if isinstance(model, KnnAssigner):
        search = block_search(job, subjects.compared.only(job, subjects.mask(fitted.ordinals)), model.k)
        return model.count_votes(search.query(subjects.compared.batches, len(subjects)))
    shared = job.engine.broadcast(model)
    parts = subjects.weighted.batches.map(lambda batch: (batch.ordinals, *shared.value.assign(batch.vectors)))
    ordinals, labels, scores = map(np.concatenate, zip(*parts.collect(), strict=True))
    order = np.argsort(ordinals)
    return labels[order], scores[order]


def _spectral(job: Job[ClusterOptions], subjects: UniqueDocuments) -> Found:
    from textkin.clustering.spectral import REGULARIZATION, rank_spectral_counts, spectral_clusters

    ordinals, is_full = subjects.ordinals, job.settings["affinity"] == "full"
    if is_full and len(ordinals) > _LARGEST_FULL_MATRIX:
        raise InputError(
            f"--affinity full takes up to {_LARGEST_FULL_MATRIX:,} distinct documents, "
            f"not {len(ordinals):,}; use --affinity neighbors."
        )
    neighborhood = subjects.neighborhood(job, ordinals, _NEIGHBORS)
    connected, components, wanted = _without_crumbs(job, subjects, neighborhood)
    graph = connected.graph if job.settings["k"] else close_neighbors(connected.graph, wanted.fewest)
    affinity = _full_affinity(job, subjects, connected) if is_full else links(graph)
    copies = subjects.copies(connected.ordinals)
    seed, threads = job.settings["seed"], driver_threads(job.engine)
    with job.stage("cluster"), _noting_convergence(job):
        languages = _languages(job, subjects, connected.ordinals, wanted)
        candidates = (
            [] if wanted.is_given else rank_spectral_counts(graph, wanted, copies, languages, seed, threads)
        )
        _record(job, candidates)
        admit_clusters(job, count := candidates[0].clusters if candidates else wanted.fewest)
        labels = spectral_clusters(
            affinity,
            count,
            job.settings["laplacian"],
            regularization=0 if is_full else REGULARIZATION,
            copies=copies,
            sum_terms=partial(_sum_terms, job, subjects, connected),
            seed=seed,
            threads=threads,
        )
        labels = keep_apart(labels, components, graph)
        members = _members(subjects, connected.ordinals, labels, agreement(graph, labels))
    return Found(members, neighborhood, KnnAssigner(members, neighborhood.k, neighborhood.reach))


@contextmanager
def _noting_convergence(job: Job[ClusterOptions]) -> Iterator[None]:
    with warnings.catch_warnings(record=True, action="always", category=ConvergenceWarning) as caught:
        yield
    if failures := [warning.message for warning in caught if warning.category is ConvergenceWarning]:
        job.notes.append(f"{failures[0]}, so the clusters may be poor; try a higher --k or --method hybrid.")


def _full_affinity(
    job: Job[ClusterOptions], subjects: UniqueDocuments, neighborhood: Neighborhood
) -> sparse.csr_array:
    scores = similarity_matrix(job, subjects.compared.only(job, subjects.mask(neighborhood.ordinals)))
    return as_similarities(sparse.csr_array(scores), neighborhood.reach)


def _entropy(job: Job[ClusterOptions], subjects: UniqueDocuments) -> Found:
    from textkin.clustering.entropy import STORY_NEIGHBORS, entropy_clusters, story_graph
    from textkin.commands.communities.command import note_hubs

    neighborhood = subjects.neighborhood(job, subjects.ordinals, STORY_NEIGHBORS)
    graph = neighborhood.graph
    with job.stage("cluster"):
        rows = row_numbers(graph.indptr)
        cells = rows, np.arange(graph.nnz) - graph.indptr[rows]
        neighbors = np.full((graph.shape[0], neighborhood.k), UNPLACED, np.int32)
        scores = np.zeros(neighbors.shape)
        neighbors[cells], scores[cells] = graph.indices, graph.data
        close = story_graph(neighbors, scores)
        stories = entropy_clusters(close, min_size=2, seed=job.settings["seed"])
        note_hubs(job, close, subjects.weighted.tokenized.corpus.ids.take(subjects.ordinals))
        # Copies count towards a story's size, so a much-copied text is one even without neighbours.
        loners = sparse.eye_array(graph.shape[0], format="csr")[stories.sum(axis=0) == 0]
        stories = sparse.vstack([stories, loners], "csr")
        stories = stories[stories.sign() @ subjects.copies(subjects.ordinals) >= _SMALLEST_STORY]
        members = neighborhood.by_ordinal(stories, len(subjects))
    return Found(
        members,
        neighborhood,
        KnnAssigner(members, neighborhood.k, neighborhood.reach, float(close.data.min(initial=1))),
    )


def _record(job: Job[ClusterOptions], candidates: list[Candidate]) -> None:
    if candidates:
        job.metrics["candidates"] = [
            {"clusters": count, "score": round(score, 4)} for count, score in candidates[: 1 + _RUNNERS_UP]
        ]


def _members(
    subjects: UniqueDocuments, ordinals: Ints, labels: Ints, scores: Floats, count: int | None = None
) -> sparse.csr_array:
    placed = labels != UNPLACED
    # Sparse arithmetic would drop a member whose score is 0.
    cells = scores[placed].clip(1e-6, 1), (labels[placed], ordinals[placed])
    return sparse.csr_array(cells, shape=(count or labels.max() + 1, len(subjects)))


METHODS = {"hybrid": _hybrid, "spectral": _spectral, "entropy": _entropy}
