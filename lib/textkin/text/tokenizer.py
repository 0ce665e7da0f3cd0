"""Splitting texts into words, in any mix of Chinese, French and English.

A batch is cut into pre-tokens: Chinese words, runs of letters, and the gaps between. Each distinct pre-token
is then turned into words once. Python sees only those that need respelling or splitting.
"""

from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textkin.arrays import Bools, Ints, keep_elements, offsets_of
from textkin.text.boilerplate.stripping import NO_BOILERPLATE, Boilerplate
from textkin.text.characters import GAP, HAN, LETTER, Characters, fold_texts
from textkin.text.chinese import Segmenter, banned_words, cutter, simplify_in_place, simplify_words
from textkin.text.cleaning.joining import join_characters, join_initials, skip_suffixes
from textkin.text.cleaning.steps import clean
from textkin.text.dictionary import phrases_of
from textkin.text.latin import split_letters
from textkin.text.pretokens import PreTokens, encode_pretokens
from textkin.text.tokens import LINE_BREAK, PAUSE, SENTENCE_END, Tokens

_CLEANING = (
    "nbsp",
    "escapes",
    "quoted-printable",
    "colour codes",
    "html",
    "addresses",
    "hyphenation",
    "radicals",
)
STEPS = (*_CLEANING, "joining", "line breaks", "as written")

_PHRASE = 0
# One line break is only a space, since mail is wrapped; so is the stop in "u.s" and "3.14".
_ENDS_SENTENCE = r"[。!?…\x{2029}]|\.\S?\s|\n[^\S\n]*\n|\r\r"
_JOINS_WORDS = r"^(?:[ \t\x00]*\r?\n?[ \t\x00]*|[-‐._·]\x00?)$"


@dataclass(frozen=True)
class Tokenizer:
    """A document's tokens depend on its text and these settings alone, so they can be reused."""

    segmenter: Segmenter = "builtin"
    dictionary: tuple[str, ...] = ()
    pretokenized: bool = False
    steps: tuple[str, ...] = STEPS  # stored with a model, which so goes on cutting texts as it learnt to
    boilerplate: Boilerplate = NO_BOILERPLATE

    def __call__(self, texts: pa.StringArray) -> Tokens:
        return self.boilerplate.strip(self.cut(texts))

    def cut(self, texts: pa.StringArray) -> Tokens:
        """Every word, boilerplate included."""
        if self.pretokenized:
            return _split_at_white_space(texts)
        characters = fold_texts(clean(texts, self.steps))
        if "joining" in self.steps:
            characters = join_characters(characters)
        pretokens = encode_pretokens(characters, self._find_starts(characters))
        words, word_codes, word_offsets = self._to_words(pretokens)
        return Tokens(words, *pretokens.expand(word_codes, word_offsets))

    def _find_starts(self, characters: Characters) -> Bools:
        """Where pre-tokens start. Chinese is cut in simplified characters, and users' phrases get a kind."""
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
            places, traditional = simplify_in_place(points, run_starts, run_ends)
            joins = "joining" in self.steps
            firsts = skip_suffixes(characters, run_starts, starts) if joins else run_starts
            cutter(self.segmenter, self.dictionary)(points, firsts, run_ends, starts)
            if joins:
                join_initials(characters, run_starts, starts)
            if "as written" in self.steps:
                points[places] = traditional
        return starts

    def _to_words(self, pretokens: PreTokens) -> tuple[pa.StringArray, Ints, Ints]:
        """The distinct words, and as codes and offsets the words of each distinct pre-token."""
        texts, kinds = pretokens.texts, pretokens.kinds
        is_ascii_word = pc.and_not(pc.string_is_ascii(texts), pc.match_substring(texts, "'"))
        is_plain = (kinds == HAN) | ((kinds == LETTER) & np.asarray(is_ascii_word))
        if banned := banned_words(self.dictionary):  # the hidden Markov model may have made one again
            is_plain &= ~np.asarray(pc.is_in(simplify_words(texts), pa.array(banned)))
        plain, gaps = np.flatnonzero(is_plain), np.flatnonzero(kinds == GAP)
        others = np.flatnonzero(~is_plain & (kinds != GAP))
        entry_of = phrases_of(self.dictionary).entry_of
        spelled = [
            split_letters(text) if kind == LETTER else list(text) if kind == HAN else [entry_of[text]]
            for text, kind in zip(texts.take(others).to_pylist(), kinds[others].tolist(), strict=True)
        ]
        marks = self._marks(texts.take(gaps))
        gaps, marks = gaps[np.asarray(marks.is_valid())], marks.drop_null()

        words = [texts.take(plain), marks, pa.array(chain.from_iterable(spelled), pa.string())]
        owners = np.concatenate([plain, gaps, np.repeat(others, list(map(len, spelled)) or 0)])
        encoded = pa.concat_arrays(words).dictionary_encode()
        codes = encoded.indices.to_numpy()[np.argsort(owners, kind="stable")]
        return encoded.dictionary, codes, offsets_of(np.bincount(owners, minlength=len(texts)))

    def _marks(self, gaps: pa.StringArray) -> pa.StringArray:
        """The mark that each gap stands for, or null."""
        marks = pc.if_else(pc.match_substring_regex(gaps, _ENDS_SENTENCE), SENTENCE_END, PAUSE)
        line_break = pa.scalar(LINE_BREAK if "line breaks" in self.steps else None, pa.string())
        joints = pc.if_else(pc.match_substring(gaps, "\n"), line_break, None)
        return pc.if_else(pc.match_substring_regex(gaps, _JOINS_WORDS), joints, marks)


def _split_at_white_space(texts: pa.StringArray) -> Tokens:
    split = pc.utf8_split_whitespace(texts)
    words = split.flatten()
    filled = pc.binary_length(words).to_numpy() > 0
    _, offsets = keep_elements(split.offsets.to_numpy(), filled)
    return Tokens.from_arrow(pa.ListArray.from_arrays(offsets.astype(np.int32), words.filter(filled)))
