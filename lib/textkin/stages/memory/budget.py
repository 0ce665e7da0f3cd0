"""Refusing a job that will not fit in this process's memory, before it reads and before it works."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textkin.engine.memory import LIBRARIES, MB, TOLERANCE
from textkin.engine.protocol import Dataset
from textkin.io.address import Address
from textkin.io.inputs import kind_of, splits_of
from textkin.io.previews import preview, stored_bytes
from textkin.io.run_markers import is_run
from textkin.io.splits import InputSplit
from textkin.io.tables import Reading
from textkin.runs.run import Run
from textkin.stages.context import Work
from textkin.stages.memory.corpus_size import SAMPLE_BYTES, SAMPLED_CHARACTERS, CorpusSize
from textkin.stages.memory.needs import (
    ModelSize,
    communities_need,
    concepts_need,
    corpus_need,
    held_by,
    reading_need,
)

# An input that takes no more than this to read is read in any case, for the sake of a truer figure.
_HARMLESS = LIBRARIES + 40 * MB
# No input grows by more than this when it is read.
_MOST_GROWTH = 100
_MOST_PREVIEWS = 8
_FEWEST_SAMPLED = 32
# A figure from a preview is raised by this, so that the truer one is seldom a second refusal.
_PREVIEW_MARGIN = 1.1
_ID_BYTES, _EDGE_BYTES = 15, 20


def admit_reading(work: Work[Any], pieces: Sequence[InputSplit], reading: Reading) -> None:
    """Refuses pieces that cannot even be read, with a figure for the whole job."""
    if not (engine := work.local_engine) or not pieces:
        return
    if not engine.memory.is_given and _MOST_GROWTH * sum(stored_bytes(pieces)) < engine.memory.size:
        return
    size, largest = _preview(pieces, reading)
    model = _model_size(work)
    held = sum(held_by(each, work.settings) for each in work.corpus_sizes)
    need = reading_need(size, largest, held, model)
    if engine.memory.allows(need):
        engine.reserve(need)
    elif need.peak > _HARMLESS:
        whole = corpus_need(work.command, work.settings, [*work.corpus_sizes, size], model)
        engine.reserve(whole._replace(peak=max(need.peak, _PREVIEW_MARGIN * whole.peak)))


def admit_corpus(
    work: Work[Any], documents: pa.Table, kept_bytes: int, texts: Dataset[Any], is_last: bool
) -> None:
    """`documents` has the metadata of the accepted rows, and `texts` their batches.

    The job is judged once the last of its corpora has been read.
    """
    if not (engine := work.local_engine):
        return
    count, lengths = len(documents), documents["bytes"].to_numpy()
    wanted = max(_FEWEST_SAMPLED, count * SAMPLE_BYTES // max(int(lengths.sum()), 1))
    stride = max(count // wanted, 1)

    def measure(sample: Sequence[str]) -> CorpusSize:
        return replace(
            CorpusSize.from_sample(sample, count, int(lengths.sum())),
            longest=int(lengths.max()),
            id_bytes=documents["id"].nbytes,
            kept_bytes=kept_bytes,
            width=documents["width"][0].as_py() if "width" in documents.column_names else 0,
            classes=max(pc.count_distinct(documents["label"]).as_py(), 2) if work.command == "train" else 2,
            labelled_share=1 - documents["label"].null_count / count,
        )

    def draw(batch: Any) -> list[str]:
        chosen = batch.texts.filter(batch.ordinals % stride == 0)
        return pc.utf8_slice_codeunits(chosen, 0, SAMPLED_CHARACTERS).to_pylist()

    size, model = measure([]), _model_size(work)
    is_roomy = 4 * corpus_need(work.command, work.settings, [size], model).peak < engine.memory.size
    if engine.memory.is_given or not is_roomy:
        size = measure([text for part in texts.map(draw).collect() for text in part])
        if not size.width:
            size = replace(size, distinct_share=len(np.unique(documents["hash"])) / count)
    work.corpus_sizes.append(size)
    if is_last:
        engine.reserve(corpus_need(work.command, work.settings, work.corpus_sizes, model))


def admit_clusters(work: Work[Any], count: int) -> None:
    """Once the count is chosen, which may be far above the guess. By now only a sure excess is refused."""
    if engine := work.local_engine:
        need = corpus_need(work.command, {**work.settings, "clusters": count}, work.corpus_sizes, ModelSize())
        if need.peak > TOLERANCE * engine.memory.size:
            engine.memory.admit(need)


def admit_model(work: Work[Any]) -> None:
    """Before the model is loaded, which may be too much already."""
    if work.settings["memory"] and work.local_engine:
        admit_reading(work, splits_of(work.inputs, work.settings["format"]), Reading.of(work.settings))


def admit_edges(work: Work[Any]) -> None:
    if not (engine := work.local_engine):
        return
    edges = size = 0.0
    for source in work.inputs:
        if kind_of(source) != "location":
            count = len(source) if hasattr(source, "__len__") and kind_of(source) != "catalogue" else 0
        elif is_run(Address.of(source)):
            count = Run(source).counts.get("pairs", 0)
        else:
            count = 0
            if pieces := splits_of([source], work.settings["format"]):
                found, _ = _preview(pieces, Reading.of(work.settings))
                edges, size = edges + found.documents, size + found.text_bytes
        edges, size = edges + count, size + _EDGE_BYTES * count
    engine.reserve(communities_need(CorpusSize(round(edges), size)))


def admit_concepts(work: Work[Any], terms: int, uncompiled: float) -> None:
    if engine := work.local_engine:
        engine.reserve(concepts_need(work.settings, terms, uncompiled, work.corpus_sizes))


def _preview(pieces: Sequence[InputSplit], reading: Reading) -> tuple[CorpusSize, float]:
    """Also the bytes of the largest piece. Of many pieces, a few of all sizes stand for the rest."""
    stored = np.array(stored_bytes(pieces))
    chosen = np.argsort(-stored)[:: -(-len(pieces) // _MOST_PREVIEWS)]
    previews = [preview(pieces[place], reading) for place in chosen]
    scale = float(stored.sum() / max(stored[chosen].sum(), 1))
    rows, width = max(round(scale * sum(each.rows for each in previews)), 1), previews[0].width
    text_bytes = max(scale * sum(each.bytes for each in previews) - 4 * rows * width, 0)
    sample = [text[:SAMPLED_CHARACTERS] for each in previews for text in each.texts[:: len(previews)]]
    size = replace(
        CorpusSize.from_sample(sample, rows, text_bytes),
        width=width,
        id_bytes=_ID_BYTES * rows,
        kept_bytes=text_bytes * ("all" in reading.columns.keep),
    )
    return size, max(each.bytes for each in previews)


def _model_size(work: Work[Any]) -> ModelSize:
    if not work.settings.get("model"):
        return ModelSize()
    run = Run(work.settings["model"])
    files = {
        name: metadata for name, metadata in run.manifest["checksums"].items() if name.startswith("model/")
    }
    size = sum(metadata["size"] for metadata in files.values() if metadata)  # format 1 has no sizes
    if any(name.startswith("model/voters") for name in files):
        return ModelSize(size, k=run.settings.get("k") or 30)
    return ModelSize(size, clusters=run.counts.get("clusters", 0))
