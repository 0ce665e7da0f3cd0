"""The labels of a corpus, if a classifier can learn them."""

from collections.abc import Collection
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textkin.errors import InputError
from textkin.io.columns import listed
from textkin.io.label_cells import label_key
from textkin.reporting.layout import counted
from textkin.stages.context import Context
from textkin.stages.read.census import Example, join_examples
from textkin.stages.read.corpus import Corpus
from textkin.stages.read.labels import Labels, number_labels, some_of
from textkin.stages.read.layouts import columns_of
from textkin.stages.read.rejects import several_labels
from textkin.stages.shuffles import by_hash, partitions_for, repartition

_MOST_CLASSES = 2000
# Up to this share of texts with several labels is the noise of any labelled corpus.
_MOST_DISPUTED = 0.05
_PAIR_BYTES = 64
# Each may be a class (NA, for North America) or a way to write "no label".
_PLACEHOLDERS = {"?", "na", "n/a", "nan", "null", "todo", "tbd"}


def read_classes(context: Context, corpus: Corpus, described: Collection[str] = ()) -> Labels:
    run = context.run
    labels = number_labels(run, corpus, described)
    names = labels.names
    if not names:
        raise InputError(_no_labels(corpus))
    if described and len(names) == 1:
        raise InputError(f"The only class is {names[0]!r}; add at least one other to --classes.")
    _check(names)
    if labels.labelled:
        _check_one_label_each(context, corpus)
    unlabelled = len(corpus) - labels.labelled
    run.counts |= {"labelled": labels.labelled, "unlabelled": unlabelled, "classes": len(names)}
    if unlabelled and not described:
        run.notes.append(
            f"Left out {counted(unlabelled, 'document')} with no label; see `predict --only-unlabelled`."
        )
    keys = set(map(label_key, described))
    if described and (others := [repr(name) for name in names if label_key(name) not in keys]):
        run.notes.append(f"Also learnt {some_of(others)}, which the input has and --classes does not.")
    if doubtful := [repr(name) for name in names if label_key(name) in _PLACEHOLDERS]:
        run.notes.append(
            f"Learnt {some_of(doubtful)} as a class; if that means no label, leave the cells empty."
        )
    if not described and (lonely := [repr(names[code]) for code in np.flatnonzero(labels.sizes == 1)]):
        run.notes.append(f"Learnt from a single example, and so not validated: {some_of(lonely)}.")
    return labels


def _no_labels(corpus: Corpus) -> str:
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


def _check_one_label_each(context: Context, corpus: Corpus) -> None:
    advice = "and `train` learns one for each; keep one, or train a model for each label"
    if several := corpus.several_labels:
        name, labels = several.first
        raise InputError(
            f"Found several labels for {counted(several.documents, 'document')}, "
            f"such as {name!r} ({some_of(list(map(repr, labels)))}), {advice}."
        )
    if corpus.columns.vector:
        return
    partitions = partitions_for(context.engine, _PAIR_BYTES * len(corpus))
    pairs = corpus.batches.map(
        lambda batch: (
            batch.metadata.select(["hash", "label"])
            .append_column("ordinal", pa.array(batch.ordinals))
            .drop_null()
        )
    )
    counts, examples = zip(
        *repartition(pairs, by_hash("hash", partitions), partitions).map(_disputes).collect(), strict=True
    )
    if not (disputed := join_examples(chain.from_iterable(examples))):
        return
    _, ordinal, labels = disputed.first
    name = corpus.metadata_of(context.engine, np.array([ordinal]))["id"][0].as_py()
    found = (
        f"Found several labels for {counted(disputed.documents, 'text')}, "
        f"such as that of {name!r} ({some_of(list(map(repr, labels)))})"
    )
    # Without ids, only its text tells that a document has a row for each label.
    if not corpus.columns.id and disputed.documents > max(1, _MOST_DISPUTED * sum(counts)):
        raise InputError(f"{found}, {advice}, or give rows that are different documents their own ids.")
    context.run.notes.append(f"{found}; each row was learnt as it is.")


def _disputes(pairs: pa.Table) -> tuple[int, list[Example]]:
    """How many texts these are; and of those with several labels, one's hash, first ordinal and labels."""
    disputed, examples = several_labels(pairs.select(["hash", "label"])), []
    if disputed:
        text = min(disputed)
        ordinal = pairs["ordinal"].to_numpy()[pairs["hash"].to_numpy() == text].min()
        examples.append(Example((text, ordinal, disputed[text]), len(disputed)))
    return pc.count_distinct(pairs["hash"]).as_py(), examples
