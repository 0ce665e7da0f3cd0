"""From words to terms: dropping stop words and stemming the rest, in each document's language."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import Stemmer

from textkin.arrays import Bools, Ints
from textkin.text.characters import is_han
from textkin.text.languages import LATIN_LANGUAGES, LatinLanguage, built_in_stop_words, french_lead
from textkin.text.latin import strip_accents
from textkin.text.tokens import Tokens

NO_TERM = -1
# Anything longer is an encoded file or a key.
_LONGEST_WORD = 40


@dataclass(frozen=True)
class Terms:
    """The term of each token of a batch.

    A word's term depends on its document's language, so a token is a *reading*: a word in a language.
    """

    terms: list[str]
    term_of_reading: Ints  # NO_TERM for stop words and marks
    word_of_reading: list[str]
    readings: Ints
    offsets: Ints

    @property
    def codes(self) -> Ints:
        """For each token, in step with `Tokens.codes`, its place in `terms` or NO_TERM."""
        return self.term_of_reading[self.readings]


@dataclass(frozen=True)
class Analyzer:
    """It holds its stop words in full, so that a saved model does not change when the built-in lists do."""

    stop_words: dict[LatinLanguage, tuple[str, ...]] = field(default_factory=built_in_stop_words)
    language: LatinLanguage = "en"
    detect_language: bool = True  # `language` then serves only for documents that give no sign of theirs
    user_stop_words: tuple[str, ...] = ()
    dictionary: tuple[str, ...] = ()
    pretokenized: bool = False

    def __call__(self, tokens: Tokens) -> Terms:
        is_french = np.repeat(self._is_french(tokens), np.diff(tokens.offsets))
        word_count = len(tokens.words)
        readings = tokens.codes + is_french * np.int32(word_count)
        used = np.zeros((len(LATIN_LANGUAGES), word_count), bool)
        used.ravel()[readings] = True

        numbers: dict[str, int] = {"": NO_TERM}
        term_of_reading = np.full(used.shape, NO_TERM, np.int32)
        for row, language in enumerate(LATIN_LANGUAGES):
            codes = np.flatnonzero(used[row])
            terms = self.terms_of([tokens.words[code] for code in codes.tolist()], language)
            term_of_reading[row, codes] = [numbers.setdefault(term, len(numbers) - 1) for term in terms]
        words = tokens.words * len(LATIN_LANGUAGES)
        return Terms(list(numbers)[1:], term_of_reading.ravel(), words, readings, tokens.offsets)

    def terms_of(self, words: list[str], language: LatinLanguage) -> list[str]:
        """Each word's term, or "" where it has none."""
        fixed, stopped_stems = self._exceptions[language]
        if self.pretokenized:
            return [fixed.get(word, word) for word in words]
        stem = Stemmer.Stemmer(language, 0).stemWord  # one for each call: stemmers are not thread-safe

        def term_of(word: str) -> str:
            if (term := fixed.get(word)) is not None:
                return term
            if is_han(word[0]):
                return word
            if not 1 < len(word) <= _LONGEST_WORD or word.isdigit():
                return ""
            term = strip_accents(stem(word))
            return "" if term in stopped_stems else term

        return [term_of(word) for word in words]

    def _is_french(self, tokens: Tokens) -> Bools:
        if self.pretokenized or not self.detect_language:
            return np.full(len(tokens), self.language == "fr")
        lead = french_lead(tokens)
        return np.where(lead == 0, self.language == "fr", lead > 0)

    @cached_property
    def _exceptions(self) -> dict[LatinLanguage, tuple[dict[str, str], set[str]]]:
        """For each language, the words whose term is fixed, and the stems that the user has stopped."""
        return {
            language: (
                dict.fromkeys(self.stop_words.get(language, ()), "")
                | {entry: entry for entry in self.dictionary}
                | dict.fromkeys(self.user_stop_words, ""),
                set(map(strip_accents, Stemmer.Stemmer(language).stemWords(self.user_stop_words))),
            )
            for language in LATIN_LANGUAGES
        }
