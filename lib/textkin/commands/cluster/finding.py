"""Finding a tokenised corpus's topics, for `cluster` and for the commands that have no labels to go by."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from textkin.arrays import Ints
from textkin.clustering.graphs import UNPLACED
from textkin.commands.cluster.assigning import assign_corpus
from textkin.commands.cluster.methods import ClusterFitter
from textkin.commands.cluster.options import ClusterOptions
from textkin.commands.cluster.sample import FitSample, without_non_answers
from textkin.commands.cluster.wording import Wording
from textkin.engine.protocol import Dataset
from textkin.engine.sums import sum_arrays
from textkin.semantic.encoder import Encoder
from textkin.stages.context import Context
from textkin.stages.featurize import Comparison
from textkin.stages.joined import join_corpus
from textkin.stages.survey import Survey
from textkin.stages.tokenize import TokenizedCorpus
from textkin.stages.vectorize import weigh_corpus, weighting_of
from textkin.vectors.vocabulary import WeightingConfig

# Texts are near when they share rare words, but a topic is held together by its common ones.
_IDF_POWER, _IDF_POWER_IF_SHORT = 0.8, 0.65
_FUNCTION_WEIGHT = 0.4


class Topics(NamedTuple):
    names: list[str]
    sizes: Ints
    # Each batch's ordinals, and each document's place in `names` or UNPLACED. It is persisted. The batches
    # are those of the stored vectors, which after --previous need not be those of the tokens.
    labels: Dataset[tuple[Ints, Ints]]


def find_topics(
    context: Context, tokenized: TokenizedCorpus, survey: Survey, options: ClusterOptions
) -> Topics:
    """As a first run of `cluster` finds them. The run gets the vectors and the graph, and no result."""
    sample = draw_sample(context, tokenized, survey, options, None)
    found = ClusterFitter(context, options, sample, sample.k_range(options, None), None, lambda _: None).fit()
    with context.stage("assign"):
        labels = (
            assign_corpus(context.engine, sample, found)
            .map(lambda batch: (batch.ordinals, batch.labels))
            .persist()
        )
        count = found.members.shape[0]
        sizes = sum_arrays(
            labels.map(lambda pair: np.bincount(pair[1][pair[1] != UNPLACED], minlength=count))
        )
    with context.stage("keywords"):
        return Topics(Wording.of(sample.texts, found.members).names(range(count)), sizes, labels)


def draw_sample(
    context: Context,
    tokenized: TokenizedCorpus,
    survey: Survey,
    options: ClusterOptions,
    encoder: Encoder | None,
) -> FitSample:
    weighted = weigh_corpus(context, tokenized, survey, _weighting(options, survey.short_share))
    joined = join_corpus(context, without_non_answers(context.engine, weighted), encoder) if encoder else None
    limit = options.fit_documents if options.method == "hybrid" else len(tokenized.corpus)
    comparison = Comparison.of(options, options.counts_rare_terms)
    return FitSample(context, comparison, weighted, joined, limit, options.seed)


def _weighting(options: ClusterOptions, short_share: float) -> WeightingConfig:
    """Stories and word graphs are made of rare words, and a weighting that was asked for stays as it is."""
    is_for_topics = options.method != "entropy" and options.similarity != "mcs"
    power = _IDF_POWER_IF_SHORT if short_share > 0.5 else _IDF_POWER
    power = power if is_for_topics and options.weighting == "sublinear" else 1
    return replace(weighting_of(options), idf_power=power, function_weight=_FUNCTION_WEIGHT)
