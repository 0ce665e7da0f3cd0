"""Splitting texts into words, in any mix of Chinese, French and English.

A batch is cut into runs of letters, of Chinese characters and of anything else, with array operations.
Only the distinct runs are then looked at one by one.
"""

import re
from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textkin.arrays import Ints, keep_elements, offsets_of, take_rows
from textkin.text.characters import GAP, HAN, LETTER, fold_characters
from textkin.text.chinese import Segmenter, segment
from textkin.text.dictionary import phrases_of
from textkin.text.latin import split_letters
from textkin.text.markup import strip_markup
from textkin.text.tokens import PAUSE, SENTENCE_END, Tokens

_BETWEEN_WORDS = "\t"
_PHRASE = 0
# One line break is only a space, since mail is wrapped; so is the stop in "u.s" and "3.14".
_ENDS_SENTENCE = re.compile(r"[。!?…]|\.\S?\s|\n[^\S\n]*\n|\r\r|\u2029")
_JOINS_WORDS = re.compile(r"\s*|[-‐._·]")


@dataclass(frozen=True)
class Tokenizer:
    """A document's tokens depend on its text and these settings alone, so they can be reused."""

    # Raise this with any change to the output, so that stored tokens are not reused.
    VERSION: ClassVar[int] = 1

    segmenter: Segmenter = "rjieba"
    dictionary: tuple[str, ...] = ()
    pretokenized: bool = False

    def __call__(self, texts: pa.StringArray) -> Tokens:
        if self.pretokenized:
            return _without_empty_words(pc.utf8_split_whitespace(texts))
        runs, kinds, run_codes, run_offsets = self._cut_runs(strip_markup(texts))
        spelled = pa.array(self._spell_runs(runs, kinds), pa.string())
        of_runs = _without_empty_words(pc.split_pattern(spelled, _BETWEEN_WORDS))
        positions, offsets = take_rows(of_runs.offsets, run_codes)
        return Tokens(of_runs.words, of_runs.codes[positions], offsets[run_offsets])

    def _cut_runs(self, texts: list[str]) -> tuple[list[str], Ints, Ints, Ints]:
        """The distinct runs and their kinds; then each document's runs, as codes and offsets."""
        # The NUL after each text keeps a phrase or run from reaching into the next one.
        text_offsets = offsets_of(np.fromiter(map(len, texts), np.int64, len(texts)) + 1)
        points, kinds = fold_characters("\0".join([*texts, ""]))
        starts_run = np.ones(len(points) + 1, bool)
        np.not_equal(kinds[1:], kinds[:-1], out=starts_run[1:-1])
        starts_run[text_offsets] = starts_run[text_offsets[1:] - 1] = True
        for start, end in list(phrases_of(self.dictionary).find(points, kinds)):
            starts_run[start:end] = False
            starts_run[start] = starts_run[end] = True
            kinds[start] = _PHRASE
        starts = np.flatnonzero(starts_run)

        buffers = [None, pa.py_buffer(starts * points.itemsize), pa.py_buffer(points)]
        encoded = pa.Array.from_buffers(pa.large_binary(), len(starts) - 1, buffers).dictionary_encode()
        codes = encoded.indices.to_numpy()
        run_kinds = np.empty(len(encoded.dictionary), np.uint8)
        run_kinds[codes] = kinds[starts[:-1]]
        return _decode(encoded.dictionary), run_kinds, codes, np.searchsorted(starts, text_offsets)

    def _spell_runs(self, runs: list[str], kinds: Ints) -> list[str]:
        """Each run as its words, with tabs between them."""
        spelled = np.array(runs, object)
        han, letters, gaps, phrases = (kinds == kind for kind in (HAN, LETTER, GAP, _PHRASE))
        spelled[han] = segment(spelled[han].tolist(), self.segmenter, self.dictionary, _BETWEEN_WORDS)
        spelled[letters] = [
            run if run.isascii() and run.isalnum() else _BETWEEN_WORDS.join(split_letters(run))
            for run in spelled[letters]
        ]
        spelled[gaps] = [_mark(run) for run in spelled[gaps]]
        entry_of = phrases_of(self.dictionary).entry_of
        spelled[phrases] = [entry_of[run] for run in spelled[phrases]]
        return spelled.tolist()


def _mark(gap: str) -> str:
    if _ENDS_SENTENCE.search(gap):
        return SENTENCE_END
    return "" if _JOINS_WORDS.fullmatch(gap.replace("\0", "")) else PAUSE


def _decode(runs: pa.LargeBinaryArray) -> list[str]:
    """UTF-32 runs as strings, in one call to the codec."""
    _, offsets, data = runs.buffers()
    ends = (np.frombuffer(offsets, np.int64, len(runs) + 1) // 4).tolist()
    text = str(data[: ends[-1] * 4], "utf-32-le")
    return [text[start:end] for start, end in pairwise(ends)]


def _without_empty_words(split: pa.ListArray) -> Tokens:
    words = split.flatten()
    filled = pc.binary_length(words).to_numpy() > 0
    _, offsets = keep_elements(split.offsets.to_numpy(), filled)
    return Tokens.from_arrow(pa.ListArray.from_arrays(offsets.astype(np.int32), words.filter(filled)))
