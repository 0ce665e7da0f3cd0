"""Simplifying and segmenting runs of Chinese characters."""

from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from typing import Literal

import opencc

from textkin.text.characters import is_han

Segmenter = Literal["rjieba", "jieba"]

_BETWEEN_RUNS = "|"
# Enough to make a call's cost vanish, and few enough for its words to stay in the processor's cache.
_RUNS_PER_CALL = 1000


@cache
def _converter(conversion: str) -> Callable[[str], str]:
    return opencc.OpenCC(conversion).convert


def simplify(runs: list[str]) -> list[str]:
    """Each run in simplified characters."""
    converted = _converter("t2s")(_BETWEEN_RUNS.join(runs)).split(_BETWEEN_RUNS) if runs else []
    # Taiwan's variants (看著 for 看着) are undone only in runs that are traditional: that would spoil 显著.
    return [run if run == new else _converter("tw2s")(run) for run, new in zip(runs, converted, strict=True)]


def traditional_forms(simplified: str) -> set[str]:
    return {_converter(conversion)(simplified) for conversion in ("s2t", "s2tw")}


@lru_cache(maxsize=2)
def _cutter(segmenter: Segmenter, dictionary: tuple[str, ...]) -> Callable[[str], Iterable[str]]:
    """Words go into a segmenter of their own: a shared one would keep them for the worker's next job."""
    words = [entry for entry in dictionary if all(map(is_han, entry))]
    if segmenter == "rjieba":
        import rjieba

        if not words:
            return rjieba.cut
        cutter = rjieba.Jieba()
    else:
        import jieba

        cutter = jieba.Tokenizer()
        # Left to itself, jieba trusts a cache file in the temp folder that anyone may have written.
        cutter.FREQ, cutter.total = cutter.gen_pfdict(cutter.get_dict_file())
        cutter.initialized = True
    # Shorter words first, so that a longer one is made frequent enough to beat the words inside it.
    for word in sorted(words, key=len):
        cutter.add_word(word, None, None)
    return cutter.cut


def segment(runs: list[str], segmenter: Segmenter, dictionary: tuple[str, ...], separator: str) -> list[str]:
    """Each run, simplified, with the separator between its words."""
    segmented: list[str] = []
    for start in range(0, len(runs), _RUNS_PER_CALL):
        text = _BETWEEN_RUNS.join(simplify(runs[start : start + _RUNS_PER_CALL]))
        words = _cutter(segmenter, dictionary)(text)
        segmented += separator.join(words).split(separator + _BETWEEN_RUNS + separator)
    return segmented
