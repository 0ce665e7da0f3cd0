"""Putting the rows of any input on the engine."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import pyarrow as pa

from textkin.commands.common.job import storable
from textkin.engine.protocol import Dataset
from textkin.errors import InputError
from textkin.io.columns import Columns, listed
from textkin.io.formats.records import Layout
from textkin.io.inputs import Documents, kind_of, splits_of
from textkin.io.rows import Rows
from textkin.io.splits import MemoryTable, numbered, with_small_files_joined
from textkin.io.tables import Reading
from textkin.stages.context import Work
from textkin.stages.memory.budget import admit_reading
from textkin.stages.read.layouts import columns_of, unused_options
from textkin.stages.read.rejects import label_pairs

type Key = tuple[int, int]

NO_ROWS = "The input has no rows; check that it is the right file or folder."


def read_rows(
    work: Work[Any], inputs: Sequence[Documents], reading: Reading, to_hold: bool = False
) -> Dataset[Rows]:
    """Rows that the caller means `to_hold` are refused if they will not fit."""
    tables = [item for item in inputs if kind_of(item) in ("catalogue", "spark")]
    where = work.settings.get("where")
    if where and len(tables) < len(inputs):
        raise InputError(
            "--where filters table:NAME and Spark DataFrames only; filter other input beforehand."
        )
    datasets = [_read_table(work, table, where, reading) for table in tables]
    if pieces := splits_of(inputs, reading.format):
        if to_hold:
            admit_reading(work, pieces, reading)
        in_tasks = all(
            not isinstance(piece, MemoryTable) and work.tasks_reach(piece.address) for piece in pieces
        )
        datasets.append(
            work.read_each(list(with_small_files_joined(pieces)), lambda piece: piece.read(reading), in_tasks)
        )
    if not datasets:
        raise InputError(NO_ROWS)
    return reduce(lambda first, second: first.union(second), datasets)


def read_labels(work: Work[Any], source: Documents, columns: Columns) -> pa.Table:
    """The distinct (id, label) rows of any input. An id may have several."""
    # Texts are not needed. Where they are there, they tell ids from keywords as they did for the run.
    columns = Columns(
        columns.text, columns.id, columns.label, None, (), (*columns.optional, *columns.text), False
    )
    rows = read_rows(work, [source], Reading.of(work.settings, columns))
    found = rows.map(lambda batch: (label_pairs(batch.metadata), batch.layouts)).collect()
    parts, layouts = [part for part, _ in found], [layout for _, each in found for layout in each]
    if work.command == "evaluate" and found and (unused := unused_options(work.settings, layouts)):
        raise InputError(next(iter(unused.values())))
    if not any(parts):
        raise InputError(
            f"{storable(source)} has no row with an id and a label; give --id-column and --label-column "
            f"two of: {listed(columns_of(layouts))}."
        )
    return pa.concat_tables(parts).group_by(["id", "label"], use_threads=False).aggregate([])


def _read_table(work: Work[Any], table: Documents, where: str | None, reading: Reading) -> Dataset[Rows]:
    name = table if isinstance(table, str) else "The DataFrame"
    source = table.removeprefix("table:") if isinstance(table, str) else table

    def read(part: tuple[Key, pa.Table]) -> Iterator[Rows]:
        (partition, number), rows = part
        ids = numbered(
            f"{name if name.startswith('table:') else 'frame'}:{partition}:{number}:", range(len(rows))
        )
        return (replace(batch, layouts=(layout,)) for batch in MemoryTable(rows, ids, name).read(reading))

    def choose(names: list[str]) -> list[str]:
        offered.extend(names)
        return reading.columns.to_read(names)

    offered: list[str] = []
    parts = work.engine.read_table(source, where, choose)
    layout = Layout(columns=tuple(offered))
    return parts.numbered().flat_map(read)
