"""What a run takes from the clusters of `--previous`: where to start, and which ids to keep."""

from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse
from xxhash import xxh3_64_intdigest

from textkin.arrays import Bools, Ints, find_in
from textkin.clustering.graphs import UNPLACED
from textkin.engine.protocol import Dataset
from textkin.errors import DamageError
from textkin.runs.folder import Folder
from textkin.runs.run import Run
from textkin.stages.context import Context
from textkin.stages.read.corpus import Corpus
from textkin.stages.shuffles import are_lowest
from textkin.stages.tokenize import identities
from textkin.text.hashing import hash_words

_MOST_TRACKED = 200_000


class Earlier(NamedTuple):
    """Where some documents were in the previous run."""

    members: sparse.csr_array  # its clusters, by id, x these documents
    is_known: Bools  # whether it had each
    labels: Ints | None  # each one's best cluster; None if only the clusters' examples could be read
    cluster_ids: Ints  # all that it had
    ids: pa.Array  # that these documents had there, or null
    is_changed: Bools  # whether only its id is the same


@dataclass(frozen=True)
class History:
    """The run whose clusters these continue. Tasks scan its tables for the documents that are asked about."""

    context: Context
    previous: Run

    def of_names(self, ids: pa.Array) -> Earlier:
        """For terms and vertices, or the ids that documents had then. A null has no match."""
        note, wanted = self.context.run.noting_damage, self.context.engine.broadcast(ids.drop_null())

        def find(part: pa.Table) -> tuple[pa.Table, Ints]:
            return part.filter(pc.is_in(part["id"], wanted.value)), np.unique(part["cluster"])

        with note("so clusters kept their ids by their examples"):
            parts = self.context.read_parts(self.previous.folder, "assignments.parquet", ["id", "cluster"])
            rows, clusters = zip(*parts.map(find).collect(), strict=True)
            return self._earlier(ids, pa.concat_tables(rows), np.concatenate(clusters))
        examples = pa.schema({"id": pa.string(), "cluster": pa.int32()}).empty_table()
        with note("so every cluster got a new id"):
            table = self.previous.table("clusters", ["cluster", "examples"])
            owners = table["cluster"].take(pc.list_parent_indices(table["examples"]))
            examples = pa.table({"id": pc.list_flatten(table["examples"]), "cluster": owners})
        return self._earlier(ids, examples, examples["cluster"].to_numpy())._replace(labels=None)

    def documents_to_track(self, corpus: Corpus) -> Ints:
        """The ordinals that tell which clusters continue: all, or those of a sample of the previous run."""
        if len(corpus) <= _MOST_TRACKED:
            return np.arange(len(corpus))
        share = _MOST_TRACKED / self.previous.counts["documents"]
        with suppress(DamageError):  # which `of_documents` notes
            parts = self.context.read_parts(self.previous.folder, "documents.parquet")
            drawn = parts.map(
                lambda part: part.filter(are_lowest(hash_words(part["id"].combine_chunks()), share))
            )
            new = corpus.batches.map(
                lambda batch: identities(batch.metadata).append_column("ordinal", pa.array(batch.ordinals))
            )
            return self._find(new, pa.concat_tables(drawn.collect()))["ordinal"].to_numpy()
        return np.empty(0, np.int32)

    def of_documents(self, corpus: Corpus, ordinals: Ints) -> Earlier:
        """A document is known by its content, since ids that were made up shift when rows are added or moved.

        Only an id that the user gave can also follow a text that was edited.
        """
        new = identities(corpus.metadata_of(self.context.engine, ordinals))
        ids, is_changed = new["id"].combine_chunks(), np.zeros(len(new), bool)
        with self.context.run.noting_damage("so documents were matched by their ids alone"):
            old, new = self._identities(new, ordinals)
            if old.column_names == new.column_names:
                old_content, content = _content_hashes(old), _content_hashes(new)
                by_id = pc.index_in(ids, old["id"])
                # Of several copies, a document is the one with its id.
                unchanged = pc.if_else(pc.equal(old_content.take(by_id), content), by_id, None)
                candidates = [unchanged, pc.index_in(content, old_content), *[by_id] * corpus.has_given_ids]
                ids = old["id"].take(pc.coalesce(*candidates)).combine_chunks()
                is_changed = np.asarray(pc.and_(ids.is_valid(), candidates[1].is_null()))
        return self.of_names(ids)._replace(is_changed=is_changed)

    def _identities(self, new: pa.Table, ordinals: Ints) -> tuple[pa.Table, pa.Table]:
        """Each run's ids and hashes, for the documents that may match."""
        with self.context.run.noting_damage("so documents were matched by how they begin"):
            return self._find(self.context.read_parts(self.previous.folder, "documents.parquet"), new), new
        old_ids = self.previous.table("assignments", ["id"])["id"].unique().sort()
        old = pa.table(
            {"id": old_ids, "hash": _excerpt_hashes(self.previous.folder, np.arange(len(old_ids)))}
        )
        return old, pa.table({"id": new["id"], "hash": _excerpt_hashes(self.context.run.folder, ordinals)})

    def _find(self, parts: Dataset[pa.Table], others: pa.Table) -> pa.Table:
        wanted, found = self.context.engine.broadcast(others), []
        for part in parts.map(lambda part: _candidates(part, wanted.value)).stream():
            found.append(part)
            if sum(map(len, found)) > 4 * len(others):  # each part has its own first copy of a text
                found = [_candidates(pa.concat_tables(found), others)]
        return _candidates(pa.concat_tables(found), others)

    def _earlier(self, ids: pa.Array, rows: pa.Table, cluster_ids: Ints) -> Earlier:
        """`rows` has id and cluster, with each id's best first."""
        old_ids, clusters = rows["id"].combine_chunks().dictionary_encode(), rows["cluster"].to_numpy()
        count, placed = len(old_ids.dictionary), clusters != UNPLACED
        cells = np.ones(placed.sum()), (clusters[placed], old_ids.indices.to_numpy()[placed])
        # The last column, which is empty, stands for an unknown document.
        members = sparse.csr_array(cells, (self.previous.metrics["next_cluster_id"], count + 1))
        places = pc.index_in(ids, old_ids.dictionary).fill_null(count).to_numpy()
        labels = rows["cluster"].take(pc.index_in(ids, rows["id"])).fill_null(UNPLACED).to_numpy()
        return Earlier(
            members[:, places],
            places < count,
            labels,
            np.setdiff1d(cluster_ids, [UNPLACED]),
            ids,
            np.zeros(len(ids), bool),
        )


def _candidates(documents: pa.Table, others: pa.Table) -> pa.Table:
    """The documents that have the id of one of the others, and the first that has each one's content."""
    is_wanted = np.array(pc.is_in(documents["id"], others["id"]))
    is_wanted[pc.index_in(_content_hashes(others), _content_hashes(documents)).drop_null().to_numpy()] = True
    return documents.filter(is_wanted)


def _excerpt_hashes(folder: Folder, ordinals: Ints) -> Ints:
    hashes = np.zeros(len(ordinals), np.uint64)
    for file in folder.files("tokens.parquet"):
        part = folder.table(file, ["ordinal", "excerpt"])
        rows, places = find_in(ordinals, part["ordinal"].to_numpy())
        hashes[places] = [
            xxh3_64_intdigest(excerpt.encode()) for excerpt in part["excerpt"].take(rows).to_pylist()
        ]
    return hashes


def _content_hashes(documents: pa.Table) -> pa.Array:
    hashes = [documents[name].to_numpy() for name in documents.column_names if name.endswith("hash")]
    return pa.array(np.bitwise_xor.reduce(hashes))
