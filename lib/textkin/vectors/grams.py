"""Counting terms, pairs of terms and character grams, with array operations alone.

A feature is a *key*: its kind, then a hash of its spelling. No string is made for a pair, and a key means
the same in every batch. Saved models hold keys, so how they are made must never change.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np
import pyarrow as pa
from scipy import sparse
from xxhash import xxh3_64_intdigest

from textkin.arrays import Floats, Ints, keep_elements, offsets_of, row_numbers, take_rows
from textkin.text.analyzer import NO_TERM, Terms
from textkin.text.characters import is_han
from textkin.text.tokens import PAUSE, SENTENCE_END, Tokens

# A kind, a hash and a row fill 64 bits, so that one sort counts a whole batch.
_HASH_BITS, _ROW_BITS = 42, 20
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_OPENING_TERMS = 12


class Kind(IntEnum):
    TERM = 0
    PAIR = 1  # two terms in a row, with stop words skipped
    GRAM = 2  # one or two units in a row: Chinese characters, or other words as written, stop words included
    OPENING = 3  # a term among a document's first, where its title or subject is


@dataclass(frozen=True)
class GramCounts:
    """How often each document of a batch has each of the batch's own keys, which are in order."""

    keys: Ints
    matrix: sparse.csr_array
    text: tuple[Tokens, Terms] | None = None  # only for word graphs, which need the words' order

    def take(self, rows: Ints) -> "GramCounts":
        if not self.text:
            return GramCounts(self.keys, self.matrix[rows])
        tokens, terms = self.text
        positions, offsets = take_rows(terms.offsets, rows)
        terms = replace(terms, readings=terms.readings[positions], offsets=offsets)
        return GramCounts(self.keys, self.matrix[rows], (tokens.take(rows), terms))

    def tally(self) -> pa.Table:
        """The batch's share of the document frequencies, to be summed by key."""
        return pa.table({"key": self.keys, "df": np.bincount(self.matrix.indices, minlength=len(self.keys))})


def kinds_of(keys: Ints) -> Ints:
    return keys >> _HASH_BITS


def first_key(kind: Kind) -> int:
    return int(kind) << _HASH_BITS


def term_keys(terms: Terms) -> Ints:
    return _keys(Kind.TERM, _hashes(terms.terms))


def embeddings_as_counts(embeddings: Floats) -> GramCounts:
    """Users' own vectors, with a key for each dimension."""
    return GramCounts(np.arange(embeddings.shape[1]), sparse.csr_array(embeddings))


def count_grams(tokens: Tokens, terms: Terms, kinds: Collection[Kind]) -> GramCounts:
    codes = terms.codes
    positions, offsets = keep_elements(terms.offsets, codes != NO_TERM)
    hashes, rows = _hashes(terms.terms)[codes[positions]], row_numbers(offsets)
    found = [_pack(Kind.TERM, hashes, rows)]
    if Kind.PAIR in kinds:
        found.append(_pack(Kind.PAIR, *_pairs(hashes, rows)))
    if Kind.OPENING in kinds:
        early = np.arange(len(rows)) - offsets[rows] < _OPENING_TERMS
        found.append(_pack(Kind.OPENING, hashes[early], rows[early]))
    if Kind.GRAM in kinds:
        hashes, rows = _units(tokens)
        # Punctuation tells something beside a word; alone, it would make any text look familiar.
        is_word = (hashes != _MARKS[0]) & (hashes != _MARKS[1])
        found += [_pack(Kind.GRAM, hashes[is_word], rows[is_word]), _pack(Kind.GRAM, *_pairs(hashes, rows))]
    return _count(np.concatenate(found), len(tokens))


def fingerprints(tokens: Tokens) -> Ints:
    """A number for each document, shared by those with the same words, whatever their punctuation."""
    hashes = _hashes(tokens.words)
    hashes[np.isin(hashes, _MARKS)] = 0
    return np.diff(offsets_of(hashes.view(np.int64)[tokens.codes])[tokens.offsets])


def spell_terms(terms: Terms) -> pa.Table:
    """How often each word stands for each term's key: (key, word, uses)."""
    readings = np.flatnonzero(terms.term_of_reading != NO_TERM)
    return pa.table(
        {
            "key": term_keys(terms)[terms.term_of_reading[readings]],
            "word": pa.array([terms.word_of_reading[reading] for reading in readings.tolist()], pa.string()),
            "uses": np.bincount(terms.readings, minlength=len(terms.term_of_reading))[readings],
        }
    )


def _hashes(spellings: Iterable[str]) -> Ints:
    return np.fromiter(map(xxh3_64_intdigest, map(str.encode, spellings)), np.uint64)


_MARKS = _hashes([PAUSE, SENTENCE_END])


def _units(tokens: Tokens) -> tuple[Ints, Ints]:
    """The hash and the row of each unit."""
    spelled = [word if is_han(word[0]) else (word,) for word in tokens.words]
    starts = offsets_of(np.fromiter(map(len, spelled), np.int64, len(spelled)))
    positions, offsets = take_rows(starts, tokens.codes)
    hashes = _hashes(unit for word in spelled for unit in word)
    return hashes[positions], row_numbers(offsets[tokens.offsets])


def _pairs(hashes: Ints, rows: Ints) -> tuple[Ints, Ints]:
    in_one_row = rows[:-1] == rows[1:]
    return (hashes[:-1] * _MIXER + hashes[1:])[in_one_row], rows[1:][in_one_row]


def _keys(kind: Kind, hashes: Ints) -> Ints:
    return (hashes >> (64 - _HASH_BITS)).view(np.int64) | first_key(kind)


def _pack(kind: Kind, hashes: Ints, rows: Ints) -> Ints:
    return (_keys(kind, hashes) << _ROW_BITS | rows).view(np.uint64)


def _count(packed: Ints, documents: int) -> GramCounts:
    assert documents <= 1 << _ROW_BITS, "a batch holds a few megabytes of text"
    packed.sort()
    cells, cell_offsets = _runs(packed)
    keys, key_offsets = _runs((cells >> _ROW_BITS).view(np.int64))
    rows = cells & (1 << _ROW_BITS) - 1
    arrays = tuple(array.astype(np.int32) for array in (np.diff(cell_offsets), rows, key_offsets))
    return GramCounts(keys, sparse.csc_array(arrays, shape=(documents, len(keys))).tocsr())


def _runs(ordered: Ints) -> tuple[Ints, Ints]:
    """The distinct values, and the offsets of their runs."""
    starts = np.ones(len(ordered) + 1, bool)
    np.not_equal(ordered[1:], ordered[:-1], out=starts[1:-1])
    offsets = np.flatnonzero(starts)
    return ordered[offsets[:-1]], offsets
