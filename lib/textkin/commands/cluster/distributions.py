"""The tables `breakdown` and `trends`: each topic's size and share for each value and period."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from scipy import sparse

from textkin.arrays import Floats, Ints
from textkin.clustering.graphs import UNPLACED
from textkin.commands.cluster.facets import Facets
from textkin.engine.protocol import Dataset
from textkin.engine.sums import sum_arrays
from textkin.metrics.rise import rise
from textkin.runs.run import Run
from textkin.stages.context import Context
from textkin.stages.shuffles import join_partitions, partitions_for

_BYTES_PER_ROW = 40
# Past this many pairs of topic and value, those with no document get no row.
_MOST_PAIRS = 1_000_000


def write_facets(context: Context, facets: Facets) -> None:
    """For `edit`, which does not read the input."""
    context.run.write("facets.json", facets.facets)
    context.write_table("facets.parquet", facets.codes, sum(sum(each["documents"]) for each in facets.facets))


def stored_facets(context: Context, run: Run) -> Facets | None:
    if "facets" not in run.tables:
        return None
    return Facets(run.folder.json("facets.json"), context.read_parts(run.folder, "facets.parquet"), "")


def write_distributions(
    context: Context, facets: Facets, assignments: Dataset[pa.Table], cluster_ids: Ints
) -> Floats | None:
    """Returns each topic's rise, if there are dates. `cluster_ids` are in order."""
    with context.stage("columns"):
        sizes = _cross(context, facets, assignments, cluster_ids)
    clusters, breakdowns, rises, first = np.append(cluster_ids, UNPLACED), [], None, 0
    if not sizes[[-1]].nnz:
        clusters, sizes = clusters[:-1], sizes[:-1]
    for facet in facets.facets:
        totals = np.array(facet["documents"])
        filled = np.flatnonzero(totals)
        own, values = sizes[:, first + filled], pa.array(facet["values"], pa.string()).take(filled)
        table, first = _long_table(own, clusters, values, totals[filled]), first + len(totals)
        if facet["unit"]:
            context.run.write("trends.parquet", table.rename_columns({"value": "period"}))
            context.run.metrics |= {"period": facet["unit"], "periods": facet["values"]}
            rises = rise(own[: len(cluster_ids)].toarray(), totals[filled])
        else:
            breakdowns.append(table.add_column(1, "column", pa.repeat(facet["column"], len(table))))
    if breakdowns:
        context.run.write("breakdown.parquet", pa.concat_tables(breakdowns))
    return rises


def _cross(
    context: Context, facets: Facets, assignments: Dataset[pa.Table], cluster_ids: Ints
) -> sparse.csr_array:
    """Topics, and last the documents in none, x codes."""
    shape = len(cluster_ids) + 1, sum(len(facet["values"]) for facet in facets.facets)

    def count(sides: tuple[list[pa.Table], list[pa.Table]]) -> Iterator[sparse.csr_array]:
        if all(sides):
            pairs = pa.concat_tables(sides[0]).join(
                pa.concat_tables(sides[1]), "id", join_type="inner", use_threads=False
            )
            clusters = pairs["cluster"].to_numpy()
            rows = np.where(clusters == UNPLACED, len(cluster_ids), np.searchsorted(cluster_ids, clusters))
            yield sparse.csr_array((np.ones(len(rows), np.int64), (rows, pairs["code"].to_numpy())), shape)

    rows = context.run.counts["documents"] * (1 + len(facets.facets))
    partitions = partitions_for(context.engine, _BYTES_PER_ROW * rows)
    return sum_arrays(join_partitions(assignments, facets.codes, "id", partitions).flat_map(count))


def _long_table(sizes: sparse.csr_array, clusters: Ints, values: pa.Array, totals: Ints) -> pa.Table:
    if np.prod(sizes.shape) <= _MOST_PAIRS:
        (rows, columns), counts = np.indices(sizes.shape).reshape(2, -1), sizes.toarray().ravel()
    else:
        cells = sizes.sorted_indices().tocoo()
        rows, columns, counts = cells.row, cells.col, cells.data
    return pa.table(
        {
            "cluster": clusters[rows].astype(np.int32),
            "value": values.take(columns),
            "size": counts.astype(np.int64),
            "share": counts / totals[columns],
        }
    )
