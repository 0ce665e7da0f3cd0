"""Applying the previous run's edits to newly fitted clusters."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from scipy import sparse

from textkin.arrays import Bools, Floats, Ints, find_in
from textkin.clustering.algebra import membership
from textkin.clustering.editing import EditedModel, Reapplied, reapply_edits
from textkin.clustering.graphs import UNPLACED, best_clusters
from textkin.clustering.numbering import inherit_ids
from textkin.commands.cluster.continuing import Continuation
from textkin.commands.cluster.edits import Edits, to_table
from textkin.commands.cluster.model import Clustering, KnnAssigner, Rule, load_predictor
from textkin.commands.cluster.sample import FitSample
from textkin.commands.cluster.wording import find_keywords
from textkin.io.encoders import find_recorded_encoder
from textkin.reporting.layout import counted
from textkin.semantic.encoder import Encoder
from textkin.similarity.measures import FeatureMatrix
from textkin.stages.blocks import gather
from textkin.stages.context import Context
from textkin.stages.knn_model import KnnPredictor

# Where the previous run had a smaller share of the sample, its model says where some of the others belong.
_LEAST_KNOWN, _MOST_PREDICTED, _SURE = 0.2, 10_000, 0.5
# Where fewer of the shared ids have the same text, they are only row numbers that each file uses again.
_LEAST_UNCHANGED = 0.5
# An edited topic that had no documents for a while is back in a cluster that has this many of its keywords.
_SHARED_KEYWORDS = 4


@dataclass(frozen=True)
class EditKeeper:
    context: Context
    sample: FitSample
    continuation: Continuation
    edits: Edits

    def apply(self, fitted: Clustering) -> Clustering:
        """The result's last rows are the edited topics that have members, dropped ones included."""
        edits, count = self.edits, fitted.members.shape[0]
        topics, unedited = np.array(edits.topics, np.int32), self.continuation.members_in(edits.unedited)
        was_fitted, next_id = unedited.sum(axis=0) > 0, unedited.shape[0]
        is_continued = inherit_ids(fitted.members[:, was_fitted], unedited[:, was_fitted], next_id) < next_id
        earlier = self._with_returned(self._earlier_members(was_fitted), fitted.members)
        found = reapply_edits(fitted.members, earlier, topics, is_continued, self._sparse_vectors)

        is_filled = np.diff(found.members.indptr) > 0
        members, kept = found.members[is_filled], topics[is_filled[count:]]
        dropped = np.intersect1d(edits.dropped, kept)
        replace(
            edits,
            unedited=to_table(fitted.members, np.arange(count), self.sample.ids),
            dropped_members=to_table(
                found.members[count + np.searchsorted(topics, dropped)], dropped, self.sample.ids
            ),
        ).write(self.context.run)
        self._note(kept, count, members.shape[0] - len(dropped))
        model = _edited_model(fitted.model, found, is_filled)
        return Clustering(members, fitted.graph, model, kept.tolist(), dropped.tolist())

    def _earlier_members(self, was_fitted: Bools) -> sparse.csr_array:
        """The previous topics, by id and with the dropped ones, x the sample's documents."""
        earlier, places = self.continuation.earlier, self.continuation.places
        members = earlier.members[:, places] + self.continuation.members_in(self.edits.dropped_members)
        is_known = earlier.is_known[places]
        if (is_same := self._is_known_text()).sum() < _LEAST_UNCHANGED * is_known.sum():
            members, is_known = sparse.csr_array(members * is_same), is_same
            members.eliminate_zeros()
        # The run lists only the dropped documents of its own sample. Its model dropped the others.
        may_be_dropped = is_known & ~was_fitted & (members.sum(axis=0) == 0) & bool(self.edits.dropped)
        is_asked = may_be_dropped | (~is_known & (is_known.mean() < _LEAST_KNOWN))
        labels, scores = self._predict(np.flatnonzero(is_asked))
        is_believed = np.where(may_be_dropped, np.isin(labels, self.edits.dropped), scores >= _SURE)
        return sparse.csr_array(
            members + membership(np.where(is_believed, labels, UNPLACED), members.shape[0])
        )

    def _with_returned(self, earlier: sparse.csr_array, fitted: sparse.csr_array) -> sparse.csr_array:
        """Edited topics that the previous run had no document for are known by their keywords."""
        present = [
            *self.continuation.earlier.cluster_ids,
            *self.edits.dropped_members["cluster"].unique().to_pylist(),
        ]
        if not (absent := np.setdiff1d(self.edits.topics, present).tolist()):
            return earlier
        topics = np.full(fitted.shape[0] + 1, UNPLACED)
        for cluster, words in enumerate(find_keywords(self.sample.texts, fitted).words):
            shared, topic = max((len({*words} & {*self.edits.keywords[topic]}), topic) for topic in absent)
            topics[cluster] = topic if shared >= _SHARED_KEYWORDS else UNPLACED
        labels = topics[best_clusters(fitted)]
        is_pinned = self._is_known_text() & (earlier[self.edits.topics].sum(axis=0) > 0)
        is_back = (labels != UNPLACED) & ~is_pinned
        members = sparse.csr_array(
            earlier * ~is_back + membership(np.where(is_back, labels, UNPLACED), earlier.shape[0])
        )
        members.eliminate_zeros()
        return members

    def _is_known_text(self) -> Bools:
        earlier = self.continuation.earlier
        return (earlier.is_known & ~earlier.is_changed)[self.continuation.places]

    def _predict(self, rows: Ints) -> tuple[Ints, Floats]:
        """For the whole sample, the previous model's topic and score. It sees only some of these rows."""
        previous, sample = self.continuation.previous, self.sample
        labels, scores = np.full(len(sample), UNPLACED), np.zeros(len(sample))
        if not len(rows) or bool(previous.settings.get("vector_column")) == sample.has_terms:
            return labels, scores
        rows = np.sort(np.random.default_rng(0).permutation(rows)[:_MOST_PREDICTED])
        predictor = load_predictor(previous, self._previous_encoder(), shows_dropped=True)
        if isinstance(predictor, KnnPredictor) and not sample.has_terms:
            placed = predictor.apply_to_features(self._vectors(rows), np.ones(len(rows)))
        else:
            wanted = self.context.engine.broadcast(sample.ordinals[rows])
            batches = sample.weighted.tokenized.corpus.batches
            texts = batches.map(lambda batch: batch.texts.take(find_in(wanted.value, batch.ordinals)[0]))
            placed = pa.concat_tables(predictor.apply(part) for part in texts.stream() if len(part))
        labels[rows], scores[rows] = placed["cluster"], placed["score"]
        return labels, scores

    def _previous_encoder(self) -> Encoder | None:
        if not (record := self.continuation.previous.metrics.get("encoder")):
            return None
        if (joined := self.sample.joined) and joined.encoder.checksum == record["checksum"]:
            return joined.encoder
        return find_recorded_encoder(record, None, True)

    def _vectors(self, rows: Ints) -> FeatureMatrix:
        is_wanted = np.bincount(rows, minlength=len(self.sample)) > 0
        places, vectors = gather(self.context.engine, self.sample.vectors, is_wanted)
        return vectors[np.searchsorted(places, rows)]

    def _sparse_vectors(self, rows: Ints) -> sparse.csr_array:
        return sparse.csr_array(self._vectors(rows))

    def _note(self, kept: Ints, fitted: int, shown: int) -> None:
        run, name = self.context.run, self.continuation.previous.folder.address.name
        if len(kept):
            outcome = (
                f", so the {fitted:,} clusters that were found became {shown:,}" if fitted != shown else ""
            )
            run.notes.append(f"Kept your edits to {counted(len(kept), 'topic')} from {name}{outcome}.")
        if absent := np.setdiff1d(self.edits.topics, kept).tolist():
            listed = ", ".join(map(str, absent))
            run.notes.append(
                f"No document is in these edited topics, which later runs will look for: {listed}."
            )


def _edited_model(fitted: Rule, found: Reapplied, is_filled: Bools) -> Rule:
    if isinstance(fitted, KnnAssigner):
        return replace(fitted, members=found.members[is_filled])
    assert not isinstance(fitted, EditedModel)
    renumbered = np.where(is_filled, np.cumsum(is_filled) - 1, UNPLACED)
    model = EditedModel(fitted, renumbered[found.rows])
    for cluster, (choice, targets) in found.choices.items():
        model = model.with_split(np.array([cluster]), choice, renumbered[targets])
    return model
