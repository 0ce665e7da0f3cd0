"""Choosing a phrase to name each cluster: unlike the others, spelled as in the texts, and lasting."""

import heapq
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from textkin.clustering.phrases import Phrase
from textkin.text.tokens import join_words

# An earlier name stays while it scores this share of the best phrase, since readers have learnt it.
_STILL_FITS = 0.2

type Words = Sequence[str]
type PhrasesOf = Callable[[int], Iterator[Phrase]]


def name_key(name: str) -> str:
    """Names that differ only in case, spacing, punctuation or a plural are the same to a reader."""
    return re.sub(r"(?<=\w\w\w)s\b|[^\w+#]", "", name.casefold()) or name


def choose_names(
    phrases_of: PhrasesOf, count: int, earlier: Mapping[int, str], taken: Iterable[str] = ()
) -> tuple[dict[int, str], dict[int, Words]]:
    """The clusters that keep their `earlier` name, since it still fits; and the words of the others' names.

    Where two want a phrase, it goes to the one whose members use it more. A cluster may be left with none.
    """
    kept: dict[int, str] = {}
    chosen: dict[int, Words] = {}
    used: set[int | str] = set(map(name_key, taken))
    for cluster, name in earlier.items():
        if name_key(name) not in used and (phrase := _still_fitting(name, phrases_of(cluster))):
            kept[cluster] = name
            used |= {phrase.identity, name_key(name)}

    remaining = {cluster: phrases_of(cluster) for cluster in range(count) if cluster not in kept}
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
            chosen[cluster] = phrase.wordings[0]
            used |= keys
    return kept, chosen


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
