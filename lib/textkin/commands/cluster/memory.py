"""The memory that `cluster` needs in one process. Constants are in bytes, fitted to measured peaks."""

import math
from collections.abc import Sequence

from textkin.commands.cluster.options import ClusterOptions
from textkin.commands.cluster.wording import MOST_TOKENS
from textkin.engine.memory import Need
from textkin.stages.memory.corpus_size import CorpusSize
from textkin.stages.memory.needs import assign_need, search_need

# For each document, term of a document, number of an embedding, and document or term by cluster.
_CLUSTERED_DOCUMENT, _CLUSTERED_ENTRY, _CLUSTERED_NUMBER = 400, 22, 26
_DOCUMENT_BY_CLUSTER, _TERM_BY_CLUSTER, _MOST_TERM_WEIGHTS = 27, 18, 20_000_000
_CLUSTERED_LINK, _AFFINITY, _NAMING_TOKEN = 40, 22, 100


def estimate(options: ClusterOptions, sizes: Sequence[CorpusSize]) -> Need:
    size = sizes[0]
    method, k = options.method, options.k or 20
    distinct = size.documents * size.distinct_share
    fitted = min(distinct, options.fit_documents) if method == "hybrid" else distinct
    searching = search_need(size, fitted, k) + 12 * fitted * k
    graph = fitted * (_CLUSTERED_DOCUMENT + _CLUSTERED_LINK * min(k, fitted))
    naming = graph + _NAMING_TOKEN * min(size.words, MOST_TOKENS)
    if method == "entropy":
        return Need(max(searching, naming, graph + _CLUSTERED_ENTRY * size.entries))
    # Where the count is left to the method, this is a guess, which is corrected once it is chosen.
    clusters = min(options.count_bounds[1] or math.sqrt(fitted) / 8, fitted, 1_000)
    fitting = graph + _DOCUMENT_BY_CLUSTER * fitted * clusters
    if method == "spectral":
        if options.affinity == "full":
            return Need(_AFFINITY * min(fitted, 5_000) ** 2, remedy="use --affinity neighbors")
        return Need(
            max(searching, naming, fitting), remedy="use --method hybrid with a lower --fit-documents"
        )
    if size.width:
        fitting = max(fitting, graph + _CLUSTERED_NUMBER * fitted * size.width)
    else:
        terms = size.vocabulary.distinct if options.min_df == 1 else size.vocabulary.repeated
        # Short Chinese texts have their characters as features too.
        entries = size.entries * (1 + 1.5 * size.han_share * (size.entries < 150 * size.documents))
        fitting += _CLUSTERED_ENTRY * entries * fitted / size.documents
        fitting += _TERM_BY_CLUSTER * min(terms * clusters, _MOST_TERM_WEIGHTS)
    assigning = (fitted < distinct) * assign_need(size, clusters)
    return Need(max(searching, naming, fitting, assigning), remedy="lower --fit-documents or --clusters")
