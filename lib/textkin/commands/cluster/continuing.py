"""What `cluster` takes over from `--previous`: where the fit starts, ids, names, and the user's edits."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from textkin.arrays import Ints
from textkin.clustering.graphs import best_clusters
from textkin.commands.cluster.changes import has_same_settings
from textkin.commands.cluster.descriptions import Naming
from textkin.commands.cluster.edits import Edits, to_members
from textkin.commands.cluster.options import ClusterOptions
from textkin.commands.cluster.sample import FitSample
from textkin.stages.history import History


class Continuation:
    def __init__(self, history: History, sample: FitSample, options: ClusterOptions) -> None:
        self.previous, self._options, corpus = history.previous, options, sample.weighted.tokenized.corpus
        # The documents that tell which clusters continue, and the sample's places among them.
        self.tracked = np.union1d(sample.ordinals, history.documents_to_track(corpus))
        self.places = np.searchsorted(self.tracked, sample.ordinals)
        self.earlier = history.of_documents(corpus, self.tracked)
        self.edits, self.naming = Edits.of(self.previous), Naming()
        with history.context.run.noting_damage("so topics were named afresh"):
            self.naming = Naming.of(self.previous)

    @property
    def count(self) -> int:
        """How many clusters the previous fit had."""
        return self.edits.fitted_count if self.edits else self.previous.counts["clusters"]

    def starting_labels(self) -> Ints | None:
        """Of the sample's documents. Other settings get a fresh answer."""
        if not has_same_settings(self.previous, self._options):
            return None
        if self.edits:
            return best_clusters(self.members_in(self.edits.unedited))
        return None if self.earlier.labels is None else self.earlier.labels[self.places]

    def members_in(self, table: pa.Table) -> sparse.csr_array:
        """Clusters by id x the sample's documents, from a table of the previous run's."""
        count = max(self.earlier.members.shape[0], (pc.max(table["cluster"]).as_py() or 0) + 1)
        return to_members(table, self.earlier.ids.take(self.places), count)
