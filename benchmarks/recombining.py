"""Labelled corpora of any size, made by recombining the sentences of a real one."""

from pathlib import Path
from random import Random
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks import harness

ROWS_PER_GROUP = 10_000
# Like a real article, a document dwells on a few subjects and sometimes strays from its class.
SOURCE_ARTICLES, STRAY_SHARE = 3, 0.15


def write_corpus(path: Path, documents: int, size: int = 1000, source: str = "sogou", seed: int = 0) -> Path:
    """Parquet with id (a UUID), text and label, and about `size` bytes a text."""
    articles = harness.load_corpus(source).sort_by("label")
    marked = pc.replace_substring_regex(articles["text"].combine_chunks(), r"([。！？]|[.!?]\s)", "\\1\x1e")
    split = pc.split_pattern(marked, "\x1e")
    sentences, starts = split.flatten(), split.offsets.to_numpy()
    length = max(1, round(size / np.mean(pc.binary_length(marked) / np.diff(starts))))
    labels, firsts, counts = np.unique(articles["label"].to_numpy(), return_index=True, return_counts=True)
    names = Random(seed)
    random, shape = np.random.default_rng(seed), (ROWS_PER_GROUP, length)

    def group(first: int) -> pa.Table:
        classes = random.integers(0, len(labels), (ROWS_PER_GROUP, 1))
        subjects = firsts[classes] + random.integers(0, counts[classes], (ROWS_PER_GROUP, SOURCE_ARTICLES))
        chosen = np.take_along_axis(subjects, random.integers(0, SOURCE_ARTICLES, shape), axis=1)
        chosen = np.where(
            random.random(shape) < STRAY_SHARE, random.integers(0, len(articles), shape), chosen
        )
        parts = sentences.take(random.integers(starts[chosen], starts[chosen + 1]).ravel())
        texts = pc.binary_join(pa.ListArray.from_arrays(np.arange(0, len(parts) + 1, length), parts), " ")
        ids = [str(UUID(bytes=names.randbytes(16), version=4)) for _ in range(ROWS_PER_GROUP)]
        return pa.table({"id": ids, "text": texts, "label": labels[classes.ravel()]})[: documents - first]

    with pq.ParquetWriter(path, pa.schema(dict.fromkeys(("id", "text", "label"), pa.string()))) as writer:
        for first in range(0, documents, ROWS_PER_GROUP):
            writer.write_table(group(first))
    return path
