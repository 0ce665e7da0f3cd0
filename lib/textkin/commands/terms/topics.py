"""Clustering within the job of `terms`, by the steps of `cluster`."""

from collections.abc import Callable

import pyarrow as pa
from scipy import sparse

from textkin.arrays import Ints
from textkin.clustering.keywords import name_clusters
from textkin.commands.cluster.command import _weighting
from textkin.commands.cluster.methods import ClusterFitter
from textkin.commands.cluster.options import ClusterOptions
from textkin.commands.cluster.sample import FitSample
from textkin.commands.cluster.tables import _assign, _keywords
from textkin.engine.protocol import Dataset
from textkin.stages.context import Context
from textkin.stages.featurize import Comparison
from textkin.stages.survey import Survey
from textkin.stages.tokenize import TokenizedCorpus
from textkin.stages.vectorize import weigh_corpus


def find_topics(
    context: Context,
    tokenized: TokenizedCorpus,
    survey: Survey,
    options: ClusterOptions,
    check_count: Callable[[int], None],
) -> tuple[Dataset[tuple[Ints, pa.Array, sparse.csr_array]], list[str]]:
    """Each batch's ordinals, ids and memberships (clusters x documents), and each cluster's name."""
    weighted = weigh_corpus(context, tokenized, survey, _weighting(options, survey.short_share))
    comparison = Comparison.of(options, options.counts_rare_terms)
    sample = FitSample(context, comparison, weighted, None, options.fit_documents, options.seed)
    found = ClusterFitter(context, options, sample, sample.k_range(options, None), None, check_count).fit()
    with context.stage("keywords"):
        keywords = _keywords(context.engine, sample, found.members)
    names = name_clusters(keywords, list(range(len(keywords))))
    return _assign(context.engine, sample, found).persist(), names
