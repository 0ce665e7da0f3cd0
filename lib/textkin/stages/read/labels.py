"""The classes of a labelled corpus."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textkin.arrays import Ints
from textkin.errors import InputError
from textkin.io.columns import listed
from textkin.io.label_cells import label_key
from textkin.runs.writer import RunWriter, storable
from textkin.stages.context import Runtime
from textkin.stages.read.corpus import Corpus
from textkin.stages.read.layouts import check_options, columns_of
from textkin.stages.read.rejects import label_pairs
from textkin.stages.read.rows import Source, read_rows

UNLABELLED = -1


@dataclass(frozen=True)
class Labels:
    names: list[str]  # in order
    ids: pa.StringArray  # of the documents
    codes: Ints  # beside them: a place in `names`, or UNLABELLED

    @property
    def labelled(self) -> Ints:
        return np.flatnonzero(self.codes != UNLABELLED)

    @property
    def sizes(self) -> Ints:
        return np.bincount(self.codes[self.labelled])


def merge_spellings(labels: pa.Array) -> pa.Array:
    """Labels that differ only in case, width or spacing are one, under its commonest spelling."""
    tally = pc.value_counts(labels.drop_null()).to_pylist()
    spellings = [row["values"] for row in sorted(tally, key=lambda row: (-row["counts"], row["values"]))]
    commonest: dict[str, str] = {}
    names = [commonest.setdefault(label_key(spelling), spelling) for spelling in spellings]
    return pa.array(names, pa.string()).take(pc.index_in(labels, pa.array(spellings, labels.type)))


def number_labels(run: RunWriter, corpus: Corpus) -> Labels:
    merged = merge_spellings(corpus.labels)
    pairs = pa.table({"given": corpus.labels, "name": merged}).filter(pc.field("given") != pc.field("name"))
    if changes := sorted({f"{row['given']!r} as {row['name']!r}" for row in pairs.to_pylist()}):
        run.notes.append(f"Read the label {some_of(changes)}.")
    names = merged.drop_null().unique().sort()
    return Labels(names.to_pylist(), corpus.ids, pc.index_in(merged, names).fill_null(UNLABELLED).to_numpy())


def read_labels(runtime: Runtime, source: Source) -> pa.Table:
    """The distinct (id, label) rows of any input. An id may have several."""
    # Texts are not needed. Where they are there, they tell ids from keywords as they did for the run.
    optional = (*source.columns.optional, *source.columns.text)
    rows = read_rows(runtime, source.with_columns(vector=None, keep=(), optional=optional, needs_text=False))
    found = rows.map(lambda batch: (label_pairs(batch.metadata), batch.layouts)).collect()
    parts, layouts = [part for part, _ in found], [layout for _, each in found for layout in each]
    check_options(source, layouts)
    if not any(parts):
        raise InputError(
            f"{storable(source.inputs[0])} has no row with an id and a label; give --id-column and "
            f"--label-column two of: {listed(columns_of(layouts))}."
        )
    return pa.concat_tables(parts).group_by(["id", "label"], use_threads=False).aggregate([])


def some_of(items: list[str], most: int = 5) -> str:
    return ", ".join(items[:most]) + (f" and {len(items) - most:,} more" if len(items) > most else "")
