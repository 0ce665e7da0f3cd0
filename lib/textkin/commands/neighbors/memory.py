"""The memory that `neighbors` needs in one process. Constants are in bytes, fitted to measured peaks."""

from collections.abc import Sequence

from textkin.commands.neighbors.options import NeighborsOptions
from textkin.engine.memory import Need
from textkin.stages.memory.corpus_size import CorpusSize
from textkin.stages.memory.needs import search_need

_EXPORTED_NEIGHBOR = 60


def estimate(options: NeighborsOptions, sizes: Sequence[CorpusSize]) -> Need:
    size, queries = sizes[0], sizes[-1]
    pairs = queries.documents * min(options.k, size.documents)
    names = size.id_bytes / size.documents + queries.id_bytes / queries.documents
    # A bar leaves few pairs, as a rule.
    listed = pairs if options.min_score is None and options.max_distance is None else 0
    row = _EXPORTED_NEIGHBOR + 2 * names + queries.kept_bytes / queries.documents
    table = listed * (row if options.export else 40 + names)
    return Need(max(search_need(size, queries.documents, options.k), table), remedy="lower --k")
