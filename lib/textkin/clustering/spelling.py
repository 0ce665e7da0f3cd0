"""Spelling a phrase as its texts do. Tokens are in lower case, and have lost their hyphens."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from textkin.text.characters import is_han
from textkin.text.tokens import join_words

# A word that is written in lower case this often is no proper name, whatever headings do to it.
_COMMON_NOUN = 0.25
_LONGEST_ACRONYM, _NEARBY = 5, 15
_PLAIN = str.maketrans("-‐._·\n\t’", "       '")

# The uses of a phrase or of one of its words, by its spelling and by whether it opens a sentence.
type Spellings = Counter[tuple[str, str, bool]]


def count_spellings(words: Sequence[str], texts: Sequence[str]) -> Spellings:
    """Those of several sets of texts add up."""
    text = "\0".join(text for text in texts if len(text.lower()) == len(text))
    plain = text.lower().translate(_PLAIN)
    return Counter(
        (sought, *use) for sought in {join_words(words), *words} for use in _uses(sought, text, plain)
    )


def as_written(words: Sequence[str], spellings: Spellings) -> str:
    return _usual(join_words(words), spellings) or join_words(
        [_usual(word, spellings) or word for word in words]
    )


def _uses(phrase: str, text: str, plain: str) -> Iterator[tuple[str, bool]]:
    phrase, start = phrase.translate(_PLAIN), -1
    while (start := plain.find(phrase, start + 1)) >= 0:
        end = start + len(phrase)
        if _is_one_word(plain[max(start - 1, 0) : start + 1]) or _is_one_word(plain[end - 1 : end + 1]):
            continue
        line = text[max(start - _NEARBY, 0) : start].rpartition("\0")[2].rpartition("\n")[2]
        line += re.split("[\0\n]", text[start : end + _NEARBY])[0]
        if line.isupper() and len(line.split()) > len(phrase.split()) and not any(map(is_han, line)):
            continue  # a heading in capitals says nothing of its words
        before = text[max(start - 3, 0) : start].rstrip(" ")[-1:]
        yield " ".join(text[start:end].split()), not (before.isalnum() or before in (",", "'", "’"))


def _usual(phrase: str, spellings: Spellings) -> str | None:
    inside, opening = Counter[str](), Counter[str]()
    for (sought, spelled, opens), uses in spellings.items():
        if sought == phrase and not opens:
            inside[spelled] += uses
        elif sought == phrase:  # a capital may be only the sentence's
            opening[spelled.lower() if spelled[1:].islower() else spelled] += uses
    if not (found := inside or opening):
        return None
    lower = Counter({each: uses for each, uses in found.items() if each == each.lower()})
    usual = lower if lower.total() >= _COMMON_NOUN * found.total() else found
    best = min(usual, key=lambda each: (-usual[each], each))
    return best.lower() if best.isupper() and sum(map(str.isupper, best)) > _LONGEST_ACRONYM else best


def _is_one_word(pair: str) -> bool:
    return len(pair) == 2 and pair.isalnum() and not any(map(is_han, pair))
