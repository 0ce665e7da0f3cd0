"""The tokens stage. A text is tokenised once: later runs find its tokens by its hash."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textkin.arrays import Bools, Ints, offsets_of, row_numbers, take_rows
from textkin.engine.protocol import Dataset, Engine
from textkin.errors import DamageError
from textkin.io.rows import bundles
from textkin.runs.code_version import code_version
from textkin.runs.run import Run
from textkin.runs.writer import fingerprint
from textkin.stages.config import TextConfig
from textkin.stages.context import Context
from textkin.stages.embed import hash_embeddings
from textkin.stages.read.corpus import Corpus, TextBatch
from textkin.stages.survey import Survey, WordLists, survey_corpus
from textkin.text.boilerplate.stripping import NO_BOILERPLATE, Boilerplate
from textkin.text.cleaning.markup import HTML_PAGE, strip_html
from textkin.text.cleaning.rewriting import replace_where
from textkin.text.tokenizer import Tokenizer
from textkin.text.tokens import Tokens

EXCERPT_CHARACTERS = 240
_PAGE_START = 100_000  # characters, which is past the styles that Word puts first


@dataclass(frozen=True)
class TokenBatch:
    ordinals: Ints
    tokens: Tokens
    excerpts: pa.StringArray  # how each text begins, for the report

    def to_table(self) -> pa.Table:
        return pa.table(
            {
                "ordinal": self.ordinals.astype(np.int32),
                "tokens": self.tokens.to_arrow(),
                "excerpt": self.excerpts,
            }
        )

    @classmethod
    def from_table(cls, table: pa.Table) -> TokenBatch:
        tokens, excerpts = (table[name].combine_chunks() for name in ("tokens", "excerpt"))
        return cls(table["ordinal"].to_numpy(), Tokens.from_arrow(tokens), excerpts)


@dataclass(frozen=True)
class TokenizedCorpus:
    corpus: Corpus
    tokenizer: Tokenizer
    batches: Dataset[TokenBatch]  # without boilerplate
    key: str
    stored: Dataset[TokenBatch]  # with it, for reading only a few documents
    identities: pa.Table  # what a later run can know documents by: id, hash, and any vector_hash


def excerpts_of(texts: pa.StringArray) -> pa.StringArray:
    texts = replace_where(
        texts, HTML_PAGE, lambda pages: strip_html(pc.utf8_slice_codeunits(pages, 0, _PAGE_START))
    )
    # The copy lets go of the room that slicing sets aside for whole texts.
    return pa.concat_arrays([pc.utf8_slice_codeunits(texts, 0, EXCERPT_CHARACTERS)])


def tokenize(
    context: Context,
    corpus: Corpus,
    config: TextConfig,
    word_lists: WordLists,
    prefix: str = "",
    labels: Ints | None = None,
) -> tuple[TokenizedCorpus, Survey]:
    """A job's second corpus needs a `prefix` for its files.

    `labels` are for a run that is to be a classifier. People share those, so it keeps none of the texts.
    """
    tokenizer = Tokenizer(config.segmenter, word_lists.user_dict, config.pretokenized)
    cut = _cut(context, corpus, tokenizer, prefix, store=labels is None)
    batches = cut.batches.map(lambda batch: (batch.ordinals, batch.tokens))
    survey = survey_corpus(context, corpus, batches, config, word_lists, labels)
    context.run.notes += survey.describe(quote=labels is None)
    return _without(cut, survey.boilerplate), survey


def tokenize_with(
    context: Context, corpus: Corpus, tokenizer: Tokenizer, prefix: str = ""
) -> TokenizedCorpus:
    """As another corpus was, such as a model's."""
    cut = _cut(context, corpus, replace(tokenizer, boilerplate=NO_BOILERPLATE), prefix, store=True)
    return _without(cut, tokenizer.boilerplate)


def _without(cut: TokenizedCorpus, boilerplate: Boilerplate) -> TokenizedCorpus:
    batches = cut.batches
    if not cut.tokenizer.pretokenized:
        batches = batches.map(lambda batch: replace(batch, tokens=boilerplate.strip(batch.tokens)))
    tokenizer = replace(cut.tokenizer, boilerplate=boilerplate)
    return replace(cut, tokenizer=tokenizer, batches=batches, key=fingerprint(cut.key, boilerplate.layers))


def _cut(context: Context, corpus: Corpus, tokenizer: Tokenizer, prefix: str, store: bool) -> TokenizedCorpus:
    """Unless it may `store` the tokens and excerpts, the run gets only each document's id and hash."""
    tokenizer_key = fingerprint(asdict(tokenizer), code_version())
    name, identities = f"{prefix}tokens", _identify(corpus)

    def compute() -> Dataset[TokenBatch]:
        previous = _run_with_tokens(context.run.previous, name, tokenizer_key)
        batches = _reuse_or_tokenize(context, corpus, tokenizer, previous, prefix)
        if store:
            context.write_parts(f"{name}.parquet", batches.map(TokenBatch.to_table))
        else:
            batches.map(lambda batch: None).collect()  # so that the work is timed and shown as this stage
        context.run.write(f"{prefix}documents.parquet", identities)
        return batches

    def load() -> Dataset[TokenBatch]:
        context.run.counts["reused"] += len(corpus)
        return context.read_parts(context.run.folder, f"{name}.parquet").map(TokenBatch.from_table).persist()

    key = f"{tokenizer_key}/{corpus.content_key}"
    if store:
        batches = context.cached(name, key, compute, load)
    else:
        with context.stage(name):
            batches = compute()
    return TokenizedCorpus(corpus, tokenizer, batches, key, batches, identities)


def _identify(corpus: Corpus) -> pa.Table:
    # Signed, since Spark cannot read unsigned integers back.
    table = pa.table({"id": corpus.ids, "hash": corpus.hashes.view(np.int64)})
    if corpus.columns.vector:
        hashes = np.zeros(len(corpus), np.uint64)
        for ordinals, of_batch in corpus.batches.map(
            lambda batch: (batch.ordinals, hash_embeddings(batch.embeddings))
        ).collect():
            hashes[ordinals] = of_batch
        table = table.append_column("vector_hash", pa.array(hashes.view(np.int64)))
    return table


def _run_with_tokens(run: Run | None, stage: str, tokenizer_key: str) -> Run | None:
    stored_key = run.manifest["stages"].get(stage, {}).get("key", "") if run else ""
    return run if stored_key.startswith(f"{tokenizer_key}/") else None


def _reuse_or_tokenize(
    context: Context, corpus: Corpus, tokenizer: Tokenizer, previous: Run | None, prefix: str
) -> Dataset[TokenBatch]:
    """The result is persisted."""

    def tokenize_batch(batch: TextBatch) -> TokenBatch:
        return TokenBatch(batch.ordinals, tokenizer.cut(batch.texts), excerpts_of(batch.texts))

    reused, is_new = None, np.ones(len(corpus), bool)
    if previous:
        with context.run.noting_damage("so every text was tokenised again"):
            reused, is_new = _previous_tokens(context, corpus, previous, prefix)
    context.run.counts["tokenized"] += int(is_new.sum())
    context.run.counts["reused"] += int((~is_new).sum())
    texts = corpus.batches if reused is None else _only(context.engine, corpus.batches, is_new)
    tokenized = texts.map(tokenize_batch, tokenizer.segmenter != "builtin").persist()
    return tokenized if reused is None else reused.union(tokenized)


def _previous_tokens(
    context: Context, corpus: Corpus, previous: Run, prefix: str
) -> tuple[Dataset[TokenBatch], Bools]:
    """The tokens of the texts that the previous run has, and which documents that leaves."""
    old_hashes, name = previous.table(f"{prefix}documents")["hash"], f"{prefix}tokens.parquet"
    found = pc.index_in(corpus.hashes.view(np.int64), old_hashes).fill_null(-1).to_numpy()
    is_known = found >= 0
    # For each old ordinal, the new ordinals that have its text.
    successors = np.argsort(found, kind="stable")[(~is_known).sum() :].astype(np.int32)
    shared = context.engine.broadcast(
        (successors, offsets_of(np.bincount(found[is_known], minlength=len(old_hashes))))
    )

    def renumber(part: pa.Table) -> Iterator[TokenBatch]:
        successors, successor_offsets = shared.value
        old = TokenBatch.from_table(part)
        positions, offsets = take_rows(successor_offsets, old.ordinals)
        if len(positions):
            rows = row_numbers(offsets)
            yield TokenBatch(successors[positions], old.tokens.take(rows), old.excerpts.take(rows))

    reused = context.read_parts(previous.folder, name, skip_damaged=True).flat_map(renumber).persist()
    is_new = np.ones(len(corpus), bool)
    for ordinals in reused.map(lambda batch: batch.ordinals).collect():
        is_new[ordinals] = False
    if (is_new & is_known).any():
        context.run.note_damage(
            DamageError.at(previous.folder.address / name), "so some texts were tokenised again"
        )
    return reused, is_new


def _only(engine: Engine, texts: Dataset[TextBatch], is_wanted: Bools) -> Dataset[TextBatch]:
    shared = engine.broadcast(is_wanted)

    def new_texts(batches: Iterator[TextBatch]) -> Iterator[TextBatch]:
        wanted = ((batch, np.flatnonzero(shared.value[batch.ordinals])) for batch in batches)
        parts = (
            TextBatch(batch.ordinals[rows], batch.texts.take(rows), None)
            for batch, rows in wanted
            if len(rows)
        )
        # A few new texts from each of many batches would otherwise make as many tiny ones.
        for bundle in bundles((part, part.texts.nbytes) for part in parts):
            ordinals = np.concatenate([part.ordinals for part in bundle])
            yield TextBatch(ordinals, pa.concat_arrays([part.texts for part in bundle]), None)

    return texts.map_partitions(new_texts)
