"""The built-in stop words, and telling French from English by them."""

import re
from functools import cache
from importlib.resources import files
from typing import Literal

import numpy as np

from textkin.arrays import Ints, offsets_of
from textkin.text.latin import ELISIONS
from textkin.text.tokens import Tokens

# Chinese is known by its script, so only words in Latin letters need their language found.
LatinLanguage = Literal["en", "fr"]
LATIN_LANGUAGES: tuple[LatinLanguage, ...] = ("en", "fr")

_HALF, _FULL = 1, 2
_FRENCH_LETTER = re.compile("[àâçèéêëîïôùû]")


@cache
def _word_list(name: str) -> frozenset[str]:
    lines = files("textkin.text").joinpath("stop_words", f"{name}.txt").read_text("utf-8").splitlines()
    words = frozenset(word for line in lines if not line.startswith("#") for word in line.split())
    return words.union(ELISIONS) if name == "fr" else words


@cache
def _telltale_words(language: LatinLanguage) -> frozenset[str]:
    return _word_list(language) - _word_list("homographs")


def built_in_stop_words() -> dict[LatinLanguage, tuple[str, ...]]:
    """What to drop from a document in each language. Any document may quote the other languages."""
    anywhere = _word_list("zh") | _telltale_words("en") | _telltale_words("fr")
    return {language: tuple(sorted(_word_list(language) | anywhere)) for language in LATIN_LANGUAGES}


@cache
def _leanings() -> dict[str, int]:
    """How far each stop word points to French: in full, or by half if English has the same spelling."""
    french, english = _word_list("fr"), _word_list("en")
    return {
        word: ((word in french) - (word in english)) * (_HALF if word in _word_list("homographs") else _FULL)
        for word in french | english
    }


def french_lead(tokens: Tokens) -> Ints:
    """For each document, how many more of its words are French than English."""
    leanings = _leanings()
    votes = [leanings.get(word, _FULL if _FRENCH_LETTER.search(word) else 0) for word in tokens.words]
    halves = np.diff(offsets_of(np.array(votes, np.int8)[tokens.codes])[tokens.offsets])
    return np.sign(halves) * (abs(halves) // _FULL)
