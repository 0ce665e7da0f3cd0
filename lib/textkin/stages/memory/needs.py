"""How much memory the stages need in one process. Each command's memory.py adds its own work.

Every constant is in bytes, and was fitted to the stages' measured peaks with one worker.
`scripts/bench memory` compares the estimates with whole commands.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from textkin.engine.memory import LEAST_TASK_MEMORY, LIBRARIES, MB, USE_SPARK, Need
from textkin.engine.spill import LEAST_HELD
from textkin.io.encoders import files_of
from textkin.io.rows import BATCH_BYTES, BATCH_ROWS, BYTES_PER_ROW
from textkin.semantic.encoder import Encoder
from textkin.semantic.runtimes import is_plain_bert
from textkin.stages.config import SimilarityConfig, TextConfig
from textkin.stages.memory.corpus_size import CorpusSize
from textkin.stages.shuffles import partition_bytes

# Kernels and word lists, and about half of what compiling takes on a first run. The tolerance has the rest.
FIXED = LIBRARIES + 75 * MB
_DICTIONARY, _LOADING_DICTIONARY = 35 * MB, 110 * MB  # of Chinese words
_OTHER_SEGMENTER = 45 * MB  # more for jieba or rjieba, whose workers are processes

# Reading: for each byte of the input, each byte of the split being parsed, and each row.
_READ_BYTE, _PARSED_BYTE, _READ_ROW = 2, 5, 450
# For each byte that the engine holds, and each byte of a partition that is being sorted.
_HELD_BYTE, _SORTED_BYTE = 1.5, 3
# Held throughout: for each document, word, and number of an embedding.
_DOCUMENT, _WORD, _EMBEDDED = 520, 15, 13
_SHARE_WITHOUT_VECTORS = 0.6
_TOKENIZED_CHARACTER = 25  # of a batch
_TALLIED_WORD = 450  # for each distinct one
_MOST_JOINED = 200_000
_WORD_EDGE = 50
_NEIGHBOR = 56
_ASSIGNED = 12  # for each document of a batch, and cluster
# A sentence model on each runtime; and for each document, its embedding and the copies of its joined vector.
_ONNX, _MULTILINGUAL_ONNX, _TORCH, _JOINED_DOCUMENT = 170 * MB, 520 * MB, 800 * MB, 16_000
_REPORT, _REPORTED_DOCUMENT, _MOST_REPORTED = 80 * MB, 4_000, 20_000


# What a command's own work needs, from the sizes of its corpus and then of any other that it reads.
type Estimate = Callable[[Sequence[CorpusSize]], Need]


@dataclass(frozen=True)
class Footprint:
    """What decides a job's memory, besides its corpus and its own work."""

    text: TextConfig
    similarity: SimilarityConfig
    exports: bool
    reports: bool
    model_bytes: int | None = None  # of the model that it applies, if any
    encoder_bytes: float = 0  # of its sentence model, if any


def encoder_bytes(encoder: Encoder) -> float:
    folder = Path(encoder.folder)
    if not is_plain_bert(folder):
        return _TORCH + sum((folder / name).stat().st_size for name in files_of(folder))
    return _MULTILINGUAL_ONNX if encoder.is_multilingual else _ONNX


def reading_need(size: CorpusSize, largest_split: float, held: float, footprint: Footprint) -> Need:
    model_bytes = footprint.model_bytes or 0
    stored = size.text_bytes + 4 * size.documents * size.width
    rows = min(_READ_BYTE * stored + _READ_ROW * size.documents, _HELD_BYTE * LEAST_HELD)
    parsing = max(_PARSED_BYTE * largest_split, _sorting(size))
    reading = held + rows + parsing
    # A model is held twice while it is loaded.
    return Need(LIBRARIES + model_bytes + max(reading, model_bytes), max(parsing, MB))


def _sorting(size: CorpusSize) -> float:
    cells = size.text_bytes + size.id_bytes + size.kept_bytes + 4 * size.documents * size.width
    return _SORTED_BYTE * min(cells + BYTES_PER_ROW * size.documents, partition_bytes())


def held_by(size: CorpusSize, footprint: Footprint) -> float:
    """Texts, tokens and vectors, until the engine spills them to disk."""
    kept = size.kept_bytes * (1 + footprint.exports)
    analyzed = _DOCUMENT * size.documents + _WORD * size.words
    if footprint.model_bytes is not None:
        analyzed *= _SHARE_WITHOUT_VECTORS
    embeddings = _EMBEDDED * size.documents * size.width
    whole = _READ_BYTE * size.text_bytes + 3 * size.id_bytes + analyzed + embeddings + kept
    return min(whole, _HELD_BYTE * LEAST_HELD)


def job_need(work: Need, footprint: Footprint, sizes: Sequence[CorpusSize]) -> Need:
    """The whole job, of which this is the work that follows tokenising."""
    if footprint.similarity.similarity == "mcs":
        work = work._replace(peak=work.peak + sum(_word_graphs(each, footprint.similarity) for each in sizes))
    if footprint.encoder_bytes:
        joined = min(sum(size.documents for size in sizes), _MOST_JOINED)
        work = work._replace(peak=work.peak + _JOINED_DOCUMENT * joined)
    if footprint.reports and sizes:
        work = work._replace(peak=max(work.peak, _reporting(sizes[0])))
    is_chinese = any(size.han_share for size in sizes) and not footprint.text.pretokenized
    segmenter = _OTHER_SEGMENTER * (footprint.text.segmenter != "builtin")
    held = sum(held_by(size, footprint) for size in sizes) + is_chinese * (_DICTIONARY + segmenter)
    tokenizing = max(map(tokenizing_need, sizes), default=0)
    # The words are not all there while a batch is cut, nor while the dictionary loads.
    early = max(tokenizing, is_chinese * _LOADING_DICTIONARY) - _WORD * sum(size.words for size in sizes) / 2
    tallying = _TALLIED_WORD * sizes[0].vocabulary.distinct if sizes and footprint.model_bytes is None else 0
    peak = (
        FIXED
        + (footprint.model_bytes or 0)
        + footprint.encoder_bytes
        + held
        + max(early - _DICTIONARY, tallying, work.peak, *map(_sorting, sizes))
    )
    processes = bool(segmenter) * (FIXED + _DICTIONARY + segmenter)
    per_worker = max(1.5 * tokenizing + processes, *map(_sorting, sizes), 2 * LEAST_TASK_MEMORY)
    return Need(peak, per_worker, work.remedy if work.peak > held else USE_SPARK)


def tokenizing_need(size: CorpusSize) -> float:
    batch = size.text_bytes * min(BATCH_BYTES / (size.text_bytes + 100 * size.documents), 1)
    return _TOKENIZED_CHARACTER * max(batch, size.longest) * (1 - 0.6 * size.han_share)


def search_need(size: CorpusSize, askers: float, k: int) -> float:
    return _NEIGHBOR * askers * min(k, size.documents) + LEAST_TASK_MEMORY + 8 * size.documents * size.width


def _word_graphs(size: CorpusSize, config: SimilarityConfig) -> float:
    # Stop words are no nodes, and a node is in a text about twice.
    uses = min(size.words / 2, 2 * (config.graph_terms or math.inf) * size.documents)
    return _WORD_EDGE * uses * config.window


def _reporting(size: CorpusSize) -> float:
    shown = min(size.documents, _MOST_REPORTED)
    return _REPORT + _REPORTED_DOCUMENT * shown + 16 * size.entries * shown / size.documents


def assign_need(size: CorpusSize, clusters: float) -> float:
    return (
        _ASSIGNED
        * clusters
        * min(size.documents, BATCH_ROWS, BATCH_BYTES / (100 + size.text_bytes / size.documents))
    )
