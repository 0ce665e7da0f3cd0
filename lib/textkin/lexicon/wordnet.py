"""A wordnet as plain arrays, and looking words up in it."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from textkin.arrays import Bools, Ints
from textkin.text.characters import fold
from textkin.text.chinese import simplify
from textkin.text.latin import respell

UNKNOWN = NO_SENSE = -1

_BETWEEN_WORDS = re.compile(r"[\s_|‐-]+")


def spell(words: list[str]) -> list[str]:
    """Each word as the wordnet files it: lower case, simplified, and with single spaces for hyphens."""
    lines = respell(fold("\n".join(word.replace("\n", " ") for word in words))).split("\n") if words else []
    return simplify([_BETWEEN_WORDS.sub(" ", line).strip() for line in lines])


@dataclass(frozen=True)
class Wordnet:
    """Lexicons joined by their interlingual index. Each matrix but `senses` has a row for each synset."""

    words: pa.Table  # language, word
    senses: sparse.csr_array  # words x synsets: 1 for a word's commonest sense, and less for later ones
    synsets: pa.Table  # id, gloss, is_noun, is_name
    glosses: sparse.csr_array  # TF-IDF of each synset's lemmas, definition and examples
    parents: sparse.csr_array  # is-a links
    topics: sparse.csr_array  # links to the field that a synset belongs to
    links: sparse.csr_array  # every other link, both ways

    @cached_property
    def is_noun(self) -> Bools:
        return self.synsets["is_noun"].to_numpy()

    @cached_property
    def is_name(self) -> Bools:
        """Whether each synset is one person, place or thing with a proper name."""
        return self.synsets["is_name"].to_numpy()

    @cached_property
    def _words_by_language(self) -> dict[str, tuple[pa.ChunkedArray, Ints]]:
        languages = self.words["language"]
        rows = {name: np.flatnonzero(pc.equal(languages, name)) for name in languages.unique().to_pylist()}
        return {name: (self.words["word"].take(at), at) for name, at in rows.items()}

    def rank_languages(self, spelled: list[str]) -> list[str]:
        """The languages, the one with most of these words first: "pain" means bread in a French list."""
        known = {
            name: np.count_nonzero(self.find(spelled, name) != UNKNOWN) for name in self._words_by_language
        }
        return sorted(known, key=lambda name: (-known[name], name))

    def find(self, spelled: list[str], language: str) -> Ints:
        """Each word's row of `senses`, or UNKNOWN."""
        words, rows = self._words_by_language[language]
        # Hashing the words that are asked for, and not the wordnet's, keeps a small look-up quick.
        wanted = pa.array(spelled, pa.string()).dictionary_encode()
        places = pc.index_in(words, value_set=wanted.dictionary).fill_null(UNKNOWN).to_numpy()
        found = np.full(len(wanted.dictionary), UNKNOWN)
        found[places[places != UNKNOWN]] = rows[places != UNKNOWN]
        return found[wanted.indices.to_numpy()]
