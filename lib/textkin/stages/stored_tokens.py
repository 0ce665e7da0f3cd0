"""Finding a corpus's texts among those whose tokens a run has stored, by a join on their hashes."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textkin.arrays import Ints, group_rows
from textkin.engine.protocol import Dataset
from textkin.errors import DamageError
from textkin.runs.folder import Folder
from textkin.stages.context import Context
from textkin.stages.read.corpus import Corpus, TextBatch
from textkin.stages.shuffles import cogroup, join_partitions, partitions_for
from textkin.text.tokens import Tokens


class StoredTokens(NamedTuple):
    ordinals: Ints
    tokens: Tokens
    excerpts: pa.StringArray

    @classmethod
    def from_table(cls, table: pa.Table) -> Self:
        tokens, excerpts = (table[name].combine_chunks() for name in ("tokens", "excerpt"))
        return cls(table["ordinal"].to_numpy(), Tokens.from_arrow(tokens), excerpts)

    def take(self, rows: Ints, ordinals: Ints) -> StoredTokens:
        """These rows, under these ordinals."""
        if np.array_equal(rows, np.arange(len(self.ordinals))):
            return self._replace(ordinals=ordinals)
        return StoredTokens(ordinals, self.tokens.take(rows), self.excerpts.take(rows))

    @staticmethod
    def join(parts: Sequence[StoredTokens]) -> StoredTokens:
        """In the order of the ordinals, which each part is in."""
        if len(parts) == 1:
            return parts[0]
        ordinals, tokens, excerpts = zip(*sorted(parts, key=lambda part: part.ordinals[0]), strict=True)
        joined = StoredTokens(
            np.concatenate(ordinals), Tokens.concatenate(tokens), pa.concat_arrays(excerpts)
        )
        order = np.argsort(joined.ordinals)
        return joined.take(order, joined.ordinals[order])


def find_stored_tokens(
    context: Context, corpus: Corpus, folder: Folder, name: str
) -> Dataset[tuple[TextBatch, list[StoredTokens]]]:
    """Each batch, with the tokens that are stored for any of its texts. Damaged parts are passed over."""
    files = [(number, folder.only(file), file) for number, file in enumerate(folder.owned_files(name))]
    parts = context.read_each(files, _read_unless_damaged, context.tasks_reach(folder.address)).persist()
    if len(parts.map(lambda part: part[0]).collect()) < len(files):
        context.run.note_damage(DamageError.at(folder.address / name), "so some texts were tokenised again")
    offsets, partitions = corpus.offsets, corpus.partitions

    def take(sides: tuple[list[pa.Table], list[pa.Table]]) -> Iterator[tuple[int, StoredTokens]]:
        if all(sides):
            stored, matches = (
                StoredTokens.from_table(sides[0][0]),
                pa.concat_tables(sides[1]).sort_by("ordinal"),
            )
            ordinals, rows = matches["ordinal"].to_numpy(), matches["row"].to_numpy()
            for batch, found in group_rows(np.searchsorted(offsets, ordinals, "right") - 1):
                yield batch, stored.take(rows[found], ordinals[found])

    wanted = corpus.batches.map(
        lambda batch: pa.table({"hash": batch.metadata["hash"], "ordinal": batch.ordinals})
    )
    matches = join_partitions(
        wanted, parts.map(_hashes), "hash", partitions_for(context.engine, 40 * len(corpus))
    )
    found = cogroup(parts, matches.flat_map(_match), len(files), partitions).flat_map(take)
    batches = corpus.batches.map(lambda batch: (int(np.searchsorted(offsets, batch.ordinals[0])), batch))
    return cogroup(batches, found, len(offsets) - 1, partitions).map(lambda sides: (sides[0][0], sides[1]))


def _read_unless_damaged(part: tuple[int, Folder, str]) -> Iterator[tuple[int, pa.Table]]:
    number, folder, file = part
    with suppress(DamageError):
        yield number, folder.table(file)


def _hashes(part: tuple[int, pa.Table]) -> pa.Table:
    number, table = part
    places = {"part": np.full(len(table), number), "row": np.arange(len(table)), "ordinal": table["ordinal"]}
    return pa.table({"hash": table["hash"].to_numpy().view(np.uint64), **places})


def _match(sides: tuple[list[pa.Table], list[pa.Table]]) -> Iterator[tuple[int, pa.Table]]:
    """For each stored part, which of its rows each ordinal takes."""
    if not all(sides):
        return
    wanted, stored = map(pa.concat_tables, sides)
    # A copy that has not moved takes its own row, so that an unchanged part is passed on whole.
    own = pc.index_in(wanted["ordinal"], stored["ordinal"])
    own = pc.if_else(pc.equal(stored["hash"].take(own), wanted["hash"]), own, None)
    rows = pc.coalesce(own, pc.index_in(wanted["hash"], stored["hash"]))
    found = (
        pa.table(
            {"ordinal": wanted["ordinal"], "part": stored["part"].take(rows), "row": stored["row"].take(rows)}
        )
        .drop_null()
        .combine_chunks()
    )
    for part, rows in group_rows(found["part"].to_numpy()):
        yield part, found.take(rows)
