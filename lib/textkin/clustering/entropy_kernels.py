"""The compiled loops of graph-entropy clustering.

A cluster is held as the array `inside`: for each vertex, the share of its edge weight that leads into it.
"""

import numpy as np

from textkin.arrays import Bools, Floats, Ints
from textkin.compiling import kernel, loop, step

# Offsets, neighbours, shares and lone entropies. The edge from v to u holds v's share of u's weight.
type Graph = tuple[Ints, Ints, Floats, Floats]
type Vertex = int | np.int64

# Shares are added and taken away again, so what should be 0 or a tie is only nearly so.
_ROUNDING = 1e-9
# A vertex's shares of the members' weights, summed. For a member of a clique that is 1.
_LEAST_PULL = 0.3


@step
def binary_entropy(p: float) -> float:
    if p < _ROUNDING or p > 1 - _ROUNDING:
        return 0.0
    return -p * np.log2(p) - (1 - p) * np.log2(1 - p)


@kernel()
def common_neighbors(offsets: Ints, neighbors: Ints) -> Ints:
    """For each edge, how many neighbours its ends share. Only the end of higher degree gets the count."""
    common = np.zeros(len(neighbors), np.int32)
    is_neighbor = np.zeros(len(offsets) - 1, np.uint8)
    for v in range(len(offsets) - 1):
        start, end = offsets[v], offsets[v + 1]
        for edge in range(start, end):
            is_neighbor[neighbors[edge]] = 1
        for edge in range(start, end):
            u = neighbors[edge]
            if offsets[u + 1] - offsets[u] <= end - start:
                count = 0
                for other in range(offsets[u], offsets[u + 1]):
                    count += is_neighbor[neighbors[other]]
                common[edge] = count
        for edge in range(start, end):
            is_neighbor[neighbors[edge]] = 0
    return common


@kernel()
def lone_entropies(offsets: Ints, shares: Floats) -> Floats:
    """The graph's entropy under each cluster of one vertex."""
    lone = np.zeros(len(offsets) - 1)
    for v in range(len(lone)):
        for edge in range(offsets[v], offsets[v + 1]):
            lone[v] += binary_entropy(shares[edge])
    return lone


@loop
def membership_cost(graph: Graph, inside: Floats, v: Vertex, presence: float) -> float:
    """The graph's entropy with v in the cluster, less its entropy without. `presence` is 1 if it is in."""
    offsets, neighbors, shares, lone = graph
    # Starting from v's entropy alone spares the logarithms for each neighbour that no other member touches.
    cost = lone[v]
    for edge in range(offsets[v], offsets[v + 1]):
        share = shares[edge]
        others = inside[neighbors[edge]] - presence * share
        if others > _ROUNDING:
            cost += binary_entropy(others + share) - binary_entropy(others) - binary_entropy(share)
    return cost


@loop
def move(graph: Graph, inside: Floats, v: Vertex, direction: float) -> None:
    """Add v to the cluster (1) or take it out (-1)."""
    offsets, neighbors, shares, _ = graph
    for edge in range(offsets[v], offsets[v + 1]):
        inside[neighbors[edge]] += direction * shares[edge]


@kernel()
def _prune(graph: Graph, inside: Floats, seed: int, members: Ints, spare_above: float) -> int:
    """Start from the seed and its neighbours, and try each neighbour's removal once, the loosest first."""
    offsets, neighbors, _, _ = graph
    around = neighbors[offsets[seed] : offsets[seed + 1]]
    move(graph, inside, seed, 1.0)
    for v in around:
        move(graph, inside, np.int64(v), 1.0)
    members[0], size = seed, 1
    looseness = np.empty(len(around))
    for place in range(len(around)):
        looseness[place] = np.float32(inside[around[place]])  # rounded, so that ties stay ties
    for at in np.argsort(looseness, kind="mergesort"):
        v = np.int64(around[at])
        if inside[v] < spare_above and membership_cost(graph, inside, v, 1.0) > _ROUNDING:
            move(graph, inside, v, -1.0)
        else:
            members[size] = v
            size += 1
    return size


@step
def _grow(
    graph: Graph, inside: Floats, members: Ints, size: int, is_member: Bools, tried: Ints, min_share: float
) -> int:
    """Add boundary vertices until none lowers the entropy. `tried` ends with a count of the rounds."""
    offsets, neighbors, _, _ = graph
    size_before = 0
    while size > size_before:
        size_before, place = size, 0
        tried[-1] += 1
        while place < size:
            for edge in range(offsets[members[place]], offsets[members[place] + 1]):
                v = np.int64(neighbors[edge])
                if inside[v] < min_share or is_member[v] or tried[v] == tried[-1]:
                    continue
                tried[v] = tried[-1]
                if membership_cost(graph, inside, v, 0.0) < -_ROUNDING:
                    move(graph, inside, v, 1.0)
                    members[size], is_member[v] = v, True
                    size += 1
            place += 1
    return size


@step
def _completes(graph: Graph, is_member: Bools, size: int, v: Vertex) -> bool:
    """Whether v has an edge to every other member, and matters to them, wherever else it belongs."""
    offsets, neighbors, shares, _ = graph
    links, pull = 0, 0.0
    for edge in range(offsets[v], offsets[v + 1]):
        if is_member[neighbors[edge]]:
            links += 1
            pull += shares[edge]
    return links + is_member[v] == size and pull >= _LEAST_PULL


@kernel()
def sweep(
    graph: Graph,
    seeds: Ints,
    is_covered: Bools,
    min_size: int,
    min_share: float,
    spare_above: float,
    max_covered: float,
) -> tuple[list[int], list[int], list[float]]:
    """Grow a cluster from each seed not yet covered. Gives their sizes, members and members' shares.

    With a `min_share`, members need that much of their weight inside, and a vertex that `_completes` the
    cluster is always one. A vertex with more than `spare_above` inside is never removed.
    A cluster with more than `max_covered` of its members covered is dropped.
    """
    offsets, neighbors, _, _ = graph
    count = len(is_covered)
    inside, is_member = np.zeros(count), np.zeros(count, np.bool_)
    members, kept, tried = np.zeros(count, np.int64), np.zeros(count, np.int64), np.zeros(count + 1, np.int64)
    sizes, found, scores = [0][:0], [0][:0], [0.0][:0]
    for seed in seeds:
        if is_covered[seed]:
            continue
        size = _prune(graph, inside, seed, members, spare_above)
        for v in members[:size]:
            is_member[v] = True
        size = _grow(graph, inside, members, size, is_member, tried, min_share / 2)

        kept_size = covered = 0
        for v in members[:size]:
            if inside[v] >= min_share - _ROUNDING or _completes(graph, is_member, size, v):
                kept[kept_size] = v
                kept_size += 1
                covered += is_covered[v]
        if min_share and size >= min_size:
            for v in neighbors[offsets[seed] : offsets[seed + 1]]:
                if not is_member[v] and _completes(graph, is_member, size, np.int64(v)):
                    kept[kept_size] = v
                    kept_size += 1
        if kept_size >= min_size and covered <= max_covered * kept_size:
            sizes.append(kept_size)
            for v in kept[:kept_size]:
                is_covered[v] = True
                found.append(v)
                scores.append(inside[v])
        for v in members[:size]:
            is_member[v] = False
            move(graph, inside, v, -1.0)
    return sizes, found, scores
