"""The embeddings stage. Equal passages are embedded once, and later runs find an embedding by its hash."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from hashlib import shake_128
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from xxhash import xxh3_64_intdigest

from textkin.arrays import Floats, Ints, find_in, group_rows
from textkin.engine.protocol import Dataset, Engine
from textkin.errors import DamageError
from textkin.runs.folder import Folder
from textkin.runs.writer import fingerprint
from textkin.semantic.encoder import Encoder
from textkin.semantic.passages import passages_of
from textkin.stages.blocks import FeatureBatch, stack
from textkin.stages.context import Context
from textkin.stages.encoders import for_tasks
from textkin.stages.read.corpus import TextBatch
from textkin.stages.shuffles import cogroup, join_partitions, partitions_for
from textkin.stages.tokenize import TokenizedCorpus
from textkin.text.tokenizer import Tokenizer

# A few seconds of work, so that progress moves and no worker is left alone with a long task.
_BYTES_PER_TASK = 50_000
_MOST_TASKS_PER_WORKER = 100
_BYTES_PER_EMBEDDING = 2_000


@dataclass(frozen=True)
class EmbeddedCorpus:
    encoder: Encoder
    batches: Dataset[FeatureBatch]  # unit vectors; zeros for a text that has no words
    key: str

    def beside[Batch](self, engine: Engine, others: Dataset[Batch]) -> Dataset[tuple[Batch, Floats]]:
        """Each of the corpus's batches of another kind, with its embeddings. The result is persisted."""
        return beside(engine, others, self.batches)


def beside[Batch](
    engine: Engine, others: Dataset[Batch], embeddings: Dataset[FeatureBatch]
) -> Dataset[tuple[Batch, Floats]]:
    pairs = _regrouped(engine, others, embeddings, _take)
    return pairs.map(lambda sides: (sides[0], stack(sides[1]).features)).persist()


class _Embedded(NamedTuple):
    """Some documents, and the distinct passages that they have."""

    ordinals: Ints
    passages: Ints  # each document's row of `table`
    table: pa.Table  # hash, embedding, and perhaps encrypted

    def take(self, rows: Ints) -> _Embedded:
        used, passages = np.unique(self.passages[rows], return_inverse=True)
        return _Embedded(self.ordinals[rows], passages, self.table.take(used))


def embed_corpus(
    context: Context, tokenized: TokenizedCorpus, encoder: Encoder, prefix: str = "", is_private: bool = False
) -> EmbeddedCorpus:
    """A job's second corpus needs a `prefix` for its files.

    Much of a text can be worked out from its embedding. So a run that `is_private`, as a classifier that
    people share is, encrypts each with its own passage: only someone who has the text can reuse it.
    """
    run, corpus, engine = context.run, tokenized.corpus, context.engine
    stage, column = f"{prefix}embeddings", "encrypted" if is_private else "embedding"
    name = f"{prefix}encrypted_embeddings.parquet" if is_private else f"{stage}.parquet"
    key = f"{encoder.checksum}/{fingerprint(tokenized.key, corpus.content_key)}"

    def compute(folder: Folder | None) -> Dataset[pa.Table]:
        passages = corpus.batches.map(partial(_passage_table, tokenized.tokenizer)).persist()
        size = sum(passages.map(lambda table: table["passage"].nbytes).collect())
        tasks = engine.workers * min(size // (_BYTES_PER_TASK * engine.workers) + 1, _MOST_TASKS_PER_WORKER)
        partitions = max(tasks, partitions_for(engine, _BYTES_PER_EMBEDDING * len(corpus)))
        stored = _read_stored(context, folder, name, column) if folder else passages.flat_map(lambda _: ())
        embed = partial(_embed, for_tasks(engine, encoder), is_private)
        found = join_partitions(passages, stored, "hash", partitions).flat_map(embed).persist()
        run.counts["embedded"] += sum(found.map(lambda part: part[1]).collect())
        ids = corpus.batches.map(lambda batch: FeatureBatch(batch.ordinals, batch.metadata["id"]))
        tables = _regrouped(engine, ids, found.map(lambda part: part[0]), _Embedded.take).map(_to_table)
        tables = tables.persist()
        tables.map(len).collect()  # before what it is made of is freed
        for each in (passages, found):
            each.release()
        return tables

    def write() -> Dataset[pa.Table]:
        previous = run.previous
        stored_key = previous.manifest["stages"].get(stage, {}).get("key", "") if previous else ""
        is_usable = previous and stored_key.startswith(f"{encoder.checksum}/") and name in previous.folder
        tables = compute(previous.folder if previous and is_usable else None)
        context.write_parts(name, tables.map(lambda table: table.select(["id", column, "ordinal", "hash"])))
        return tables

    def load() -> Dataset[pa.Table]:
        """Decrypting needs the passages."""
        return compute(run.folder) if is_private else context.read_parts(run.folder, name).persist()

    run.counts.setdefault("embedded", 0)
    return EmbeddedCorpus(encoder, context.cached(stage, key, write, load).map(from_table), fingerprint(key))


def from_table(table: pa.Table) -> FeatureBatch:
    return FeatureBatch(table["ordinal"].to_numpy(), as_array(table["embedding"]))


def _passage_table(tokenizer: Tokenizer, batch: TextBatch) -> pa.Table:
    """Only the first of equal passages is there, so that a million copies are no burden on one task."""
    distinct = batch.texts.dictionary_encode()
    passages, codes = passages_of(distinct.dictionary, tokenizer), distinct.indices.to_numpy()
    hashes = np.array([xxh3_64_intdigest(each) for each in passages.cast(pa.binary()).to_pylist()], np.uint64)
    is_copy = np.ones(len(codes), bool)
    is_copy[np.unique(codes, return_index=True)[1]] = False
    passages = passages.take(pa.array(codes, mask=is_copy))
    return pa.table({"ordinal": batch.ordinals, "hash": hashes.view(np.int64)[codes], "passage": passages})


def _read_stored(context: Context, folder: Folder, name: str, column: str) -> Dataset[pa.Table]:
    """Damaged parts are passed over."""

    def read(part: tuple[Folder, str]) -> Iterator[pa.Table]:
        with suppress(DamageError):
            yield _distinct(part[0].table(part[1], ["hash", column]))

    files = [(folder.only(file), file) for file in folder.owned_files(name)]
    parts = context.read_each(files, read, context.tasks_reach(folder.address)).persist()
    if len(parts.map(len).collect()) < len(files):
        context.run.note_damage(DamageError.at(folder.address / name), "so some texts were embedded again")
    return parts


def _distinct(table: pa.Table) -> pa.Table:
    """A row for each hash, in their order."""
    return table.take(np.unique(table["hash"].to_numpy(), return_index=True)[1])


def _embed(
    encoder: Encoder, is_private: bool, sides: tuple[list[pa.Table], list[pa.Table]]
) -> Iterator[tuple[_Embedded, int]]:
    """Also how many passages the model had to read."""
    if not sides[0]:
        return
    documents = pa.concat_tables(sides[0])
    wanted = _distinct(documents.drop_null())
    hashes, passages = wanted["hash"].to_numpy(), wanted["passage"].to_pylist()
    rows: dict[int, Floats] = {}
    if sides[1]:
        stored = _distinct(pa.concat_tables(sides[1]))
        known, places = find_in(stored["hash"].to_numpy(), hashes)
        values = as_array(stored.take(places).column(1)) if len(known) else ()
        for row, value in zip(known.tolist(), values, strict=True):
            rows[row] = _xor(value, passages[row]).view(np.float32) if is_private else value
    if new := [row for row in range(len(passages)) if row not in rows]:
        rows |= zip(new, encoder([passages[row] for row in new]), strict=True)
    embeddings = np.array([rows[row] for row in range(len(passages))])
    columns = {"hash": hashes, "embedding": as_column(embeddings)}
    if is_private:
        columns["encrypted"] = as_column(np.array(list(map(_xor, embeddings, passages, strict=True))))
    places = np.searchsorted(hashes, documents["hash"].to_numpy())
    yield _Embedded(documents["ordinal"].to_numpy(), places, pa.table(columns)), len(new)


def _xor(numbers: Any, passage: str) -> Ints:
    """Encrypts or decrypts, with a stream that only the passage gives."""
    stream = shake_128(passage.encode()).digest(numbers.nbytes)
    return numbers.view(np.int32) ^ np.frombuffer(stream, np.int32)


def _to_table(sides: tuple[FeatureBatch, list[_Embedded]]) -> pa.Table:
    (_, ids), parts = sides
    tables = (part.table.take(part.passages).append_column("ordinal", [part.ordinals]) for part in parts)
    return pa.concat_tables(tables).sort_by("ordinal").add_column(0, "id", ids)


def _take(batch: FeatureBatch, rows: Ints) -> FeatureBatch:
    return (
        batch
        if len(rows) == len(batch.ordinals)
        else FeatureBatch(batch.ordinals[rows], batch.features[rows])
    )


def _regrouped(
    engine: Engine, batches: Dataset[Any], parts: Dataset[Any], take: Any
) -> Dataset[tuple[Any, list[Any]]]:
    """Each batch, whose ordinals are consecutive, with the rows of any parts that have those ordinals."""
    firsts, sizes = np.array(batches.map(lambda batch: (batch.ordinals[0], len(batch.ordinals))).collect()).T

    def split(part: Any) -> Iterator[tuple[int, Any]]:
        for number, rows in group_rows(np.searchsorted(firsts, part.ordinals, "right") - 1):
            yield number, take(part, rows)

    numbered = batches.map(lambda batch: (int(np.searchsorted(firsts, batch.ordinals[0])), batch))
    partitions = min(partitions_for(engine, _BYTES_PER_EMBEDDING * sizes.sum()), len(firsts))
    return cogroup(numbered, parts.flat_map(split), len(firsts), partitions).map(
        lambda sides: (sides[0][0], sides[1])
    )


def as_column(rows: Any) -> pa.FixedSizeListArray:
    return pa.FixedSizeListArray.from_arrays(rows.ravel(), rows.shape[1])


def as_array(column: pa.ChunkedArray) -> Any:
    return np.array(column.combine_chunks().flatten()).reshape(len(column), -1)
