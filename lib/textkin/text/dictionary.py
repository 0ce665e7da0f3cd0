"""Users' word lists: reading their entries, and finding the entries that the segmenter cannot."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache

from textkin.arrays import Ints
from textkin.text.characters import LETTER, fold, is_han, to_text
from textkin.text.chinese import simplify, traditional_forms
from textkin.text.latin import respell

# jieba's format is "word [frequency] [tag]".
_CHINESE_ENTRY = re.compile(r"(.+?)(?:[ ,;]{1,4}(\d+))?(?: [a-z]+)?")
_OTHER_ENTRY = re.compile(r"(.+?)(?: \d+(?: [a-z]+)?| (?:n[a-z]{0,2}|v[a-z]?|eng|x))?")


def normalize_entries(entries: Iterable[str]) -> tuple[str, ...]:
    """Distinct entries in order, spelled as the tokeniser spells words."""
    # A NUL parts the texts of a batch, so no entry may hold one.
    folded = (" ".join(respell(fold(entry)).replace("\0", " ").split()) for entry in entries)
    return tuple(sorted(set(simplify([entry for entry in folded if entry]))))


def _lines(text: str) -> Iterator[str]:
    return (line for line in map(str.strip, text.splitlines()) if not line.startswith("#"))


def parse_dictionary(text: str) -> tuple[str, ...]:
    """One entry a line. Tags are dropped, and so is any frequency but 0: each entry is made to win."""
    return normalize_entries(entry for line in _lines(text) if line for entry in _entries(line))


def _entries(line: str) -> list[str]:
    head, tab, rest = line.partition("\t")
    head = " ".join(head.split())
    if any(map(is_han, head)):
        found = _CHINESE_ENTRY.fullmatch(head)
        assert found
        frequency = found[2] or next(iter(rest.split()), "")
        return [f"{found[1]} 0" if frequency == "0" else found[1]]
    found = _OTHER_ENTRY.fullmatch(head)
    assert found
    # "C++ 100" is a word and its frequency, and "Windows 10" a phrase. Nothing tells which, so both are kept.
    return [head] if tab else [found[1], head]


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
