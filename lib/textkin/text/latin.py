"""French and English spelling: ligatures, accents, elisions and clitics."""

import re
import unicodedata

from textkin.text.characters import INVISIBLE

_RESPELLING = str.maketrans({"œ": "oe", "æ": "ae", **dict.fromkeys(INVISIBLE)})
ELISIONS = ("c'", "d'", "j'", "l'", "m'", "n'", "s'", "t'", "qu'", "jusqu'", "lorsqu'", "puisqu'", "quoiqu'")
_ELISION = re.compile("|".join(ELISIONS))
_CLITIC = re.compile(r"'(?:s|d|m|ll|re|ve)$")
# Normalising is quadratic in a run of accents, and no word is this long.
_LONGEST_RESPELLED = 1000
_ENDINGS = {"ee": "ée", "ite": "ité", "iere": "ière", "ierement": "ièrement"}
_ENDING = re.compile(f"({'|'.join(_ENDINGS)})(s?)$")
_ACCENTS = dict.fromkeys(range(0x300, 0x370))


def respell(word: str) -> str:
    """With accents composed and ligatures expanded."""
    if len(word) > _LONGEST_RESPELLED:
        return word
    return unicodedata.normalize("NFKC", word).lower().translate(_RESPELLING)


def split_letters(run: str) -> list[str]:
    """The words in a run of letters and apostrophes: "l'histoire" is two, "aujourd'hui" and "cat's" one."""
    word = _CLITIC.sub("", respell(run).strip("'"))
    if elision := _ELISION.match(word):
        return [elision.group(), word[elision.end() :].lstrip("'")]
    return word.split()


def with_usual_accents(word: str) -> str:
    """A French word with just the accents that its ending calls for, however it was typed.

    The stemmer knows endings by their accents, so it would cut "sécurité" and "securite" differently.
    """
    return _ENDING.sub(lambda ending: _ENDINGS[ending[1]] + ending[2], strip_accents(word))


def strip_accents(word: str) -> str:
    if word.isascii():
        return word
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", word).translate(_ACCENTS))
