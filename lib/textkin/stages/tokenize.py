"""The tokens stage. A text is tokenised once: later runs find its tokens by its hash."""

from dataclasses import asdict, dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textkin.arrays import Ints
from textkin.engine.protocol import Dataset
from textkin.runs.code_version import code_version
from textkin.runs.folder import Folder
from textkin.runs.run import Run
from textkin.runs.writer import fingerprint
from textkin.stages.config import TextConfig
from textkin.stages.context import Context
from textkin.stages.read.corpus import Corpus, TextBatch
from textkin.stages.read.labels import Labels
from textkin.stages.stored_tokens import StoredTokens, find_stored_tokens
from textkin.stages.survey import Survey, WordLists, survey_corpus
from textkin.text.boilerplate.stripping import NO_BOILERPLATE, Boilerplate
from textkin.text.cleaning.markup import HTML_PAGE, strip_html
from textkin.text.cleaning.rewriting import replace_where
from textkin.text.languages import main_languages
from textkin.text.tokenizer import Tokenizer
from textkin.text.tokens import Tokens

EXCERPT_CHARACTERS = 240
_PAGE_START = 100_000  # characters, which is past the styles that Word puts first


@dataclass(frozen=True)
class TokenBatch:
    ordinals: Ints
    metadata: pa.Table
    tokens: Tokens
    excerpts: pa.StringArray  # how each text begins, for the report

    def to_table(self) -> pa.Table:
        columns = {"ordinal": self.ordinals, "hash": _signed(self.metadata["hash"])}
        return pa.table(columns | {"tokens": self.tokens.to_arrow(), "excerpt": self.excerpts})


@dataclass(frozen=True)
class TokenizedCorpus:
    corpus: Corpus
    tokenizer: Tokenizer
    batches: Dataset[TokenBatch]  # without boilerplate
    key: str
    stored: Dataset[TokenBatch]  # with it, for reading only a few documents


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
    labels: Labels | None = None,
) -> tuple[TokenizedCorpus, Survey]:
    """A job's second corpus needs a `prefix` for its files.

    `labels` are for a run that is to be a classifier. People share those, so it keeps none of the texts.
    """
    tokenizer = Tokenizer(config.segmenter, word_lists.user_dict, config.pretokenized)
    cut = _cut(context, corpus, tokenizer, prefix, store=labels is None)
    batches = cut.batches.map(lambda batch: (batch.ordinals, batch.metadata, batch.tokens))
    survey = survey_corpus(context, corpus, batches, config, word_lists, labels)
    context.run.notes += survey.describe(quote=labels is None)
    if survey.language_shares and not prefix:
        texts = {"languages": main_languages(survey.language_shares), "short": round(survey.short_share, 2)}
        context.run.metrics["texts"] = texts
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
    run, name, tokenizer_key = context.run, f"{prefix}tokens", fingerprint(asdict(tokenizer), code_version())

    def compute() -> Dataset[TokenBatch]:
        previous = _run_with_tokens(run.previous, name, tokenizer_key)
        batches = _tokenize(
            context, corpus, tokenizer, previous.folder if previous else None, f"{name}.parquet"
        )
        if store:
            context.write_parts(f"{name}.parquet", batches.map(TokenBatch.to_table))
        context.write_table(
            f"{prefix}documents.parquet", batches.map(lambda batch: identities(batch.metadata)), len(corpus)
        )
        return batches

    key = f"{tokenizer_key}/{corpus.content_key}"
    if store:
        batches = context.cached(
            name, key, compute, lambda: _tokenize(context, corpus, tokenizer, run.folder, f"{name}.parquet")
        )
    else:
        with context.stage(name):
            batches = compute()
    return TokenizedCorpus(corpus, tokenizer, batches, key, batches)


def identities(metadata: pa.Table) -> pa.Table:
    """What a later run can know documents by: id, hash, and any vector_hash."""
    hashes = {name: _signed(metadata[name]) for name in metadata.column_names if name.endswith("hash")}
    return pa.table({"id": metadata["id"], **hashes})


def _signed(hashes: pa.ChunkedArray) -> Ints:
    """Spark cannot read unsigned integers back."""
    return hashes.to_numpy().view(np.int64)


def _run_with_tokens(run: Run | None, stage: str, tokenizer_key: str) -> Run | None:
    stored_key = run.manifest["stages"].get(stage, {}).get("key", "") if run else ""
    return run if stored_key.startswith(f"{tokenizer_key}/") else None


def _tokenize(
    context: Context, corpus: Corpus, tokenizer: Tokenizer, folder: Folder | None, name: str
) -> Dataset[TokenBatch]:
    """Only the texts that the table of this name in `folder` lacks. The result is persisted."""

    def complete(item: tuple[TextBatch, list[StoredTokens]]) -> tuple[TokenBatch, int]:
        batch, parts = item
        is_new = np.ones(len(batch.ordinals), bool)
        for part in parts:
            is_new[part.ordinals - batch.ordinals[0]] = False
        if len(rows := np.flatnonzero(is_new)):
            texts = batch.texts.take(rows) if parts else batch.texts
            parts = [*parts, StoredTokens(batch.ordinals[rows], tokenizer.cut(texts), excerpts_of(texts))]
        return TokenBatch(batch.ordinals, batch.metadata, *StoredTokens.join(parts)[1:]), len(rows)

    items = (
        find_stored_tokens(context, corpus, folder, name)
        if folder
        else corpus.batches.map(lambda batch: (batch, list[StoredTokens]()))
    )
    completed = items.map(complete, tokenizer.segmenter != "builtin").persist()
    tokenized = sum(completed.map(lambda item: item[1]).collect()) if folder else len(corpus)
    context.run.counts["tokenized"] += tokenized
    context.run.counts["reused"] += len(corpus) - tokenized
    return completed.map(lambda item: item[0])
