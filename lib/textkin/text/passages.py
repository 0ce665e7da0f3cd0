"""The passages that a sample of documents repeats, and that look set apart from the text around them.

Everyday wording ("I would like to know") repeats too, but it is short, runs on into its sentence, comes
anywhere in a text, and is made of words that are also used in other ways.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from textkin.arrays import Bools, Floats, Ints, keep_elements, offsets_of, row_numbers
from textkin.text.boilerplate import (
    ANYWHERE,
    CLAUSE,
    CLOSING,
    MARK,
    NUMBER,
    OPENING,
    SHINGLE,
    SLOT,
    extend_keys,
    shapes_of,
)
from textkin.text.tokens import Tokens

# So many words are not the same by chance.
LONG_PASSAGE, _SENTENCE = 8, 20
_FEWEST_DOCUMENTS, _FEWEST_FOR_A_SLOT = 4, 3
_SMALLEST_SHARE, _SMALLEST_SHARE_IF_SHORT = 0.002, 0.01
# A shingle that spans a passage's edge is at least this many times rarer than those inside it.
_EDGE_RATIO = 3
_NEARLY_ALWAYS, _MOSTLY = 0.85, 0.5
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
    """The tokens of under 65,536 distinct documents, without their marks."""

    def __init__(self, tokens: Tokens, is_content: Bools) -> None:
        """`is_content` is in step with the tokens."""
        shapes = shapes_of(tokens.spellings)[tokens.codes]
        self.positions, self.offsets = keep_elements(tokens.offsets, shapes != MARK)
        self.count, self.documents = len(tokens), row_numbers(self.offsets)
        self.codes, self.shapes = tokens.codes[self.positions], shapes[self.positions]
        self.is_content = is_content[self.positions] & (self.shapes != NUMBER)
        is_edge = np.diff(self.positions, prepend=-2, append=-2) != 1
        is_edge[self.offsets] = True
        self.opens, self.closes = is_edge[:-1], is_edge[1:]

    def __len__(self) -> int:
        return len(self.codes)

    def spans(self, kind: np.uint64, firsts: Ints, lasts: Ints) -> Spans:
        keys = np.full(len(firsts), kind)
        for step in range(int((lasts - firsts).max(initial=-1)) + 1):
            goes_on = firsts + step <= lasts
            keys[goes_on] = extend_keys(keys[goes_on], self.shapes[firsts[goes_on] + step])
        return Spans(keys, firsts, lasts)

    @cached_property
    def shingles(self) -> Spans:
        """One for each word. Its key is 0 where the text ends too soon, or there are only numbers."""
        size = len(self)
        keys: Ints = np.full(size, ANYWHERE)
        padded = np.append(self.shapes, np.full(SHINGLE, NUMBER))
        has_word = np.zeros(size, bool)
        for step in range(SHINGLE):
            keys = extend_keys(keys, padded[step : step + size])
            has_word |= padded[step : step + size] != NUMBER
        firsts = np.arange(size)
        lasts = firsts + SHINGLE - 1
        return Spans(keys * (has_word & (lasts < self.offsets[1:][self.documents])), firsts, lasts)

    def frequencies(self, spans: Spans, floor: int) -> Ints:
        """For each span, how many documents have its key, or 0 if fewer than `floor` do."""
        keys = spans.keys >> _DOCUMENT_BITS
        pairs = np.sort(keys << _DOCUMENT_BITS | self.documents[spans.firsts].astype(np.uint64))
        listed = pairs[np.diff(pairs, prepend=np.uint64(0)) != 0] >> _DOCUMENT_BITS
        common, beyond = np.unique(
            listed[floor - 1 :][listed[floor - 1 :] == listed[: max(len(listed) - floor + 1, 0)]],
            return_counts=True,
        )
        if not len(common):
            return np.zeros(len(keys), np.int64)
        places = np.searchsorted(common, keys).clip(max=len(common) - 1)
        return (beyond[places] + floor - 1) * ((common[places] == keys) & (keys != 0))

    def carriers(self, spans: Spans) -> tuple[Ints, sparse.csr_array]:
        """Each span's place among the distinct keys, and keys x documents: who has each."""
        keys, places = np.unique(spans.keys, return_inverse=True)
        cells = np.ones(len(places), np.float32), (places, self.documents[spans.firsts])
        return places, sparse.csr_array(cells, shape=(len(keys), self.count)).sign()

    def covered_by(self, spans: Spans) -> Bools:
        depth = np.bincount(spans.firsts, minlength=len(self) + 1) - np.bincount(
            spans.lasts + 1, minlength=len(self) + 1
        )
        return np.cumsum(depth[:-1]) > 0

    def stretches(self, free: Bools, by_clause: bool) -> tuple[Ints, Ints]:
        """The first and last word of each unbroken stretch of free words."""
        is_edge = np.diff(free, prepend=False, append=False)
        is_edge[self.offsets] = True
        if by_clause:
            is_edge[:-1] |= self.opens
        return np.flatnonzero(free & is_edge[:-1]), np.flatnonzero(free & is_edge[1:])

    def longest(self, firsts: Ints, lasts: Ints) -> Ints:
        """For each document, the most words, numbers aside, in one of these stretches."""
        before = offsets_of(self.shapes != NUMBER)
        longest = np.zeros(self.count, np.int64)
        np.maximum.at(longest, self.documents[firsts], before[lasts + 1] - before[firsts])
        return longest


def find_passages(words: Words) -> tuple[Spans, Spans]:
    """The shingles of long passages; and those of short ones, or their whole keys."""
    shingles = words.shingles
    frequencies = words.frequencies(shingles, _floor(words, _SMALLEST_SHARE))
    inner, runs, firsts, lasts = _runs(words, frequencies)
    is_long = lasts - firsts + 1 >= LONG_PASSAGE
    # A long name, such as a minister's title, repeats too, but inside a sentence.
    is_apart = words.opens[firsts] & words.closes[lasts]
    is_apart |= np.isin(firsts, words.offsets) | np.isin(lasts + 1, words.offsets)
    long = shingles.where(inner[(is_long & (is_apart | (lasts - firsts + 1 >= _SENTENCE)))[runs]])

    brief = words.spans(ANYWHERE, firsts[~is_long], lasts[~is_long])
    starts, ends = words.stretches(np.ones(len(words), bool), by_clause=True)
    clauses = words.spans(CLAUSE, *(edge[ends - starts + 1 < SHINGLE] for edge in (starts, ends)))
    texts = np.flatnonzero(np.diff(words.offsets) >= SHINGLE)
    openings = words.spans(OPENING, words.offsets[texts], words.offsets[texts] + SHINGLE - 2)
    closings = words.spans(CLOSING, words.offsets[texts + 1] - SHINGLE + 1, words.offsets[texts + 1] - 1)
    short = Spans.join(brief, clauses, *(_whole(words, edges) for edges in (openings, closings)))
    short = short.where(words.frequencies(short, _floor(words, _SMALLEST_SHARE_IF_SHORT)) > 0)
    short = short.where(_is_set_apart(words, short, long))

    is_whole = short.lasts - short.firsts + 1 < SHINGLE
    parts = inner[np.isin(firsts, short.firsts[~is_whole])[runs]]
    # A key is removed wherever it is found, so it must hardly be found anywhere else.
    return (
        _mostly_here(long, frequencies),
        Spans.join(short.where(is_whole), _mostly_here(shingles.where(parts), frequencies)),
    )


def find_slots(words: Words, covered: Bools) -> tuple[Bools, Spans]:
    """The short clauses beside a passage; and the words that come only there, as a name under "Regards"."""
    firsts, lasts = words.stretches(~covered, by_clause=True)
    documents, lengths = words.documents[firsts], lasts - firsts + 1
    beside = np.append(covered, False)
    is_beside = (beside[firsts - 1] & (firsts > words.offsets[documents])) | (
        beside[lasts + 1] & (lasts + 1 < words.offsets[documents + 1])
    )
    is_minor = is_beside & (lengths < SHINGLE) & (lengths < words.longest(firsts, lasts)[documents])
    in_slot = words.covered_by(Spans(firsts, firsts, lasts).where(is_minor))
    inside = np.flatnonzero(in_slot)
    codes = words.codes[inside]
    share = np.bincount(codes)[codes] / np.bincount(words.codes[~covered])[codes]
    chosen = inside[(share >= _NEARLY_ALWAYS) & (words.shapes[inside] != NUMBER)]
    slots = words.spans(SLOT, chosen, chosen)
    return in_slot, slots.where(words.frequencies(slots, _FEWEST_FOR_A_SLOT) > 0)


def _floor(words: Words, share: float) -> int:
    return max(_FEWEST_DOCUMENTS, round(share * words.count))


def _runs(words: Words, frequencies: Ints) -> tuple[Ints, Ints, Ints, Ints]:
    """The common shingles that span no edge, the run that each is in, and each run's first and last word."""
    common = np.flatnonzero(frequencies)
    padded = np.append(frequencies, np.zeros(SHINGLE, np.int64))
    nearby = np.max([padded[common + shift] for shift in range(1 - SHINGLE, SHINGLE)], axis=0)
    inner = common[nearby <= _EDGE_RATIO * frequencies[common]]
    before, after = frequencies[inner[:-1]], frequencies[inner[1:]]
    goes_on = (np.diff(inner) <= SHINGLE) & (np.diff(words.documents[inner]) == 0)
    goes_on &= np.maximum(before, after) <= _EDGE_RATIO * np.minimum(before, after)
    starts, ends = np.append(True, ~goes_on)[: len(inner)], np.append(~goes_on, True)[: len(inner)]
    return inner, np.cumsum(starts) - 1, inner[starts], inner[ends] + SHINGLE - 1


def _whole(words: Words, edges: Spans) -> Spans:
    """Those in which no clause ends. The others are a shorter passage and the start of something else."""
    return edges.where(~words.closes[edges.firsts] & ~words.closes[edges.firsts + 1])


def _is_set_apart(words: Words, spans: Spans, long: Spans) -> Bools:
    """A short passage has a fixed place and a word of its own, or is one of the labels of a form."""
    places, carriers = words.carriers(spans)
    documents, sizes = words.documents[spans.firsts], carriers.sum(axis=1)

    def nearly_always(holds: Bools) -> Bools:
        return np.bincount(places, holds, len(sizes)) >= _NEARLY_ALWAYS * np.bincount(
            places, minlength=len(sizes)
        )

    is_placed = nearly_always(spans.firsts == words.offsets[documents])
    is_placed |= nearly_always(spans.lasts + 1 == words.offsets[documents + 1])
    is_delimited = nearly_always(words.opens[spans.firsts] & words.closes[spans.lasts])
    is_delimited &= nearly_always(_least(spans, (words.shapes == NUMBER).astype(float)) == 0)
    has_own_word = _has_own_word(words, spans, places)

    # The same words are a clause and an opening at once, which must not pass for two labels.
    _, once = np.unique(spans.firsts * is_delimited[places], return_index=True)
    others = words.carriers(Spans.join(spans.where(once[is_delimited[places[once]]]), long))[1]
    shared = (carriers @ others.T).tocoo()
    rows, columns = shared.coords
    overlaps = shared.data / np.maximum(sizes[rows], others.sum(axis=1)[columns])
    is_in_form = np.bincount(rows, overlaps >= _NEARLY_ALWAYS, len(sizes)) > 1
    return ((is_placed & has_own_word) | (is_delimited & is_in_form))[places]


def _has_own_word(words: Words, spans: Spans, places: Ints) -> Bools:
    """For each key, whether it holds most uses of one of its words."""
    uses = np.where(words.is_content, np.bincount(words.codes)[words.codes], np.inf)
    own = np.zeros(places.max(initial=-1) + 1, np.bool_)
    own[places] = np.bincount(places)[places] >= _MOSTLY * _least(spans, uses)
    return own


def _least(spans: Spans, values: Floats) -> Floats:
    """The least of each span's values."""
    places = np.minimum(spans.firsts[:, None] + np.arange(LONG_PASSAGE), spans.lasts[:, None])
    return values[places].min(axis=1)


def _mostly_here(shingles: Spans, frequencies: Ints) -> Spans:
    _, places, counts = np.unique(shingles.keys, return_inverse=True, return_counts=True)
    return shingles.where(counts[places] > _MOSTLY * frequencies[shingles.firsts])
