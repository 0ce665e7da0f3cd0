"""Finding a few documents in a finished run's tables, a part at a time."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textkin.arrays import Ints
from textkin.runs.run import Run
from textkin.stages.blocks import stack
from textkin.stages.embed import from_table
from textkin.stages.tokenize import EXCERPT_CHARACTERS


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


def stored_cells(
    run: Run, ids: pa.Array, column: str, prefix: str = ""
) -> Iterator[tuple[Ints, pa.ChunkedArray]]:
    """A part at a time: places among the ids, and those documents' cells in the table of tokens."""
    if len(ids) and f"{prefix}tokens" in run.tables:
        known = run.table(f"{prefix}documents", ["id"])["id"]
        places = pc.index_in(known, ids.cast(known.type)).fill_null(-1).to_numpy()
        for part, rows in parts_with(
            run, f"{prefix}tokens", np.flatnonzero(places >= 0), ["ordinal", column]
        ):
            yield places[part["ordinal"].to_numpy()[rows]], part[column].take(rows)


def stored_excerpts(run: Run, names: Sequence[str], prefix: str = "") -> dict[str, str]:
    ids, excerpts = pa.array(names, pa.string()), dict[str, str]()
    for places, cells in stored_cells(run, ids, "excerpt", prefix):
        excerpts |= on_one_line(ids.take(places), cells)
    return excerpts


def on_one_line(ids: pa.Array, excerpts: pa.Array) -> dict[str, str]:
    starts = pc.replace_substring_regex(excerpts, r"(?:[\s\p{Cc}\p{Co}\p{Z}]|&nbsp;?)+", " ")
    endings = pc.if_else(pc.less(pc.utf8_length(excerpts), EXCERPT_CHARACTERS), "", "…")
    texts = pc.binary_join_element_wise(pc.utf8_trim(starts, " ").cast(pa.string()), endings, "")
    return {name: text for name, text in zip(ids.to_pylist(), texts.to_pylist(), strict=True) if text}
