"""The clauses and candidate terms of a batch of documents, each under a 64-bit key that all batches share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textkin.arrays import MIXER, Bools, Ints, row_numbers, sum_rows
from textkin.text.analyzer import NO_TERM, Terms
from textkin.text.characters import HAN_RANGES
from textkin.text.hashing import hash_words
from textkin.text.tokens import PAUSE, SENTENCE_END, Tokens

# The stop words that may stand inside a compound: "rate of return", "chiffre d'affaires".
_CONNECTORS = {"of", "de", "d'", "du", "des"}
_SHORTEST_CLAUSE = 4
_CONTEXT = 3
# A title or a query has no room for boilerplate: the wording that it repeats is its subject.
_SHORT_TEXT = 20
# A number or a date is no term, nor part of one. In Chinese it is made of words: 二〇〇六年|五月|九日.
_NUMERALS = "0-9o〇零一二三四五六七八九十廿两"
_FIGURE = rf"^(?:\d[\d.,]*|(?:[{_NUMERALS}]+(?:年|月份?|日))+)$"


@dataclass(frozen=True)
class CandidateExtractor:
    tokens: Tokens
    terms: Terms

    @property
    def lengths(self) -> Ints:
        """How many terms each document uses."""
        return sum_rows(self.terms.codes != NO_TERM, self.tokens.offsets)

    @cached_property
    def _documents(self) -> Ints:
        return row_numbers(self.tokens.offsets)

    def _is_one_of(self, words: set[str]) -> Bools:
        return np.asarray(pc.is_in(self.tokens.spellings, pa.array(words)))[self.tokens.codes]

    @cached_property
    def _is_mark(self) -> Bools:
        return self._is_one_of({PAUSE, SENTENCE_END})

    @cached_property
    def _shapes(self) -> Ints:
        """A hash of each token, the same for all numbers: copies of a formula differ in their dates."""
        words = self.tokens.spellings
        return hash_words(pc.if_else(pc.utf8_is_digit(words), "0", words))[self.tokens.codes]

    @cached_property
    def _is_figure(self) -> Bools:
        return np.asarray(pc.match_substring_regex(self.terms.simplified, _FIGURE))[self.tokens.codes]

    @cached_property
    def _unconnected(self) -> Ints:
        """The positions of all tokens but the connectors."""
        return np.flatnonzero((self.terms.codes != NO_TERM) | ~self._is_one_of(_CONNECTORS))

    def _clauses(self) -> tuple[Ints, Ints]:
        """Each clause's key, or 0 if it is short, and its offsets."""
        is_mark = self._is_mark
        starts = np.zeros(len(is_mark) + 1, bool)
        starts[1:] = is_mark
        starts[self.tokens.offsets] = True
        offsets = np.flatnonzero(starts)
        keys = np.add.reduceat(self._shapes * ~is_mark, offsets[:-1]).view(np.int64)
        words = np.diff(offsets) - sum_rows(is_mark.view(np.int8), offsets)
        return keys * (words >= _SHORTEST_CLAUSE), offsets

    def tally_clauses(self) -> pa.Table:
        """(key, documents) for each clause."""
        keys, offsets = self._clauses()
        found = pa.table({"key": keys, "document": self._documents[offsets[:-1]]}).filter(keys != 0)
        counted = found.group_by("key", use_threads=False).aggregate([("document", "count_distinct")])
        return counted.rename_columns({"document_count_distinct": "documents"})

    def candidates(self, boilerplate: Ints, max_words: int) -> pa.Table:
        """(key, document, first, last) for each run of up to `max_words` terms outside those clauses."""
        clause_keys, offsets = self._clauses()
        is_fresh = np.repeat(~np.isin(clause_keys, boilerplate), np.diff(offsets))
        # A text that many people wrote whole ("cannot reset my password") is content, however often it comes.
        is_fresh |= sum_rows(is_fresh.view(np.int8), self.tokens.offsets)[self._documents] == 0
        codes, positions = self.terms.codes, self._unconnected
        is_term = np.append(((codes != NO_TERM) & is_fresh & ~self._is_figure)[positions], False)
        documents, codes = np.append(self._documents[positions], np.int32(-1)), codes[positions]
        hashes = hash_words(self.terms.names)
        is_character = np.asarray(pc.match_substring_regex(self.terms.names, f"^[{HAN_RANGES}]$"))

        firsts = np.flatnonzero(is_term)
        keys, tables = np.zeros(len(firsts), np.uint64), []
        for step in range(max_words):
            goes_on = is_term[firsts + step] & (documents[firsts + step] == documents[firsts])
            firsts = firsts[goes_on]
            keys = keys[goes_on] * MIXER + hashes[codes[firsts + step]]
            columns = {"key": keys.view(np.int64), "document": documents[firsts]}
            table = pa.table(columns | {"first": positions[firsts], "last": positions[firsts + step]})
            # A lone Chinese character is part of a term, and hardly ever a whole one.
            tables.append(table if step else table.filter(~is_character[codes[firsts]]))
        return pa.concat_tables(tables)

    def contexts(self, candidates: pa.Table, labels: Ints) -> pa.Table:
        """(key, label, context, uses) for what precedes a candidate, what follows, and standing alone."""
        keys, documents, first, last = (column.to_numpy() for column in candidates.columns)
        offsets = self.tokens.offsets

        def rows(which: Bools, contexts: Ints) -> pa.Table:
            return _context_rows(keys[which], labels[documents[which]], contexts)

        # In prose, a clause that is only a term is a heading or a dateline. In a list of tags it is a term.
        is_mark = np.append(self._is_mark, True)
        is_long = np.diff(offsets) > _SHORT_TEXT
        is_prose = is_long & (np.diff(offsets) > _SHORTEST_CLAUSE * (1 + sum_rows(is_mark, offsets)))
        opens = is_mark[first - 1] | (first == offsets[documents])
        is_alone = opens & (is_mark[last + 1] | (last + 1 == offsets[documents + 1])) & is_prose[documents]
        tables = [rows(is_alone, np.zeros(np.count_nonzero(is_alone), np.uint64))]
        for side, starts in enumerate((first - _CONTEXT, last + 1)):
            is_inside = (starts >= offsets[documents]) & (starts + _CONTEXT <= offsets[documents + 1])
            fits = is_inside & is_long[documents]
            hashes = np.full(np.count_nonzero(fits), side, np.uint64)
            for step in range(_CONTEXT):
                hashes = hashes * MIXER + self._shapes[starts[fits] + step]
            tables.append(rows(fits, hashes))
        return pa.concat_tables(tables)

    def neighbors(self, candidates: pa.Table, labels: Ints) -> pa.Table:
        """(key, label, context, uses) for the terms beside a compound, and for a number before it."""
        compounds = candidates.filter(pc.field("last") > pc.field("first"))
        keys, documents, first, last = (column.to_numpy() for column in compounds.columns)
        codes, positions = self.terms.codes, self._unconnected
        hashes = np.append(hash_words(self.terms.names), np.uint64(0))[codes]
        hashes[self._is_figure] = 1
        tables = []
        for side, places in enumerate((positions.searchsorted(first) - 1, positions.searchsorted(last) + 1)):
            beside = positions[places.clip(0, len(positions) - 1)]
            found = (places >= 0) & (places < len(positions)) & (self._documents[beside] == documents)
            # "12 mln barrels" has lost its number, and "net profit 12" has not.
            found &= (hashes[beside] != 0) & ~(self._is_figure[beside] & (side == 1))
            contexts = hashes[beside[found]] * MIXER + np.uint64(side)
            tables.append(_context_rows(keys[found], labels[documents[found]], contexts))
        return pa.concat_tables(tables)

    def spellings(self, candidates: pa.Table) -> Ints:
        """A hash of each candidate and the words that it has there."""
        first, after = candidates["first"].to_numpy(), candidates["last"].to_numpy() + 1
        running = np.append(np.uint64(0), np.cumsum(hash_words(self.tokens.spellings)[self.tokens.codes]))
        keys = candidates["key"].to_numpy().view(np.uint64)
        return ((running[after] - running[first]) * MIXER + keys).view(np.int64)

    def spell(self, candidates: pa.Table, spellings: Ints) -> pa.Table:
        """(key, spelling, words, parts, uses) for each spelling. Tabs part its words, and its terms."""
        distinct, rows, uses = np.unique(spellings, return_index=True, return_counts=True)
        found = candidates.take(rows)
        spans = list(
            map(slice, found["first"].to_pylist(), (found["last"].to_numpy() + 1).tolist(), strict=True)
        )
        codes, text = self.terms.codes, pa.string()
        words = ["\t".join(self.tokens.words[code] for code in self.tokens.codes[span]) for span in spans]
        parts = [
            "\t".join(self.terms.terms[code] for code in codes[span] if code != NO_TERM) for span in spans
        ]
        columns = {"key": found["key"], "spelling": distinct, "words": pa.array(words, text)}
        return pa.table(columns | {"parts": pa.array(parts, text), "uses": uses})


def _context_rows(keys: Ints, labels: Ints, contexts: Ints) -> pa.Table:
    uses = np.ones(len(keys), np.int64)
    return pa.table({"key": keys, "label": labels, "context": contexts.view(np.int64), "uses": uses})
