"""Identical rows. Only one of each set is searched, since the ties among them could run to millions."""

import numpy as np

from textkin.arrays import Floats, Ints
from textkin.similarity import exact
from textkin.similarity.block import Block
from textkin.similarity.layout import Copies
from textkin.similarity.measures import FeatureRows


def fingerprints(rows: FeatureRows) -> Ints:
    columns = np.tile(np.arange(rows.width, dtype=np.uint32), rows.count) if rows.is_dense else rows.columns
    hashes = np.empty(rows.count, np.uint64)
    exact.fingerprint(rows.offsets, columns, rows.values.view(f"u{rows.values.itemsize}"), hashes)
    return hashes


def find_copies(rows: Ints, hashes: Ints, count: int) -> Copies:
    """The sets of equal hashes among these rows, whose numbers are below `count`."""
    order = np.lexsort((rows, hashes))
    rows, hashes = rows[order].astype(np.int32), hashes[order]
    is_first = np.ones(len(rows), bool)
    is_first[1:] = hashes[1:] != hashes[:-1]
    copies = Copies(np.sort(rows[is_first]), np.full(count, -1, np.int32), np.full(count, -1, np.int32))
    copies.sources[copies.firsts] = np.arange(len(copies.firsts))
    copies.sources[rows] = copies.sources[rows[is_first]][np.cumsum(is_first) - 1]
    copies.following[rows[:-1]] = np.where(is_first[1:], -1, rows[1:])
    return copies


def scores_against_copies(block: Block, members: Ints, copies: Copies) -> Floats:
    """For each row of a block that has copies, its score against them."""
    scores = np.zeros(len(members))
    copied = np.flatnonzero(copies.following[members] >= 0).astype(np.int32)
    scores[copied] = block.measure.score_pairs(block.rows, copied, block.rows, copied)
    return scores
