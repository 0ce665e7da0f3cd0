"""What a run takes from the clusters of `--previous`: where to start, and which ids to keep."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh3_64_intdigest

from textkin.arrays import Ints
from textkin.clustering.graphs import UNPLACED
from textkin.runs.folder import Folder
from textkin.runs.run import Run
from textkin.runs.writer import RunWriter
from textkin.stages.tokenize import TokenizedCorpus


@dataclass(frozen=True)
class History:
    """The run whose clusters these continue."""

    run: RunWriter
    previous: Run
    tokenized: TokenizedCorpus | None = None  # None for terms and vertices, which are their own ids

    def labels(self, ids: pa.Array) -> Ints | None:
        """Each document's previous cluster."""
        with self.run.noting_damage("so clusters kept their ids by their examples"):
            old = self.previous.table("assignments")
            rows = pc.index_in(self.earlier_ids(ids), old["id"].combine_chunks())
            return old["cluster"].take(rows).fill_null(UNPLACED).to_numpy()
        return None

    def memberships(self) -> pa.Table:
        """Its id and cluster rows; or if those are damaged, as many as its clusters' examples give."""
        with self.run.noting_damage("so clusters kept their ids by their examples"):
            return self.previous.table("assignments", ["id", "cluster"])
        with self.run.noting_damage("so every cluster got a new id"):
            clusters = self.previous.table("clusters", ["cluster", "examples"])
            owners = clusters["cluster"].take(pc.list_parent_indices(clusters["examples"]))
            return pa.table({"id": pc.list_flatten(clusters["examples"]), "cluster": owners})
        return pa.schema({"id": pa.string(), "cluster": pa.int32()}).empty_table()

    def earlier_ids(self, ids: pa.Array) -> pa.Array:
        """The id that each document had in the previous run, or null.

        A document is known by its content, since ids that were made up shift when rows are added or moved.
        Only an id that the user gave can also follow a text that was edited.
        """
        if not self.tokenized:
            return ids
        with self.run.noting_damage("so documents were matched by their ids alone"):
            old, new = self._identities(self.tokenized.identities)
            if old.column_names == new.column_names:
                old_content, content = _content_hashes(old), _content_hashes(new)
                by_id = pc.index_in(ids, old["id"])
                # Of several copies, a document is the one with its id.
                unchanged = pc.if_else(pc.equal(old_content.take(by_id), content), by_id, None)
                candidates = [unchanged, pc.index_in(content, old_content)]
                if self.tokenized.corpus.has_given_ids:
                    candidates.append(by_id)
                return old["id"].take(pc.coalesce(*candidates)).combine_chunks()
        return ids

    def _identities(self, current: pa.Table) -> tuple[pa.Table, pa.Table]:
        """Each run's ids and hashes."""
        with self.run.noting_damage("so documents were matched by how they begin"):
            return self.previous.table("documents"), current
        old_ids = self.previous.table("assignments", ["id"])["id"].unique().sort()
        return _by_excerpt(self.previous.folder, old_ids), _by_excerpt(self.run.folder, current["id"])


def _by_excerpt(folder: Folder, ids: pa.Array) -> pa.Table:
    hashes = np.zeros(len(ids), np.uint64)
    for file in folder.files("tokens.parquet"):
        ordinals, excerpts = folder.table(file, ["ordinal", "excerpt"]).columns
        hashes[ordinals] = [xxh3_64_intdigest(excerpt.encode()) for excerpt in excerpts.to_pylist()]
    return pa.table({"id": ids, "hash": hashes})


def _content_hashes(documents: pa.Table) -> pa.Array:
    columns = [column.to_numpy() for column in documents.drop_columns("id").columns]
    return pa.array(np.bitwise_xor.reduce(columns))
