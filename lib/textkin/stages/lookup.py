"""Finding a few documents in a finished run's tables, a part at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from textkin.arrays import Ints
from textkin.runs.run import Run
from textkin.stages.blocks import stack
from textkin.stages.embed import from_table


def parts_with(
    run: Run, table: str, ordinals: Ints, columns: list[str] | None = None
) -> Iterator[tuple[pa.Table, Ints]]:
    """Each part that holds any of these documents, and their rows in it."""
    for file in run.folder.files(f"{table}.parquet"):
        held = run.folder.table(file, ["ordinal"])["ordinal"].to_numpy()
        if len(rows := np.flatnonzero(np.isin(held, ordinals))):
            yield run.folder.table(file, columns), rows


def read_embeddings(run: Run, ordinals: Ints, prefix: str = "") -> Any:
    """In the order of the ordinals. None if the run had no sentence model."""
    if (table := f"{prefix}embeddings") not in run.tables:
        return None
    return stack([from_table(part.take(rows)) for part, rows in parts_with(run, table, ordinals)]).features
