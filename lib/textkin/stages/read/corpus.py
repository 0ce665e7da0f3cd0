"""Reading the input once, rejecting bad rows, and numbering the documents in id order."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textkin.arrays import Floats, Ints
from textkin.engine.protocol import Dataset
from textkin.errors import InputError
from textkin.io.columns import Columns
from textkin.io.embeddings import check_widths
from textkin.io.formats.records import Layout, concatenate
from textkin.io.inputs import Documents, kind_of
from textkin.io.rows import Rows
from textkin.reporting.layout import counted
from textkin.runs.run import Run
from textkin.runs.writer import fingerprint
from textkin.stages.context import Context
from textkin.stages.memory.budget import MemoryBudget
from textkin.stages.read.layouts import record_input
from textkin.stages.read.rejects import (
    check_counts,
    describe_rejects,
    label_pairs,
    reject_repeats,
    several_labels,
)
from textkin.stages.read.rows import NO_ROWS, Key, Source, read_rows


@dataclass(frozen=True)
class TextBatch:
    ordinals: Ints  # in no particular order
    texts: pa.StringArray
    embeddings: Floats | None  # float32, with --vector-column


@dataclass(frozen=True)
class Corpus:
    """A document's ordinal is its place in `ids`, `labels` and `hashes`. The texts stay with the engine."""

    ids: pa.StringArray
    labels: pa.StringArray
    several_labels: dict[str, list[str]]  # by id, for the documents of which `labels` has only the first
    hashes: Ints  # of the texts
    batches: Dataset[TextBatch]
    rejects: pa.Table
    columns: Columns
    has_given_ids: bool  # by the user, so that they outlast an edit of the text
    layouts: list[Layout]
    content_key: str  # of the ids, texts and embeddings: the key for whatever does not depend on labels
    fingerprint: str  # of the labels and rejects too

    def __len__(self) -> int:
        return len(self.ids)


class InputRows(NamedTuple):
    """What became of the input's rows, for the run and its export."""

    rejects: pa.Table
    outcomes: pa.Table | None = None  # id and reason of every row, in input order
    kept: pa.Table | None = None  # beside them, the columns to export


def read_corpus(
    context: Context, source: Source, memory: MemoryBudget, previous: Run | None = None
) -> tuple[Corpus, InputRows]:
    """An input with far more rejects than the `previous` run's is refused."""
    with context.stage("read"):
        rows = read_rows(context, source, memory.admit_reading).persist()
        summaries = dict(
            rows.map(lambda batch: (batch.metadata, batch.kept, batch.columns, batch.layouts))
            .numbered()
            .collect()
        )
        if not summaries:
            raise InputError(NO_ROWS)
        parts, kept, found, of_batches = zip(*summaries.values(), strict=True)
        layouts = list(dict.fromkeys(chain.from_iterable(of_batches)))
        record_input(context.run, source, found, layouts, sum(map(len, parts)))
        metadata, order = reject_repeats(concatenate(parts))
        rejects = metadata.filter(metadata["reason"].is_valid()).select(["id", "source", "reason"])
        check_counts(source.config, len(order), len(metadata), rejects, previous)
        several = {}
        if len(order) + len(rejects) < len(metadata) or "labels" in metadata.column_names:
            several = several_labels(label_pairs(metadata.filter(metadata["reason"].is_null())))
        documents = metadata.drop_columns("source").take(order)  # whose paths could overflow one array
        ids, labels = documents["id"].combine_chunks(), documents["label"].combine_chunks()
        if source.columns.vector:
            check_widths(documents["width"], ids)

        hashes = [
            documents[name].to_numpy() for name in ("hash", "vector_hash") if name in documents.column_names
        ]
        content_key = fingerprint(ids, *hashes)
        corpus = Corpus(
            ids=ids,
            labels=labels,
            several_labels=several,
            hashes=hashes[0],
            batches=_number_batches(context, rows, dict(zip(summaries, parts, strict=True)), order),
            rejects=rejects,
            columns=found[0],
            has_given_ids=found[0].id is not None or any(map(_has_ids_in_index, source.inputs)),
            layouts=layouts,
            content_key=content_key,
            fingerprint=fingerprint(content_key, labels, len(rejects), *several.items()),
        )
    memory.add_corpus(documents, sum(part.nbytes for part in kept), corpus.batches)
    if rejects:
        context.run.notes.append(describe_rejects(rejects, len(metadata)) + ".")
    if several:
        context.run.notes.append(
            f"Found several labels for {counted(len(several), 'document')}, such as {next(iter(several))!r}; "
            "each is one document, with the label that sorts first."
        )
    if damaged := pc.sum(documents["damaged"]).as_py():
        context.run.counts["damaged"] = damaged
        context.run.notes.append(
            f"In {counted(damaged, 'document')}, bytes that were not text stand as U+FFFD."
        )
    if garbled := pc.sum(documents["garbled"]).as_py():
        example = ids[pc.index(documents["garbled"], True).as_py()].as_py()
        if not source.config.encoding and any(layout.encoding == "cp1252" for layout in layouts):
            place = metadata["source"][pc.index(metadata["garbled"], True).as_py()]
            raise InputError(
                f"{place} looks like UTF-8, but its file has bytes that are not; "
                "repair them, or name the encoding with --encoding utf-8 or cp1252."
            )
        context.run.notes.append(
            f"Found double encoding (Ã© for é) in {counted(garbled, 'document')}, such as {example!r}: "
            "UTF-8 was read as cp1252 and saved again. Export the texts again from their source."
        )
    return corpus, InputRows(rejects, metadata.select(["id", "reason"]), concatenate(kept))


def _has_ids_in_index(documents: Documents) -> bool:
    """A pandas index gives ids, unless it only counts the rows."""
    if kind_of(documents) != "pandas":
        return False
    index = documents.index
    return index.is_unique and (index.name is not None or index.dtype.kind not in "iu")


def _number_batches(
    context: Context, rows: Dataset[Rows], metadata: dict[Key, pa.Table], order: Ints
) -> Dataset[TextBatch]:
    """Gives each batch its ordinals, and drops its rejects."""
    ends = np.cumsum([len(part) for part in metadata.values()])
    ordinals = np.full(ends[-1], -1, np.int32)
    ordinals[order] = np.arange(len(order))
    digests = map(_digest, metadata.values())
    shared = context.engine.broadcast(
        dict(zip(metadata, zip(digests, np.split(ordinals, ends[:-1]), strict=True), strict=True))
    )

    def number(item: tuple[Key, Rows]) -> Iterator[TextBatch]:
        key, batch = item
        digest, numbers = shared.value.get(key, ("", np.empty(0, np.int32)))
        # Spark reads a partition again if it loses the executor that held it.
        if digest != _digest(batch.metadata):
            raise InputError("The input changed while it was being read; run again once it is stable.")
        if len(accepted := np.flatnonzero(numbers >= 0)):
            vectors = batch.vectors and batch.vectors.take(accepted).flatten().to_numpy().reshape(
                len(accepted), -1
            )
            texts = batch.texts if len(accepted) == len(numbers) else batch.texts.take(accepted)
            yield TextBatch(numbers[accepted], texts, vectors)

    sizes = [(key[0], part.nbytes + pc.sum(part["bytes"]).as_py()) for key, part in metadata.items()]
    return rows.numbered().flat_map(number).balanced(sizes)


def _digest(metadata: pa.Table) -> str:
    return fingerprint(metadata["hash"].to_numpy())
