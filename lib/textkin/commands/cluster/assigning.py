"""Giving every document its clusters: those of its copy in the sample, or else the model's."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from textkin.arrays import Ints, find_in
from textkin.clustering.graphs import UNPLACED
from textkin.commands.cluster.model import LEAST_SCORE, Clustering, KnnAssigner
from textkin.commands.cluster.sample import ClusterBatch, FitSample
from textkin.engine.protocol import Dataset, Engine
from textkin.stages.blocks import stack
from textkin.stages.knn_model import References


class Assigned(NamedTuple):
    ordinals: Ints
    ids: pa.Array
    members: sparse.csr_array  # clusters x these documents: each membership's score


def assign_corpus(engine: Engine, sample: FitSample, found: Clustering) -> Dataset[Assigned]:
    order, model = np.argsort(sample.fingerprints), found.model
    references = None
    if isinstance(model, KnnAssigner) and len(sample) < sample.distinct:
        features = sample.features
        references = References(
            stack(list(features.batches.stream())), len(sample), features.comparison.measure, model.k
        )
    shared = engine.broadcast((sample.fingerprints[order], found.members.T.tocsr()[order], model, references))

    def assign(batch: ClusterBatch) -> Assigned:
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
        return Assigned(batch.ordinals, batch.ids, sparse.csr_array((scores, (clusters, documents)), shape))

    return sample.all_batches.map(assign)
