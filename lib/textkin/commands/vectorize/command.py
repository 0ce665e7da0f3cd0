"""The `vectorize` command."""

from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from textkin.arrays import csr_to_lists
from textkin.commands.common.lifecycle import open_job
from textkin.commands.common.signatures import takes
from textkin.commands.vectorize.options import VectorizeOptions
from textkin.io.inputs import Documents
from textkin.runs.run import Run
from textkin.stages.joined import join_corpus
from textkin.stages.vectorize import VectorBatch, weigh_corpus, weighting_of


@takes(VectorizeOptions)
def vectorize(*documents: Documents, **keywords: Any) -> Run:
    """Turns documents into TF-IDF vectors: `run.vectors` and `run.vocabulary`.

    With `semantic`, also `run.embeddings` and `run.joined_vectors`.

    >>> run = vectorize(["red apples", "green apples", "red wine"])
    >>> run.vocabulary["word"].to_pylist()
    ['apples', 'red']
    """
    with open_job("vectorize", VectorizeOptions, documents, keywords) as job:
        corpus = job.read_corpus()
        encoder = job.choose_encoder(corpus)
        if job.is_new(corpus.fingerprint):
            weighted = weigh_corpus(job.context, *job.tokenize(corpus), weighting_of(job.options))
            if encoder:
                joined = join_corpus(job.context, weighted, encoder)
                job.context.write_parts("joined_vectors.parquet", joined.batches.map(_to_table))
    return job.result


def _to_table(pair: tuple[VectorBatch, sparse.csr_array]) -> pa.Table:
    batch, rows = pair
    indices, values = (csr_to_lists(rows, cells) for cells in (rows.indices.astype(np.int32), rows.data))
    return pa.table({"id": batch.ids, "indices": indices, "values": values})
