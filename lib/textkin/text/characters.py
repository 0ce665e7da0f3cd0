"""Folding characters to one form (case, width, apostrophes), and telling their kinds apart."""

import sys
import unicodedata

import numpy as np

from textkin.arrays import Ints

GAP, LETTER, HAN = 1, 2, 3

_KIND_SHIFT = 24
_APOSTROPHES = "'’‘ʼ´＇"
INVISIBLE = "\u00ad\u200c\u200d\u2060\ufeff"

# Each code point's kind and folded form. It is filled as characters are met: all of Unicode takes seconds.
_table = np.zeros(sys.maxunicode + 1, np.uint32)


def is_han(character: str) -> bool:
    return "\u3400" <= character <= "\u9fff" or "\U00020000" <= character <= "\U000323af"


def _describe(character: str) -> int:
    if character in _APOSTROPHES:
        return LETTER << _KIND_SHIFT | ord("'")
    kind = LETTER if unicodedata.category(character)[0] in "LMN" or character in INVISIBLE else GAP
    folded = unicodedata.normalize("NFKC", character).lower()
    if len(folded) > 1:  # a ligature or the like, which is expanded with its word
        folded = character
    return (HAN if is_han(folded) else kind) << _KIND_SHIFT | ord(folded)


def fold_characters(text: str) -> tuple[Ints, Ints]:
    """The folded code point and the kind of each character."""
    points = np.frombuffer(text.encode("utf-32-le"), "<u4")
    described = _table[points]
    if not described.all():
        for point in np.flatnonzero(np.bincount(points[described == 0])).tolist():
            _table[point] = _describe(chr(point))
        described = _table[points]
    kinds = (described >> _KIND_SHIFT).astype(np.uint8)
    described &= (1 << _KIND_SHIFT) - 1
    return described, kinds


def to_text(points: Ints) -> str:
    return str(points.data, "utf-32-le")


def fold(text: str) -> str:
    return to_text(fold_characters(text)[0])
