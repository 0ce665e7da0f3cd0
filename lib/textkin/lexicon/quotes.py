"""Finding a term in a text as it was written, which shows what tokens hide: hyphens, capitals and lines."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import pyarrow as pa

from textkin.text.characters import HAN_RANGES, fold, fold_texts, is_han, to_text
from textkin.text.tokens import join_words

# In characters. A shorter sentence shows little of how a term is used.
_SHORTEST, _LONGEST = 30, 240
_MOST_TRIED = 5  # occurrences in one text

_LETTER = rf"[^\W_{HAN_RANGES}]"
_INSIDE_WORD = re.compile(rf"(?<={_LETTER}){_LETTER}")
_HYPHEN = re.compile(rf"(?<={_LETTER})[-‐‑]{_LETTER}")
_BETWEEN_WORDS = re.compile(r"(?:'s?(?=\s))?(?:[\s\-‐._·']|&nbsp;?)*")
_WORD_BEFORE, _WORD_AFTER = re.compile(rf"({_LETTER}+)[ \xa0]\Z"), re.compile(rf"[ \xa0]({_LETTER}+)")

# A full stop after an initial or a title, or before a small letter, ends nothing.
_ENDS = (
    rf"[。！？；]+[”’」』）]*|[.!?…]+(?<=[{HAN_RANGES}].)(?=[{HAN_RANGES}])"
    r"|[.!?…](?<!\b[A-Z]\.)(?<!\b(?:Mr|Ms|Dr|St|MM)\.)(?<!\bMrs\.)(?:\s?[\"”»)])?(?=\s+[^\sa-zà-ÿ]|\s*$)"
)
_BREAKS = r"\t|[ \u3000]{3,}|\u3000{2}|(?:&nbsp;?){2,}|</?(?:p|br|div|li|td|h\d|title|body)\b[^<>]*>"
_HEADLINE_END = r"\n(?<=[A-Z>]{3}\n)(?=[A-Z][a-z])"
_SENTENCE = re.compile(rf"({_ENDS})|{_BREAKS}|[\r\n]+")
_SENTENCE_IF_WRAPPED = re.compile(rf"({_ENDS})|{_BREAKS}|\n\s*\n|{_HEADLINE_END}")
_WRAP = re.compile(r"\n(?<=[a-zà-ÿ, \r]\n)[a-zà-ÿ]")
_PADDING = re.compile(r"(?:[\s\x00-\x1f]|&nbsp;?)*")
_CLAUSE_END = re.compile(r"[,;:]\s|[，、：]")


class Quote(NamedTuple):
    term: str  # its words, with the hyphens that they have here
    sentence: str
    is_whole: bool  # and not cut out of a word or a name, or joined across two lines
    is_apt: bool  # a whole sentence, of a good length


@dataclass(frozen=True)
class Page:
    """A text, to be searched for several terms."""

    text: str
    stop_words: Collection[str]

    def quote(self, words: Sequence[str]) -> Quote | None:
        """The best of the first places that have these words."""
        best = None
        for _, spans in zip(range(_MOST_TRIED), self._find(list(map(fold, words))), strict=False):
            found = self._quote(words, spans)
            if found.is_whole and found.is_apt:
                return found
            if not best or found.is_whole > best.is_whole:
                best = found
        return best

    @cached_property
    def _folded(self) -> str:
        """Character for character."""
        return to_text(fold_texts(pa.array([self.text], pa.large_string())).points)

    @cached_property
    def _sentences(self) -> tuple[list[int], list[int]]:
        """Where each starts, and ends. A line ends one, unless the text is wrapped as mail is."""
        pattern = _SENTENCE_IF_WRAPPED if _WRAP.search(self.text) else _SENTENCE
        gaps = list(pattern.finditer(self.text))
        ends = [gap.end() if gap[1] else gap.start() for gap in gaps]
        return [0, *(gap.end() for gap in gaps)], [*ends, len(self.text)]

    def _find(self, words: list[str]) -> Iterator[list[tuple[int, int]]]:
        """For each occurrence, where each word starts and ends."""
        text, forms = self._folded, list(map(_forms, words))
        for first in forms[0]:
            start = -1
            while (start := text.find(first, start + 1)) >= 0:
                spans = [(start, start + len(first))]
                for choices in forms[1:]:
                    at = _skip(_BETWEEN_WORDS, text, spans[-1][1])
                    if not (word := next((form for form in choices if text.startswith(form, at)), None)):
                        break
                    spans.append((at, at + len(word)))
                else:
                    if not _INSIDE_WORD.match(text, start) and not _INSIDE_WORD.match(text, spans[-1][1]):
                        yield spans

    def _quote(self, words: Sequence[str], spans: list[tuple[int, int]]) -> Quote:
        text, start, end = self.text, spans[0][0], spans[-1][1]
        starts, ends = self._sentences
        first, last = bisect_right(starts, start) - 1, bisect_right(starts, end - 1) - 1
        opening, closing = min(_skip(_PADDING, text, starts[first]), start), max(ends[last], end)
        is_cut = bool((start and _HYPHEN.match(text, start - 1)) or _HYPHEN.match(text, end))
        is_fit = _SHORTEST <= closing - opening <= _LONGEST
        opening, closing = _shortened(text, opening, start, end, closing)
        is_cut = is_cut or first < last or self._cuts_name(opening, spans, closing)

        pieces = [words[0]]
        for word, (_, before) in zip(words[1:], spans, strict=False):
            if _HYPHEN.match(text, before):
                pieces[-1] += f"-{word}"
            else:
                pieces.append(word)
        return Quote(join_words(pieces), text[opening:closing].strip(), not is_cut, is_fit)

    def _cuts_name(self, opening: int, spans: list[tuple[int, int]], closing: int) -> bool:
        """Whether the term has common words and a part of a name, as "économie Jean | Tirole" has."""
        text, start, end = self.text, spans[0][0], spans[-1][1]
        first, last = text[start : spans[0][1]], text[spans[-1][0] : end]
        beside = None
        if first.islower() and last.istitle():
            beside = _WORD_AFTER.match(text, end, closing)
        elif first.istitle() and last.islower():
            beside = _WORD_BEFORE.search(text, opening, start)
        # Any word has a capital at the start of a sentence.
        return bool(beside and beside.start() > opening and beside[1].istitle() and self._is_term(beside[1]))

    def _is_term(self, word: str) -> bool:
        return len(word) > 1 and word.lower() not in self.stop_words


def _forms(word: str) -> list[str]:
    """The ways of writing it that the tokeniser makes one."""
    if is_han(word[0]):
        return [word]
    ligatured = word.replace("oe", "œ").replace("ae", "æ")
    return list(dict.fromkeys((word, ligatured, unicodedata.normalize("NFD", word))))


def _skip(pattern: re.Pattern[str], text: str, at: int) -> int:
    found = pattern.match(text, at)
    return found.end() if found else at


def _shortened(text: str, opening: int, start: int, end: int, closing: int) -> tuple[int, int]:
    """Of a long sentence, the part around the term: whole clauses if it can be, or else whole words."""
    if closing - opening <= _LONGEST:
        return opening, closing
    room = max(_LONGEST - (end - start), 0)
    left = max(opening, min(start - room // 2, closing - _LONGEST), start - room)
    right = max(min(closing, left + _LONGEST), end)
    if left > opening:
        clause = _CLAUSE_END.search(text, left, start)
        left = clause.end() if clause else text.find(" ", left, start) + 1 or left
    if right < closing:
        clauses = [clause.start() for clause in _CLAUSE_END.finditer(text, end, right)]
        right = clauses[-1] if clauses else space if (space := text.rfind(" ", end, right)) >= 0 else right
    return left, right
