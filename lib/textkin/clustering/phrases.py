"""The short phrases of a cluster's own texts that could be its name, best first."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from textkin.arrays import MIXER, Bools, Floats, Ints, row_numbers
from textkin.clustering.keywords import are_unreadable
from textkin.text.analyzer import NO_TERM
from textkin.text.hashing import hash_words
from textkin.text.tokens import Tokens
from textkin.vectors.vectorizer import Vectorizer

_MOST_TOKENS, _MOST_TERMS, _MOST_STOP_WORDS = 5, 4, 2
# The stop words that may end a phrase: "top up", "charged twice", "ne marche pas".
_PARTICLES = ["up", "out", "off", "down", "back", "away", "twice", "pas"]
# A phrase is built around a keyword that has at least this share of the first one's weight.
_LEAST_ANCHOR = 0.3
_FREQUENCY_EXPONENT, _EXCLUSIVITY_EXPONENT, _FRAGMENT_PENALTY = 0.5, 0.3, 0.7
# Two terms read best: one is vague, and each word past two narrows the name.
_LONE_WORD_FACTOR, _TERMS_EXPONENT, _STOP_WORD_FACTOR = 0.42, 0.5, 0.88
# In a small cluster, two texts may well share a phrase by chance.
_CHANCE_USERS = 1.5
_SHORTLIST = 100


class Phrase(NamedTuple):
    wordings: list[tuple[str, ...]]  # the words of each form that it has, the commonest first
    identity: int  # the same for the same terms in any order
    score: float
    share: float  # of the cluster's documents, those that have it


@dataclass(frozen=True)
class _Roles:
    """What each token can be in a phrase."""

    is_term: Bools
    is_barrier: Bools  # a mark, or a word of a byline
    is_number: Bools
    is_particle: Bools
    is_negator: Bools
    is_negated: Bools
    hashes: Ints  # of its term or particle, or 0
    weights: Floats  # as a keyword of its document's cluster


class _Spans(NamedTuple):
    starts: Ints
    lengths: Ints
    keys: Ints  # the same for the same terms in the same order
    identities: Ints
    weights: Floats
    terms: Ints


class Phrases:
    """`tokens` has a document for each sampled member, and `clusters` says whose. `keywords` weighs terms.

    A phrase scores by the weight of its keywords and by how many members use it. It loses where other
    clusters use it too, and where it is mostly a part of a longer phrase.
    """

    def __init__(
        self, tokens: Tokens, clusters: Ints, keywords: sparse.csr_array, vectorizer: Vectorizer
    ) -> None:
        self._tokens, documents = tokens, row_numbers(tokens.offsets)
        roles = _roles(tokens, clusters[documents], keywords, vectorizer)
        spans = _spans(roles, documents)
        owners = clusters[documents[spans.starts]]
        in_cluster = spans.keys * MIXER + owners.astype(np.uint64)
        order = np.argsort(in_cluster, kind="stable")
        self._spans, owners = _Spans(*(each[order] for each in spans)), owners[order]
        is_first = np.append(True, np.diff(in_cluster[order]) != 0)[: len(order)]
        firsts, phrase_of = np.flatnonzero(is_first), np.cumsum(is_first) - 1
        self._offsets = np.append(firsts, len(order))

        users = np.unique(phrase_of << 32 | documents[self._spans.starts], return_counts=True)[0]
        users = np.bincount(users >> 32, minlength=len(firsts))
        owners = owners[firsts]
        self._shares = users / np.bincount(clusters)[owners]
        scores = self._score(phrase_of, users, np.append(False, roles.is_number)[self._spans.starts])
        ranked = np.lexsort((self._spans.keys[firsts], -scores, owners))
        self._ranked, self._scores = ranked[scores[ranked] > 0], scores
        self._bounds = np.searchsorted(owners[self._ranked], np.arange(keywords.shape[0] + 1))

    def of(self, cluster: int) -> Iterator[Phrase]:
        """Best first. They are put into words only as they are asked for."""
        start, end = self._bounds[cluster : cluster + 2]
        spans, words, codes = self._spans, self._tokens.words, self._tokens.codes
        for phrase in self._ranked[start:end][:_SHORTLIST].tolist():
            uses = slice(*self._offsets[phrase : phrase + 2])
            forms = Counter(
                tuple(words[code] for code in codes[first : first + length].tolist())
                for first, length in zip(spans.starts[uses], spans.lengths[uses], strict=True)
            )
            wordings = sorted(forms, key=lambda form: (-forms[form], len(form), form))
            yield Phrase(
                wordings, int(spans.identities[uses.start]), self._scores[phrase], self._shares[phrase]
            )

    def _score(self, phrase_of: Ints, users: Ints, follows_number: Bools) -> Floats:
        spans, firsts, uses = self._spans, self._offsets[:-1], np.diff(self._offsets)
        longer = _commonest_extension(spans, users[phrase_of])
        # A use that no other document has is no sign of a longer phrase. After a number comes its unit.
        is_part = np.maximum((longer - 1) / (users - 1).clip(1)[phrase_of], follows_number).clip(0, 1)
        inside_longer = np.bincount(phrase_of, is_part)
        lengths = np.bincount(phrase_of, spans.lengths) / uses
        same_phrase = np.unique(spans.keys[firsts], return_inverse=True)[1]
        exclusivity = self._shares / np.bincount(same_phrase, self._shares)[same_phrase]
        frequency = self._shares * (users - _CHANCE_USERS).clip(0.05) / users
        return (
            spans.weights[firsts]
            * frequency**_FREQUENCY_EXPONENT
            * exclusivity**_EXCLUSIVITY_EXPONENT
            * (1 - _FRAGMENT_PENALTY * inside_longer / uses)
            * _STOP_WORD_FACTOR ** (lengths - spans.terms[firsts])
            * spans.terms[firsts].clip(2) ** -_TERMS_EXPONENT
            * np.where(lengths == 1, _LONE_WORD_FACTOR, 1)
            * ((lengths <= _MOST_TOKENS) & (spans.terms[firsts] <= _MOST_TERMS))
        )


def _roles(tokens: Tokens, clusters: Ints, keywords: sparse.csr_array, vectorizer: Vectorizer) -> _Roles:
    analyzer, words, codes = vectorizer.analyzer, tokens.spellings, tokens.codes
    terms = replace(analyzer, short_text=0)(tokens)
    is_term, term_codes = terms.codes != NO_TERM, terms.codes
    indices = np.append(vectorizer.vocabulary.indices(terms.names), NO_TERM)[term_codes]
    weights, is_keyword = np.zeros(len(codes)), np.isin(indices, keywords.indices)
    if is_keyword.any():
        weights[is_keyword] = keywords.sorted_indices()[clusters[is_keyword], indices[is_keyword]]

    def among(listed: Iterable[str]) -> Bools:
        return np.asarray(pc.is_in(terms.simplified, pa.array(listed, pa.string())))[codes]

    is_particle = among(_PARTICLES) & ~is_term
    hashes = np.append(hash_words(terms.names), np.uint64(0))[term_codes]
    is_barrier = np.asarray(pc.utf8_is_space(words)) | are_unreadable(words)
    is_stopped = among(analyzer.user_stop_words)
    return _Roles(
        is_term,
        is_barrier[codes] | is_stopped,
        np.asarray(pc.match_substring_regex(words, r"^[\d.,]+$"))[codes],
        is_particle,
        among({*chain.from_iterable(analyzer.negators.values())}),
        np.asarray(pc.not_equal(terms.word_of_reading.take(terms.readings), words.take(codes))),
        np.where(is_particle, hash_words(words)[codes], hashes),
        weights,
    )


def _spans(roles: _Roles, documents: Ints) -> _Spans:
    """Each run of tokens that reads as a phrase and holds a leading keyword.

    They go one token past the longest name, to show which phrases are only the start of something.
    """
    is_edge = roles.is_term & ~roles.is_number
    starts = np.flatnonzero((is_edge | roles.is_negator) & ~roles.is_negated & ~roles.is_barrier)
    near_anchor = np.cumsum(np.append(0, roles.weights >= _LEAST_ANCHOR))
    starts = starts[near_anchor[np.minimum(starts + _MOST_TOKENS + 1, len(documents))] > near_anchor[starts]]
    goes_on = np.append(~roles.is_barrier[1:] & (documents[1:] == documents[:-1]), False)
    keys, identities = np.zeros((2, len(starts)), np.uint64)
    weights, terms, negations = np.zeros(len(starts)), *np.zeros((2, len(starts)), np.int64)
    found = []
    for length in range(1, _MOST_TOKENS + 2):
        lasts = starts + length - 1
        hashes = roles.hashes[lasts].astype(np.uint64)
        is_repeat = np.any([roles.hashes[lasts - back] == hashes for back in range(1, length)], axis=0)
        keys, identities = (
            np.where(hashes, keys * MIXER + hashes, keys).astype(np.uint64),
            identities + hashes,
        )
        weights, terms = weights + roles.weights[lasts] * ~is_repeat, terms + roles.is_term[lasts]
        negations = negations + roles.is_negated[lasts]
        is_phrase = (
            (
                is_edge[lasts]
                | (roles.is_number[lasts] & (roles.weights[lasts] > 0))
                | (roles.is_particle[lasts] & roles.is_term[lasts - 1])
            )
            & (roles.is_term[starts] | (negations > 0))
            & (near_anchor[lasts + 1] > near_anchor[starts])
        )
        spans = _Spans(starts, np.full(len(starts), length), keys, identities, weights, terms)
        found.append([each[is_phrase] for each in spans])
        kept = goes_on[lasts] & (length - terms <= _MOST_STOP_WORDS)
        starts, keys, identities, weights, terms, negations = (
            each[kept] for each in (starts, keys, identities, weights, terms, negations)
        )
    return _Spans(*map(np.concatenate, zip(*found, strict=True)))


def _commonest_extension(spans: _Spans, users: Ints) -> Ints:
    """For each span, how many documents have the commonest longer phrase that it lies in."""
    longest = _MOST_TOKENS + 1
    # By where they start: the most users of a span that covers the one of this length.
    covering, found = np.zeros(spans.starts.max(initial=0) + longest + 1, np.int32), np.zeros_like(users)
    for length in range(longest, 0, -1):
        rows = np.flatnonzero(spans.lengths == length)
        starts = spans.starts[rows]
        found[rows] = covering[starts]
        covering[starts] = np.maximum(covering[starts], users[rows])
        covering[1:] = np.maximum(covering[1:], covering[:-1])
    return found
