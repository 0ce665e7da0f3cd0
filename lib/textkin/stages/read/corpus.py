"""Reading the input once, rejecting bad rows, and numbering the documents in id order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textkin.arrays import Floats, Ints
from textkin.commands.common.job import Job, fingerprint
from textkin.engine.protocol import Dataset
from textkin.errors import InputError
from textkin.io.columns import Columns
from textkin.io.embeddings import check_widths
from textkin.io.formats.records import Layout, concatenate
from textkin.io.inputs import Documents
from textkin.io.rows import Rows
from textkin.io.tables import Reading
from textkin.reporting.layout import counted
from textkin.stages.memory.budget import admit_corpus
from textkin.stages.read.layouts import record_input
from textkin.stages.read.rejects import (
    check_counts,
    describe_rejects,
    label_pairs,
    reject_repeats,
    several_labels,
)
from textkin.stages.read.rows import NO_ROWS, Key, read_rows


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
    layouts: list[Layout]
    content_key: str  # of the ids, texts and embeddings: the key for whatever does not depend on labels
    fingerprint: str  # of the labels and rejects too

    def __len__(self) -> int:
        return len(self.ids)


def read_corpus(job: Job[Any], other: Sequence[Documents] = (), columns: Columns | None = None) -> Corpus:
    """The job's input, which is then counted in its run; or some `other` corpus, which is not."""
    settings = job.settings
    reading = Reading.of(settings, columns)
    if other:
        reading = replace(reading, columns=replace(reading.columns, keep=()))
    with job.stage("read"):
        rows = read_rows(job, other or job.inputs, reading, to_hold=True).persist()
        summaries = dict(
            rows.map(lambda batch: (batch.metadata, batch.kept, batch.columns, batch.layouts))
            .numbered()
            .collect()
        )
        if not summaries:
            raise InputError(NO_ROWS)
        parts, kept, found, of_batches = zip(*summaries.values(), strict=True)
        layouts = list(dict.fromkeys(chain.from_iterable(of_batches)))
        record_input(job, reading.columns, found, layouts, sum(map(len, parts)))
        metadata, order = reject_repeats(concatenate(parts))
        rejects = metadata.filter(metadata["reason"].is_valid()).select(["id", "source", "reason"])
        check_counts(settings, len(order), len(metadata), rejects, None if other else job.previous)
        several = {}
        if len(order) + len(rejects) < len(metadata) or "labels" in metadata.column_names:
            several = several_labels(label_pairs(metadata.filter(metadata["reason"].is_null())))
        documents = metadata.drop_columns("source").take(order)  # whose paths could overflow one array
        ids, labels = documents["id"].combine_chunks(), documents["label"].combine_chunks()
        if reading.columns.vector:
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
            batches=_number_batches(job, rows, dict(zip(summaries, parts, strict=True)), order),
            rejects=rejects,
            columns=found[0],
            layouts=layouts,
            content_key=content_key,
            fingerprint=fingerprint(content_key, labels, len(rejects), *several.items()),
        )
    admit_corpus(job, documents, sum(part.nbytes for part in kept), corpus.batches, is_last=not other)
    if not other:
        job.counts |= {"documents": len(corpus), "rejected": len(rejects)}
        job.input_rows, job.kept_columns = metadata.select(["id", "reason"]), concatenate(kept)
        job.rejects = rejects
    if rejects:
        job.notes.append(describe_rejects(rejects, len(metadata)) + ".")
    if several:
        job.notes.append(
            f"Found several labels for {counted(len(several), 'document')}, such as {next(iter(several))!r}; "
            "each is one document, with the label that sorts first."
        )
    if damaged := pc.sum(documents["damaged"]).as_py():
        job.counts["damaged"] = damaged
        job.notes.append(f"In {counted(damaged, 'document')}, bytes that were not text stand as U+FFFD.")
    if garbled := pc.sum(documents["garbled"]).as_py():
        example = ids[pc.index(documents["garbled"], True).as_py()].as_py()
        if not settings["encoding"] and any(layout.encoding == "cp1252" for layout in layouts):
            source = metadata["source"][pc.index(metadata["garbled"], True).as_py()]
            raise InputError(
                f"{source} looks like UTF-8, but its file has bytes that are not; "
                "repair them, or name the encoding with --encoding utf-8 or cp1252."
            )
        job.notes.append(
            f"Found double encoding (Ã© for é) in {counted(garbled, 'document')}, such as {example!r}: "
            "UTF-8 was read as cp1252 and saved again. Export the texts again from their source."
        )
    return corpus


def _number_batches(
    job: Job[Any], rows: Dataset[Rows], metadata: dict[Key, pa.Table], order: Ints
) -> Dataset[TextBatch]:
    """Gives each batch its ordinals, and drops its rejects."""
    ends = np.cumsum([len(part) for part in metadata.values()])
    ordinals = np.full(ends[-1], -1, np.int32)
    ordinals[order] = np.arange(len(order))
    digests = map(_digest, metadata.values())
    shared = job.engine.broadcast(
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
