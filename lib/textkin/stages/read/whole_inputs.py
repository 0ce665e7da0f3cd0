"""Inputs that the driver needs whole: edge lists and term lists."""

from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa

from textkin.errors import InputError
from textkin.io.address import Address
from textkin.io.edges.reader import EdgeList, EdgeRows, edges_in_file, edges_in_table
from textkin.io.formats.cells import to_column
from textkin.io.formats.records import Layout, Records
from textkin.io.inputs import Documents, in_memory, kind_of, splits_of
from textkin.io.run_markers import is_run
from textkin.io.splits import TableFile, TextFiles
from textkin.io.terms.reader import TermList, terms_in_file, terms_in_table
from textkin.runs.run import Run
from textkin.similarity.measures import named_measure
from textkin.stages.config import ReadConfig, SimilarityConfig
from textkin.stages.context import Context, Runtime
from textkin.stages.read.layouts import record_layouts
from textkin.stages.read.rows import Source


def read_edges(context: Context, source: Source) -> EdgeList:
    def parts(documents: Documents) -> Iterator[EdgeRows]:
        if isinstance(documents, np.ndarray) and documents.ndim == 2:
            documents = documents.tolist()
        if isinstance(documents, list | tuple) and source and isinstance(documents[0], list | tuple):
            if len(set(map(len, documents))) > 1:
                raise InputError(
                    "The edges differ in length; give each a source, a target and perhaps a weight."
                )
            documents = pa.table(
                {str(place): to_column(cells) for place, cells in enumerate(zip(*documents, strict=True))}
            )
        for part in _files_and_tables(context, source.config, documents, _neighbors_of):
            if isinstance(part, Address):
                found, layout = edges_in_file(part, source.reading)
            else:
                found, layout = [edges_in_table(part, "The input")] if part else [], Layout()
            layouts.append(layout)
            yield from found

    layouts: list[Layout] = []
    edges = EdgeList.join(part for documents in source.inputs for part in parts(documents))
    record_layouts(context.run, source, layouts, len(edges.sources) + len(edges.rejects), {})
    return edges


def read_terms(context: Context, source: Source) -> TermList:
    column = next(iter(source.columns.text), None)
    parts = [
        terms_in_file(part, column, source.reading)
        if isinstance(part, Address)
        else terms_in_table(Records(part, ()), column, "The input")
        for documents in source.inputs
        for part in _files_and_tables(context, source.config, documents, _terms_of)
    ]
    terms = TermList.join([part.rows for part in parts])
    columns = {"terms": [part.column for part in parts]}
    record_layouts(context.run, source, [part.layout for part in parts], len(terms.rows), columns)
    return terms


def _neighbors_of(run: Run) -> pa.Table:
    neighbors = run.table("neighbors")
    if named_measure(SimilarityConfig.of(run.settings).similarity).is_distance:
        raise InputError(
            f"{run.folder.address} holds distances, and a greater weight must mean a closer tie; "
            "find the neighbours with --similarity cosine or mcs."
        )
    return neighbors


def _terms_of(run: Run) -> pa.Table:
    # Two labels may share a term, and that is no fault of the input's.
    return pa.table({"term": run.table("terms")["term"].unique()})


def _files_and_tables(
    runtime: Runtime, config: ReadConfig, documents: Documents, of_run: Callable[[Run], pa.Table]
) -> list[Address | pa.Table]:
    kind = kind_of(documents)
    if kind in ("spark", "catalogue"):
        table = documents.removeprefix("table:") if kind == "catalogue" else documents
        return runtime.engine.read_table(table, config.where, list).collect()
    if kind != "location":
        return [in_memory(documents).table]
    if is_run(Address.of(documents)):
        return [of_run(Run(documents))]
    files: dict[str, Address] = {}
    for split in splits_of([documents], config.format):
        if isinstance(split, TableFile):
            files[split.address.path] = split.address
        elif isinstance(split, TextFiles):
            files |= {(split.address / path).path: split.address / path for path in split.paths}
    return list(files.values())
