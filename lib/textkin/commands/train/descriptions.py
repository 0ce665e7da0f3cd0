"""Classes that the user names and describes, and the examples that are guessed for them."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from textkin.arrays import Bools, Floats, Ints, find_in
from textkin.classifiers.self_training import guess_labels
from textkin.engine.protocol import Dataset
from textkin.errors import InputError
from textkin.io.columns import Columns, listed
from textkin.io.inputs import Documents
from textkin.io.label_cells import label_key
from textkin.io.rows import NO_ID, Rows
from textkin.semantic.encoder import Encoder
from textkin.semantic.passages import passages_of
from textkin.stages.blocks import driver_threads
from textkin.stages.config import CorpusConfig
from textkin.stages.context import Context, Runtime
from textkin.stages.read.corpus import Corpus
from textkin.stages.read.labels import UNLABELLED, Labels, some_of
from textkin.stages.read.layouts import columns_of
from textkin.stages.read.rows import Source, read_rows
from textkin.stages.survey import lowest_hashes
from textkin.stages.tokenize import TokenBatch
from textkin.text.tokenizer import Tokenizer

_COLUMNS = Columns(("description",), label="label", optional=("description", "label"), needs_text=False)
_MOST_ROWS = 100_000
_MOST_GUESSED = 20_000
# A class with this many examples learns more from them alone.
_ENOUGH_EXAMPLES = 5
# Of each class's guesses, the surest are learnt from.
_SUREST = 0.8
_BETWEEN_WORDS = re.compile(r"[_./|:>-]+|(?<=[a-z])(?=[A-Z][a-z])")


class Guessed(NamedTuple):
    ordinals: Ints  # in order
    codes: Ints
    agreement: float
    is_lacking: Bools  # for each class, whether it had too few examples, and so took guesses

    def are_scant(self, labels: Labels) -> bool:
        """Whether many classes have too few examples even now, so that validation would only mislead."""
        sizes = labels.sizes + np.bincount(self.codes, minlength=len(labels.sizes))
        return bool(np.quantile(sizes, 1 / 3) < _ENOUGH_EXAMPLES)


def read_descriptions(runtime: Runtime, classes: Documents) -> dict[str, str]:
    """By label; "" where it has none. A list, or a file of lines, is of labels alone."""
    if isinstance(classes, Mapping) and all(isinstance(each, str | None) for each in classes.values()):
        classes = {"label": list(classes), "description": [each or "" for each in classes.values()]}
    batches = _read(runtime, classes, _COLUMNS)
    if batches and (columns := _other_columns(batches[0])):
        batches = _read(runtime, classes, columns)
    found: dict[str, tuple[str, list[str]]] = {}
    for batch in batches:
        for row, text in zip(batch.metadata.to_pylist(), batch.texts.to_pylist(), strict=True):
            label, text = (row["label"], text.strip()) if batch.columns.label else (text.strip(), "")
            if row["reason"] not in (None, NO_ID):
                raise InputError(f"--classes cannot be read at {row['source']}: {row['reason']}.")
            if not label and text:
                raise InputError(f"--classes has a description without a label at {row['source']}; add one.")
            if label and (found or label_key(label) != "label"):  # a file of lines may have a header
                found.setdefault(label_key(label), (label, []))[1].append(text)
    if not found:
        raise InputError("--classes has no classes; give it a column 'label', and perhaps 'description'.")
    return {label: " ".join(filter(None, texts)) for label, texts in found.values()}


def _read(runtime: Runtime, classes: Documents, columns: Columns) -> list[Rows]:
    batches = []
    for batch in read_rows(runtime, Source([classes], CorpusConfig(), columns)).stream():
        batches.append(batch)
        if sum(len(each.texts) for each in batches) > _MOST_ROWS:
            raise InputError(f"--classes has over {_MOST_ROWS:,} rows; give it a row for each class.")
    return batches


def _other_columns(batch: Rows) -> Columns | None:
    """Where the labels or the descriptions are under another name, and only one column can be meant."""
    found, names = batch.columns, columns_of(batch.layouts)
    others = [name for name in names if name not in (found.id, found.label, *found.text)]
    if not found.label and (others or list(map(str.lower, found.text)) != ["text"]):
        if len(others) != 1:
            raise InputError(f"--classes needs a column 'label'; it has {listed(names)}.")
        return replace(_COLUMNS, label=others[0])
    if found.text or not others:
        return None
    if len(others) > 1:
        raise InputError(
            f"--classes has {listed(others)}; call the one that describes a class 'description'."
        )
    return replace(_COLUMNS, text=tuple(others))


def class_texts(names: list[str], descriptions: Mapping[str, str]) -> pa.StringArray:
    """Each class's name as words, such as "top up failed" for top_up_failed, and then its description."""
    described = {label_key(label): text for label, text in descriptions.items()}
    words = (_BETWEEN_WORDS.sub(" ", name).strip() if any(map(str.isalpha, name)) else "" for name in names)
    texts = zip(words, (described.get(label_key(name)) for name in names), strict=True)
    return pa.array([": ".join(filter(None, parts)) for parts in texts], pa.string())


def embed_classes(texts: pa.StringArray, labels: Labels, encoder: Encoder) -> Floats:
    embeddings = encoder(passages_of(texts, Tokenizer()).to_pylist())
    for code in np.flatnonzero(~embeddings.any(axis=1) & (labels.sizes == 0))[:1]:
        raise InputError(
            f"The class {labels.names[code]!r} has no example, and its name no word; give it a description."
        )
    return embeddings


def guess_examples(
    context: Context,
    corpus: Corpus,
    batches: Dataset[tuple[TokenBatch, Floats]],
    labels: Labels,
    names: Floats,
) -> Guessed:
    """Among a sample of the unlabelled documents, for the classes that have few examples or none."""
    is_lacking = labels.sizes < _ENOUGH_EXAMPLES
    if not is_lacking.any() or labels.labelled == len(corpus):
        return Guessed(np.empty(0, np.int32), np.empty(0, np.int64), 1, np.zeros(len(is_lacking), bool))
    shared = context.engine.broadcast((np.sort(lowest_hashes(corpus, _MOST_GUESSED)), labels, is_lacking))

    def draw(pair: tuple[TokenBatch, Floats]) -> tuple[Ints, Ints, Floats]:
        (batch, embeddings), (sample, labels, is_lacking) = pair, shared.value
        codes = labels.codes(batch.metadata)
        is_drawn = np.append(is_lacking, False)[codes]  # few examples, which a sample could miss
        is_drawn[find_in(sample, batch.ordinals)[0]] = True
        is_drawn &= embeddings.any(axis=1)
        return batch.ordinals[is_drawn], codes[is_drawn], embeddings[is_drawn]

    with context.stage("guess"):
        ordinals, codes, embeddings = map(np.concatenate, zip(*batches.map(draw).collect(), strict=True))
        if not len(ordinals):
            raise InputError("The texts hold only emoji and marks; check --text-column.")
        guessed, confidence, agreement = guess_labels(
            embeddings, codes, names, driver_threads(context.engine)
        )
    is_kept = np.zeros(len(codes), bool)
    for code in np.flatnonzero(is_lacking):
        rows = np.flatnonzero((guessed == code) & (codes == UNLABELLED))
        is_kept[rows[np.argsort(-confidence[rows], kind="stable")[: round(_SUREST * len(rows))]]] = True
    if absent := [
        repr(labels.names[code]) for code in np.setdiff1d(np.flatnonzero(labels.sizes == 0), guessed)
    ]:
        context.run.notes.append(f"No text seems to be about {some_of(absent)}, so only the name was learnt.")
    return Guessed(ordinals[is_kept], guessed[is_kept], agreement, is_lacking)
