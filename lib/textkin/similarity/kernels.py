"""The compiled loops that select each row's candidate neighbours, in float32.

A pair's score is a sum over the terms that its two rows share, plus each row's bias. Larger is nearer.
float32 rounds, so the exact score is known only to lie between a lower and an upper bound.

Each row has a heap of the k candidates with the best lower bounds. The worst of those is its threshold.
A pair that has no place in the heap, but whose upper bound reaches the threshold, is a near tie, and is set
aside for exact scoring as well. Comparisons are written so that a NaN, from an overflow, is a near tie too.
"""

from typing import Any

import numpy as np
from numba import int64, uint64

from textkin.arrays import Floats, Ints
from textkin.compiling import loop, step
from textkin.similarity.instructions import (
    CACHE_LINE,
    LANES,
    add,
    count_bits,
    exchange,
    load,
    lowest_bit,
    maximum,
    minimum,
    multiply,
    not_below,
    prefetch,
    splat,
    store,
)
from textkin.similarity.layout import Arithmetic, Copies, Heaps, QueryTerms, Scratch, Side, Tile, Weights

# What a shared term adds: a * b, min(a, b), or a^p + b^p - |a - b|^p.
PRODUCT, MINIMUM, POWER = range(3)
# Queries that pass over a strip of the panel together, while it is in the cache.
GROUP = 64
# How many posting lists are being fetched while one is read.
LOOK_AHEAD = 6
# Reading a score through a posting list costs about as much as reading this many in a row.
_POSTING_COST = 24


@step
def _replace_worst(scores: Floats, others: Ints, row: int, size: int, score: float, other: int) -> None:
    """Sifts down a heap whose root has the lowest score and, among equals, the highest number."""
    place, child = uint64(0), uint64(1)
    while child < uint64(size):
        right = child + uint64(1)
        if right < uint64(size):
            a, b = scores[row, child], scores[row, right]
            child += uint64((b < a) | ((b == a) & (others[row, right] > others[row, child])))
        if scores[row, child] > score or (scores[row, child] == score and others[row, child] < other):
            break
        scores[row, place], others[row, place] = scores[row, child], others[row, child]
        place, child = child, child + child + uint64(1)
    scores[row, place], others[row, place] = score, other


@step
def _admit(scores: Floats, others: Ints, row: int, score: float, other: Any) -> bool:
    better = score > scores[row, 0] or (score == scores[row, 0] and other < others[row, 0])
    if better:
        _replace_worst(scores, others, row, scores.shape[1], score, other)
    return better


@loop
def keep_best(scores: Floats, others: Ints, rows: Ints, new_others: Ints, new_scores: Floats) -> None:
    for pair in range(len(rows)):
        _admit(scores, others, rows[pair], new_scores[pair], new_others[pair])


@loop
def rank(
    found: Heaps, copies: Copies, self_scores: Floats, sources: Ints, start: int, stop: int, ranked: Heaps
) -> None:
    """Writes each row's neighbours to `ranked`, best first, with the copies that the search left out.

    A row's source is the searched row that it is identical to. `self_scores` is each source's score against
    itself, and is empty where the rows are queries.
    """
    scores, others = ranked
    for row in range(start, stop):
        source, size = sources[row], scores.shape[1]
        if source < 0:
            for place in range(size):
                scores[row, place], others[row, place] = -np.inf, -1
            continue
        for place in range(size):
            other = found.others[source, place]
            scores[row, place] = found.scores[source, place]
            others[row, place] = copies.firsts[other] if other >= 0 else -1
        for place in range(size):
            other = found.others[source, place]
            copy = copies.following[copies.firsts[other]] if other >= 0 else -1
            while copy >= 0 and _admit(scores, others, row, found.scores[source, place], np.int32(copy)):
                copy = copies.following[copy]
        copy = copies.firsts[source] if len(self_scores) else -1
        while copy >= 0 and (copy == row or _admit(scores, others, row, self_scores[source], np.int32(copy))):
            copy = copies.following[copy]
        for last in range(size - 1, 0, -1):
            score, other = scores[row, last], others[row, last]
            scores[row, last], others[row, last] = scores[row, 0], others[row, 0]
            _replace_worst(scores, others, row, last, score, other)


@step
def _offer(
    side: Side, opposite: Side, is_block: bool, row: int, other: Any, upper: Any, scratch: Scratch
) -> None:
    """Puts a pair in the row's heap if it belongs there, and records whichever pair is then a near tie."""
    lower = upper - np.float32(2) * (side.error[row] + opposite.error[other])
    while exchange(side.locks, row, 1):
        pass
    if lower > side.lower_bounds[row, 0]:
        evicted_lower, evicted = side.lower_bounds[row, 0], side.candidates[row, 0]
        _replace_worst(side.lower_bounds, side.candidates, row, side.candidates.shape[1], lower, other)
        if side.lower_bounds[row, 0] > side.thresholds[row]:
            side.thresholds[row] = side.lower_bounds[row, 0]
        other, upper = evicted, evicted_lower + np.float32(2) * (side.error[row] + opposite.error[evicted])
    exchange(side.locks, row, 0)
    if other >= 0 and not upper < side.thresholds[row]:
        tie = scratch.tie_count[0]
        scratch.ties[tie, 0], scratch.ties[tie, 1], scratch.ties[tie, 2] = is_block, row, other
        scratch.tie_upper_bounds[tie] = upper
        scratch.tie_count[0] = tie + 1


@step
def _offer_hits(queries: Side, query: int, block: Side, first: int, count: int, scratch: Scratch) -> None:
    for hit in range(count):
        row = uint64(first + scratch.hits[hit])
        upper = scratch.hit_sums[hit] + queries.bias[query] + block.bias[row]
        if not upper < queries.thresholds[query]:
            _offer(queries, block, False, uint64(query), np.int32(row), upper, scratch)
        if len(block.candidates) and not upper < block.thresholds[row]:
            _offer(block, queries, True, row, np.int32(query), upper, scratch)


@step
def _prefetch_lanes(array: Floats, position: int) -> None:
    for line in range(0, LANES, CACHE_LINE):
        prefetch(array, position + line)


@step
def _estimate_threshold(
    queries: Side, query: int, block: Side, first: int, size: int, at: int, scratch: Scratch
) -> None:
    """Gives an empty heap a first threshold, which spares it most of the pairs that would pass through it.

    The best pair in each SIMD lane gives LANES different pairs, so the k-th best of them is safe.
    """
    best = splat(-np.inf)
    for strip in range(0, size - LANES + 1, LANES):
        bias = add(load(block.bias, first + strip), multiply(load(block.error, first + strip), splat(-2)))
        best = maximum(add(load(scratch.sums, at + strip), bias), best)
    store(scratch.hit_sums, 0, best)
    query_bias = queries.bias[query] - np.float32(2) * queries.error[query]
    for lane in range(LANES):
        reached = count_bits(not_below(best, splat(scratch.hit_sums[lane]))) >= queries.candidates.shape[1]
        if reached & (scratch.hit_sums[lane] + query_bias > queries.thresholds[query]):
            queries.thresholds[query] = scratch.hit_sums[lane] + query_bias


@step
def _scan_sums(
    queries: Side, query: int, block: Side, first: int, size: int, at: int, min_sum: float, scratch: Scratch
) -> int:
    """Lists the sums that may reach either row's threshold, and clears them all."""
    if queries.candidates[query, 0] < 0:
        _estimate_threshold(queries, query, block, first, size, at, scratch)
    count, bias, threshold = uint64(0), splat(queries.bias[query]), splat(queries.thresholds[query])
    for strip in range(0, size, LANES):
        sums = load(scratch.sums, at + strip)
        uppers = add(add(sums, bias), load(block.bias, first + strip))
        bits = not_below(uppers, minimum(threshold, load(block.thresholds, first + strip)))
        bits &= not_below(sums, splat(min_sum))
        while bits:
            member = strip + lowest_bit(bits)
            scratch.hits[count], scratch.hit_sums[count] = member, scratch.sums[uint64(at + member)]
            count += uint64(member < size)
            bits &= bits - 1
        store(scratch.sums, at + strip, splat(0))
        _prefetch_lanes(scratch.sums, at + len(scratch.sums) // (GROUP + 1) + strip)  # the next query's
    return int64(count)


@step
def _scan_postings(
    queries: Side,
    query: int,
    block: Side,
    first: int,
    size: int,
    at: int,
    place: int,
    tile: Tile,
    scratch: Scratch,
) -> int:
    """Like `_scan_sums`, but goes only where the query's posting lists lead."""
    count, rare, bias, threshold = 0, scratch.rare, queries.bias[query], queries.thresholds[query]
    for term in range(uint64(rare.offsets[place]), uint64(rare.offsets[place + 1])):
        for posting in range(uint64(rare.starts[term]), uint64(rare.stops[term])):
            member = tile.members[posting]
            if member >= size:
                break
            total, row = scratch.sums[uint64(at + member)], uint64(first + member)
            scratch.sums[uint64(at + member)] = 0
            upper = total + bias + block.bias[row]
            if not ((upper < threshold) & (upper < block.thresholds[row]) | (total <= 0)):
                scratch.hits[count], scratch.hit_sums[count] = member, total
                count += 1
    return count


@step
def _look_up(
    rows: Weights, start: int, stop: int, tile: Tile, first_edge: int, common: QueryTerms, rare: QueryTerms
) -> None:
    """Finds the queries' terms in a tile. It has no branches, so that its many cache misses overlap."""
    commons, rares = uint64(0), uint64(0)
    for query in range(start, stop):
        for entry in range(uint64(rows.starts[query]), uint64(rows.stops[query])):
            column, weight = uint64(rows.columns[entry]), rows.weights[entry]
            slot, begin, end = tile.slots[column], tile.starts[column], tile.starts[column + uint64(1)]
            common.starts[commons], common.weights[commons] = slot * LANES, weight
            rare.starts[rares], rare.stops[rares] = begin, end
            rare.weights[rares] = -weight if column >= uint64(first_edge) else weight
            commons += uint64(slot >= 0)
            rares += uint64(end > begin)
        common.offsets[query - start + 1], rare.offsets[query - start + 1] = commons, rares


@step
def _add_common_terms(
    common: QueryTerms, queries: int, tile: Tile, size: int, operation: int, sums: Floats
) -> None:
    """A query's sums stay in registers while its common terms go by, LANES rows of the tile at a time."""
    stride = len(sums) // (GROUP + 1)
    for strip in range(0, size if common.offsets[queries] else 0, LANES):
        for place in range(queries):
            for slot in range(place, tile.slot_count, GROUP):  # each query fetches part of the next strip
                _prefetch_lanes(tile.panel, (strip + LANES) * tile.slot_count + slot * LANES)
            begin, end = uint64(common.offsets[place]), uint64(common.offsets[place + 1])
            if begin < end:
                total = splat(0)
                for term in range(begin, end):
                    row_weight = load(tile.panel, strip * tile.slot_count + common.starts[term])
                    query_weight = splat(common.weights[term])
                    if operation == PRODUCT:
                        total = add(total, multiply(query_weight, row_weight))
                    else:
                        total = add(total, minimum(row_weight, query_weight))
                store(sums, place * stride + strip, total)


@step
def _prefetch_list(tile: Tile, start: int, stop: int) -> None:
    """Its first lines, but none past its end: most lists are short."""
    for line in range(4):
        position = start + line * CACHE_LINE
        position = position if position < stop else stop - 1
        prefetch(tile.weights, position)
        prefetch(tile.members, position)


@step
def _add_rare_terms(
    rare: QueryTerms, place: int, scale: Any, tile: Tile, size: int, how: Arithmetic, sums: Floats, at: int
) -> int:
    """Adds one query's posting lists to its sums, and returns their length. `scale` is its edge scale."""
    followed, p = 0, np.float32(how.p)
    for term in range(uint64(rare.offsets[place]), uint64(rare.offsets[place + 1])):
        ahead = term + uint64(LOOK_AHEAD)
        _prefetch_list(tile, int64(rare.starts[ahead]), int64(rare.stops[ahead]))
        weight, begin, end = rare.weights[term], uint64(rare.starts[term]), uint64(rare.stops[term])
        followed += int64(end - begin)
        if how.operation == PRODUCT:
            # Four at a time, with all loads before the stores: the members of a list differ.
            while begin + uint64(3) < end and tile.members[begin + uint64(3)] < size:
                a, b, c, d = begin, begin + uint64(1), begin + uint64(2), begin + uint64(3)
                i, j = uint64(at + tile.members[a]), uint64(at + tile.members[b])
                m, n = uint64(at + tile.members[c]), uint64(at + tile.members[d])
                sums[i], sums[j], sums[m], sums[n] = (
                    sums[i] + weight * tile.weights[a],
                    sums[j] + weight * tile.weights[b],
                    sums[m] + weight * tile.weights[c],
                    sums[n] + weight * tile.weights[d],
                )
                begin += uint64(4)
            for posting in range(begin, end):
                member = tile.members[posting]
                if member >= size:
                    break
                cell = uint64(at + member)
                sums[cell] += weight * tile.weights[posting]
            continue
        for posting in range(begin, end):
            member, other = tile.members[posting], tile.weights[posting]
            if member >= size:
                break
            if how.operation == POWER:
                gain = weight**p + other**p - abs(weight - other) ** p
            elif weight >= 0:
                gain = weight if weight < other else other
            else:
                ratio = -weight / other if -weight < other else other / -weight
                gain = ratio * (scale if scale < tile.edge_scale[member] else tile.edge_scale[member])
            cell = uint64(at + member)
            sums[cell] += gain
    return followed


@loop
def select_sparse(
    queries: Side, start: int, stop: int, block: Side, first: int, last: int, symmetric: bool,
    rows: Weights, tile: Tile, arithmetic: Arithmetic, scratch: Scratch,
) -> int:  # fmt: skip
    """Offers the pairs of these queries and a tile. If the ties fill up, it returns where it stopped."""
    stride = len(scratch.sums) // (GROUP + 1)
    for group in range(start, stop, GROUP):
        group_stop = group + GROUP if group + GROUP < stop else stop
        size = (group_stop if symmetric and group_stop < last else last) - first
        _look_up(rows, group, group_stop, tile, arithmetic.first_edge, scratch.common, scratch.rare)
        _add_common_terms(scratch.common, group_stop - group, tile, size, arithmetic.operation, scratch.sums)
        for query in range(group, group_stop):
            if scratch.tie_count[0] + 2 * stride > len(scratch.ties):
                return query
            size = (query if symmetric and query < last else last) - first
            place = query - group
            has_common = scratch.common.offsets[place + 1] > scratch.common.offsets[place]
            at = (place if has_common else GROUP) * stride
            followed = _add_rare_terms(
                scratch.rare, place, rows.edge_scale[query], tile, size, arithmetic, scratch.sums, at
            )
            if has_common or arithmetic.min_sum < 0 or followed * _POSTING_COST > size:
                count = _scan_sums(queries, query, block, first, size, at, arithmetic.min_sum, scratch)
            else:
                count = _scan_postings(queries, query, block, first, size, at, place, tile, scratch)
            _offer_hits(queries, query, block, first, count, scratch)
    return stop


@loop
def select_dense(
    queries: Side, start: int, stop: int, block: Side, first: int, last: int, symmetric: bool,
    scratch: Scratch,
) -> int:  # fmt: skip
    """Like `select_sparse`, where `scratch.sums` already holds a row of sums for each query."""
    stride = -(-(last - first) // LANES) * LANES
    for query in range(start, stop):
        if scratch.tie_count[0] + 2 * stride > len(scratch.ties):
            return query
        size = (query if symmetric and query < last else last) - first
        count = _scan_sums(queries, query, block, first, size, (query - start) * stride, -np.inf, scratch)
        _offer_hits(queries, query, block, first, count, scratch)
    return stop
