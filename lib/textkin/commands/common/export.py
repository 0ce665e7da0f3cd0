"""Exporting a run's main result in input order, beside the user's own columns."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textkin.commands.common.export_checks import export_exists
from textkin.commands.common.options import RunOptions
from textkin.engine.protocol import Dataset
from textkin.io.address import Address
from textkin.io.exports.column_types import for_spark
from textkin.io.exports.spreadsheets import write_spreadsheet
from textkin.io.exports.workbooks import Sheet
from textkin.io.formats.records import column_key
from textkin.io.inputs import kind_of
from textkin.reporting.overview import overview
from textkin.runs.run import Run
from textkin.runs.writer import storable
from textkin.stages.context import Runtime
from textkin.stages.lookup import stored_excerpts
from textkin.stages.read.corpus import InputRows, Outcomes
from textkin.stages.read.sorting import KEPT
from textkin.stages.shuffles import join_partitions, partitions_for, sort_by_position

# A run exports the first of these that it has.
_MAIN_RESULTS = ("predictions", "assignments", "neighbors", "terms", "joined_vectors", "vectors")
_ORDER = "order"
_UNPACKED = 4  # bytes in memory for each in a Parquet file


def export(runtime: Runtime, run: Run, rows: InputRows | None, options: RunOptions) -> None:
    """Comes after the run is finished, so that a failed export costs only itself."""
    if not (target := options.export):
        return
    if export_exists(runtime, target) and not options.overwrite:
        run.notes.append(f"{storable(target)} exists, and was left as it is.")
        return
    tables = _exported(runtime, run, rows and rows.outcomes)
    if kind_of(target) == "catalogue":
        converted = tables.map(for_spark).persist()
        schema = converted.map(lambda table: table.schema).collect()[0]
        runtime.engine.write_table(converted, schema, str(target).removeprefix("table:"))
    else:
        address = Address.of(target)
        write_spreadsheet(tables.stream(), address, _overview(run) if address.format == ".xlsx" else ())
    run.notes.append(f"Exported to {storable(target)}.")


def _overview(run: Run) -> list[Sheet]:
    if run.command != "cluster" or "themes" not in run.tables or not run.counts["clusters"]:
        return []
    firsts = [examples[0] for examples in run.table("clusters")["examples"].to_pylist() if examples]
    return overview(run, stored_excerpts(run, firsts))


def _exported(runtime: Runtime, run: Run, outcomes: Outcomes | None) -> Dataset[pa.Table]:
    """At least one table, and all of one schema."""
    name = next(name for name in _MAIN_RESULTS if name in run.tables)
    columns = ["id", "indices", "values"] if name.endswith("vectors") else None
    clusters = _cluster_names(run) if name == "assignments" else None
    results = runtime.read_parts(run.folder, f"{name}.parquet", columns).map(partial(_with_names, clusters))
    if not outcomes or name == "terms":
        return results

    schema = _numbered(_with_names(clusters, next(run.parts(name, columns))[:0])).schema
    stored = (run.folder.owned[file] for file in run.folder.files(f"{name}.parquet"))
    size = sum(file["size"] for file in stored if file)
    partitions = max(outcomes.partitions, partitions_for(runtime.engine, _UNPACKED * size))
    sides = join_partitions(outcomes.tables, results.map(_numbered), "id", partitions)
    joined = sides.flat_map(partial(_beside_input, schema, outcomes.has_rejects))
    return sort_by_position(joined, outcomes.rows, partitions, _ORDER).map(_with_final_names)


def _cluster_names(run: Run) -> pa.Table:
    """cluster and name, and the name of its theme where there are themes."""
    if "themes" not in run.tables:
        return run.table("clusters", ["cluster", "name"])
    clusters, themes = run.table("clusters", ["cluster", "name", "theme"]), run.table("themes")
    return clusters.set_column(
        2, "theme", themes["name"].take(pc.index_in(clusters["theme"], themes["theme"]))
    )


def _with_names(clusters: pa.Table | None, result: pa.Table) -> pa.Table:
    if clusters is None:
        return result
    own = clusters.take(pc.index_in(result["cluster"], clusters["cluster"]))
    result = result.add_column(result.column_names.index("cluster") + 1, "name", own["name"])
    return result.append_column("theme", own["theme"]) if "theme" in own.column_names else result


def _numbered(part: pa.Table) -> pa.Table:
    """An id's rows are in one part, and keep their order."""
    return part.append_column(_ORDER, pa.array(np.arange(len(part))))


def accepted_ids(input_rows: pa.Table) -> pa.ChunkedArray:
    return pc.if_else(input_rows["reason"].is_null(), input_rows["id"], None)


def _beside_input(
    schema: pa.Schema, has_rejects: bool, sides: tuple[list[pa.Table], list[pa.Table]]
) -> Iterator[pa.Table]:
    """A left join: each input row with each of its results, or with nulls."""
    if not sides[0]:
        return
    rows, result = pa.concat_tables(sides[0]), pa.concat_tables([schema.empty_table(), *sides[1]])
    ids = accepted_ids(rows)
    inputs = pa.table({"id": ids, "input": np.arange(len(ids))})
    results = pa.table({"id": result["id"].cast(ids.type), "result": np.arange(len(result))})
    pairs = inputs.join(results, "id", use_threads=False)
    rows, ours = rows.take(pairs["input"]), result.drop_columns("id").take(pairs["result"])
    if has_rejects:
        ours = ours.append_column("rejected", rows["reason"])
    rows = rows.drop_columns("reason")
    yield pa.table([*rows.columns, *ours.columns], [*rows.column_names, *ours.column_names])


def _with_final_names(table: pa.Table) -> pa.Table:
    """The user's columns keep their names, and textkin's give way."""
    taken = {column_key(name.removeprefix(KEPT)) for name in table.column_names if name.startswith(KEPT)}

    def final(name: str) -> str:
        if name.startswith(KEPT):
            return name.removeprefix(KEPT)
        return final(f"textkin_{name}") if column_key(name) in taken else name

    table = table.drop_columns("id") if "id" in taken else table
    return table.rename_columns(list(map(final, table.column_names)))
