"""Folding characters to one form (case, width, apostrophes), and telling their kinds apart."""

import sys
import unicodedata
from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa

from textkin.arrays import Ints, offsets_of, string_bytes
from textkin.compiling import loop

GAP, LETTER, HAN = 1, 2, 3
HAN_RANGES = "\u3400-\u9fff\U00020000-\U000323af"  # for regular expressions
INVISIBLE = "\u00ad\u200c\u200d\u2060\ufeff"

_KIND_SHIFT = 24
_POINT = (1 << _KIND_SHIFT) - 1
_APOSTROPHES = "'’‘ʼ´＇"

# Each code point's kind and folded form. It is filled as characters are met: all of Unicode takes seconds.
_table = np.zeros(sys.maxunicode + 1, np.uint32)


@dataclass(frozen=True)
class Characters:
    """Texts end to end, folded. A NUL follows each, so that nothing found in one reaches into the next."""

    points: Ints
    kinds: Ints
    offsets: Ints


def is_han(character: str) -> bool:
    return "\u3400" <= character <= "\u9fff" or "\U00020000" <= character <= "\U000323af"


@cache
def _describe_the_commonest() -> None:
    """Or nearly every character of the first batches would be new, which takes ten times as long."""
    _table[0x4E00:0xA000] = np.arange(0x4E00, 0xA000) | HAN << _KIND_SHIFT
    for point in (*range(0x100), *map(ord, "，。、：；？！“”（）《》’\u3000")):
        _table[point] = _describe(chr(point))


def fold_texts(texts: pa.Array) -> Characters:
    _describe_the_commonest()
    data, byte_offsets = string_bytes(texts)
    room = int(byte_offsets[-1] - byte_offsets[0]) + len(texts)
    points, kinds = np.empty(room, np.uint32), np.empty(room, np.uint8)
    offsets = np.zeros(len(texts) + 1, np.int64)
    _decode(data, byte_offsets, _table, points, kinds, offsets)
    points, kinds = points[: offsets[-1]], kinds[: offsets[-1]]
    if len(unseen := np.flatnonzero(kinds == 0)):
        for point in np.flatnonzero(np.bincount(points[unseen])).tolist():
            _table[point] = _describe(chr(point))
        described = _table[points[unseen]]
        points[unseen], kinds[unseen] = described & _POINT, described >> _KIND_SHIFT
    return Characters(points, kinds, offsets)


def fold(text: str) -> str:
    return text.translate({point: _describe(chr(point)) & _POINT for point in map(ord, text)})


def to_text(points: Ints) -> str:
    return str(points.data, "utf-32-le")


def to_points(text: str) -> Ints:
    return np.frombuffer(bytearray(text, "utf-32-le"), np.uint32)


def to_strings(points: Ints, offsets: Ints) -> pa.StringArray:
    sizes = 1 + (points >= 0x80).view(np.int8) + (points >= 0x800) + (points >= 0x10000)
    buffers = offsets_of(sizes)[offsets].astype(np.int32), to_text(points).encode()
    return pa.StringArray.from_buffers(len(offsets) - 1, *map(pa.py_buffer, buffers))


@cache
def _describe(character: str) -> int:
    if character in _APOSTROPHES:
        return LETTER << _KIND_SHIFT | ord("'")
    kind = LETTER if unicodedata.category(character)[0] in "LMN" or character in INVISIBLE else GAP
    folded = unicodedata.normalize("NFKC", character).lower()
    if len(folded) > 1:  # a ligature or the like, which is expanded with its word
        folded = character
    return (HAN if is_han(folded) else kind) << _KIND_SHIFT | ord(folded)


@loop
def _decode(data: Ints, byte_offsets: Ints, table: Ints, points: Ints, kinds: Ints, offsets: Ints) -> None:
    """Decodes UTF-8 through the table. A character that it lacks stays itself, of kind 0."""
    count, one = np.uint64(0), np.uint64(1)
    for text in range(len(offsets) - 1):
        at, end = np.uint64(byte_offsets[text]), np.uint64(byte_offsets[text + 1])
        while at < end:
            point = np.uint32(data[at])
            at += one
            if point >> 4 == 0xE and at + one < end:  # three bytes, as nearly all Chinese has
                point = np.uint32((point & 0xF) << 12 | (data[at] & 0x3F) << 6 | data[at + one] & 0x3F)
                at += one + one
            elif point >= 0xC0:
                following = 1 + (point >= 0xE0) + (point >= 0xF0)
                point = np.uint32(point & (0x3F >> following))
                for _ in range(min(following, np.int64(end - at))):
                    point = np.uint32(point << 6 | data[at] & 0x3F)
                    at += one
                point = min(point, np.uint32(len(table) - 1))
            described = table[point]
            points[count] = described & _POINT if described else point
            kinds[count] = described >> _KIND_SHIFT
            count += one
        points[count], kinds[count] = 0, GAP
        count += one
        offsets[text + 1] = count
