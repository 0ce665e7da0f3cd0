"""The classes of a labelled corpus."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textkin.arrays import Ints
from textkin.commands.common.job import Job
from textkin.errors import InputError
from textkin.io.columns import listed
from textkin.io.label_cells import label_key
from textkin.reporting.layout import counted
from textkin.stages.read.corpus import Corpus
from textkin.stages.read.layouts import columns_of
from textkin.stages.read.rejects import several_labels

UNLABELLED = -1

_MOST_CLASSES = 2000
# Up to this share of texts with several labels is the noise of any labelled corpus.
_MOST_DISPUTED = 0.05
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
    names = [commonest.setdefault(label_key(spelling), spelling) for spelling in spellings]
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
    if not names:
        raise InputError(no_labels(corpus))
    _check(names)
    _check_one_label_each(job, corpus)
    unlabelled = len(corpus) - len(labels.labelled)
    job.counts |= {"labelled": len(labels.labelled), "unlabelled": unlabelled, "classes": len(names)}
    if unlabelled:
        job.notes.append(
            f"Left out {counted(unlabelled, 'document')} with no label; see `predict --only-unlabelled`."
        )
    if doubtful := [repr(name) for name in names if label_key(name) in _PLACEHOLDERS]:
        job.notes.append(
            f"Learnt {_some(doubtful)} as a class; if that means no label, leave the cells empty."
        )
    if lonely := [repr(names[code]) for code in np.flatnonzero(labels.sizes == 1)]:
        job.notes.append(f"Learnt from a single example, and so not validated: {_some(lonely)}.")
    return labels


def no_labels(corpus: Corpus) -> str:
    if corpus.layouts and all(layout.header == "plain" for layout in corpus.layouts):
        return (
            "No document has a label; put a tab between each line's label and its text and add --no-header "
            "--label-column 1, or put each class's files in a folder."
        )
    others = [name for name in columns_of(corpus.layouts) if name not in corpus.columns.text]
    if not others:
        return f"No document has a label; add a column 'label' beside {listed(corpus.columns.text)}."
    return f"No document has a label; give --label-column one of: {listed(others)}."


def _check(names: list[str]) -> None:
    if len(names) == 1:
        raise InputError(
            f"Every labelled document is {names[0]!r}; add examples of at least one other class."
        )
    if len(names) > _MOST_CLASSES:
        raise InputError(
            f"There are {len(names):,} different labels and the limit is {_MOST_CLASSES:,}; "
            "check --label-column, or merge the rare ones."
        )


def _check_one_label_each(job: Job[Any], corpus: Corpus) -> None:
    advice = "and `train` learns one for each; keep one, or train a model for each label"
    if several := corpus.several_labels:
        name, labels = next(iter(several.items()))
        raise InputError(
            f"Found several labels for {counted(len(several), 'document')}, "
            f"such as {name!r} ({_some(list(map(repr, labels)))}), {advice}."
        )
    pairs = pa.table({"hash": corpus.hashes, "label": corpus.labels}).drop_null()
    if job.settings.get("vector_column") or not (disputed := several_labels(pairs)):
        return
    text, labels = next(iter(disputed.items()))
    name = corpus.ids[np.argmax(corpus.hashes == text)].as_py()
    found = (
        f"Found several labels for {counted(len(disputed), 'text')}, "
        f"such as that of {name!r} ({_some(list(map(repr, labels)))})"
    )
    # Without ids, only its text tells that a document has a row for each label.
    texts = pc.count_distinct(pairs["hash"]).as_py()
    if not corpus.columns.id and len(disputed) > max(1, _MOST_DISPUTED * texts):
        raise InputError(f"{found}, {advice}, or give rows that are different documents their own ids.")
    job.notes.append(f"{found}; each row was learnt as it is.")


def _some(items: list[str], most: int = 5) -> str:
    return ", ".join(items[:most]) + (f" and {len(items) - most:,} more" if len(items) > most else "")
