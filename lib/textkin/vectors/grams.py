"""Counting terms, pairs of terms and character grams, with array operations alone.

A feature is a *key*: its kind, then a hash of its spelling. No string is made for a pair, and a key means
the same in every batch. Saved models hold keys, so how they are made must never change.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np
import pyarrow as pa
from scipy import sparse

from textkin.arrays import (
    MIXER,
    Bools,
    Floats,
    Ints,
    keep_elements,
    row_numbers,
    string_bytes,
    sum_rows,
    take_rows,
)
from textkin.text.analyzer import NO_TERM, Terms
from textkin.text.hashing import hash_words
from textkin.text.tokens import PAUSE, SENTENCE_END, Tokens

# A kind, a hash and a row fill 64 bits, so that one sort counts a whole batch.
_HASH_BITS, _ROW_BITS = 42, 20
KEY_BITS = 64 - _ROW_BITS
_OPENING_TERMS = 12
_FIRST_CHINESE_BYTE = 0xE3  # in UTF-8; kana and hangul come after it too, and are as well read one by one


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
    embeddings: Floats | None = None  # a sentence model's

    def take(self, rows: Ints) -> GramCounts:
        if not self.text:
            embeddings = None if self.embeddings is None else self.embeddings[rows]
            return GramCounts(self.keys, self.matrix[rows], None, embeddings)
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
    return to_keys(Kind.TERM, hash_words(terms.names))


def embeddings_as_counts(embeddings: Floats) -> GramCounts:
    """Users' own vectors, with a key for each dimension."""
    return GramCounts(np.arange(embeddings.shape[1]), sparse.csr_array(embeddings))


def count_grams(tokens: Tokens, terms: Terms, kinds: Collection[Kind]) -> GramCounts:
    codes = terms.codes
    positions, offsets = keep_elements(terms.offsets, codes != NO_TERM)
    hashes, rows = hash_words(terms.names)[codes[positions]], row_numbers(offsets)
    found = [_pack(Kind.TERM, hashes, rows)]
    if Kind.PAIR in kinds:
        found.append(_pack(Kind.PAIR, *_pairs(hashes, rows)))
    if Kind.OPENING in kinds:
        early = np.arange(len(rows)) - offsets[rows] < _OPENING_TERMS
        found.append(_pack(Kind.OPENING, hashes[early], rows[early]))
    if Kind.GRAM in kinds:
        hashes, rows, is_mark = _units(replace(tokens, spellings=terms.simplified))
        # Punctuation is informative beside a word; alone, it would make any text look familiar.
        found += [_pack(Kind.GRAM, hashes[~is_mark], rows[~is_mark]), _pack(Kind.GRAM, *_pairs(hashes, rows))]
    return _count(np.concatenate(found), len(tokens))


def fingerprints(tokens: Tokens) -> Ints:
    """A number for each document, shared by those with the same words, whatever their punctuation."""
    hashes = np.where(_is_mark(tokens.spellings), 0, hash_words(tokens.spellings).view(np.int64))
    return sum_rows(hashes.take(tokens.codes), tokens.offsets)


def spell_terms(terms: Terms) -> pa.Table:
    """How often each word stands for each term's key: (key, word, uses)."""
    codes, uses = terms.word_uses()
    return uses.add_column(0, "key", [term_keys(terms)[codes]])


def _units(tokens: Tokens) -> tuple[Ints, Ints, Bools]:
    """The hash and the row of each unit, and whether it is a mark."""
    data, word_offsets = string_bytes(tokens.spellings)
    is_chinese = data[word_offsets[:-1]] >= _FIRST_CHINESE_BYTE
    # In UTF-8, every byte starts a character except those of the form 10xxxxxx.
    starts = np.append(np.repeat(is_chinese, np.diff(word_offsets)) & (data >> 6 != 0b10), True)
    starts[word_offsets] = True
    unit_offsets = np.flatnonzero(starts)
    units = pa.StringArray.from_buffers(
        len(unit_offsets) - 1, pa.py_buffer(unit_offsets.astype(np.int32)), pa.py_buffer(data)
    )
    positions, offsets = take_rows(np.searchsorted(unit_offsets, word_offsets), tokens.codes)
    return hash_words(units)[positions], row_numbers(offsets[tokens.offsets]), _is_mark(units)[positions]


def _is_mark(words: pa.StringArray) -> Bools:
    data, offsets = string_bytes(words)
    firsts = data[offsets[:-1]]
    return (firsts == ord(PAUSE)) | (firsts == ord(SENTENCE_END))


def _pairs(hashes: Ints, rows: Ints) -> tuple[Ints, Ints]:
    in_one_row = rows[:-1] == rows[1:]
    return (hashes[:-1] * MIXER + hashes[1:])[in_one_row], rows[1:][in_one_row]


def to_keys(kind: Kind, hashes: Ints) -> Ints:
    return (hashes >> (64 - _HASH_BITS)).view(np.int64) | first_key(kind)


def _pack(kind: Kind, hashes: Ints, rows: Ints) -> Ints:
    return (to_keys(kind, hashes) << _ROW_BITS | rows).view(np.uint64)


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
