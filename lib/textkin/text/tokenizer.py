"""Splitting texts into words, in any mix of Chinese, French and English.

A batch is cut into pieces: Chinese words, runs of letters, and the gaps between. Only the distinct pieces
are then spelled, and only the odd ones among those in Python.
"""

from dataclasses import dataclass
from itertools import chain
from typing import ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textkin.arrays import Bools, Ints, keep_elements, offsets_of
from textkin.text.characters import GAP, HAN, LETTER, Characters, fold_texts
from textkin.text.chinese import Segmenter, cutter, simplify_in_place
from textkin.text.dictionary import phrases_of
from textkin.text.latin import split_letters
from textkin.text.markup import strip_markup
from textkin.text.pieces import Pieces, number_pieces
from textkin.text.tokens import PAUSE, SENTENCE_END, Tokens

_PHRASE = 0
# One line break is only a space, since mail is wrapped; so is the stop in "u.s" and "3.14".
_ENDS_SENTENCE = r"[。!?…\x{2029}]|\.\S?\s|\n[^\S\n]*\n|\r\r"
_JOINS_WORDS = r"^(?:[ \t\x00]*\r?\n?[ \t\x00]*|[-‐._·]\x00?)$"


@dataclass(frozen=True)
class Tokenizer:
    """A document's tokens depend on its text and these settings alone, so they can be reused."""

    # Raise this with any change to the output, so that stored tokens are not reused.
    VERSION: ClassVar[int] = 2

    segmenter: Segmenter = "builtin"
    dictionary: tuple[str, ...] = ()
    pretokenized: bool = False

    def __call__(self, texts: pa.StringArray) -> Tokens:
        if self.pretokenized:
            return _split_at_white_space(texts)
        characters = fold_texts(strip_markup(texts))
        pieces = number_pieces(characters, self._find_starts(characters))
        words, word_codes, word_offsets = self._spell(pieces)
        return Tokens(words, *pieces.expand(word_codes, word_offsets))

    def _find_starts(self, characters: Characters) -> Bools:
        """Where pieces start. On the way, Chinese is simplified and the user's phrases get their kind."""
        points, kinds = characters.points, characters.kinds
        phrases = list(phrases_of(self.dictionary).find(points, kinds))
        for start, end in phrases:
            kinds[start:end] = _PHRASE
        starts = np.ones(len(points) + 1, bool)
        np.not_equal(kinds[1:], kinds[:-1], out=starts[1:-1])
        starts[characters.offsets] = starts[[start for start, _ in phrases]] = True
        if (is_han := kinds == HAN).any():
            edges = np.flatnonzero(np.diff(is_han, prepend=False))
            run_starts, run_ends = edges[::2].copy(), edges[1::2].copy()
            simplify_in_place(points, run_starts, run_ends)
            cutter(self.segmenter, self.dictionary)(points, run_starts, run_ends, starts)
        return starts

    def _spell(self, pieces: Pieces) -> tuple[pa.StringArray, Ints, Ints]:
        """The distinct words, and as codes and offsets the words of each distinct piece."""
        texts, kinds = pieces.texts, pieces.kinds
        is_plain = (kinds == HAN) | ((kinds == LETTER) & np.asarray(pc.ascii_is_alnum(texts)))
        plain, gaps = np.flatnonzero(is_plain), np.flatnonzero(kinds == GAP)
        others = np.flatnonzero(~is_plain & (kinds != GAP))
        entry_of = phrases_of(self.dictionary).entry_of
        spelled = [
            split_letters(piece) if kind == LETTER else [entry_of[piece]]
            for piece, kind in zip(texts.take(others).to_pylist(), kinds[others].tolist(), strict=True)
        ]
        gaps = gaps[~np.asarray(pc.match_substring_regex(texts.take(gaps), _JOINS_WORDS))]
        marks = pc.if_else(pc.match_substring_regex(texts.take(gaps), _ENDS_SENTENCE), SENTENCE_END, PAUSE)

        words = [texts.take(plain), marks, pa.array(chain.from_iterable(spelled), pa.string())]
        owners = np.concatenate([plain, gaps, np.repeat(others, list(map(len, spelled)) or 0)])
        encoded = pa.concat_arrays(words).dictionary_encode()
        codes = encoded.indices.to_numpy()[np.argsort(owners, kind="stable")]
        return encoded.dictionary, codes, offsets_of(np.bincount(owners, minlength=len(texts)))


def _split_at_white_space(texts: pa.StringArray) -> Tokens:
    split = pc.utf8_split_whitespace(texts)
    words = split.flatten()
    filled = pc.binary_length(words).to_numpy() > 0
    _, offsets = keep_elements(split.offsets.to_numpy(), filled)
    return Tokens.from_arrow(pa.ListArray.from_arrays(offsets.astype(np.int32), words.filter(filled)))
