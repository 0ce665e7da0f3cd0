"""From a corpus to the counted documents that classifiers learn from."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from textkin.arrays import Floats
from textkin.commands.common.job import Job
from textkin.commands.train.descriptions import class_texts, embed_classes, guess_examples
from textkin.commands.train.estimators import embedding_config, text_configs
from textkin.commands.train.options import TrainOptions
from textkin.commands.train.training_set import (
    CountedBatch,
    Selection,
    count_batch,
    count_texts,
    take_embeddings,
)
from textkin.engine.protocol import Dataset
from textkin.semantic.encoder import Encoder
from textkin.stages.embed import embed_corpus
from textkin.stages.read.corpus import Corpus
from textkin.stages.tokenize import TokenBatch, TokenizedCorpus
from textkin.text.analyzer import Analyzer
from textkin.text.tokenizer import Tokenizer
from textkin.vectors.features import FeatureConfig


@dataclass(frozen=True)
class Prepared:
    batches: Dataset[CountedBatch]
    selection: Selection
    configs: list[FeatureConfig]  # to try
    tokenizer: Tokenizer = field(default_factory=Tokenizer)
    analyzer: Analyzer | None = None
    tokens: int | None = None  # in the labelled texts
    # Fuller wordings of notes. They quote the texts, so the user sees them and the run does not.
    in_full: dict[str, str] = field(default_factory=dict)
    # With a sentence model: the classes' embeddings, and every document beside its own.
    names: Floats | None = None
    documents: Dataset[tuple[TokenBatch, Floats]] | None = None


def prepare(
    job: Job[TrainOptions],
    corpus: Corpus,
    selection: Selection,
    encoder: Encoder | None,
    descriptions: dict[str, str],
) -> Prepared:
    options, context, engine, labels = job.options, job.context, job.context.engine, selection.labels
    if options.vector_column:
        return Prepared(take_embeddings(engine, corpus, selection), selection, [embedding_config(options)])
    texts = class_texts(labels.names, descriptions)
    names = embed_classes(texts, labels, encoder) if encoder else None
    tokenized, survey = job.tokenize(corpus, labels=labels)
    analyzer, tokens = survey.analyzer("features"), _count_tokens(tokenized, only_labelled=not descriptions)
    configs = text_configs(options, tokens)
    documents: Dataset[tuple[TokenBatch, Any]] = tokenized.batches.map(lambda batch: (batch, None))
    if encoder:
        wanted = replace(tokenized, corpus=corpus if descriptions else _without_unlabelled(corpus))
        documents = embed_corpus(context, wanted, encoder, is_private=True).beside(engine, tokenized.batches)
    if descriptions and names is not None:
        selection = replace(selection, guessed=guess_examples(context, corpus, documents, labels, names))
    batches = count_texts(engine, documents, analyzer, configs[-1], selection)
    if descriptions:  # each is an example too, so that no class is without one
        codes = np.arange(len(texts))
        own = count_batch(len(corpus) + codes, codes, Tokenizer()(texts), names, analyzer, configs[-1])
        batches = batches.union(engine.upload([own]))
    in_full = dict(zip(survey.describe(quote=False), survey.describe(quote=True), strict=True))
    return Prepared(
        batches, selection, configs, tokenized.tokenizer, analyzer, tokens, in_full, names, documents
    )


def _count_tokens(tokenized: TokenizedCorpus, only_labelled: bool) -> int:
    def count(batch: TokenBatch) -> int:
        is_counted = np.asarray(batch.metadata["label"].is_valid()) | (not only_labelled)
        return int(np.diff(batch.tokens.offsets)[is_counted].sum())

    return sum(tokenized.batches.map(count).collect())


def _without_unlabelled(corpus: Corpus) -> Corpus:
    """Their texts are left empty, since embedding them would take long and teach nothing."""
    return corpus.blanked(
        lambda batch: batch.metadata["label"].combine_chunks().is_null(), corpus.fingerprint
    )
