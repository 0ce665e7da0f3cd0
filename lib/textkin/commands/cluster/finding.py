"""Finding a tokenised corpus's topics, for `cluster` and for the commands that have no labels to go by."""

from collections.abc import Callable
from dataclasses import replace

from textkin.commands.cluster.assigning import Assigned, assign_corpus
from textkin.commands.cluster.methods import ClusterFitter
from textkin.commands.cluster.options import ClusterOptions
from textkin.commands.cluster.sample import FitSample, without_non_answers
from textkin.commands.cluster.wording import Wording
from textkin.engine.protocol import Dataset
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


def find_topics(
    context: Context,
    tokenized: TokenizedCorpus,
    survey: Survey,
    options: ClusterOptions,
    check_count: Callable[[int], None],
) -> tuple[Dataset[Assigned], list[str]]:
    """The clusters and their names, as a first run of `cluster` finds them. The run gets no result."""
    sample = draw_sample(context, tokenized, survey, options, None)
    found = ClusterFitter(context, options, sample, sample.k_range(options, None), None, check_count).fit()
    with context.stage("keywords"):
        names = Wording.of(sample.texts, found.members).names(range(found.members.shape[0]))
    return assign_corpus(context.engine, sample, found).persist(), names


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
