"""Dictionary-encoding the pre-tokens of a batch: Chinese words, runs of letters, and the gaps between."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numba import uint64

from textkin.arrays import Bools, Ints, take_rows
from textkin.compiling import loop, step
from textkin.text.characters import Characters, to_strings

# A pre-token's key is its characters as digits in this base. Up to three fit; more give a negative hash.
_BASE, _EXACT_CHARACTERS, _SIGN = 0x110003, 3, -(2**63)


@dataclass(frozen=True)
class PreTokens:
    """The distinct pre-tokens and their kinds; and each text's, lone spaces aside, as codes and offsets."""

    texts: pa.StringArray
    kinds: Ints
    codes: Ints
    offsets: Ints

    def expand(self, word_codes: Ints, word_offsets: Ints) -> tuple[Ints, Ints]:
        """Each text's codes and offsets, once each pre-token is replaced by its own run of codes."""
        uses = np.bincount(self.codes, minlength=len(self.texts))
        codes, offsets = np.empty(uses @ np.diff(word_offsets), np.int32), np.zeros_like(self.offsets)
        _expand(self.codes, self.offsets, word_codes, word_offsets, codes, offsets)
        return codes, offsets


def encode_pretokens(characters: Characters, is_start: Bools) -> PreTokens:
    bounds = np.flatnonzero(is_start)
    codes, offsets = np.empty(len(bounds), np.int32), np.zeros_like(characters.offsets)
    keys, firsts = np.empty((2, len(bounds)), np.int64)
    # A small table stays in the processor's cache. It is seldom outgrown, and then the batch starts again.
    slots, distinct = 2 ** min(19, len(bounds).bit_length() + 1), -1
    while distinct < 0:
        table = np.full(slots, -1, np.int32)
        distinct = _encode(characters.points, bounds, characters.offsets, table, keys, firsts, codes, offsets)
        slots *= 4
    positions, text_offsets = take_rows(bounds, firsts[:distinct])
    texts = to_strings(characters.points[positions], text_offsets)
    return PreTokens(texts, characters.kinds[bounds[firsts[:distinct]]], codes[: offsets[-1]], offsets)


@loop
def _encode(
    points: Ints, bounds: Ints, text_offsets: Ints,
    table: Ints, keys: Ints, firsts: Ints, codes: Ints, offsets: Ints,
) -> int:  # fmt: skip
    """How many are distinct, or -1 if too many. The hash table holds codes, for `keys` and `firsts`."""
    distinct, count, text, last = 0, 0, 1, len(table) - 1
    for pretoken in range(len(bounds) - 1):
        start, end = bounds[pretoken], bounds[pretoken + 1]
        if end - start == 1 and points[uint64(start)] == 32:
            continue
        key = 0
        for at in range(start, end):
            key = key * _BASE + points[uint64(at)] + 1
        key |= _SIGN * (end - start > _EXACT_CHARACTERS)
        slot = key * 0x1E3779B97F4A7C15 >> 32 & last
        while table[uint64(slot)] >= 0:
            code = uint64(table[uint64(slot)])
            if keys[code] == key and (key >= 0 or _equal(points, bounds, firsts[code], start, end - start)):
                break
            slot = (slot + 1) & last
        if table[uint64(slot)] < 0:
            if 2 * distinct >= last:
                return -1
            table[slot], keys[distinct], firsts[distinct] = distinct, key, pretoken
            distinct += 1
        codes[uint64(count)] = table[uint64(slot)]
        count += 1
        if end == text_offsets[text]:
            offsets[text] = count
            text += 1
    return distinct


@step
def _equal(points: Ints, bounds: Ints, pretoken: int, start: int, length: int) -> bool:
    other = bounds[pretoken]
    if bounds[pretoken + 1] - other != length:
        return False
    same = True
    for at in range(length):
        same &= points[uint64(other + at)] == points[uint64(start + at)]
    return same


@loop
def _expand(
    codes: Ints, offsets: Ints, word_codes: Ints, word_offsets: Ints, expanded: Ints, expanded_offsets: Ints
) -> None:
    count = 0
    for text in range(1, len(offsets)):
        for pretoken in codes[offsets[text - 1] : offsets[text]]:
            for word in range(word_offsets[pretoken], word_offsets[pretoken + 1]):
                expanded[count] = word_codes[word]
                count += 1
        expanded_offsets[text] = count
