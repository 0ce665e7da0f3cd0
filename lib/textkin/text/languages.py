"""The built-in stop words, and telling French from English by them."""

from functools import cache
from importlib.resources import files
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textkin.arrays import Ints, sum_rows
from textkin.text.latin import ELISIONS
from textkin.text.tokens import Tokens

# Chinese is known by its script, so only words in Latin letters need their language found.
type LatinLanguage = Literal["en", "fr"]
LATIN_LANGUAGES: tuple[LatinLanguage, ...] = ("en", "fr")

_HALF, _FULL = 1, 2
_FRENCH_LETTER = "[àâçèéêëîïôùû]"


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
def _leanings() -> tuple[pa.Array, Ints]:
    """How far each stop word points to French: in full, or by half if English has the same spelling."""
    french, english, homographs = _word_list("fr"), _word_list("en"), _word_list("homographs")
    words = list(french ^ english)
    leanings = [(1 if word in french else -1) * (_HALF if word in homographs else _FULL) for word in words]
    return pa.array(words), np.array(leanings, np.int8)


def french_lead(tokens: Tokens) -> Ints:
    """For each document, how many more of its words are French than English."""
    words, leanings = _leanings()
    votes = np.asarray(pc.match_substring_regex(tokens.spellings, _FRENCH_LETTER)) * np.int8(_FULL)
    places = pc.index_in(tokens.spellings, words).fill_null(-1).to_numpy()
    halves = sum_rows(np.where(places < 0, votes, leanings[places]).take(tokens.codes), tokens.offsets)
    return np.sign(halves) * (abs(halves) // _FULL)
