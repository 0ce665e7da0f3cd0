"""The arrays that the kernels read and write."""

from typing import NamedTuple

from textkin.arrays import Floats, Ints


class Arithmetic(NamedTuple):
    """How the kernels add up a measure."""

    operation: int  # PRODUCT, MINIMUM or POWER
    p: float
    first_edge: int  # columns from here on are the edges of word graphs
    min_sum: float  # a smaller sum over shared terms does not make a neighbour


class Weights(NamedTuple):
    """Sparse rows, in the order in which the selection reads them."""

    starts: Ints
    stops: Ints
    columns: Ints
    weights: Floats
    edge_scale: Floats  # for each row, the most that one of its edges can add


class Tile(NamedTuple):
    """Consecutive rows of a block, by term: common terms in a dense panel, and the rest in posting lists."""

    starts: Ints  # of each term's posting list
    members: Ints  # 16-bit row numbers within the tile
    weights: Floats
    slots: Ints  # each term's place in the panel, or -1
    panel: Floats  # flat, in the order (strip of LANES rows, slot, row within the strip)
    slot_count: int
    edge_scale: Floats


class Side(NamedTuple):
    """The rows on one side of a search. `bias` and `thresholds` are padded by LANES."""

    bias: Floats  # it includes the error, so that sums give upper bounds
    error: Floats
    thresholds: Floats
    lower_bounds: Floats  # with `candidates`, each row's heap
    candidates: Ints
    locks: Ints


class QueryTerms(NamedTuple):
    """The terms of a group of queries, as places in a tile's panel or posting lists."""

    offsets: Ints
    starts: Ints
    stops: Ints
    weights: Floats  # negative for an edge


class Scratch(NamedTuple):
    """One thread's working memory."""

    sums: Floats  # a row for each query of a group, and a last one that is kept at zero
    common: QueryTerms
    rare: QueryTerms
    hits: Ints
    hit_sums: Floats
    ties: Ints  # (side, row, candidate)
    tie_upper_bounds: Floats
    tie_count: Ints


class Heaps(NamedTuple):
    """A row of k places for each document. An empty place is (-inf, -1)."""

    scores: Floats
    others: Ints


class Copies(NamedTuple):
    """Sets of identical rows. A search sees only the first of each, and knows it by its place in `firsts`."""

    firsts: Ints
    sources: Ints  # for each row, its set's place, or -1 if there is no such row
    following: Ints  # for each row, the next of its set, or -1
