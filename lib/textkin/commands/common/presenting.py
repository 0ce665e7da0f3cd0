"""Handing results back to Python in the kind of table that came in."""

from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from textkin.commands.common.export import accepted_ids
from textkin.io.inputs import Documents, kind_of
from textkin.runs.folder import Folder
from textkin.runs.run import Run
from textkin.stages.context import Runtime
from textkin.stages.read.corpus import InputRows

# A frame, and any that is made from it, may outlive its run, whose folder may be temporary.
_READ_LAZILY: set[Run] = set()


def presenter(
    runtime: Runtime, inputs: Sequence[Documents], rows: InputRows | None, has_queries: bool
) -> Callable[[Run, str], Any]:
    """Tables come back as the kind that came in; for data held in memory, also in its order."""
    documents, kind, input_rows = inputs[0], kind_of(inputs[0]), None
    if rows and rows.outcomes and kind in ("pandas", "arrow", "list"):
        parts = rows.outcomes.tables.map(lambda table: table.select(["position", "id", "reason"])).collect()
        input_rows = pa.concat_tables(parts).sort_by("position")
    shares_disk = kind == "spark" and runtime.engine.shares_disk

    def present(run: Run, name: str) -> Any:
        if kind == "spark":
            return _as_frame(documents.sparkSession, run, name, shares_disk)
        table = run.table(name)
        if input_rows and "id" in table.column_names:
            table = table.take(pc.sort_indices(pc.index_in(table["id"], input_rows["id"])))
        if kind != "pandas":
            return table
        frame = table.to_pandas()
        if len(inputs) == 1 and not has_queries and (rows := _rows_of(input_rows, table)):
            # So that `frame["cluster"] = run.assignments["cluster"]` lines up despite rejects.
            frame.index = documents.index[rows.to_numpy()].set_names([None] * documents.index.nlevels)
        return frame

    return present


def _as_frame(session: Any, run: Run, name: str, shares_disk: bool) -> Any:
    """A table of parts is read by the frame's own tasks, wherever they can reach it."""
    from pyspark.sql.pandas.types import from_arrow_schema

    from textkin.engine.frames import lazy_frame

    folder, files = run.folder, run.folder.files(f"{name}.parquet")
    if len(files) == 1 or (folder.address.is_local and not shares_disk):
        table = run.table(name)  # with its schema, which Spark Connect does not find in an empty table
        return session.createDataFrame(table, from_arrow_schema(table.schema))
    _READ_LAZILY.add(run)
    parts = [(folder.only(file), file) for file in files]
    return lazy_frame(session, parts, lambda part: Folder.table(*part), folder.table(files[0]).schema)


def _rows_of(input_rows: pa.Table | None, table: pa.Table) -> pa.ChunkedArray | None:
    """The input row of each row of a result, if all have one."""
    if not input_rows or "id" not in table.column_names or "reason" in table.column_names:
        return None
    rows = pc.index_in(table["id"], accepted_ids(input_rows))
    return None if rows.null_count else rows
