"""Simplifying and segmenting runs of Chinese characters."""

import sys
import threading
import warnings
from collections.abc import Callable, Iterable
from functools import cache, lru_cache, partial
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textkin.arrays import Bools, Ints, offsets_of, string_bytes, sum_rows
from textkin.text.characters import fold_texts, is_han, to_points, to_text
from textkin.text.lattice import Lattice

type Segmenter = Literal["builtin", "rjieba", "jieba"]
# Marks where words start inside the runs `points[start:end]`.
type Cutter = Callable[[Ints, Ints, Ints, Bools], None]

_BETWEEN_RUNS = "|"
_FIRST_HAN_BYTE = 0xE3  # in UTF-8
# As in jieba, a dictionary entry with a frequency of 0 is a word that is never kept whole.
_NEVER = " 0"
# Enough to make a call's cost vanish, and few enough for its words to stay in the processor's cache.
_RUNS_PER_CALL = 1000
_loading = threading.Lock()


@cache
def _converter(conversion: str) -> Callable[[str], str]:
    import opencc

    return opencc.OpenCC(conversion).convert


@cache
def _traditional_characters() -> Bools:
    points = np.r_[0x3400:0xA000, 0x20000:0x323B0].astype(np.uint32)
    is_traditional = np.zeros(sys.maxunicode + 1, bool)
    converted = to_points(_converter("t2s")(_BETWEEN_RUNS.join(to_text(points))))
    is_traditional[points] = converted[::2] != points
    return is_traditional


def _simplified(traditional: str) -> str:
    # Taiwan's variants are undone too (看著 for 看着). That would spoil a simplified 么 among them.
    return _converter("tw2s")(traditional.replace("么", "麼"))


def simplify(runs: list[str]) -> list[str]:
    """Each run in simplified characters. One with no traditional character is left alone, as 显著 must be."""
    return [_simplified(run) if _traditional_characters()[to_points(run)].any() else run for run in runs]


def simplify_words(words: pa.Array) -> pa.Array:
    """`simplify`, for an array in which few words need it."""
    data, offsets = string_bytes(words)
    if data[offsets[0] : offsets[-1]].max(initial=0) < _FIRST_HAN_BYTE:
        return words
    characters = fold_texts(words)
    marked = sum_rows(_traditional_characters().take(characters.points), characters.offsets) > 0
    simplified = pa.array(map(_simplified, words.filter(marked).to_pylist()), words.type)
    return pc.replace_with_mask(words, marked, simplified)


def simplify_in_place(points: Ints, starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """What `simplify` does, to the runs `points[start:end]`. OpenCC keeps their lengths.

    It returns where the traditional characters were, and what they were.
    """
    found = np.flatnonzero(_traditional_characters()[points])
    written = points[found]
    runs = np.searchsorted(starts, found, "right") - 1
    runs = np.unique(runs[(runs >= 0) & (found < ends[runs])])
    if len(runs):
        text, positions, inside = _joined(points, starts[runs], ends[runs])
        points[positions[inside]] = to_points(_simplified(text))[inside]
    return found, written


def traditional_forms(simplified: str) -> set[str]:
    return {_converter(conversion)(simplified) for conversion in ("s2t", "s2tw")}


def _joined(points: Ints, starts: Ints, ends: Ints) -> tuple[str, Ints, Bools]:
    """The runs as one text with bars between, where its characters are from, and which are not bars."""
    offsets = offsets_of(ends - starts + 1)
    positions = np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], np.diff(offsets))
    inside = np.ones(len(positions), bool)
    inside[offsets[1:] - 1] = False
    return to_text(np.where(inside, points[positions], np.uint32(ord(_BETWEEN_RUNS)))), positions, inside


def banned_words(dictionary: tuple[str, ...]) -> list[str]:
    words = (entry.removesuffix(_NEVER) for entry in dictionary if entry.endswith(_NEVER))
    return [word for word in words if all(map(is_han, word))]


def cutter(segmenter: Segmenter, dictionary: tuple[str, ...]) -> Cutter:
    with _loading:  # or each thread would load its own
        return _load_cutter(segmenter, dictionary)


@lru_cache(maxsize=2)
def _load_cutter(segmenter: Segmenter, dictionary: tuple[str, ...]) -> Cutter:
    """Words go into a segmenter of their own: a shared one would keep them for the worker's next job."""
    # Shorter words first, so that a longer one is made frequent enough to beat the words inside it.
    words = sorted((entry for entry in dictionary if all(map(is_han, entry))), key=len)
    if segmenter == "builtin":
        return Lattice(words, banned_words(dictionary)).cut
    if segmenter == "rjieba":
        import rjieba

        library: Any = rjieba.Jieba()
    else:
        with warnings.catch_warnings(action="ignore", category=SyntaxWarning):  # when it is first compiled
            import jieba

        library = jieba.Tokenizer()
        # Left to itself, jieba trusts a cache file in the temp folder that anyone may have written.
        library.FREQ, library.total = library.gen_pfdict(library.get_dict_file())
        library.initialized = True
    for word in words:
        library.add_word(word, None, None)
    for word in banned_words(dictionary):
        if segmenter == "rjieba":
            library.add_word(word, 0, None)
        elif word in library.FREQ:  # `del_word` would ban it from every segmenter in the process
            library.FREQ[word] = 0
    return partial(_cut_with, library.cut)


def _cut_with(
    cut: Callable[[str], Iterable[str]], points: Ints, starts: Ints, ends: Ints, starts_word: Bools
) -> None:
    for first in range(0, len(starts), _RUNS_PER_CALL):
        runs = slice(first, first + _RUNS_PER_CALL)
        text, positions, _ = _joined(points, starts[runs], ends[runs])
        starts_word[positions[offsets_of(np.fromiter(map(len, cut(text)), np.int64))[:-1]]] = True
