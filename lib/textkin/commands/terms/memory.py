"""The memory that `terms` needs in one process. Constants are in bytes, fitted to measured peaks."""

from collections.abc import Sequence

from textkin.commands.cluster import memory as cluster_memory
from textkin.commands.cluster.options import ClusterOptions
from textkin.commands.terms.options import TermsOptions
from textkin.engine.memory import Need
from textkin.stages.memory.corpus_size import CorpusSize

_WORD, _PHRASE = 20, 120


def estimate(options: TermsOptions, sizes: Sequence[CorpusSize]) -> Need:
    return Need(_WORD * sizes[0].words + _PHRASE * sizes[0].word_pairs.distinct)


def estimate_with_clustering(
    options: TermsOptions, clustering: ClusterOptions, sizes: Sequence[CorpusSize]
) -> Need:
    """Much of what clustering takes stays taken. Its remedies name options that `terms` lacks."""
    return Need(estimate(options, sizes).peak + cluster_memory.estimate(clustering, sizes).peak)
