"""The memory that `terms` needs in one process. Constants are in bytes, fitted to measured peaks."""

from collections.abc import Sequence

from textkin.commands.cluster import memory as cluster_memory
from textkin.commands.cluster.options import ClusterOptions
from textkin.commands.terms.options import TermsOptions
from textkin.engine.memory import Need
from textkin.lexicon.extraction import finalist_count
from textkin.stages.memory.corpus_size import CorpusSize

_WORD, _PHRASE, _FINALIST = 20, 120, 3_000


def estimate(options: TermsOptions, sizes: Sequence[CorpusSize], labels: float = 2) -> Need:
    phrases = sizes[0].word_pairs
    finalists = min(labels * finalist_count(options.top), phrases.repeated)
    return Need(_WORD * sizes[0].words + _PHRASE * phrases.distinct + _FINALIST * finalists)


def estimate_with_clustering(
    options: TermsOptions, clustering: ClusterOptions, sizes: Sequence[CorpusSize]
) -> Need:
    """Much of what clustering takes stays taken. Its remedies name options that `terms` lacks."""
    # Until the count is chosen, this is a guess.
    clusters = clustering.count_bounds[1] or min(sizes[0].documents, clustering.fit_documents) ** 0.5 / 3
    return Need(estimate(options, sizes, clusters).peak + cluster_memory.estimate(clustering, sizes).peak)
