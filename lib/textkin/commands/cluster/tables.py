"""The tables of a `cluster` run: who is in which cluster, and what each cluster is about."""

from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from textkin.arrays import Bools, Ints, find_in
from textkin.clustering.graphs import UNPLACED
from textkin.clustering.keywords import Shortlist, name_clusters, take_turns
from textkin.clustering.profiles import cohesion, typical_documents
from textkin.commands.cluster.languages import languages_of
from textkin.commands.cluster.model import LEAST_SCORE, Clustering, KnnAssigner
from textkin.commands.cluster.sample import ClusterBatch, FitSample
from textkin.engine.protocol import Dataset, Engine
from textkin.engine.sums import sum_arrays
from textkin.stages.blocks import stack
from textkin.stages.context import Context
from textkin.stages.history import Earlier
from textkin.stages.knn_model import References
from textkin.stages.memberships import ClusterSizes, assignment_rows, number_clusters
from textkin.text.languages import main_languages


def write_tables(
    context: Context, sample: FitSample, found: Clustering, tracked: Ints, earlier: Earlier | None
) -> Ints:
    """Writes assignments and clusters, and returns the id that each of the found clusters was given.

    `earlier` is about the documents with the `tracked` ordinals.
    """
    with context.stage("assign"):
        assigned = _assign(context.engine, sample, found).persist()
        sizes = sum_arrays(assigned.map(lambda batch: ClusterSizes.of(batch[2], batch[0])))
        members = _members_among(context.engine, assigned, tracked) if earlier else found.members
        cluster_ids = number_clusters(context.run, sizes, members, earlier)
        rows = assigned.map(lambda batch: assignment_rows(batch[2], batch[1], cluster_ids))
        context.write_table("assignments.parquet", rows, len(sample.weighted.tokenized.corpus))
    with context.stage("keywords"):
        keywords = _keywords(context.engine, sample, found.members)
        examples = pa.array(typical_documents(found.graph, found.members), pa.list_(pa.int32()))
        clusters = {
            "cluster": cluster_ids,
            "name": pa.array(name_clusters(keywords, cluster_ids.tolist()), pa.string()),
            "size": sizes.sizes,
            "keywords": pa.array(keywords, pa.list_(pa.string())),
            "examples": pa.ListArray.from_arrays(examples.offsets, sample.ids.take(examples.flatten())),
            "cohesion": cohesion(found.graph, found.members).astype(np.float64),
        }
        context.run.write("clusters.parquet", pa.table(clusters).sort_by("cluster"))
    return cluster_ids


def _assign(
    engine: Engine, sample: FitSample, found: Clustering
) -> Dataset[tuple[Ints, pa.Array, sparse.csr_array]]:
    """Each batch's ordinals, ids and memberships. The model places those that are not in the sample."""
    order, model = np.argsort(sample.fingerprints), found.model
    references = None
    if isinstance(model, KnnAssigner) and len(sample) < sample.distinct:
        features = sample.features
        references = References(
            stack(list(features.batches.stream())), len(sample), features.comparison.measure, model.k
        )
    shared = engine.broadcast((sample.fingerprints[order], found.members.T.tocsr()[order], model, references))

    def assign(batch: ClusterBatch) -> tuple[Ints, pa.Array, sparse.csr_array]:
        fingerprints, clusters_of, model, references = shared.value
        filled = np.flatnonzero(batch.is_filled)
        found, places = find_in(fingerprints, batch.fingerprints()[filled])
        fitted, rest = clusters_of[places].tocoo(), np.delete(filled, found)
        cells = [(fitted.data, fitted.col, filled[found][fitted.row])]
        if len(rest):
            rows = (
                references.neighbors(batch.features[rest], np.ones(len(rest)))
                if references
                else batch.vectors[rest]
            )
            labels, scores = model.assign(rows)
            placed = labels != UNPLACED
            cells.append((scores[placed].clip(LEAST_SCORE, 1), labels[placed], rest[placed]))
        scores, clusters, documents = map(np.concatenate, zip(*cells, strict=True))
        shape = clusters_of.shape[1], len(batch.ordinals)
        return batch.ordinals, batch.ids, sparse.csr_array((scores, (clusters, documents)), shape)

    return sample.all_batches.map(assign)


def _members_among(engine: Engine, assigned: Dataset[Any], ordinals: Ints) -> sparse.csr_array:
    wanted = engine.broadcast(ordinals)
    return sparse.hstack(
        assigned.map(lambda batch: batch[2][:, find_in(wanted.value, batch[0])[0]]).collect(), "csr"
    )


def _keywords(engine: Engine, sample: FitSample, members: sparse.csr_array) -> list[list[str]]:
    """Where a topic spans languages, they take turns. Each is compared with the rest of its own language."""
    everything = np.ones(len(sample), bool)
    if not (sample.joined and sample.joined.is_multilingual):
        return _keywords_among(engine, sample, members, everything)
    found = languages_of(engine, sample, np.arange(len(sample)))
    masks = [found == name for name in main_languages(sample.weighted.survey.language_shares)]
    lists = [_keywords_among(engine, sample, members, mask) for mask in masks]
    sizes = members.sign() @ np.column_stack(masks)
    return list(map(take_turns, zip(*lists, strict=True), sizes, strict=True))


def _keywords_among(
    engine: Engine, sample: FitSample, members: sparse.csr_array, chosen: Bools
) -> list[list[str]]:
    members = sparse.csr_array(members * chosen)
    members.eliminate_zeros()
    sums = sample.sum_vectors(sparse.vstack([members, sparse.csr_array(chosen[None])], "csr"))
    shortlist = Shortlist.draw(members, sums, sample.weighted.vectorizer.vocabulary.table)
    shared, tokenized = engine.broadcast(shortlist), sample.weighted.tokenized
    boilerplate = tokenized.tokenizer.boilerplate
    if not len(rows := np.flatnonzero(np.diff(shortlist.sampled.indptr))):
        return [[] for _ in range(members.shape[0])]
    uses = sample.tokens(tokenized.stored, rows).map(
        lambda batch: shared.value.find_uses(*batch, boilerplate)
    )
    return shortlist.keywords(uses.collect())
