"""Editing a run's assignments in the tasks, a part at a time."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from textkin.arrays import Floats, Ints, find_in, group_rows
from textkin.commands.cluster.assigning import Assigned
from textkin.commands.cluster.model import LEAST_SCORE
from textkin.commands.edit.plan import Plan
from textkin.engine.protocol import Dataset
from textkin.stages.shuffles import cogroup


def edit_assignments(
    parts: Dataset[pa.Table], sides: Dataset[pa.Table] | None, plan: Plan, cluster_ids: Ints
) -> Dataset[Assigned]:
    """`sides` says who moves in a split. The result's members have a row for each of `cluster_ids`."""
    parts = _with_splits(parts, sides) if sides else parts
    return parts.map(partial(_to_members, plan, cluster_ids)).persist()


def _with_splits(parts: Dataset[pa.Table], sides: Dataset[pa.Table]) -> Dataset[pa.Table]:
    """The parts hold ranges of ids, so each side goes to the part whose range it is in."""
    lasts = pa.array(parts.map(lambda part: part["id"][-1].as_py()).collect(), pa.string())

    def route(table: pa.Table) -> Iterator[tuple[int, pa.Table]]:
        places = pc.search_sorted(lasts, table["id"].combine_chunks()).to_numpy().astype(np.int64)
        return ((place, table.take(rows)) for place, rows in group_rows(places))

    def move(pair: tuple[list[pa.Table], list[pa.Table]]) -> pa.Table:
        (part,), found = pair
        if not found:
            return part
        joined = part.join(pa.concat_tables(found), ["id", "cluster"], use_threads=False).sort_by("id")
        clusters = pc.coalesce(joined["new_cluster"], joined["cluster"])
        return pa.table({"id": joined["id"], "cluster": clusters, "score": joined["score"]})

    numbered = parts.map(lambda part: (pc.index(lasts, part["id"][-1]).as_py(), part))
    return cogroup(numbered, sides.flat_map(route), len(lasts), len(lasts)).map(move)


def _to_members(plan: Plan, cluster_ids: Ints, part: pa.Table) -> Assigned:
    ids, clusters = part["id"].combine_chunks().dictionary_encode(), plan.merged(part["cluster"].to_numpy())
    kept, rows = find_in(cluster_ids, clusters)
    cells = rows, ids.indices.to_numpy()[kept], part["score"].to_numpy()[kept].clip(LEAST_SCORE)
    size = len(ids.dictionary)
    return Assigned(np.arange(size), ids.dictionary, best_scores(*cells, (len(cluster_ids), size)))


def best_scores(rows: Ints, columns: Ints, scores: Floats, shape: tuple[int, int]) -> sparse.csr_array:
    """A document that was in two merged stories keeps the higher of its scores."""
    order = np.argsort(-scores, kind="stable")
    best = order[np.unique((rows.astype(np.int64) * shape[1] + columns)[order], return_index=True)[1]]
    return sparse.csr_array((scores[best], (rows[best], columns[best])), shape)
