"""Stop words, and telling a document's language by them.

Chinese is known by its script, so only words in other letters need their language found. A language is
named by the code that both Snowball and the stop-words library use.
"""

from collections.abc import Mapping, Sequence, Set
from functools import cache
from importlib.resources import files

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse

from textkin.arrays import Bools, Ints, keep_elements, sum_rows
from textkin.text.latin import ELISIONS, respell, strip_accents
from textkin.text.tokens import Tokens

type Names = NDArray[np.str_]

BUILT_IN = ("en", "fr")

_HALF, _FULL = 1, 2
# A word with one of these counts as a French stop word does.
_FRENCH_LETTER = "[àâçèéêëîïôùû]"
# A corpus is taken to have another language when enough of its documents clearly do.
_CLEAR_LEAD, _CLEAR_SHARE = 2, 0.25
_FEWEST_DOCUMENTS, _SMALLEST_SHARE, _FEWEST_WORDS = 2, 0.005, 6
_UNDECIDED_WEIGHT = 0.125
_SCRIPTS = r"^\p{Han}", r"^\p{Latin}", r"^[^\p{Han}\p{Latin}\PL]"
# Fewer documents than this may only be titles that look like another language.
_MAIN_SHARE = 0.03


@cache
def _word_list(name: str) -> frozenset[str]:
    lines = files("textkin.text").joinpath("stop_words", f"{name}.txt").read_text("utf-8").splitlines()
    words = frozenset(word for line in lines if not line.startswith("#") for word in line.split())
    return words.union(ELISIONS) if name == "fr" else words


@cache
def _own_words(language: str) -> frozenset[str]:
    if language in BUILT_IN:
        return _word_list(language)
    import stop_words

    return frozenset(map(respell, stop_words.get_stop_words("nb" if language == "no" else language)))


@cache
def other_languages() -> tuple[str, ...]:
    """Those that have both a stemmer and stop words."""
    import Stemmer
    import stop_words

    stemmed = Stemmer.algorithms()
    codes = (
        "no" if code == "nb" else code
        for code, name in stop_words.LANGUAGE_MAPPING.items()
        if name in stemmed
    )
    return tuple(sorted(set(codes) - set(BUILT_IN)))


def stop_words_of(languages: Sequence[str] = BUILT_IN) -> dict[str, tuple[str, ...]]:
    """Those of a document in each language. Any may quote Chinese; English and French, each other."""
    return {language: _stop_words(language) for language in languages}


@cache
def _stop_words(language: str) -> tuple[str, ...]:
    own = _own_words(language)
    quoted = [_word_list(name) - _word_list("homographs") for name in BUILT_IN if language in BUILT_IN]
    return tuple(sorted(own.union(map(strip_accents, own), _word_list("zh"), *quoted)))


@cache
def _french_votes() -> tuple[pa.Array, Ints]:
    """How far each stop word points to French: in full, or by half if English has the same spelling."""
    french, english, homographs = _word_list("fr"), _word_list("en"), _word_list("homographs")
    words = list(french ^ english)
    word_votes = [(1 if word in french else -1) * (_HALF if word in homographs else _FULL) for word in words]
    return pa.array(words), np.array(word_votes, np.int8)


def french_lead(tokens: Tokens) -> Ints:
    """For each document, how many more of its words are French than English."""
    words, word_votes = _french_votes()
    votes = np.asarray(pc.match_substring_regex(tokens.spellings, _FRENCH_LETTER)) * np.int8(_FULL)
    places = pc.index_in(tokens.spellings, words).fill_null(-1).to_numpy()
    halves = sum_rows(np.where(places < 0, votes, word_votes[places]).take(tokens.codes), tokens.offsets)
    return np.sign(halves) * (abs(halves) // _FULL)


def detect_languages(tokens: Tokens, stop_words: Mapping[str, Sequence[str]], usual: str) -> Ints:
    """Each document's language, as a place in `known_languages`. Without a sign, it is the usual one."""
    languages, lead = known_languages(stop_words), french_lead(tokens)
    found = np.where(lead == 0, usual == "fr", lead > 0).astype(np.int32)
    if others := languages[len(BUILT_IN) :]:
        lists = [*map(_own_words, BUILT_IN), *(set(stop_words[name]) - _word_list("zh") for name in others)]
        # Short words are stop words in many languages, so any but the usual one must lead by more than one.
        votes = _count_stop_words(tokens, lists) + 1.5 * np.isin(languages, usual)
        best = votes.argmax(axis=1)
        found = np.where(best < len(BUILT_IN), found, best)
    return found


def document_languages(tokens: Tokens, stop_words: Mapping[str, Sequence[str]], usual: str) -> Names:
    """Each document's, by its script and then its stop words. It is "" for a document with no letters."""
    kinds = (np.asarray(pc.match_substring_regex(tokens.spellings, script)) for script in _SCRIPTS)
    words = np.array([sum_rows(kind[tokens.codes], tokens.offsets) for kind in kinds])
    spelled = np.array(known_languages(stop_words))[detect_languages(tokens, stop_words, usual)]
    in_other_script = np.where(np.isin(spelled, BUILT_IN), "other", spelled)
    return np.where(words.any(axis=0), np.choose(words.argmax(axis=0), ["zh", spelled, in_other_script]), "")


def are_foreign(
    tokens: Tokens, stop_words: Mapping[str, Sequence[str]], usual: str, own: Sequence[str]
) -> Bools:
    """Which documents are plainly in none of the `own` languages. An accent, as in "purée", is no proof."""
    found = document_languages(tokens, stop_words, usual)
    english, french = _count_stop_words(tokens, list(map(_own_words, BUILT_IN))).T
    return ~np.isin(found, [*own, ""]) & ((found != "fr") | (french > english))


def language_shares(sample: Tokens, stop_words: Mapping[str, Sequence[str]], usual: str) -> dict[str, float]:
    found = document_languages(sample, stop_words, usual)
    names, counts = np.unique(found[found != ""], return_counts=True)
    return dict(zip(names.tolist(), (counts / counts.sum()).tolist(), strict=True))


def main_languages(shares: Mapping[str, float]) -> list[str]:
    """The commonest first."""
    return sorted((name for name in shares if shares[name] >= _MAIN_SHARE), key=lambda name: -shares[name])


def known_languages(stop_words: Mapping[str, Sequence[str]]) -> list[str]:
    return list(dict.fromkeys([*BUILT_IN, *sorted(stop_words)]))


def survey_languages(sample: Tokens) -> list[str]:
    """The languages of a corpus, the usual one first. English and French are always among them."""
    in_letters = np.asarray(pc.match_substring_regex(sample.spellings, r"^[^\p{Han}\d\s]{2}"))
    words = sum_rows(in_letters[sample.codes], sample.offsets)
    built_in = _count_stop_words(sample, list(map(_own_words, BUILT_IN))).max(axis=1)
    # Only a document in letters with few English or French stop words can be in another language.
    doubtful = np.flatnonzero((words > 3 * built_in + _CLEAR_LEAD) & (3 * words > np.diff(sample.offsets)))
    thresholds = np.maximum(built_in + _CLEAR_LEAD, _CLEAR_SHARE * words)[doubtful]
    fewest = max(min(_FEWEST_DOCUMENTS, len(sample)), _SMALLEST_SHARE * len(sample))
    others = _other_documents(sample.take(doubtful), thresholds, fewest) if len(doubtful) >= fewest else {}

    leads, is_open = french_lead(sample), words > 0
    for rows in others.values():
        is_open[doubtful[rows]] = False
    # English titles seldom have a stop word, so the few that look French must not outvote the undecided.
    documents = {"en": float((is_open & (leads < 0)).sum()), "fr": float((is_open & (leads > 0)).sum())}
    usual = max(documents, key=documents.__getitem__)
    documents[usual] += (is_open & (leads == 0)).sum() * _UNDECIDED_WEIGHT
    documents |= {language: len(rows) for language, rows in others.items()}
    return sorted(documents, key=lambda language: -documents[language])


def _other_documents(tokens: Tokens, thresholds: Ints, fewest: float) -> dict[str, Ints]:
    """By language, the documents that have as many of its stop words as their threshold."""
    languages = other_languages()
    lists = [{word for word in _own_words(name) if len(word) > 1 or not word.isascii()} for name in languages]
    votes = _count_stop_words(tokens, lists)
    most, found = votes.max(axis=1), {}
    rows = np.flatnonzero(most >= thresholds)
    # Kindred languages share words, so each takes all that it can explain before the next is judged.
    while len(rows) >= fewest:
        best = int((votes[rows] == most[rows, None]).sum(axis=0).argmax())
        is_its = votes[rows, best] + 1 >= most[rows]
        its, rows = rows[is_its], rows[~is_its]
        # "man" and "dog" are Danish stop words, but Danish has more than two.
        if len(its) >= fewest and len(lists[best].intersection(tokens.take(its).words)) >= _FEWEST_WORDS:
            found[languages[best]] = its
    return found


def _count_stop_words(tokens: Tokens, lists: Sequence[Set[str]]) -> Ints:
    """Documents x lists."""
    listed = list(frozenset[str]().union(*lists))
    places = pc.index_in(tokens.spellings, pa.array(listed, pa.string())).fill_null(-1).to_numpy()
    used, codes = np.unique(places, return_inverse=True)
    table = np.array(
        [[place >= 0 and listed[place] in words for words in lists] for place in used.tolist()], np.int32
    )
    positions, offsets = keep_elements(tokens.offsets, (places >= 0).take(tokens.codes))
    cells = np.ones(len(positions), np.int32), codes[tokens.codes[positions]], offsets
    return sparse.csr_array(cells, shape=(len(tokens), len(used))) @ table.reshape(len(used), len(lists))
