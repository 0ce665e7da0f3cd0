"""The words of a sample of documents as one array, and spans of them, for the search for boilerplate."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from textkin.arrays import Bools, Ints, keep_elements, offsets_of, row_numbers
from textkin.text.boilerplate.stripping import ANYWHERE, MARK, NUMBER, SHINGLE, extend_keys, hash_tokens
from textkin.text.tokens import Tokens

_DOCUMENT_BITS = np.uint64(16)


class Spans(NamedTuple):
    """Stretches of words, each from its first to its last, and the key that each is known by."""

    keys: Ints
    firsts: Ints
    lasts: Ints

    def where(self, chosen: Bools | Ints) -> Spans:
        return Spans(*(column[chosen] for column in self))

    @classmethod
    def join(cls, *parts: Spans) -> Spans:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class Words:
    """The tokens of under 65,536 distinct documents, without their marks.

    A word `opens` a clause if a mark or the start of its text comes before it, and likewise `closes` one.
    """

    def __init__(self, tokens: Tokens, is_content: Bools) -> None:
        """`is_content` is in step with the tokens."""
        hashes = hash_tokens(tokens.spellings)[tokens.codes]
        self.positions, self.offsets = keep_elements(tokens.offsets, hashes != MARK)
        self.count, self.documents = len(tokens), row_numbers(self.offsets)
        self.codes, self.hashes = tokens.codes[self.positions], hashes[self.positions]
        self.is_content = is_content[self.positions] & (self.hashes != NUMBER)
        is_edge = np.diff(self.positions, prepend=-2, append=-2) != 1
        is_edge[self.offsets] = True
        self.opens, self.closes = is_edge[:-1], is_edge[1:]
        self._words_before, self._clauses_before = offsets_of(self.hashes != NUMBER), offsets_of(self.opens)

    def __len__(self) -> int:
        return len(self.codes)

    def spans(self, kind: np.uint64, firsts: Ints, lasts: Ints) -> Spans:
        keys = np.full(len(firsts), kind)
        for step in range(int((lasts - firsts).max(initial=-1)) + 1):
            goes_on = firsts + step <= lasts
            keys[goes_on] = extend_keys(keys[goes_on], self.hashes[firsts[goes_on] + step])
        return Spans(keys, firsts, lasts)

    @cached_property
    def shingles(self) -> Spans:
        """One for each word. Its key is 0 where the text ends too soon, or there are only numbers."""
        size = len(self)
        keys: Ints = np.full(size, ANYWHERE)
        padded = np.append(self.hashes, np.full(SHINGLE, NUMBER))
        has_word = np.zeros(size, bool)
        for step in range(SHINGLE):
            keys = extend_keys(keys, padded[step : step + size])
            has_word |= padded[step : step + size] != NUMBER
        firsts = np.arange(size)
        lasts = firsts + SHINGLE - 1
        return Spans(keys * (has_word & (lasts < self.offsets[1:][self.documents])), firsts, lasts)

    def frequencies(self, spans: Spans, min_df: int) -> Ints:
        """For each span, how many documents have its key, or 0 if fewer than `min_df` do."""
        keys = spans.keys >> _DOCUMENT_BITS
        pairs = np.sort(keys << _DOCUMENT_BITS | self.documents[spans.firsts].astype(np.uint64))
        listed = pairs[np.diff(pairs, prepend=np.uint64(0)) != 0] >> _DOCUMENT_BITS  # once for each document
        # Nearly all keys are rare. A common one is still itself `min_df - 1` places further on.
        later = listed[min_df - 1 :]
        common, beyond = np.unique(later[later == listed[: len(later)]], return_counts=True)
        if not len(common):
            return np.zeros(len(keys), np.int64)
        places = np.searchsorted(common, keys).clip(max=len(common) - 1)
        return (beyond[places] + min_df - 1) * ((common[places] == keys) & (keys != 0))

    def incidence(self, spans: Spans) -> tuple[Ints, sparse.csr_array]:
        """Each span's place among the distinct keys, and keys x documents: which documents have each."""
        keys, places = np.unique(spans.keys, return_inverse=True)
        cells = np.ones(len(places), np.float32), (places, self.documents[spans.firsts])
        return places, sparse.csr_array(cells, shape=(len(keys), self.count)).sign()

    def covered_by(self, spans: Spans) -> Bools:
        lengths = spans.lasts - spans.firsts + 1
        offsets, covered = offsets_of(lengths), np.zeros(len(self), bool)
        covered[np.arange(offsets[-1]) + np.repeat(spans.firsts - offsets[:-1], lengths)] = True
        return covered

    def stretches(self, free: Bools, by_clause: bool) -> tuple[Ints, Ints]:
        """The first and last word of each unbroken stretch of free words."""
        is_edge = np.diff(free, prepend=False, append=False)
        is_edge[self.offsets] = True
        if by_clause:
            is_edge[:-1] |= self.opens
        return np.flatnonzero(free & is_edge[:-1]), np.flatnonzero(free & is_edge[1:])

    def lengths(self, firsts: Ints, lasts: Ints) -> Ints:
        """How many words, numbers aside, each of these stretches has."""
        return self._words_before[lasts + 1] - self._words_before[firsts]

    def marks_inside(self, firsts: Ints, lasts: Ints) -> Ints:
        return self._clauses_before[lasts + 1] - self._clauses_before[firsts + 1]

    def longest(self, firsts: Ints, lasts: Ints) -> Ints:
        """For each document, the length of its longest among these stretches."""
        longest = np.zeros(self.count, np.int64)
        np.maximum.at(longest, self.documents[firsts], self.lengths(firsts, lasts))
        return longest
