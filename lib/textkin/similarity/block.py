"""A block of rows, laid out to be searched."""

from itertools import pairwise
from typing import Any

import numpy as np
from numba import uint64

from textkin.arrays import Floats, Ints
from textkin.compiling import loop
from textkin.similarity import kernels
from textkin.similarity.instructions import CACHE_LINE, LANES
from textkin.similarity.layout import Arithmetic, Tile, Weights
from textkin.similarity.measures import FeatureMatrix, FeatureRows, Measure
from textkin.similarity.threads import in_threads
from textkin.vectors.word_graphs import FIRST_EDGE

# A tile's sums should fit the first-level cache. With short rows, finding the posting lists costs more.
_TILE_ROWS = 4096
_SHORT_ROW, _SHORT_TILE_ROWS = 24, 16384
_DENSE_TILE_ROWS = 2048
# A term in this share of a tile's rows is quicker in the panel than in a posting list.
_COMMON_SHARE = 0.07
_MOST_COMMON_TERMS = 1024


class Block:
    """Rows in cache-sized tiles. Sparse tiles have an inverted index; BLAS multiplies those of embeddings."""

    def __init__(self, features: FeatureMatrix, measure: Measure, threads: int = 1) -> None:
        self.measure, self.rows = measure, measure.prepare(features)
        rows = self.rows
        is_short = len(rows.values) < _SHORT_ROW * rows.count
        # Long rows go first: their tiles have more common terms, and as queries they then visit fewer tiles.
        # Not for distances, where each later and shorter row would displace the ones before.
        unsorted = is_short or measure.is_distance
        self.order: Ints = np.arange(rows.count) if unsorted else np.argsort(-rows.lengths, kind="stable")
        longest = _DENSE_TILE_ROWS if rows.is_dense else _SHORT_TILE_ROWS if is_short else _TILE_ROWS
        self.tile_rows = whole_strips(min(longest, rows.count))
        self.spans = list(pairwise([*range(0, rows.count, self.tile_rows), rows.count]))
        if rows.is_dense:
            return
        # Word graphs have a column for every pair of terms, so a block numbers the ones that it has.
        self._keys: Ints | None = None
        columns, self._width = rows.columns, rows.width
        first_edge = FIRST_EDGE
        if rows.width > FIRST_EDGE:
            self._keys, columns = np.unique(rows.columns, return_inverse=True)
            self._width, first_edge = len(self._keys) + 1, int(np.searchsorted(self._keys, FIRST_EDGE))
        # A high power of a small weight vanishes in float32, so there every pair is looked at.
        min_sum = -np.inf if measure.operation[0] == kernels.POWER else float(np.finfo(np.float32).tiny)
        self.arithmetic = Arithmetic(*measure.operation, first_edge, min_sum)
        self.weights = self._weights(rows, columns, self.order)
        self.tiles = in_threads(lambda span: self._tile(*span), self.spans, threads)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if not self.rows.is_dense:  # unpickled arrays start anywhere
            self.tiles = [tile._replace(panel=aligned_zeros(len(tile.panel))) for tile in self.tiles]
            for tile, pickled in zip(self.tiles, state["tiles"], strict=True):
                tile.panel[:] = pickled.panel

    @property
    def skips_disjoint_pairs(self) -> bool:
        """Whether rows that share no term can be neighbours, although the kernel passes them over."""
        return self.measure.is_distance and not self.rows.is_dense and self.arithmetic.min_sum > 0

    def weights_of(self, queries: FeatureRows) -> Weights:
        """Other rows, in this block's columns."""
        if self._keys is None:
            return self._weights(queries, queries.columns, slice(None))
        keys, inverse = np.unique(queries.columns, return_inverse=True)
        places = np.searchsorted(self._keys, keys)
        known = places < len(self._keys)
        known[known] = self._keys[places[known]] == keys[known]
        return self._weights(queries, np.where(known, places, len(self._keys))[inverse], slice(None))

    def _weights(self, rows: FeatureRows, columns: Ints, order: Ints | slice) -> Weights:
        edge_scale = self.measure.edge_scale(rows)[order].astype(np.float32)
        starts, stops = rows.offsets[:-1][order], rows.offsets[1:][order]
        return Weights(starts, stops, columns.astype(np.uint32, copy=False), rows.weights, edge_scale)

    def _tile(self, first: int, last: int) -> Tile:
        counts = np.zeros(self._width + 1, np.uint32)
        _count_columns(self.weights, first, last, counts)
        common = np.flatnonzero(counts[: self.arithmetic.first_edge] > _COMMON_SHARE * (last - first))
        most = 0 if self.arithmetic.operation == kernels.POWER else _MOST_COMMON_TERMS
        common = common[np.argsort(counts[common])[::-1][:most]]
        slots = np.full(self._width, -1, np.int16)
        slots[common], counts[common] = np.arange(len(common)), 0
        ends = np.cumsum(counts, out=counts)
        tile = Tile(
            starts=ends,
            members=np.empty(ends[-1], np.uint16),
            weights=np.empty(ends[-1], np.float32),
            slots=slots,
            panel=aligned_zeros(whole_strips(last - first) * len(common)),
            slot_count=len(common),
            edge_scale=self.weights.edge_scale[first:last],
        )
        _fill_tile(self.weights, first, last, tile)
        return tile


@loop
def _count_columns(rows: Weights, first: int, last: int, counts: Ints) -> None:
    for row in range(first, last):
        for entry in range(uint64(rows.starts[row]), uint64(rows.stops[row])):
            counts[rows.columns[entry]] += 1


@loop
def _fill_tile(rows: Weights, first: int, last: int, tile: Tile) -> None:
    """`tile.starts` comes in as the lists' ends, and is counted down."""
    for row in range(last - 1, first - 1, -1):
        member = row - first
        in_panel = member // LANES * tile.slot_count * LANES + member % LANES
        for entry in range(uint64(rows.starts[row]), uint64(rows.stops[row])):
            column = rows.columns[entry]
            if tile.slots[column] >= 0:
                tile.panel[in_panel + tile.slots[column] * LANES] = rows.weights[entry]
            else:
                tile.starts[column] -= 1
                tile.members[tile.starts[column]] = member
                tile.weights[tile.starts[column]] = rows.weights[entry]


def whole_strips(rows: int) -> int:
    return max(1, -(-rows // LANES)) * LANES


def aligned_zeros(count: int) -> Floats:
    """float32 zeros that start on a cache line, so that no vector load straddles two."""
    padded = np.zeros(count + CACHE_LINE, np.float32)
    return padded[-padded.ctypes.data // 4 % CACHE_LINE :][:count]
