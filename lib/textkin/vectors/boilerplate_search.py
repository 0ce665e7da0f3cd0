"""Finding boilerplate: the repeated passages whose documents have nothing else in common."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from textkin.arrays import Bools, Ints, keep_elements, offsets_of, row_numbers, sum_rows
from textkin.text.analyzer import NO_TERM, Analyzer
from textkin.text.boilerplate.passages import find_minor_clauses, find_passages, find_slots
from textkin.text.boilerplate.spans import Spans, Words
from textkin.text.boilerplate.stripping import Boilerplate
from textkin.text.chinese import simplify_words
from textkin.text.tokens import Tokens, join_words
from textkin.vectors.counts import count_codes
from textkin.vectors.vocabulary import tfidf

_ROUNDS = 3
# A text with no stretch of this many words of its own is a near-copy: what it repeats is its content.
_SHORTEST_MESSAGE = 3
_MOST_COMPARED = 64
# The documents of a passage are alike when their mean cosine is this many times that of any two,
_ALIKE_RATIO = 2
# and exceeds it by this much. A long passage outweighs its text, so it stays only on clear evidence.
_ALIKE_MARGIN, _ALIKE_MARGIN_IF_LONG = 0.002, 0.01
_CHANCE_MARGIN = 0.25  # over the number of documents compared
_SIGNIFICANCE = 1e-4
_NEARLY_ALL = 0.8
_ENDS_COMPARED, _PERMUTATIONS, _TOPIC_RATIO = 6, 10, 1.2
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
    is_listed = np.asarray(
        pc.is_in(simplify_words(sample.spellings), pa.array(analyzer.dictionary, pa.string()))
    )
    for _ in range(_ROUNDS):
        terms = term_of_word[sample.codes]
        words = Words(sample, terms != NO_TERM)
        found = _search(words, terms[words.positions], is_listed[words.codes], labels)
        if not len(found.keys):
            break
        layers.append(tuple(np.unique(found.keys).tolist()))
        passages += _describe(sample, words, found)
        sample = Boilerplate((layers[-1],)).without_passages(sample)
    return Boilerplate(tuple(layers)), passages


def _search(words: Words, terms: Ints, is_listed: Bools, labels: Ints | None) -> Spans:
    """For each word, `terms` has its term and `is_listed` whether the user's dictionary has it."""
    long, short = find_passages(words)
    if not len(long.keys) + len(short.keys):
        return long
    covered = words.covered_by(Spans.join(long, short))
    is_minor = words.covered_by(find_minor_clauses(words, covered))
    slots = find_slots(words, covered, is_minor)
    is_own = ~covered & ~words.covered_by(slots.words)
    has_message = words.longest(*words.stretches(is_own, by_clause=False)) >= _SHORTEST_MESSAGE
    # The names and times around a passage would make all its texts look alike.
    message = np.where(is_own & ~is_minor & words.is_content, terms, NO_TERM)
    vectors = tfidf(count_codes(message, words.offsets, int(terms.max(initial=0)) + 1))
    listed_before = offsets_of(is_listed)

    def only_boilerplate(spans: Spans, margin: float) -> Spans:
        places, incidence = words.incidence(spans)
        is_boilerplate = incidence @ has_message > incidence.sum(axis=1) / 2
        is_boilerplate &= ~_are_alike(incidence, vectors, margin)
        if labels is not None:
            is_boilerplate &= ~_go_with_a_label(incidence, labels)
        has_listed = listed_before[spans.lasts + 1] > listed_before[spans.firsts]
        return spans.where(is_boilerplate[places] & ~has_listed)

    def beside(found: Spans, spans: Spans) -> Spans:
        return spans.where(np.isin(words.documents[spans.firsts], words.documents[found.firsts]))

    found = Spans.join(only_boilerplate(long, _ALIKE_MARGIN_IF_LONG), only_boilerplate(short, _ALIKE_MARGIN))
    candidates = words.incidence(Spans.join(long, short))[1]
    variants = candidates[candidates.sum(axis=1) < _NEARLY_ALL * words.count]
    # Where each text has one of several passages, either those are footers and the rest is the message, or
    # they are the messages and the rest is names.
    if (variants.sum(axis=0) > 0).mean() >= _NEARLY_ALL and not _has_topics(message, words.offsets):
        places, incidence = words.incidence(found)
        return found.where(incidence.sum(axis=1)[places] >= _NEARLY_ALL * words.count)
    return Spans.join(
        found, only_boilerplate(beside(found, slots.words), _ALIKE_MARGIN), beside(found, slots.glue)
    )


def _are_alike(incidence: sparse.csr_array, vectors: sparse.csr_array, margin: float) -> Bools:
    """For each row of `incidence`, whether its documents are clearly more alike than two at random."""
    ranks = np.arange(incidence.nnz) - incidence.indptr[row_numbers(incidence.indptr)]
    kept, offsets = keep_elements(incidence.indptr, ranks < _MOST_COMPARED)
    groups = sparse.csr_array((incidence.data[kept], incidence.indices[kept], offsets), incidence.shape)
    groups = sparse.vstack([groups, np.ones((1, vectors.shape[0]))], "csr")
    sizes = groups @ (np.diff(vectors.indptr) > 0)
    # The square length of a sum of unit vectors is their number, plus the cosine of every ordered pair.
    cosines = ((groups @ vectors).power(2).sum(axis=1) - sizes) / np.maximum(sizes * (sizes - 1), 1)
    usual, margins = cosines[-1], margin + _CHANCE_MARGIN / np.maximum(sizes, 1)
    return (cosines > np.maximum(_ALIKE_RATIO * usual, usual + margins))[:-1]


def _go_with_a_label(incidence: sparse.csr_array, labels: Ints) -> Bools:
    """For each row of `incidence`, whether a binomial test finds any class too common among its documents."""
    from scipy.special import bdtrc

    classes = count_codes(labels, np.arange(len(labels) + 1), int(labels.max(initial=0)) + 1)
    seen = (incidence @ classes).tocoo()
    rows, columns = seen.coords
    priors = classes.sum(axis=0) / max(classes.sum(), 1)
    p_values = bdtrc(seen.data - 1, seen.sum(axis=1)[rows].astype(int), priors[columns])
    return np.bincount(rows, p_values * classes.shape[1] < _SIGNIFICANCE, incidence.shape[0]) > 0


def _has_topics(terms: Ints, offsets: Ints) -> bool:
    """Whether the terms that begin a text say anything of those that end it, by a permutation test."""
    positions, offsets = keep_elements(offsets, terms != NO_TERM)
    rows, lengths = row_numbers(offsets), np.diff(offsets)
    # A name that many texts have in full, such as New York City, counts once.
    signatures = sum_rows(terms[positions].astype(np.int64) ** 3, offsets)
    is_first = np.zeros(len(lengths), bool)
    is_first[np.unique(signatures, return_index=True)[1]] = True
    ranks, width = np.arange(len(rows)) - offsets[rows], int(terms.max(initial=0)) + 1
    window = np.minimum(lengths // 3 * is_first, _ENDS_COMPARED)[rows]
    beginnings, ends = (
        count_codes(np.where(is_near, terms[positions], NO_TERM), offsets, width).sign()
        for is_near in (ranks < window, ranks >= lengths[rows] - window)
    )
    rarities = [np.maximum(side.sum(axis=0), 1) ** -0.5 for side in (beginnings, ends)]

    def repeated_pairs(shift: int) -> float:
        pairs = (beginnings.T @ ends.tocsr()[np.roll(np.arange(len(lengths)), shift)]).tocoo()
        return float(pairs.data * (pairs.data - 1) @ (rarities[0][pairs.row] * rarities[1][pairs.col]))

    own, *by_chance = map(repeated_pairs, range(1 + _PERMUTATIONS))
    return bool(own > _TOPIC_RATIO * np.mean(by_chance) + 3 * np.std(by_chance))


def _describe(sample: Tokens, words: Words, found: Spans) -> list[Passage]:
    """How the commonest passages begin. Their wording varies, so each is known by its commonest key."""
    found = found.where(words.is_content[found.firsts] | (found.lasts > found.firsts))
    firsts, lasts = words.stretches(words.covered_by(found), by_clause=False)
    places, incidence = words.incidence(found)
    ranks = np.argsort(np.argsort(-incidence.sum(axis=1), kind="stable"))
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
