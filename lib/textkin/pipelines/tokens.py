"""The tokens stage. A text is tokenised once: later runs find its tokens by its hash."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textkin.arrays import Ints, offsets_of, row_numbers, take_rows
from textkin.engine.protocol import Dataset
from textkin.pipelines.corpus import Corpus, TextBatch
from textkin.pipelines.job import Job, fingerprint
from textkin.storage.rows import bundles
from textkin.storage.run import Run
from textkin.text.analyzer import Analyzer
from textkin.text.languages import LatinLanguage, built_in_stop_words, french_lead
from textkin.text.tokenizer import Tokenizer
from textkin.text.tokens import Tokens

EXCERPT_CHARACTERS = 240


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
    batches: Dataset[TokenBatch]
    key: str


def tokenize(
    job: Job[Any], corpus: Corpus, tokenizer: Tokenizer | None = None, prefix: str = ""
) -> TokenizedCorpus:
    """With a model's tokeniser, or else the job's. A job's second corpus needs a `prefix` for its files."""
    settings = job.settings
    tokenizer = tokenizer or Tokenizer(
        settings["segmenter"], job.word_lists["user_dict"], settings["pretokenized"]
    )
    tokenizer_key = fingerprint(asdict(tokenizer), Tokenizer.VERSION)
    name = f"{prefix}tokens"

    def compute() -> Dataset[TokenBatch]:
        batches = _reuse_or_tokenize(
            job, corpus, tokenizer, _run_with_tokens(job.previous, name, tokenizer_key), prefix
        ).persist()
        job.write_parts(f"{name}.parquet", batches.map(TokenBatch.to_table))
        # Signed, since Spark cannot read unsigned integers back.
        job.write(
            f"{prefix}documents.parquet", pa.table({"id": corpus.ids, "hash": corpus.hashes.view(np.int64)})
        )
        return batches

    def load() -> Dataset[TokenBatch]:
        job.counts["reused"] += len(corpus)
        return job.read_parts(job.folder, f"{name}.parquet").map(TokenBatch.from_table).persist()

    key = f"{tokenizer_key}/{fingerprint(corpus.ids, corpus.hashes)}"
    return TokenizedCorpus(corpus, tokenizer, job.cached(name, key, compute, load), key)


def _run_with_tokens(run: Run | None, stage: str, tokenizer_key: str) -> Run | None:
    stored_key = run.manifest["stages"].get(stage, {}).get("key", "") if run else ""
    return run if stored_key.startswith(f"{tokenizer_key}/") else None


def _reuse_or_tokenize(
    job: Job[Any], corpus: Corpus, tokenizer: Tokenizer, previous: Run | None, prefix: str
) -> Dataset[TokenBatch]:
    def tokenize_batch(batch: TextBatch) -> TokenBatch:
        excerpts = pc.utf8_slice_codeunits(batch.texts, 0, EXCERPT_CHARACTERS)
        # The copy lets go of the room that slicing sets aside for whole texts.
        return TokenBatch(batch.ordinals, tokenizer(batch.texts), pa.concat_arrays([excerpts]))

    if not previous:
        job.counts["tokenized"] += len(corpus)
        return corpus.batches.map(tokenize_batch, tokenizer.segmenter != "builtin")

    old_hashes = previous.table(f"{prefix}documents")["hash"]
    found = pc.index_in(corpus.hashes.view(np.int64), old_hashes).fill_null(-1).to_numpy()
    is_new = found < 0
    job.counts["tokenized"] += int(is_new.sum())
    job.counts["reused"] += int((~is_new).sum())
    # For each old ordinal, the new ordinals that have its text.
    heirs = np.argsort(found, kind="stable")[is_new.sum() :].astype(np.int32)
    shared = job.engine.share(
        (is_new, heirs, offsets_of(np.bincount(found[~is_new], minlength=len(old_hashes))))
    )

    def renumber(part: pa.Table) -> Iterator[TokenBatch]:
        _, heirs, heir_offsets = shared.value
        old = TokenBatch.from_table(part)
        positions, offsets = take_rows(heir_offsets, old.ordinals)
        if len(positions):
            rows = row_numbers(offsets)
            yield TokenBatch(heirs[positions], old.tokens.take(rows), old.excerpts.take(rows))

    def new_texts(batches: Iterator[TextBatch]) -> Iterator[TextBatch]:
        wanted = ((batch, np.flatnonzero(shared.value[0][batch.ordinals])) for batch in batches)
        parts = (
            TextBatch(batch.ordinals[rows], batch.texts.take(rows), None)
            for batch, rows in wanted
            if len(rows)
        )
        # A few new texts from each of many batches would otherwise make as many tiny ones.
        for bundle in bundles((part, part.texts.nbytes) for part in parts):
            ordinals = np.concatenate([part.ordinals for part in bundle])
            yield TextBatch(ordinals, pa.concat_arrays([part.texts for part in bundle]), None)

    reused = job.read_parts(previous.folder, f"{prefix}tokens.parquet").flat_map(renumber)
    return reused.union(
        corpus.batches.map_partitions(new_texts).map(tokenize_batch, tokenizer.segmenter != "builtin")
    )


def choose_analyzer(job: Job[Any], tokenized: TokenizedCorpus) -> Analyzer:
    """Documents that give no sign of their language take the one that most others have."""
    settings = job.settings
    detect = settings["language"] == "auto" and not settings["pretokenized"]
    language: LatinLanguage = "fr" if settings["language"] == "fr" else "en"
    if detect:
        with job.stage("languages"):
            leads = tokenized.batches.map(lambda batch: int(np.sign(french_lead(batch.tokens)).sum()))
            language = "fr" if sum(leads.collect()) > 0 else "en"
    no_built_in = settings["pretokenized"] or "none" in map(str.lower, settings["stop_words"])
    return Analyzer(
        stop_words={} if no_built_in else built_in_stop_words(),
        language=language,
        detect_language=detect,
        user_stop_words=job.word_lists["stop_words"],
        dictionary=tokenized.tokenizer.dictionary,
        pretokenized=settings["pretokenized"],
    )
