"""An inverted index of the words of the page's documents. assets/index.js reads it.

It says which documents have a word and how often, and nothing of the words' order.
"""

import base64
import json
import zlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from textkin.arrays import Ints, keep_elements, row_numbers
from textkin.text.analyzer import NO_TERM, Analyzer
from textkin.text.characters import is_han
from textkin.text.chinese import simplify, traditional_forms
from textkin.text.languages import stop_words_of, survey_languages
from textkin.text.tokens import Tokens

_MOST_TOKENS = 30_000_000  # held in memory
_MOST_COUNT = 8  # further uses of a word hardly change a document's rank
_LONGEST_WORD = 40
_SURVEYED = 2_000


@dataclass(frozen=True)
class Words:
    """The words of some of the page's documents. `rows` are their places in the page."""

    rows: Ints
    tokens: Tokens
    lengths: Ints  # before any cut

    @classmethod
    def gather(cls, parts: Iterable[tuple[Ints, Tokens]]) -> Words | None:
        held: list[Words] = []
        limit = _MOST_TOKENS
        for rows, tokens in parts:
            words = _without_marks(tokens)
            held.append(cls(rows, words, np.diff(words.offsets)).first(limit))
            if sum(len(part.tokens.codes) for part in held) > _MOST_TOKENS:
                limit = _limit_for(np.concatenate([part.lengths for part in held]), _MOST_TOKENS / 2)
                held = [part.first(limit) for part in held]
        if not any(len(part.tokens.codes) for part in held):
            return None
        return cls(
            np.concatenate([part.rows for part in held]),
            Tokens.concatenate([part.tokens for part in held]),
            np.concatenate([part.lengths for part in held]),
        )

    def first(self, limit: int) -> Words:
        """At most this many words of each document."""
        if np.diff(self.tokens.offsets).max(initial=0) <= limit:
            return self
        return Words(self.rows, self.tokens.openings(limit), self.lengths)


def search_index(words: Words, documents: int, room: int) -> dict[str, Any]:
    """In about `room` bytes. Where not everything fits, the longest texts give only their first words."""
    families, simplified = _families(words.tokens), _simplified_characters(words.tokens.spellings)
    room = max(room - len(json.dumps(simplified, ensure_ascii=False).encode()), room // 4)
    while True:
        index, kept = _packed(words, families, documents), np.diff(words.tokens.offsets)
        size, limit = sum(map(len, index.values())), int(kept.max(initial=0))
        if size <= room or limit <= 1:
            return index | {
                "unread": documents - len(words.rows),
                "cut": int((words.lengths > kept).sum()),
                "limit": limit,
                "simplified": simplified,
            }
        # An index grows more slowly than its texts, since words repeat.
        words = words.first(min(limit - 1, _limit_for(kept, kept.sum() * 0.97 * (room / size) ** 1.35)))


def _without_marks(tokens: Tokens) -> Tokens:
    spellings = tokens.spellings
    is_word = pc.and_not(pc.less_equal(pc.utf8_length(spellings), _LONGEST_WORD), pc.utf8_is_space(spellings))
    positions, offsets = keep_elements(tokens.offsets, np.asarray(is_word)[tokens.codes])
    return Tokens(spellings, tokens.codes[positions], offsets)


def _limit_for(lengths: Ints, total: float) -> int:
    """The length at which to cut them all, so that they add up to no more than the total."""
    ordered = np.sort(lengths)
    limits = (total - (np.cumsum(ordered) - ordered)) / np.arange(len(ordered), 0, -1)
    return max(1, int(limits.max()))


def _families(tokens: Tokens) -> Ints:
    """A number for each word, which the forms of one word share: its stem in most of its uses."""
    languages = survey_languages(tokens.take(np.arange(0, len(tokens), len(tokens) // _SURVEYED + 1)))
    terms = Analyzer(stop_words_of(languages), languages[0])(tokens)
    count = len(tokens.spellings)
    uses = np.bincount(terms.readings, minlength=len(terms.term_of_reading)).reshape(-1, count)
    stems = terms.term_of_reading[uses.argmax(axis=0) * count + np.arange(count)]
    return np.where(stems == NO_TERM, len(terms.names) + np.arange(count), stems)


def _packed(words: Words, families: Ints, documents: int) -> dict[str, str]:
    tokens = words.tokens
    cells = np.ones(len(tokens.codes), np.int32), (tokens.codes, words.rows[row_numbers(tokens.offsets)])
    counts = sparse.csr_array(cells, shape=(len(tokens.spellings), documents))
    # Words of like frequency have like gaps between their documents, so together they compress well.
    table = pa.table({"frequency": np.diff(counts.indptr), "word": tokens.spellings})
    order = pc.sort_indices(table, [("frequency", "descending"), ("word", "ascending")]).to_numpy()
    order = order[: np.count_nonzero(table["frequency"])]
    counts = counts[order]
    gaps = np.diff(counts.indices, prepend=0)
    gaps[counts.indptr[:-1]] = counts.indices[counts.indptr[:-1]]
    _, firsts, family = np.unique(families[order], return_index=True, return_inverse=True)
    heads = firsts[family]
    return {
        "words": _deflated("\n".join(tokens.spellings.take(order).to_pylist()).encode()),
        # One more than the place of its family's commonest word, or 0 for that word itself.
        "heads": _planes(np.where(heads == np.arange(len(order)), 0, heads + 1), 3),
        "frequencies": _planes(np.diff(counts.indptr), 2),
        "gaps": _planes(gaps, 2),
        "counts": _planes(counts.data.clip(max=_MOST_COUNT), 1),
    }


def _planes(numbers: Ints, width: int) -> str:
    """Every number's lowest byte, then every second byte, and so on."""
    assert numbers.max(initial=0) < 256**width
    return _deflated(numbers.astype("<u4").view(np.uint8).reshape(-1, 4).T[:width].tobytes(), zlib.Z_RLE)


def _deflated(data: bytes, strategy: int = zlib.Z_DEFAULT_STRATEGY) -> str:
    compressor = zlib.compressobj(strategy=strategy)
    return base64.b64encode(compressor.compress(data) + compressor.flush()).decode()


def _simplified_characters(words: pa.StringArray) -> dict[str, str]:
    """The traditional forms of each simplified character, so that a query in either finds both."""
    characters = sorted(filter(is_han, set("".join(words.to_pylist()))))
    written = sorted(
        {form for each in simplify(characters) for form in traditional_forms(each)}.union(characters)
    )
    forms: dict[str, str] = defaultdict(str)
    for form, simplified in zip(written, simplify(written), strict=True):
        if form != simplified:
            forms[simplified] += form
    return forms
