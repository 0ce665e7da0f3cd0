"""What the driver learns of each sorted batch: counts and first examples, and nothing for each document."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow.compute as pc
from xxhash import xxh3_64_intdigest

from textkin.errors import InputError
from textkin.reporting.layout import counted
from textkin.runs.writer import RunWriter
from textkin.stages.memory.corpus_size import CorpusSize
from textkin.stages.read.rejects import Reason, tally_reasons
from textkin.stages.read.rows import Key
from textkin.stages.read.sorting import KEPT, SortedBatch, digest_of


class Example(NamedTuple):
    """The documents that have some fault, and the first of them."""

    first: Any
    documents: int


class Census(NamedTuple):
    key: Key
    partition_digest: int
    size: CorpusSize
    content_digest: int  # of the documents' ids, texts and embeddings
    label_digest: int  # of every row's labels too
    reasons: list[Reason]
    damaged: int
    # The rest have an example or none, so that those of all batches can be joined.
    garbled: list[Example]  # id and source
    several_labels: list[Example]  # id and labels
    widths: dict[int, Example]  # id

    @classmethod
    def of(cls, batch: SortedBatch) -> Self:
        documents, several = batch.documents, batch.several_labels
        garbled = documents.select(["id", "source"]).filter(documents["garbled"])
        widths = {}
        if batch.vectors is not None:
            found = zip(*np.unique(documents["width"], return_index=True, return_counts=True), strict=True)
            widths = {
                int(width): Example(documents["id"][row].as_py(), int(count)) for width, row, count in found
            }
        size = CorpusSize(
            len(documents),
            pc.sum(documents["bytes"]).as_py() or 0,
            longest=pc.max(documents["bytes"]).as_py() or 0,
            id_bytes=documents["id"].nbytes,
            kept_bytes=sum(
                batch.rows[name].nbytes for name in batch.rows.column_names if name.startswith(KEPT)
            ),
            width=max(widths, default=0),
            classes=pc.count_distinct(documents["label"]).as_py(),
            labelled_share=1 - documents["label"].null_count / max(len(documents), 1),
        )
        return cls(
            batch.key,
            batch.partition_digest,
            size,
            digest_of(documents),
            digest_of(batch.rows, "label")
            + sum(xxh3_64_intdigest(repr(each).encode()) for each in several.items()),
            tally_reasons(batch.rows),
            pc.sum(documents["damaged"]).as_py() or 0,
            [Example(tuple(row.values()), len(garbled)) for row in garbled[:1].to_pylist()],
            [Example(first, len(several)) for first in islice(several.items(), 1)],
            widths,
        )


def join_examples(examples: Iterable[Example]) -> Example | None:
    examples = list(examples)
    return Example(min(examples).first, sum(each.documents for each in examples)) if examples else None


def note_faults(run: RunWriter, batches: Sequence[Census], may_be_utf8: bool) -> None:
    """`may_be_utf8` says that cp1252 was only a guess."""
    if damaged := sum(batch.damaged for batch in batches):
        run.counts["damaged"] = damaged
        run.notes.append(f"In {counted(damaged, 'document')}, bytes that were not text stand as U+FFFD.")
    if garbled := join_examples(each for batch in batches for each in batch.garbled):
        name, source = garbled.first
        if may_be_utf8:
            raise InputError(
                f"{source} looks like UTF-8, but its file has bytes that are not; "
                "repair them, or name the encoding with --encoding utf-8 or cp1252."
            )
        run.notes.append(
            f"Found double encoding (Ã© for é) in {counted(garbled.documents, 'document')}, "
            f"such as {name!r}: UTF-8 was read as cp1252 and saved again. "
            "Export the texts again from their source."
        )


def check_widths(batches: Sequence[Census]) -> None:
    counts: Counter[int] = Counter()
    for batch in batches:
        counts.update({width: example.documents for width, example in batch.widths.items()})
    usual = min(counts, key=lambda width: (-counts[width], width), default=0)
    if odd := [
        (each.first, width) for batch in batches for width, each in batch.widths.items() if width != usual
    ]:
        name, width = min(odd)
        raise InputError(
            f"The vector of {name!r} has {width} numbers and most have {usual}; repair or drop that row."
        )
