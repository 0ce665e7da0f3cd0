"""Handing results back in the user's terms: in input order, beside their columns, in their kind of table."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textkin.arrays import Ints
from textkin.commands.common.export_checks import export_exists
from textkin.commands.common.options import RunOptions
from textkin.io.address import Address
from textkin.io.exports.column_types import for_spark, plain
from textkin.io.exports.spreadsheets import write_spreadsheet
from textkin.io.formats.records import column_key
from textkin.io.inputs import Documents, kind_of
from textkin.runs.run import Run
from textkin.runs.writer import storable
from textkin.stages.context import Runtime
from textkin.stages.read.corpus import InputRows

# A run exports the first of these that it has.
_MAIN_RESULTS = ("predictions", "assignments", "neighbors", "terms", "vectors")


def presenter(
    inputs: Sequence[Documents], rows: InputRows | None, has_queries: bool
) -> Callable[[pa.Table], Any]:
    """Tables come back as the kind that came in; for data held in memory, also in its order."""
    documents, input_rows = inputs[0], rows and rows.outcomes
    kind = kind_of(documents)
    ids = input_rows["id"] if input_rows and kind in ("pandas", "arrow", "list") else None

    def present(table: pa.Table) -> Any:
        if ids is not None and "id" in table.column_names:
            table = table.take(pc.sort_indices(pc.index_in(table["id"], ids)))
        if kind == "spark":
            return documents.sparkSession.createDataFrame(table)
        if kind != "pandas":
            return table
        frame = table.to_pandas()
        if len(inputs) == 1 and not has_queries and (rows := _rows_of(input_rows, table)):
            # So that `frame["cluster"] = run.assignments["cluster"]` lines up despite rejects.
            frame.index = documents.index[rows.to_numpy()].set_names([None] * documents.index.nlevels)
        return frame

    return present


def _rows_of(input_rows: pa.Table | None, table: pa.Table) -> pa.ChunkedArray | None:
    """The input row of each row of a result, if all have one."""
    if not input_rows or "id" not in table.column_names or "reason" in table.column_names:
        return None
    rows = pc.index_in(table["id"], _accepted_ids(input_rows))
    return None if rows.null_count else rows


def _accepted_ids(input_rows: pa.Table) -> pa.ChunkedArray:
    return pc.if_else(input_rows["reason"].is_null(), input_rows["id"], None)


def export(runtime: Runtime, run: Run, rows: InputRows | None, options: RunOptions) -> None:
    """Comes after the run is finished, so that a failed export costs only itself."""
    if not (target := options.export):
        return
    if export_exists(runtime, target) and not options.overwrite:
        run.notes.append(f"{storable(target)} exists, and was left as it is.")
        return
    if kind_of(target) == "catalogue":
        table = for_spark(_exported(run, rows))
        runtime.engine.write_table(
            runtime.engine.upload([table]), table.schema, str(target).removeprefix("table:")
        )
    else:
        write_spreadsheet(_exported(run, rows), Address.of(target))
    run.notes.append(f"Exported to {storable(target)}.")


def _exported(run: Run, read: InputRows | None) -> pa.Table:
    name = next(name for name in _MAIN_RESULTS if name in run.tables)
    result = run.table(name, ["id", "indices", "values"] if name == "vectors" else None)
    if "cluster" in result.column_names:
        clusters = run.table("clusters")
        names = clusters["name"].take(pc.index_in(result["cluster"], clusters["cluster"]))
        result = result.add_column(result.column_names.index("cluster") + 1, "name", names)
    if not read or not read.outcomes or "id" not in result.column_names:
        return result

    input_row, result_row = _pair_rows(read.outcomes, result["id"])
    rows = read.outcomes.take(input_row)
    theirs = plain(read.kept).take(input_row) if read.kept else pa.table({})
    ours = result.drop_columns("id").take(result_row)
    if rows["reason"].null_count < len(rows):
        ours = ours.append_column("rejected", rows["reason"])
    taken = set(map(column_key, theirs.column_names))
    columns = {} if "id" in taken else {"id": rows["id"]}
    columns |= dict(zip(theirs.column_names, theirs.columns, strict=True))
    for name, column in zip(ours.column_names, ours.columns, strict=True):
        while column_key(name) in taken:
            name = f"textkin_{name}"
        columns[name] = column
    return pa.table(columns)


def _pair_rows(input_rows: pa.Table, result_ids: pa.ChunkedArray) -> tuple[Ints, pa.Array]:
    """A left join that keeps both orders: each input row with each of its results, or with null."""
    ids = _accepted_ids(input_rows)
    inputs = pa.table({"id": ids, "input": np.arange(len(ids))})
    results = pa.table({"id": result_ids.cast(ids.type), "result": np.arange(len(result_ids))})
    pairs = inputs.join(results, "id").sort_by([("input", "ascending"), ("result", "ascending")])
    return pairs["input"].to_numpy(), pairs["result"].combine_chunks()
