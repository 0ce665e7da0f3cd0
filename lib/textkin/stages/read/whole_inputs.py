"""Inputs that the driver needs whole: edge lists and term lists."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from textkin.commands.common.job import Job
from textkin.errors import InputError
from textkin.io.address import Address
from textkin.io.edges.reader import EdgeList, EdgeRows, edges_in_file, edges_in_table
from textkin.io.formats.cells import to_column
from textkin.io.formats.records import Layout, Records
from textkin.io.inputs import Documents, in_memory, kind_of, splits_of
from textkin.io.run_markers import is_run
from textkin.io.splits import TableFile, TextFiles
from textkin.io.tables import Reading
from textkin.io.terms.reader import TermList, terms_in_file, terms_in_table
from textkin.runs.run import Run
from textkin.similarity.measures import named_measure
from textkin.stages.read.layouts import record_layouts


def read_edges(job: Job[Any]) -> EdgeList:
    def parts(source: Documents) -> Iterator[EdgeRows]:
        if isinstance(source, np.ndarray) and source.ndim == 2:
            source = source.tolist()
        if isinstance(source, list | tuple) and source and isinstance(source[0], list | tuple):
            if len(set(map(len, source))) > 1:
                raise InputError(
                    "The edges differ in length; give each a source, a target and perhaps a weight."
                )
            source = pa.table(
                {str(place): to_column(cells) for place, cells in enumerate(zip(*source, strict=True))}
            )
        for part in _files_and_tables(job, source, _neighbors_of):
            if isinstance(part, Address):
                found, layout = edges_in_file(part, Reading.of(job.settings))
            else:
                found, layout = [edges_in_table(part, "The input")] if part else [], Layout()
            layouts.append(layout)
            yield from found

    layouts: list[Layout] = []
    edges = EdgeList.join(part for source in job.inputs for part in parts(source))
    record_layouts(job, layouts, len(edges.sources) + len(edges.rejects), {})
    return edges


def read_terms(job: Job[Any], column: str | None) -> TermList:
    parts = [
        terms_in_file(part, column, Reading.of(job.settings))
        if isinstance(part, Address)
        else terms_in_table(Records(part, ()), column, "The input")
        for source in job.inputs
        for part in _files_and_tables(job, source, _terms_of)
    ]
    terms = TermList.join([part.rows for part in parts])
    columns = {"terms": [part.column for part in parts]}
    record_layouts(job, [part.layout for part in parts], len(terms.rows), columns)
    return terms


def _neighbors_of(run: Run) -> pa.Table:
    neighbors = run.table("neighbors")
    if named_measure(run.settings.get("similarity", "cosine")).is_distance:
        raise InputError(
            f"{run.folder.address} holds distances, and a greater weight must mean a closer tie; "
            "find the neighbours with --similarity cosine or mcs."
        )
    return neighbors


def _terms_of(run: Run) -> pa.Table:
    # Two labels may share a term, and that is no fault of the input's.
    return pa.table({"term": run.table("terms")["term"].unique()})


def _files_and_tables(
    job: Job[Any], source: Documents, of_run: Callable[[Run], pa.Table]
) -> list[Address | pa.Table]:
    kind = kind_of(source)
    if kind in ("spark", "catalogue"):
        table = source.removeprefix("table:") if kind == "catalogue" else source
        return job.engine.read_table(table, job.settings.get("where"), list).collect()
    if kind != "location":
        return [in_memory(source).table]
    if is_run(Address.of(source)):
        return [of_run(Run(source))]
    files: dict[str, Address] = {}
    for piece in splits_of([source], job.settings["format"]):
        if isinstance(piece, TableFile):
            files[piece.address.path] = piece.address
        elif isinstance(piece, TextFiles):
            files |= {(piece.address / path).path: piece.address / path for path in piece.paths}
    return list(files.values())
