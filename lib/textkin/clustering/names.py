"""Choosing a phrase to name each cluster: unlike the others, spelled as in the texts, and lasting."""

import heapq
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from textkin.clustering.phrases import Phrase
from textkin.text.characters import is_han
from textkin.text.tokens import join_words

# An earlier name stays while it scores this share of the best phrase, since readers have learnt it.
_STILL_FITS = 0.2
# A word that is written in lower case this often is no proper name, whatever headings do to it.
_COMMON_NOUN = 0.25
_LONGEST_ACRONYM, _NEARBY = 5, 15
_PLAIN = str.maketrans("-‐._·\n\t’", "       '")

type PhrasesOf = Callable[[int], Iterator[Phrase]]


def name_key(name: str) -> str:
    """Names that differ only in case, spacing, punctuation or a plural are the same to a reader."""
    return re.sub(r"(?<=\w\w\w)s\b|[^\w+#]", "", name.casefold()) or name


def choose_names(
    phrases_of: PhrasesOf,
    excerpts: Sequence[Sequence[str]],
    earlier: Mapping[int, str],
    taken: Iterable[str] = (),
) -> list[str | None]:
    """A name for each cluster that `excerpts` has texts for, or None where no phrase is left for it.

    A cluster keeps its `earlier` name if that still fits. Where two want a phrase, it goes to the one whose
    members use it more.
    """
    names: list[str | None] = [None] * len(excerpts)
    used: set[int | str] = set(map(name_key, taken))
    for cluster, name in earlier.items():
        if name_key(name) not in used and (phrase := _still_fitting(name, phrases_of(cluster))):
            names[cluster] = name
            used |= {phrase.identity, name_key(name)}

    remaining = {cluster: phrases_of(cluster) for cluster, name in enumerate(names) if not name}
    offers: list[tuple[float, int, Phrase]] = []

    def offer_next(cluster: int) -> None:
        if phrase := next(remaining[cluster], None):
            heapq.heappush(offers, (-phrase.share, cluster, phrase))

    for cluster in remaining:
        offer_next(cluster)
    while offers:
        _, cluster, phrase = heapq.heappop(offers)
        keys: set[int | str] = {phrase.identity, name_key(join_words(phrase.wordings[0]))}
        if used & keys:
            offer_next(cluster)
        else:
            names[cluster] = as_written(phrase.wordings[0], excerpts[cluster])
            used |= keys
    return names


def distinct_name(wanted: str, number: int, taken: set[str]) -> str:
    """With the number after it, if it is among the `taken` keys. It is then added to them."""
    while name_key(wanted) in taken:
        wanted = f"{wanted} ({number})"
    taken.add(name_key(wanted))
    return wanted


def _still_fitting(name: str, phrases: Iterator[Phrase]) -> Phrase | None:
    least = 0.0
    for phrase in phrases:
        if phrase.score < (least := least or _STILL_FITS * phrase.score):
            break
        if name_key(name) in (name_key(join_words(words)) for words in phrase.wordings):
            return phrase
    return None


def as_written(words: Sequence[str], texts: Sequence[str]) -> str:
    """Tokens are in lower case and have lost their hyphens. The texts show how people write them."""
    text = "\0".join(text for text in texts if len(text.lower()) == len(text))
    plain = text.lower().translate(_PLAIN)
    return _usual_spelling(join_words(words), text, plain) or join_words(
        [_usual_spelling(word, text, plain) or word for word in words]
    )


def _usual_spelling(phrase: str, text: str, plain: str) -> str | None:
    inside, opening = Counter[str](), Counter[str]()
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
        spellings = inside if before.isalnum() or before in (",", "'", "’") else opening
        spellings[" ".join(text[start:end].split())] += 1
    if not inside:  # a capital may then be only the sentence's
        inside = Counter(each.lower() if each[1:].islower() else each for each in opening.elements())
    if not inside:
        return None
    lower = Counter({each: uses for each, uses in inside.items() if each == each.lower()})
    usual = lower if lower.total() >= _COMMON_NOUN * inside.total() else inside
    best = min(usual, key=lambda each: (-usual[each], each))
    return best.lower() if best.isupper() and sum(map(str.isupper, best)) > _LONGEST_ACRONYM else best


def _is_one_word(pair: str) -> bool:
    return len(pair) == 2 and pair.isalnum() and not any(map(is_han, pair))
