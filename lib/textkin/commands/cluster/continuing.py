"""What `cluster` takes over from `--previous`: where the fit starts, ids, names, and the user's edits."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from textkin.arrays import Ints, find_in
from textkin.clustering.algebra import membership
from textkin.clustering.editing import EditedModel, reapply_edits
from textkin.clustering.graphs import UNPLACED, best_clusters
from textkin.clustering.numbering import inherit_ids
from textkin.commands.cluster.changes import has_same_settings
from textkin.commands.cluster.descriptions import Naming
from textkin.commands.cluster.edits import Edits, to_members, to_table
from textkin.commands.cluster.model import Clustering, KnnAssigner, load_predictor
from textkin.commands.cluster.options import ClusterOptions
from textkin.commands.cluster.sample import FitSample
from textkin.io.encoders import find_recorded_encoder
from textkin.reporting.layout import counted
from textkin.stages.blocks import gather
from textkin.stages.history import History

# Where the previous run had a smaller share of the sample, its model says where some of the others belong.
_LEAST_KNOWN, _MOST_PREDICTED, _SURE = 0.2, 10_000, 0.5


class Continuation:
    def __init__(self, history: History, sample: FitSample, options: ClusterOptions) -> None:
        self._context, self._previous, self._sample = history.context, history.previous, sample
        self._options, corpus = options, sample.weighted.tokenized.corpus
        # The documents that tell which clusters continue.
        self.tracked = np.union1d(sample.ordinals, history.documents_to_track(corpus))
        self.earlier = history.of_documents(corpus, self.tracked)
        self._places = np.searchsorted(self.tracked, sample.ordinals)
        self.edits, self.naming = Edits.of(self._previous), Naming()
        with self._context.run.noting_damage("so topics were named afresh"):
            self.naming = Naming.of(self._previous)

    @property
    def count(self) -> int:
        """How many clusters the previous fit had."""
        return self.edits.fitted_count if self.edits else self._previous.counts["clusters"]

    def starting_labels(self) -> Ints | None:
        """Of the sample's documents. Other settings get a fresh answer."""
        if not has_same_settings(self._previous, self._options):
            return None
        if self.edits:
            return best_clusters(self._members_in(self.edits.unedited))
        return None if self.earlier.labels is None else self.earlier.labels[self._places]

    def keep_edits(self, found: Clustering) -> Clustering:
        """The result's last rows are the edited topics that still have members, dropped ones included."""
        if not (edits := self.edits):
            return found
        earlier = sparse.csr_array(
            self.earlier.members[:, self._places] + self._members_in(edits.dropped_members)
        )
        is_known = self.earlier.is_known[self._places]
        if is_known.mean() < _LEAST_KNOWN and self._sample.has_terms:
            earlier += membership(self._predicted(np.flatnonzero(~is_known)), earlier.shape[0])
        unedited, in_both = self._members_in(edits.unedited), np.flatnonzero(is_known)
        next_id = unedited.shape[0]
        is_continued = inherit_ids(found.members[:, in_both], unedited[:, in_both], next_id) < next_id
        topics, count = np.array(edits.topics, np.int32), found.members.shape[0]
        members, rows, choices = reapply_edits(found.members, earlier, topics, is_continued, self._vectors)

        is_filled = np.diff(members.indptr) > 0
        members, kept = members[is_filled], topics[is_filled[count:]]
        renumbered = np.where(is_filled, np.cumsum(is_filled) - 1, UNPLACED)
        model: KnnAssigner | EditedModel
        if isinstance(found.model, KnnAssigner):
            model = replace(found.model, members=members)
        else:
            assert not isinstance(found.model, EditedModel)
            model = EditedModel(found.model, renumbered[rows])
            for cluster, (choice, targets) in choices.items():
                model = model.with_split(np.array([cluster]), choice, renumbered[targets])
        self._record(edits, found.members, members[members.shape[0] - len(kept) :], kept)
        return Clustering(
            members, found.graph, model, kept.tolist(), np.intersect1d(edits.dropped, kept).tolist()
        )

    def _record(self, edits: Edits, fitted: sparse.csr_array, edited: sparse.csr_array, topics: Ints) -> None:
        run, ids, is_dropped = self._context.run, self._sample.ids, np.isin(topics, edits.dropped)
        self.edits = Edits(
            edits.key,
            topics.tolist(),
            topics[is_dropped].tolist(),
            {cluster: name for cluster, name in edits.names.items() if cluster in topics},
            to_table(fitted, np.arange(fitted.shape[0]), ids),
            to_table(edited[is_dropped], topics[is_dropped], ids),
        )
        self.edits.write(run)
        run.notes.append(f"Kept your edits to {counted(len(topics), 'topic')}.")
        if gone := np.setdiff1d(edits.topics, topics).tolist():
            run.notes.append(f"These edited topics have no document left: {', '.join(map(str, gone))}.")

    def _members_in(self, table: pa.Table) -> sparse.csr_array:
        count = max(self.earlier.members.shape[0], (pc.max(table["cluster"]).as_py() or 0) + 1)
        return to_members(table, self.earlier.ids.take(self._places), count)

    def _vectors(self, rows: Ints) -> sparse.csr_array:
        is_wanted = np.bincount(rows, minlength=len(self._sample)) > 0
        places, vectors = gather(self._context.engine, self._sample.vectors, is_wanted)
        return sparse.csr_array(vectors)[np.searchsorted(places, rows)]

    def _predicted(self, rows: Ints) -> Ints:
        """The previous model's topics for some of these rows, where it is sure; for others UNPLACED."""
        rows = np.sort(np.random.default_rng(self._options.seed).permutation(rows)[:_MOST_PREDICTED])
        wanted = self._context.engine.broadcast(self._sample.ordinals[rows])
        batches = self._sample.weighted.tokenized.corpus.batches
        texts = batches.map(lambda batch: batch.texts.take(find_in(wanted.value, batch.ordinals)[0]))
        record, joined = self._previous.metrics.get("encoder"), self._sample.joined
        encoder = None
        if record:
            is_same = joined and joined.encoder.checksum == record["checksum"]
            encoder = joined.encoder if joined and is_same else find_recorded_encoder(record, None, True)
        predictor = load_predictor(self._previous, encoder, shows_dropped=True)
        placed = pa.concat_tables(predictor.apply(part) for part in texts.stream() if len(part))
        labels = np.full(len(self._sample), UNPLACED)
        labels[rows] = np.where(placed["score"].to_numpy() >= _SURE, placed["cluster"].to_numpy(), UNPLACED)
        return labels
