"""Users' word lists: reading their entries, and finding the entries that the segmenter cannot."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache

from textkin.arrays import Ints
from textkin.text.characters import LETTER, fold, is_han, to_text
from textkin.text.chinese import simplify, traditional_forms
from textkin.text.latin import respell

# jieba's format is "word [frequency] [tag]". Without Chinese, "Windows 10" and "New York" are whole entries.
_AFTER_CHINESE = re.compile(r"(?:[ ,;]{1,4}\d+)?(?: [a-z]{1,4})?$")
_AFTER_OTHER = re.compile(r" \d+ [a-z]{1,4}$")


def normalize_entries(entries: Iterable[str]) -> tuple[str, ...]:
    """Distinct entries in order, spelled as the tokeniser spells words."""
    # A NUL parts the texts of a batch, so no entry may hold one.
    folded = (" ".join(respell(fold(entry)).replace("\0", " ").split()) for entry in entries)
    return tuple(sorted(set(simplify([entry for entry in folded if entry]))))


def _lines(text: str) -> Iterator[str]:
    return (line for line in map(str.strip, text.splitlines()) if not line.startswith("#"))


def parse_dictionary(text: str) -> tuple[str, ...]:
    """One entry a line. Frequencies and tags are dropped: each entry is made frequent enough to win."""
    entries = (" ".join(line.partition("\t")[0].split()) for line in _lines(text))
    return normalize_entries(
        (_AFTER_CHINESE if any(map(is_han, entry)) else _AFTER_OTHER).sub("", entry) for entry in entries
    )


def parse_stop_words(text: str) -> tuple[str, ...]:
    """Words between white space, commas or semicolons."""
    return normalize_entries(word for line in _lines(text) for word in re.split(r"[\s,;，；、]+", line))


class Phrases:
    """The entries that span several runs of characters, such as "new york", "c++" and "a股"."""

    def __init__(self, dictionary: tuple[str, ...]) -> None:
        self.entry_of = {
            spelling: entry
            for entry in dictionary
            if not all(map(is_han, entry)) and not (entry.isascii() and entry.isalnum())
            for spelling in (entry, unicodedata.normalize("NFD", entry), *traditional_forms(entry))
        }
        if self.entry_of:
            from ahocorasick_rs import AhoCorasick

            self._automaton = AhoCorasick(self.entry_of)

    def find(self, points: Ints, kinds: Ints) -> Iterator[tuple[int, int]]:
        """The spans of the leftmost, longest entries that do not begin or end inside a word."""
        if not self.entry_of:
            return
        text = to_text(points)

        def inside_word(position: int) -> bool:
            between_letters = 0 < position < len(text) and kinds[position - 1] == kinds[position] == LETTER
            return between_letters and "'" not in text[position - 1 : position + 1]

        reached = 0
        matches = self._automaton.find_matches_as_indexes(text, overlapping=True)
        for _, start, end in sorted(matches, key=lambda match: (match[1], -match[2])):
            if start >= reached and not inside_word(start) and not inside_word(end):
                reached = end
                yield start, end


phrases_of = lru_cache(maxsize=2)(Phrases)
