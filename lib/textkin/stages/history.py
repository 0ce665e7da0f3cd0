"""What a run takes from the clusters of `--previous`: where to start, and which ids to keep."""

from pathlib import PurePath
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh3_64_intdigest

from textkin.arrays import Ints
from textkin.clustering.graphs import UNPLACED
from textkin.commands.cluster.options import ClusterOptions
from textkin.commands.common.job import WORD_LISTS, Job, storable
from textkin.commands.common.options import ReadingOptions
from textkin.io.inputs import kind_of
from textkin.options import fields_of
from textkin.runs.folder import Folder
from textkin.runs.run import Run


def predecessor(job: Job[Any]) -> Run | None:
    """The previous run, if it made clusters by the same command and method."""
    previous = job.previous
    if not previous or previous.command != job.command:
        return None
    # A damaged run that had no predecessor itself comes out the same only from a fresh start.
    if job.repeats_previous and "new_clusters" not in previous.metrics:
        return None
    return previous if previous.settings.get("method") == job.settings.get("method") else None


def earlier_labels(job: Job[ClusterOptions], ids: pa.Array) -> Ints | None:
    """Each document's previous cluster, if only the corpus has changed. Other settings get a fresh answer."""
    previous = predecessor(job)
    if previous and _shaping(previous.settings) == _shaping(storable(job.settings)):
        with job.noting_damage("so clusters kept their ids by their examples"):
            old = previous.table("assignments")
            rows = pc.index_in(earlier_ids(job, previous, ids), old["id"].combine_chunks())
            return old["cluster"].take(rows).fill_null(UNPLACED).to_numpy()
    return None


def _shaping(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings that say what to make of the texts. A word list may have moved."""
    values = {
        name: settings.get(name, storable(field.option.default))
        for name, field in fields_of(ClusterOptions).items()
        if field.option.affects_result and name not in fields_of(ReadingOptions)
    }
    return values | {name: [PurePath(file).name for file in values[name]] for name in WORD_LISTS}


def earlier_memberships(job: Job[Any], previous: Run) -> pa.Table:
    """Its id and cluster rows; or if those are damaged, as many as its clusters' examples give."""
    with job.noting_damage("so clusters kept their ids by their examples"):
        return previous.table("assignments", ["id", "cluster"])
    with job.noting_damage("so every cluster got a new id"):
        clusters = previous.table("clusters", ["cluster", "examples"])
        owners = clusters["cluster"].take(pc.list_parent_indices(clusters["examples"]))
        return pa.table({"id": pc.list_flatten(clusters["examples"]), "cluster": owners})
    return pa.schema({"id": pa.string(), "cluster": pa.int32()}).empty_table()


def earlier_ids(job: Job[Any], previous: Run, ids: pa.Array) -> pa.Array:
    """The id that each document had in the previous run, or null.

    A document is known by its content, since ids that were made up shift when rows are added or moved.
    Only an id that the user gave can also follow a text that was edited.
    """
    if not job.identities:  # terms or vertices, which are their own ids
        return ids
    with job.noting_damage("so documents were matched by their ids alone"):
        old, new = _identities(job, previous, job.identities.table)
        if old.column_names == new.column_names:
            old_content, content = _content_hashes(old), _content_hashes(new)
            by_id = pc.index_in(ids, old["id"])
            # Of several copies, a document is the one with its id.
            unchanged = pc.if_else(pc.equal(old_content.take(by_id), content), by_id, None)
            candidates = [unchanged, pc.index_in(content, old_content)]
            if _ids_are_given(job):
                candidates.append(by_id)
            return old["id"].take(pc.coalesce(*candidates)).combine_chunks()
    return ids


def _identities(job: Job[Any], previous: Run, current: pa.Table) -> tuple[pa.Table, pa.Table]:
    """Each run's ids and hashes."""
    with job.noting_damage("so documents were matched by how they begin"):
        return previous.table("documents"), current
    old_ids = previous.table("assignments", ["id"])["id"].unique().sort()
    return _by_excerpt(previous.folder, old_ids), _by_excerpt(job.folder, current["id"])


def _by_excerpt(folder: Folder, ids: pa.Array) -> pa.Table:
    hashes = np.zeros(len(ids), np.uint64)
    for file in folder.files("tokens.parquet"):
        ordinals, excerpts = folder.table(file, ["ordinal", "excerpt"]).columns
        hashes[ordinals] = [xxh3_64_intdigest(excerpt.encode()) for excerpt in excerpts.to_pylist()]
    return pa.table({"id": ids, "hash": hashes})


def _content_hashes(documents: pa.Table) -> pa.Array:
    columns = [column.to_numpy() for column in documents.drop_columns("id").columns]
    return pa.array(np.bitwise_xor.reduce(columns))


def _ids_are_given(job: Job[Any]) -> bool:
    """A pandas index gives ids too, unless it only counts the rows."""
    indexes = [frame.index for frame in job.inputs if kind_of(frame) == "pandas"]
    return bool(job.identities and job.identities.has_id_column) or any(
        index.is_unique and (index.name is not None or index.dtype.kind not in "iu") for index in indexes
    )
