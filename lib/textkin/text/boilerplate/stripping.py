"""Passages that wrap many texts, such as footers and the labels of a form: taking them out of tokens.

A passage is kept as the hashes of its word n-grams, in which all numbers are alike. So a model holds none of
its wording, and a footer is known whatever its date, its punctuation or its line breaks.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textkin.arrays import MIXER, Bools, Ints, string_bytes, sum_rows
from textkin.compiling import loop, step
from textkin.text.hashing import hash_words
from textkin.text.tokens import LINE_BREAK, PAUSE, SENTENCE_END, Tokens

SHINGLE = 4  # words
# A key begins as one of these, which says where its n-gram counts. Only a shingle counts anywhere.
ANYWHERE, CLAUSE, OPENING, CLOSING, SLOT, SLOT_GLUE = (np.uint64(kind) for kind in range(1, 7))
# What `hash_tokens` gives for punctuation and for numbers.
MARK, NUMBER = np.uint64(0), np.uint64(1)

_FILTER_BITS = 16


def hash_tokens(words: pa.Array) -> Ints:
    """A hash of each word, which is the same for all that hold a digit."""
    data, offsets = string_bytes(words)
    digits = sum_rows((data >= ord("0")) & (data <= ord("9")), offsets)
    hashes = np.where(digits > 0, NUMBER, hash_words(words))
    return np.where(pc.is_in(words, pa.array([PAUSE, SENTENCE_END, LINE_BREAK])), MARK, hashes)


@dataclass(frozen=True)
class Boilerplate:
    """Keys in order, in a layer for each round of the search. A passage may show once another is gone."""

    layers: tuple[tuple[int, ...], ...] = ()

    def strip(self, tokens: Tokens) -> Tokens:
        """The tokens with a sentence's end in place of each passage, and without line breaks."""
        tokens = self.without_passages(tokens)
        line_break = pc.index(tokens.spellings, LINE_BREAK).as_py()
        return tokens if line_break < 0 else _without(tokens, tokens.codes == line_break, -1)

    def without_passages(self, tokens: Tokens) -> Tokens:
        return self._search(tokens, None)[0] if self.layers else tokens

    def covers(self, tokens: Tokens) -> Bools:
        """Which of the tokens are boilerplate."""
        count = len(tokens.codes)
        _, kept = self._search(tokens, np.arange(count, dtype=tokens.codes.dtype))
        return np.bincount(kept, minlength=count)[:count] == 0

    def _search(self, tokens: Tokens, places: Ints | None) -> tuple[Tokens, Any]:
        """What is left of the tokens, and of any `places`, which number them."""
        count = len(tokens.codes)
        if pc.index(tokens.spellings, SENTENCE_END).as_py() < 0:
            tokens = replace(tokens, spellings=pa.concat_arrays([tokens.spellings, pa.array([SENTENCE_END])]))
        hashes, end = hash_tokens(tokens.spellings), pc.index(tokens.spellings, SENTENCE_END).as_py()
        for keys, has_key in self._tables:
            covered = np.zeros(len(tokens.codes), bool)
            _cover(tokens.codes, tokens.offsets, hashes, keys, has_key, covered)
            if places is not None:
                places = _without(replace(tokens, codes=places), covered, count).codes
            tokens = _without(tokens, covered, end)
        return tokens, places

    @cached_property
    def _tables(self) -> list[tuple[Ints, Bools]]:
        """Each layer's keys, and a bitmap of their first bits, which spares nearly every search."""
        tables: list[tuple[Ints, Bools]] = []
        for layer in self.layers:
            keys, has_key = np.array(layer, np.uint64), np.zeros(1 << _FILTER_BITS, bool)
            has_key[keys >> 64 - _FILTER_BITS] = True
            tables.append((keys, has_key))
        return tables


NO_BOILERPLATE = Boilerplate()


def _without(tokens: Tokens, dropped: Bools, separator: int) -> Tokens:
    codes, offsets = np.empty_like(tokens.codes), np.zeros_like(tokens.offsets)
    _drop(tokens.codes, tokens.offsets, dropped, separator, codes, offsets)
    return Tokens(tokens.spellings, codes[: offsets[-1]], offsets)


@loop
def _drop(codes: Ints, offsets: Ints, dropped: Bools, separator: int, kept: Ints, kept_offsets: Ints) -> None:
    """Unless it is negative, `separator` stands for each stretch that is dropped from inside a text."""
    count = np.uint64(0)
    for text in range(1, len(offsets)):
        is_due = False
        for at in range(np.uint64(offsets[text - 1]), np.uint64(offsets[text])):
            if dropped[at]:
                is_due = separator >= 0 and np.int64(count) > kept_offsets[text - 1]
                continue
            if is_due:
                kept[count], count, is_due = separator, count + np.uint64(1), False
            kept[count], count = codes[at], count + np.uint64(1)
        kept_offsets[text] = count


@loop
def _cover(codes: Ints, offsets: Ints, hashes: Ints, keys: Ints, has_key: Bools, covered: Bools) -> None:
    for text in range(1, len(offsets)):
        start, end = offsets[text - 1], offsets[text]
        if _cover_passages(codes, start, end, hashes, keys, has_key, covered):
            for by_clause in (True, False):
                _cover_slots(codes, start, end, by_clause, hashes, keys, has_key, covered)
            for at in range(start + 1, end):  # a passage's own punctuation
                covered[at] |= covered[at - 1] and hashes[codes[at]] == MARK


@step
def _cover_passages(
    codes: Ints, start: int, end: int, hashes: Ints, keys: Ints, has_key: Bools, covered: Bools
) -> bool:
    """a to d are the last four words, and `at_a` to `at_d` their positions."""
    a = b = c = d = MARK
    at_a = at_b = at_c = at_d = clause_start = start
    words, clause_words, clause, is_found = 0, 0, CLAUSE, False
    for at in range(start, end + 1):
        word = hashes[np.uint64(codes[np.uint64(at)])] if at < end else MARK
        if word == MARK:
            if 0 < clause_words < SHINGLE and _has(keys, has_key, clause):
                is_found = _mark(covered, clause_start, at)
            clause_words, clause, clause_start = 0, CLAUSE, at + 1
            continue
        a, b, c, d, at_a, at_b, at_c, at_d = b, c, d, word, at_b, at_c, at_d, at
        words, clause_words, clause = words + 1, clause_words + 1, _extend(clause, word)
        if words >= SHINGLE and _has(keys, has_key, _extend(_extend(_extend(_extend(ANYWHERE, a), b), c), d)):
            is_found = _mark(covered, at_a, at + 1)
        if words == SHINGLE - 1 and _has(keys, has_key, _extend(_extend(_extend(OPENING, b), c), d)):
            is_found = _mark(covered, start, at + 1)
    if words >= SHINGLE - 1 and _has(keys, has_key, _extend(_extend(_extend(CLOSING, b), c), d)):
        is_found = _mark(covered, at_b, end)
    return is_found


@step
def _cover_slots(
    codes: Ints,
    start: int,
    end: int,
    by_clause: bool,
    hashes: Ints,
    keys: Ints,
    has_key: Bools,
    covered: Bools,
) -> None:
    """Covers what fills a passage's blanks, such as a name and a date.

    That is a clause of slot words and glue; and then a whole stretch of glue, unless it is a lone number,
    which may be an error code.
    """
    first, slot_words, glue, others = start, 0, 0, 0
    for at in range(start, end + 1):
        if at == end or covered[at] or (by_clause and hashes[codes[at]] == MARK):
            by_number = (at < end and hashes[codes[at]] == NUMBER) or (
                first > start and hashes[codes[first - 1]] == NUMBER
            )
            if not others and (slot_words or (glue + by_number > 1 and not by_clause)):
                _mark(covered, first, at)
            first, slot_words, glue, others = at + 1, 0, 0, 0
        elif not others and hashes[codes[at]] != MARK:
            if _has(keys, has_key, _extend(SLOT, hashes[codes[at]])):
                slot_words += 1
            elif _has(keys, has_key, _extend(SLOT_GLUE, hashes[codes[at]])):
                glue += 1
            else:
                others += 1


@step
def _mark(covered: Bools, start: int, end: int) -> bool:
    for at in range(start, end):
        covered[at] = True
    return True


@step
def _extend(key: np.uint64, word: np.uint64) -> np.uint64:
    return (key ^ key >> np.uint64(29)) * MIXER + word * MIXER


def extend_keys(keys: Ints, hashes: Ints) -> Ints:
    """The keys of n-grams, each with one more word."""
    return _extend.py_func(keys, hashes)  # type: ignore[attr-defined]


@step
def _has(keys: Ints, has_key: Bools, key: np.uint64) -> bool:
    if not has_key[key >> np.uint64(64 - _FILTER_BITS)]:
        return False
    low, high = 0, len(keys) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if keys[middle] < key else (low, middle)
    return keys[low] == key
