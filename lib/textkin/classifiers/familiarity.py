"""Whether a model knows enough of a document to label it: its vocabulary coverage, or *known share*.

A vector has unit length however little of its text is known, and a model then answers with its largest class.
So coverage is measured on the counts, and only on *content* features: terms, and the Chinese characters that
are in no stop word. Any text at all may share a stop word, a digit or a comma with the training ones.
"""

from collections.abc import Sequence
from functools import cache
from string import ascii_lowercase

import numpy as np
import pyarrow as pa

from textkin.arrays import Bools, Floats, Ints
from textkin.text.analyzer import NO_TERM
from textkin.text.hashing import hash_words
from textkin.text.languages import stop_words_of
from textkin.vectors.features import FeatureSpace
from textkin.vectors.grams import GramCounts, Kind, kinds_of, to_keys
from textkin.vectors.key_index import KeyIndex

# A text with a smaller share of known content is about something else, or in another language.
_LEAST_KNOWN = 0.1
# Of a text with no content, such as "who are you": the share of its grams that such training texts had.
_LEAST_KNOWN_PHRASE = 0.5
# So many unknown words, such as names, say nothing against a text, however short it is.
_UNKNOWN_WORDS_ALLOWED = 2
_COMMON_NUMBERS = (*range(101), *range(1900, 2100))
_READ_ONE_BY_ONE = range(0x3040, 0xD7A4)  # kana, Chinese characters and hangul


def known_shares(counts: GramCounts, space: FeatureSpace, phrase_keys: Sequence[int]) -> Floats:
    """How much of each document is known, or 0 if too little. `phrase_keys` are from `find_phrase_keys`."""
    is_content = _is_content(counts.keys)
    is_known = space.index.places(counts.keys) != NO_TERM
    in_phrases = is_known & np.isin(counts.keys, phrase_keys)
    everything, content, known, known_of_phrases = _totals(
        counts, np.ones(len(is_known), bool), is_content, is_content & is_known, in_phrases
    )
    shares = np.minimum((known + _UNKNOWN_WORDS_ALLOWED) / np.maximum(content, 1), 1) * (
        known / _LEAST_KNOWN >= content
    )
    shares = np.where(content > 0, shares, known_of_phrases > _LEAST_KNOWN_PHRASE * everything)
    if space.config.embedding_weight and counts.embeddings is not None:  # a sentence model knows any words
        return np.maximum(shares, counts.embeddings.any(axis=1))
    return shares


def find_phrase_keys(counts: GramCounts, chosen: Bools) -> Ints:
    """The keys of the chosen documents that are only stop words, as a whole class of small talk may be."""
    (content,) = _totals(counts, _is_content(counts.keys))
    return counts.keys[np.unique(counts.matrix[np.flatnonzero(chosen & (content == 0))].indices)]


def _totals(counts: GramCounts, *columns: Bools) -> Floats:
    """For each set of columns, each document's sum. An embedding's numbers may be negative."""
    return (abs(counts.matrix) @ np.column_stack(columns).astype(np.float32)).T


def _is_content(keys: Ints) -> Bools:
    kinds = kinds_of(keys)
    is_content = (kinds == Kind.TERM) & (_numbers_and_letters().places(keys) == NO_TERM)
    if (is_gram := kinds == Kind.GRAM).any():
        is_content[is_gram] = _content_characters().places(keys[is_gram]) != NO_TERM
    return is_content


@cache
def _numbers_and_letters() -> KeyIndex:
    terms = pa.array([*map(str, _COMMON_NUMBERS), *ascii_lowercase])
    return KeyIndex(np.sort(to_keys(Kind.TERM, hash_words(terms))))


@cache
def _content_characters() -> KeyIndex:
    stopped = set("".join(stop_words_of()["en"]))
    characters = pa.array(set(map(chr, _READ_ONE_BY_ONE)) - stopped, pa.string())
    return KeyIndex(np.sort(to_keys(Kind.GRAM, hash_words(characters))))
