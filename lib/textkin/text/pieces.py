"""Numbering the distinct pieces of a batch of texts."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from textkin.arrays import Bools, Ints, take_rows
from textkin.compiling import loop, step
from textkin.text.characters import Characters, to_strings

_FILLED = 1 << 31
_CODE = _FILLED - 1


@dataclass(frozen=True)
class Pieces:
    """Distinct pieces with their kinds; and each text's pieces, lone spaces aside, as codes and offsets."""

    texts: pa.StringArray
    kinds: Ints
    codes: Ints
    offsets: Ints

    def expand(self, word_codes: Ints, word_offsets: Ints) -> tuple[Ints, Ints]:
        """Each text's codes and offsets, once each piece is replaced by its own run of codes."""
        uses = np.bincount(self.codes, minlength=len(self.texts))
        codes, offsets = np.empty(uses @ np.diff(word_offsets), np.int32), np.zeros_like(self.offsets)
        _expand(self.codes, self.offsets, word_codes, word_offsets, codes, offsets)
        return codes, offsets


def number_pieces(characters: Characters, starts_piece: Bools) -> Pieces:
    bounds = np.flatnonzero(starts_piece)
    codes, firsts = np.empty(len(bounds), np.int32), np.empty(len(bounds), np.int64)
    offsets = np.zeros_like(characters.offsets)
    # A small table stays in the processor's cache. It is seldom outgrown, and then the batch starts again.
    slots = 2 ** min(19, len(bounds).bit_length() + 1)
    while (
        distinct := _number(
            characters.points, bounds, characters.offsets, np.zeros(slots, np.int64), codes, offsets, firsts
        )
    ) < 0:
        slots *= 4
    positions, text_offsets = take_rows(bounds, firsts[:distinct])
    texts = to_strings(characters.points[positions], text_offsets)
    return Pieces(texts, characters.kinds[bounds[firsts[:distinct]]], codes[: offsets[-1]], offsets)


@loop
def _number(
    points: Ints, bounds: Ints, text_offsets: Ints, table: Ints, codes: Ints, offsets: Ints, firsts: Ints
) -> int:
    """How many pieces are distinct, or -1 if too many. A slot holds the top of a hash and a code."""
    distinct, count, text, last = 0, 0, 1, len(table) - 1
    for piece in range(len(bounds) - 1):
        start, end = bounds[piece], bounds[piece + 1]
        if end - start == 1 and points[start] == 32:
            continue
        digest = end - start
        for at in range(start, end):
            digest = (digest ^ points[np.uint64(at)]) * 0x1E3779B97F4A7C15
        tag = digest >> 32
        slot = tag & last
        while table[slot] != 0:
            if table[slot] >> 32 == tag and _equal(
                points, bounds, firsts[table[slot] & _CODE], start, end - start
            ):
                break
            slot = (slot + 1) & last
        if table[slot] == 0:
            if 2 * distinct >= last:
                return -1
            table[slot], firsts[distinct] = tag << 32 | _FILLED | distinct, piece
            distinct += 1
        codes[count] = table[slot] & _CODE
        count += 1
        if end == text_offsets[text]:
            offsets[text] = count
            text += 1
    return distinct


@step
def _equal(points: Ints, bounds: Ints, piece: int, start: int, length: int) -> bool:
    other = bounds[piece]
    if bounds[piece + 1] - other != length:
        return False
    same = True
    for at in range(length):
        same &= points[np.uint64(other + at)] == points[np.uint64(start + at)]
    return same


@loop
def _expand(
    codes: Ints, offsets: Ints, word_codes: Ints, word_offsets: Ints, expanded: Ints, expanded_offsets: Ints
) -> None:
    count = 0
    for text in range(1, len(offsets)):
        for piece in codes[offsets[text - 1] : offsets[text]]:
            for word in range(word_offsets[piece], word_offsets[piece + 1]):
                expanded[count] = word_codes[word]
                count += 1
        expanded_offsets[text] = count
