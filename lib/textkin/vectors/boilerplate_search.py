"""Finding boilerplate: the repeated passages whose documents have nothing else in common."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from scipy import sparse

from textkin.arrays import Bools, Ints, keep_elements, row_numbers
from textkin.text.analyzer import NO_TERM, Analyzer
from textkin.text.boilerplate import Boilerplate
from textkin.text.passages import Spans, Words, find_passages, find_slots
from textkin.text.tokens import Tokens, join_words
from textkin.vectors.counts import count_codes
from textkin.vectors.vocabulary import inverse_frequency, weigh

_ROUNDS = 3
# A text with no stretch of this many words of its own is a near-copy: what it repeats is its content.
_SHORTEST_MESSAGE = 3
_MOST_COMPARED = 64
# The documents of a passage are alike when their mean cosine is this many times that of any two,
_ALIKE_RATIO = 2
# and exceeds it by this much. A long passage outweighs its text, so it stays only on clear evidence.
_ALIKE_MARGIN, _ALIKE_MARGIN_IF_LONG = 0.002, 0.01
_CHANCE_MARGIN = 0.25  # over the number of documents compared
_MOST_DESCRIBED, _SHOWN_WORDS = 5, 12


class Passage(NamedTuple):
    opening: str
    share: float  # of the documents


def find_boilerplate(
    sample: Tokens, analyzer: Analyzer, labels: Ints | None = None
) -> tuple[Boilerplate, list[Passage]]:
    """From distinct documents in random order. A passage that goes with a label is evidence, and stays."""
    layers: list[tuple[int, ...]] = []
    passages = []
    # One term for each word is near enough, and serves every round. A sentence's end may be added.
    term_of_word = np.full(len(sample.spellings) + 1, NO_TERM, np.int32)
    term_of_word[sample.codes] = analyzer(sample).codes
    for _ in range(_ROUNDS):
        terms = term_of_word[sample.codes]
        words = Words(sample, terms != NO_TERM)
        found = _search(words, terms[words.positions], labels)
        if not len(found.keys):
            break
        layers.append(tuple(np.unique(found.keys).tolist()))
        passages += _describe(sample, words, found)
        sample = Boilerplate((layers[-1],)).without_passages(sample)
    return Boilerplate(tuple(layers)), passages


def _search(words: Words, terms: Ints, labels: Ints | None) -> Spans:
    long, short = find_passages(words)
    candidates = Spans.join(long, short)
    if not len(candidates.keys):
        return candidates
    covered = words.covered_by(candidates)
    in_slot, slots = find_slots(words, covered)
    is_own = ~(covered | words.covered_by(slots))
    has_message = words.longest(*words.stretches(is_own, by_clause=False)) >= _SHORTEST_MESSAGE
    counts = count_codes(np.where(covered | in_slot, NO_TERM, terms), words.offsets, terms.max() + 1)
    idf = inverse_frequency(np.diff(counts.indptr), words.count, "sublinear")
    views = [weigh(counts.tocsr(), idf, "sublinear", normalize=True)]
    if labels is not None:
        views.append(count_codes(labels, np.arange(len(labels) + 1), labels.max() + 1).tocsr())

    def wrappers(spans: Spans, margin: float) -> Spans:
        places, carriers = words.carriers(spans)
        is_wrapper = carriers @ has_message > carriers.sum(axis=1) / 2
        for vectors in views:
            is_wrapper &= ~_are_alike(carriers, vectors, margin)
        return spans.where(is_wrapper[places])

    found = Spans.join(
        wrappers(long, _ALIKE_MARGIN_IF_LONG),
        wrappers(short, _ALIKE_MARGIN),
    )
    has_passage = np.bincount(words.documents[found.firsts], minlength=words.count) > 0
    return Spans.join(found, wrappers(slots.where(has_passage[words.documents[slots.firsts]]), _ALIKE_MARGIN))


def _are_alike(carriers: sparse.csr_array, vectors: sparse.csr_array, margin: float) -> Bools:
    """For each row of `carriers`, whether its documents are clearly nearer to each other than any two are."""
    ranks = np.arange(carriers.nnz) - carriers.indptr[row_numbers(carriers.indptr)]
    kept, offsets = keep_elements(carriers.indptr, ranks < _MOST_COMPARED)
    groups = sparse.csr_array((carriers.data[kept], carriers.indices[kept], offsets), carriers.shape)
    groups = sparse.vstack([groups, np.ones((1, vectors.shape[0]))], "csr")
    sizes = groups @ (np.diff(vectors.indptr) > 0)
    # The square length of a sum of unit vectors is their number, plus the cosine of every ordered pair.
    cosines = ((groups @ vectors).power(2).sum(axis=1) - sizes) / np.maximum(sizes * (sizes - 1), 1)
    usual, margins = cosines[-1], margin + _CHANCE_MARGIN / np.maximum(sizes, 1)
    # Of a few classes, no group can be several times as alike as usual.
    return (cosines > np.maximum(min(_ALIKE_RATIO * usual, (1 + usual) / 2), usual + margins))[:-1]


def _describe(sample: Tokens, words: Words, found: Spans) -> list[Passage]:
    """How the commonest passages begin. Their wording varies, so each is known by its commonest key."""
    firsts, lasts = words.stretches(words.covered_by(found), by_clause=False)
    places, carriers = words.carriers(found)
    ranks = np.argsort(np.argsort(-carriers.sum(axis=1), kind="stable"))
    kinds = np.full(len(firsts), len(ranks))
    np.minimum.at(kinds, np.searchsorted(firsts, found.firsts, "right") - 1, ranks[places])
    passages = []
    for kind, _ in Counter(kinds.tolist()).most_common(_MOST_DESCRIBED):
        chosen = np.flatnonzero(kinds == kind)
        typical = chosen[np.argsort((lasts - firsts)[chosen], kind="stable")[len(chosen) // 2]]
        spelled = sample.spellings.take(words.codes[firsts[typical] : lasts[typical] + 1]).to_pylist()
        opening = join_words(spelled[:_SHOWN_WORDS]) + "…" * (len(spelled) > _SHOWN_WORDS)
        passages.append(Passage(opening, len(set(words.documents[firsts[chosen]])) / words.count))
    return passages
