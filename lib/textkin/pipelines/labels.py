"""The classes of a labelled corpus."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textkin.arrays import Ints
from textkin.errors import InputError
from textkin.pipelines.corpus import Corpus
from textkin.pipelines.job import Job
from textkin.reporting.layout import counted

UNLABELLED = -1

_MOST_CLASSES = 2000
# Each may be a class (NA, for North America) or a way to write "no label".
_PLACEHOLDERS = {"?", "na", "n/a", "nan", "null", "todo", "tbd"}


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
    names = [commonest.setdefault(_plain(spelling), spelling) for spelling in spellings]
    return pa.array(names, pa.string()).take(pc.index_in(labels, pa.array(spellings, labels.type)))


def number_labels(job: Job[Any], corpus: Corpus) -> Labels:
    merged = merge_spellings(corpus.labels)
    pairs = pa.table({"given": corpus.labels, "name": merged}).filter(pc.field("given") != pc.field("name"))
    if changes := sorted({f"{row['given']!r} as {row['name']!r}" for row in pairs.to_pylist()}):
        job.notes.append(f"Read the label {_some(changes)}.")
    names = merged.drop_null().unique().sort()
    return Labels(names.to_pylist(), corpus.ids, pc.index_in(merged, names).fill_null(UNLABELLED).to_numpy())


def read_classes(job: Job[Any], corpus: Corpus) -> Labels:
    """The labels, if a classifier can learn them."""
    labels = number_labels(job, corpus)
    names = labels.names
    _check(names)
    unlabelled = len(corpus) - len(labels.labelled)
    job.counts |= {"labelled": len(labels.labelled), "unlabelled": unlabelled, "classes": len(names)}
    if unlabelled:
        job.notes.append(
            f"Left out {counted(unlabelled, 'document')} with no label; see `predict --only-unlabelled`."
        )
    if doubtful := [repr(name) for name in names if _plain(name) in _PLACEHOLDERS]:
        job.notes.append(
            f"Learnt {_some(doubtful)} as a class; if that means no label, leave the cells empty."
        )
    if lonely := [repr(names[code]) for code in np.flatnonzero(labels.sizes == 1)]:
        job.notes.append(f"Learnt from a single example, and so not validated: {_some(lonely)}.")
    return labels


def _plain(label: str) -> str:
    # One letter is a code, and its case may be all that tells it from another.
    if len(label) == 1:
        return label
    plain = " ".join(unicodedata.normalize("NFKC", label).casefold().split())
    # pandas saves 3 as 3.0 in a column that has gaps.
    return plain.removesuffix(".0") if re.fullmatch(r"-?\d+\.0", plain) else plain


def _check(names: list[str]) -> None:
    if not names:
        raise InputError("No document has a label; add a column 'label', or name yours with --label-column.")
    if len(names) == 1:
        raise InputError(
            f"Every labelled document is {names[0]!r}; add examples of at least one other class."
        )
    if len(names) > _MOST_CLASSES:
        raise InputError(
            f"There are {len(names):,} different labels and the limit is {_MOST_CLASSES:,}; "
            "check --label-column, or merge the rare ones."
        )


def _some(items: list[str], most: int = 5) -> str:
    return ", ".join(items[:most]) + (f" and {len(items) - most:,} more" if len(items) > most else "")
