"""The passages that a sample of documents repeats, and that look set apart from the text around them.

Everyday wording ("I would like to know") repeats too, but it is short, runs on into its sentence, comes
anywhere in a text, and is made of words that are also used in other ways. Take this text:

    My card was declined abroad.  Best regards,  Sam Baker.  This message is confidential and may not be ...
    ^ the main clause             ^ short        ^ a slot    ^ long

A long passage is a run of common shingles, which are n-grams of four words. A short one needs more evidence.
A slot is a short clause beside a passage, whose words vary but come nowhere else.
"""

from typing import NamedTuple

import numpy as np

from textkin.arrays import Bools, Floats, Ints
from textkin.text.boilerplate.spans import Spans, Words
from textkin.text.boilerplate.stripping import ANYWHERE, CLAUSE, CLOSING, OPENING, SHINGLE, SLOT, SLOT_GLUE

# So many words are not the same by chance. Inside a sentence it takes more: a minister's title is long too.
_LONG, _LONG_IF_RARE, _LONG_ANYWHERE = 8, 12, 20
_FEWEST_DOCUMENTS, _FEWEST_FOR_A_SLOT = 4, 3
_SMALLEST_SHARE, _SMALLEST_SHARE_IF_SHORT = 0.002, 0.01
# A shingle that is half in a passage and half in the text is at least this many times rarer than one inside.
_EDGE_RATIO = 3
_NEARLY_ALWAYS, _MOSTLY = 0.85, 0.5
_LONGEST_SLOT = 4


class _Runs(NamedTuple):
    """Unbroken runs of common shingles."""

    shingles: Ints  # where each of the shingles starts
    of_shingles: Ints  # and which run it is in
    firsts: Ints  # each run's first word
    lasts: Ints


class Slots(NamedTuple):
    words: Spans
    glue: Spans  # the stop words and numbers that come among them


def find_passages(words: Words) -> tuple[Spans, Spans]:
    """The spans whose keys would remove the long passages, and the short ones."""
    frequencies = words.frequencies(words.shingles, _min_df(words, _SMALLEST_SHARE))
    runs, short_min_df = _find_runs(words, frequencies), _min_df(words, _SMALLEST_SHARE_IF_SHORT)

    def shingles_of(is_chosen: Bools) -> Spans:
        """A shingle is removed wherever it is found, so it must be found mostly in these runs."""
        shingles = words.shingles.where(runs.shingles[is_chosen[runs.of_shingles]])
        _, places, counts = np.unique(shingles.keys, return_inverse=True, return_counts=True)
        return shingles.where(counts[places] > _MOSTLY * frequencies[shingles.firsts])

    lengths = runs.lasts - runs.firsts + 1
    is_apart = (words.opens[runs.firsts] & words.closes[runs.lasts]) | (
        words.marks_inside(runs.firsts, runs.lasts) >= 2
    )
    is_apart |= np.isin(runs.firsts, words.offsets) | np.isin(runs.lasts + 1, words.offsets)
    is_rare = (
        np.bincount(runs.of_shingles, frequencies[runs.shingles] < short_min_df) > (lengths - SHINGLE) / 4
    )
    enough = np.where(is_rare, _LONG_IF_RARE, _LONG)
    long = shingles_of(lengths >= np.where(is_apart, enough, _LONG_ANYWHERE))

    brief_runs = words.spans(ANYWHERE, runs.firsts[lengths < _LONG], runs.lasts[lengths < _LONG])
    short = Spans.join(brief_runs, *_under_a_shingle(words))
    short = short.where(words.frequencies(short, short_min_df) > 0)
    short = short.where(_is_set_apart(words, short, long))
    is_run = short.lasts - short.firsts + 1 >= SHINGLE
    return long, Spans.join(short.where(~is_run), shingles_of(np.isin(runs.firsts, short.firsts[is_run])))


def find_minor_clauses(words: Words, covered: Bools) -> Spans:
    """The short clauses that are not covered, in texts that have a longer one."""
    firsts, lasts = words.stretches(~covered, by_clause=True)
    lengths = words.lengths(firsts, lasts)
    is_minor = (lengths <= _LONGEST_SLOT) & (lengths < words.longest(firsts, lasts)[words.documents[firsts]])
    return Spans(firsts, firsts, lasts).where(is_minor)


def find_slots(words: Words, covered: Bools, is_minor: Bools) -> Slots:
    """The words that come only in minor clauses that reach a passage."""
    firsts, lasts = words.stretches(covered | is_minor, by_clause=False)
    has_passage = np.bincount(
        np.searchsorted(firsts, np.flatnonzero(covered), "right") - 1, minlength=len(firsts)
    )
    inside = np.flatnonzero(words.covered_by(Spans(firsts, firsts, lasts).where(has_passage > 0)) & ~covered)
    codes = words.codes[inside]
    is_own = np.bincount(codes)[codes] >= _NEARLY_ALWAYS * np.bincount(words.codes[~covered])[codes]
    is_content = words.is_content[inside]
    found = (
        words.spans(kind, places, places)
        for kind, places in ((SLOT, inside[is_content & is_own]), (SLOT_GLUE, inside[~is_content]))
    )
    return Slots(*(spans.where(words.frequencies(spans, _FEWEST_FOR_A_SLOT) > 0) for spans in found))


def _min_df(words: Words, share: float) -> int:
    return max(_FEWEST_DOCUMENTS, round(share * words.count))


def _find_runs(words: Words, frequencies: Ints) -> _Runs:
    common = np.flatnonzero(frequencies)
    padded = np.append(frequencies, np.zeros(SHINGLE, np.int64))
    of_overlapping = np.max([padded[common + shift] for shift in range(1 - SHINGLE, SHINGLE)], axis=0)
    shingles = common[of_overlapping <= _EDGE_RATIO * frequencies[common]]
    before, after = frequencies[shingles[:-1]], frequencies[shingles[1:]]
    goes_on = (np.diff(shingles) <= SHINGLE) & (np.diff(words.documents[shingles]) == 0)
    goes_on &= np.maximum(before, after) <= _EDGE_RATIO * np.minimum(before, after)
    starts, ends = np.append(True, ~goes_on)[: len(shingles)], np.append(~goes_on, True)[: len(shingles)]
    return _Runs(shingles, np.cumsum(starts) - 1, shingles[starts], shingles[ends] + SHINGLE - 1)


def _under_a_shingle(words: Words) -> list[Spans]:
    """Every clause of up to three words, and each text's first and last three if they are in one clause."""
    firsts, lasts = words.stretches(np.ones(len(words), bool), by_clause=True)
    is_short = lasts - firsts + 1 < SHINGLE
    openers, closers = firsts[~is_short], lasts[~is_short]
    openers, closers = openers[np.isin(openers, words.offsets)], closers[np.isin(closers + 1, words.offsets)]
    return [
        words.spans(CLAUSE, firsts[is_short], lasts[is_short]),
        words.spans(OPENING, openers, openers + SHINGLE - 2),
        words.spans(CLOSING, closers - SHINGLE + 2, closers),
    ]


def _is_set_apart(words: Words, spans: Spans, long: Spans) -> Bools:
    """A short passage has a fixed place and a word of its own, or is one of the labels of a form."""
    places, incidence = words.incidence(spans)
    documents = words.documents[spans.firsts]

    def nearly_always(holds: Bools) -> Bools:
        """For each span, whether this holds of nearly all that have its key."""
        return (np.bincount(places, holds) >= _NEARLY_ALWAYS * np.bincount(places))[places]

    is_clause = nearly_always(words.opens[spans.firsts] & words.closes[spans.lasts])
    is_clause &= words.lengths(spans.firsts, spans.lasts) > 0
    is_at_edge = nearly_always(spans.firsts == words.offsets[documents])
    is_at_edge |= nearly_always(spans.lasts + 1 == words.offsets[documents + 1])
    main = _main_clauses(words, words.covered_by(Spans.join(long, spans.where(is_clause))))[documents]
    is_to_one_side = nearly_always((main >= 0) & (spans.firsts > main)) | nearly_always(spans.firsts < main)

    is_apart = is_clause & (is_at_edge | is_to_one_side)
    is_apart &= _greatest_share_of_uses(words, spans, is_clause) >= _MOSTLY
    # A span that runs on past a mark is a shorter passage and the start of something else.
    is_at_edge &= words.marks_inside(spans.firsts, spans.lasts) == 0
    is_apart |= is_at_edge & (_greatest_share_of_uses(words, spans, is_at_edge) >= _NEARLY_ALWAYS)

    # A form's labels come in the same texts. Each overlaps with itself, hence "more than one".
    others = words.incidence(Spans.join(spans.where(is_clause), long))[1]
    shared = (incidence @ others.T).tocoo()
    rows, columns = shared.coords
    overlaps = shared.data / np.maximum(incidence.sum(axis=1)[rows], others.sum(axis=1)[columns])
    is_in_form = np.bincount(rows, overlaps >= _NEARLY_ALWAYS, incidence.shape[0]) > 1
    return is_apart | (is_clause & is_in_form[places])


def _main_clauses(words: Words, covered: Bools) -> Ints:
    """Where each document's longest clause that is not covered starts, or -1."""
    firsts, lasts = words.stretches(~covered, by_clause=True)
    main = np.full(words.count, -1)
    firsts = firsts[words.lengths(firsts, lasts) == words.longest(firsts, lasts)[words.documents[firsts]]]
    np.maximum.at(main, words.documents[firsts], firsts)
    return main


def _greatest_share_of_uses(words: Words, spans: Spans, is_counted: Bools) -> Floats:
    """For each span: over its content words, the greatest share of a word's uses that counted spans hold."""
    inside = np.bincount(words.codes, words.covered_by(spans.where(is_counted)))
    shares = words.is_content * inside[words.codes] / np.bincount(words.codes)[words.codes]
    places = np.minimum(spans.firsts[:, None] + np.arange(_LONG), spans.lasts[:, None])
    return shares[places].max(axis=1, initial=0)
