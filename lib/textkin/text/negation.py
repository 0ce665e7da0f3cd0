"""Finding the words that a negation governs, so that "not good" is another term than "good"."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textkin.arrays import Bools, Ints
from textkin.text.characters import HAN_RANGES
from textkin.text.tokens import PAUSE, SENTENCE_END

_ENGLISH_AND_FRENCH = """
not never no nor neither unable without cannot ain't aren't isn't wasn't weren't
haven't hasn't hadn't don't doesn't didn't
can't couldn't mustn't shouldn't won't wouldn't isnt arent wasnt havent hasnt dont doesnt didnt cant couldnt
shouldnt wont wouldnt ne n' pas jamais aucun aucune sans non"""
_CHINESE = "不 没 没有 未 不是 不太 并不 从不 从未 毫不 不能 不会 无法"
_OTHERS = {
    "ca": "no mai sense",
    "da": "ikke aldrig ingen uden",
    "de": "nicht nie kein keine keinen keiner keinem ohne",
    "es": "no nunca sin",
    "it": "non mai senza",
    "nl": "niet nooit geen zonder",
    "no": "ikke aldri ingen uten",
    "pl": "nie bez",
    "pt": "não nao nunca sem",
    "ro": "nu fără",
    "ru": "не без",
    "sv": "inte aldrig ingen utan",
}
# A negation passes over these to the next word: "not very good", "n'est pas bon". Stored models rely on them.
_PASSED_OVER = """
be been being have very so too really even ever yet always quite at all that a an the any longer
able to i you it
est suis sont es ai a ont ete été etait était pas jamais plus tres très trop du tout vraiment encore toujours
de d' me m' se s' le la les l' y en vous peux peut rien
很 太 是 怎么 那么 特别 非常 大"""
# "Not only" denies nothing.
_EXEMPT = [PAUSE, SENTENCE_END, "only", "just", "but", "and", "or", "seulement", "mais", "et"]
_MOST_PASSED_OVER = 5


def built_in_negators(language: str) -> tuple[str, ...]:
    negators = _ENGLISH_AND_FRENCH if language in ("en", "fr") else _OTHERS.get(language, "")
    # To the French, "dont" means "whose".
    return tuple(sorted({*negators.split(), *_CHINESE.split()} - ({"dont"} if language == "fr" else set())))


def find_negated(words: pa.Array, is_negator: Bools, codes: Ints, offsets: Ints) -> tuple[Ints, Ints]:
    """The position of each negated token and of its negator. `is_negator` is in step with `words`."""
    negators = np.flatnonzero(is_negator.take(codes))
    if not len(negators):
        return negators, negators
    passed, exempt = (np.asarray(pc.is_in(words, pa.array(each))) for each in (_PASSED_OVER.split(), _EXEMPT))
    following = np.searchsorted(offsets, negators, "right")
    opens, lasts = negators == offsets[following - 1], offsets[following] - 1
    targets = np.minimum(negators + 1, lasts)
    for _ in range(_MOST_PASSED_OVER):
        targets += passed[codes[targets]] & (targets < lasts)
    is_word = ~(passed | exempt | is_negator)[codes[targets]]
    targets, negators, opens = targets[is_word], negators[is_word], opens[is_word]
    # In "ne recommande pas cette banque", the second half of the negation governs nothing new.
    is_first = opens | (negators != np.append(-2, targets[:-1]) + 1)
    targets, negators = targets[is_first], negators[is_first]
    is_nearest = targets != np.append(targets[1:], -1)
    return targets[is_nearest], negators[is_nearest]


def negated_terms(terms: pa.Array) -> pa.Array:
    """The same for every negator, and for a Chinese word that holds its negation: 不满意."""
    return pc.binary_join_element_wise(pc.if_else(_is_chinese(terms), "不", "not "), terms, "")


def are_negated(terms: pa.Array) -> Bools:
    return np.asarray(pc.match_substring_regex(terms, "^(?:not |不)"))


def negated_words(negators: pa.Array, words: pa.Array) -> pa.Array:
    """As they would be written. In French, "pas" is the half of the negation that is kept."""
    joined = pc.binary_join_element_wise(negators, words, pc.if_else(_is_chinese(negators), "", " "))
    is_ne = pc.is_in(negators, pa.array(["ne", "n'"]))
    return pc.if_else(is_ne, pc.binary_join_element_wise(words, "pas", " "), joined)


def _is_chinese(words: pa.Array) -> pa.Array:
    return pc.match_substring_regex(words, f"^[{HAN_RANGES}]")
