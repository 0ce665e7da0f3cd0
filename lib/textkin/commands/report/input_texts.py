"""Texts for the report of a run that keeps none. They come from its input, where that is still there."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textkin.errors import InputError
from textkin.io.rows import Rows
from textkin.runs.run import Run
from textkin.stages.context import Runtime
from textkin.stages.read.rows import Source, read_rows


def texts_from_input(runtime: Runtime, source: Source, run: Run, ids: Sequence[str]) -> pa.Table:
    """The id and text of each document whose text is unchanged, whatever its row or id is now."""
    documents = run.table("documents", ["id", "hash"])
    wanted = documents.filter(pc.is_in(documents["id"], pa.array(ids, pa.string())))
    hashes = wanted["hash"].to_numpy()

    def find(batch: Rows) -> pa.Table:
        distinct, rows = np.unique(batch.metadata["hash"].to_numpy().view(np.int64), return_index=True)
        is_wanted = np.isin(distinct, hashes)
        return pa.table(
            {"hash": distinct[is_wanted], "text": batch.texts.take(rows[is_wanted]).cast(pa.large_string())}
        )

    parts = [pa.schema({"hash": pa.int64(), "text": pa.large_string()}).empty_table()]
    for item in source.inputs:
        with suppress(InputError):  # it has gone, or can no longer be read as it was
            parts += (
                read_rows(runtime, replace(source, inputs=[item]).with_columns(keep=())).map(find).collect()
            )
    found = pa.concat_tables(parts)
    texts = found["text"].take(pc.index_in(wanted["hash"], found["hash"]))
    return pa.table({"id": wanted["id"], "text": texts}).drop_null()
