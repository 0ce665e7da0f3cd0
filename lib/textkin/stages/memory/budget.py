"""Refusing a job that will not fit in this process's memory, before it reads and before it works."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow.compute as pc

from textkin.engine.memory import LIBRARIES, MB, TOLERANCE, Need
from textkin.engine.protocol import Dataset
from textkin.io.previews import preview, stored_bytes
from textkin.io.splits import InputSplit
from textkin.io.tables import Reading
from textkin.semantic.encoder import Encoder
from textkin.stages.context import Runtime
from textkin.stages.memory.corpus_size import SAMPLE_BYTES, SAMPLED_CHARACTERS, CorpusSize
from textkin.stages.memory.needs import Estimate, Footprint, encoder_bytes, held_by, job_need, reading_need
from textkin.stages.shuffles import are_lowest

# An input that takes no more than this to read is read in any case, for the sake of a truer figure.
_HARMLESS = LIBRARIES + 40 * MB
# No input grows by more than this when it is read.
_MOST_GROWTH = 100
_MOST_PREVIEWS = 8
_FEWEST_SAMPLED, _HASHES_SAMPLED = 32, 200_000
# A figure from a preview is raised by this, so that the truer one is seldom a second refusal.
_PREVIEW_MARGIN = 1.1
_ID_BYTES = 15


class MemoryBudget:
    """On Spark, which spills to disk, it refuses nothing."""

    def __init__(self, runtime: Runtime, footprint: Footprint, estimate: Estimate | None) -> None:
        self._runtime, self._footprint = runtime, footprint
        self._estimate = estimate or (lambda sizes: Need(0))
        self._sizes: list[CorpusSize] = []  # of the corpora read so far

    def hold_model(self, size: int) -> None:
        self._footprint = replace(self._footprint, model_bytes=size)

    def hold_encoder(self, encoder: Encoder) -> None:
        self._footprint = replace(self._footprint, encoder_bytes=encoder_bytes(encoder))

    def admit_reading(self, splits: Sequence[InputSplit], reading: Reading) -> None:
        """Refuses input that cannot even be read, with a figure for the whole job."""
        if not (engine := self._runtime.local_engine) or not splits:
            return
        if not engine.memory.is_given and _MOST_GROWTH * sum(stored_bytes(splits)) < engine.memory.size:
            return
        size, largest = preview_size(splits, reading)
        held = sum(held_by(each, self._footprint) for each in self._sizes)
        need = reading_need(size, largest, held, self._footprint)
        if engine.memory.allows(need):
            engine.reserve(need)
        elif need.peak > _HARMLESS:
            whole = self._need([*self._sizes, size])
            engine.reserve(whole._replace(peak=max(need.peak, _PREVIEW_MARGIN * whole.peak)))

    def add_corpus(self, measured: CorpusSize, texts: Dataset[Any]) -> None:
        if not (engine := self._runtime.local_engine):
            return
        size = measured.with_sample([])
        if engine.memory.is_given or 4 * self._need([size]).peak >= engine.memory.size:
            size = measured.with_sample(_sample(texts, size))
            if not size.width:
                size = replace(size, distinct_share=_distinct_share(texts, size.documents))
        self._sizes.append(size)

    def admit_job(self, estimate: Estimate | None = None) -> None:
        """Once the last of its corpora has been read."""
        if engine := self._runtime.local_engine:
            engine.reserve(self._need(self._sizes, estimate))

    def check_again(self, estimate: Estimate) -> None:
        """For a better estimate, made halfway through the job. By now only a sure excess is refused."""
        if engine := self._runtime.local_engine:
            need = self._need(self._sizes, estimate)
            if need.peak > TOLERANCE * engine.memory.size:
                engine.memory.admit(need)

    def _need(self, sizes: Sequence[CorpusSize], estimate: Estimate | None = None) -> Need:
        return job_need((estimate or self._estimate)(sizes), self._footprint, sizes)


def _distinct_share(texts: Dataset[Any], documents: int) -> float:
    """Among the texts with the lowest hashes, which are a sample that keeps all of a text's copies."""
    share = _HASHES_SAMPLED / documents
    hashes = texts.map(lambda batch: batch.metadata["hash"].to_numpy()).map(
        lambda part: part[are_lowest(part, share)]
    )
    sample = np.concatenate(hashes.collect())
    return len(np.unique(sample)) / len(sample) if len(sample) else 1


def _sample(texts: Dataset[Any], size: CorpusSize) -> list[str]:
    wanted = max(_FEWEST_SAMPLED, size.documents * SAMPLE_BYTES // max(int(size.text_bytes), 1))
    stride = max(size.documents // wanted, 1)

    def draw(batch: Any) -> list[str]:
        chosen = batch.texts.filter(batch.ordinals % stride == 0)
        return pc.utf8_slice_codeunits(chosen, 0, SAMPLED_CHARACTERS).to_pylist()

    return [text for part in texts.map(draw).collect() for text in part]


def preview_size(splits: Sequence[InputSplit], reading: Reading) -> tuple[CorpusSize, float]:
    """Also the bytes of the largest split. Of many splits, a few of all sizes stand for the rest."""
    stored = np.array(stored_bytes(splits))
    chosen = np.argsort(-stored)[:: -(-len(splits) // _MOST_PREVIEWS)]
    previews = [preview(splits[place], reading) for place in chosen]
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
