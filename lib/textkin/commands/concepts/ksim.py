"""The paper's method for `concepts`: link the terms whose KSIM exceeds a threshold, then graph entropy."""

import numpy as np
from scipy import sparse

from textkin.arrays import Floats, Ints, row_numbers
from textkin.clustering.entropy import entropy_clusters, undirected_graph
from textkin.commands.concepts.options import ConceptsOptions
from textkin.errors import InputError
from textkin.lexicon.ksim import Ksim, automatic_threshold
from textkin.lexicon.senses import Placements
from textkin.stages.context import Context

_MOST_EDGES = 20_000_000
_PAIRS_IN_BLOCK = 20_000_000
# A member's sense is the one that comes closest to one of this many others of its cluster.
_WITNESSES = 8


def place_by_ksim(
    context: Context, options: ConceptsOptions, senses: sparse.csr_array, ksim: Ksim
) -> tuple[Placements, Floats]:
    """Every membership, and how typical of its cluster each is."""
    linkable = np.flatnonzero(np.diff(senses.indptr))
    senses, count = senses[linkable], len(linkable)
    with context.stage("ksim"):
        sample, pairs = ksim.sample_scores(senses, options.seed), count * (count - 1) // 2
        threshold = automatic_threshold(sample, count) if options.threshold is None else options.threshold
        if np.count_nonzero(sample > threshold) * pairs > _MOST_EDGES * len(sample):
            raise InputError(
                f"A threshold of {threshold:.3g} links over {_MOST_EDGES:,} pairs; raise --threshold."
            )
        # A row is compared with those before it, so stripes make blocks of equal work.
        stripes = pairs // _PAIRS_IN_BLOCK + 1
        blocks = context.engine.distribute([np.arange(start, count, stripes) for start in range(stripes)])
        shared = context.engine.broadcast((ksim, senses))
        edges = blocks.map(lambda rows: shared.value[0].edges(shared.value[1], rows, threshold))
        sources, targets = np.hstack(edges.collect())
        context.run.metrics |= {"threshold": threshold, "edges": len(sources)}
    with context.stage("entropy"):
        graph = undirected_graph(sources, targets, np.ones(len(sources)), count)
        found = entropy_clusters(graph, options.min_size, options.seed_order, options.seed, plain=True)
        members = found.indices
        synsets = _senses_of_members(found, senses, ksim)
    placements = Placements(linkable[members], row_numbers(found.indptr), found.data, synsets)
    return placements, found.data * np.diff(graph.indptr)[members]


def _senses_of_members(clusters: sparse.csr_array, senses: sparse.csr_array, ksim: Ksim) -> Ints:
    members, owners = clusters.indices, row_numbers(clusters.indptr)
    starts, sizes = clusters.indptr[owners], np.diff(clusters.indptr)[owners]
    best, synsets = np.full(len(members), -1.0), np.zeros(len(members), int)
    for step in range(_WITNESSES):
        witnesses = members[starts + (np.arange(len(members)) - starts + 1 + step % (sizes - 1)) % sizes]
        scores, own, _ = ksim.best_senses(senses, members, witnesses)
        synsets, best = np.where(scores > best, own, synsets), np.maximum(scores, best)
    return synsets
