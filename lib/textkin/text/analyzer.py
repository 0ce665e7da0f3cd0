"""From words to terms: dropping stop words and stemming the rest, in each document's language."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import Stemmer

from textkin.arrays import Bools, Ints
from textkin.text.characters import HAN_RANGES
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

    names: pa.StringArray
    term_of_reading: Ints  # NO_TERM for stop words and marks
    word_of_reading: pa.StringArray
    readings: Ints
    offsets: Ints

    @cached_property
    def terms(self) -> list[str]:
        """`names` as Python strings."""
        return self.names.to_pylist()

    @property
    def codes(self) -> Ints:
        """For each token, in step with `Tokens.codes`, its place in `terms` or NO_TERM."""
        return self.term_of_reading.take(self.readings)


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
        is_french, words = self._is_french(tokens), tokens.spellings
        if is_french.all() or not is_french.any():
            readings, word_of_reading = tokens.codes, words
            terms = self._terms_of(words, "fr" if is_french.any() else "en")
        else:
            # The French readings follow the English ones. Those that no token has must give no term.
            readings = tokens.codes + np.repeat(is_french * np.int32(len(words)), np.diff(tokens.offsets))
            word_of_reading = pa.concat_arrays([words, words])
            used = np.zeros((len(LATIN_LANGUAGES), len(words)), bool)
            used.ravel()[readings] = True
            found = [
                self._terms_of(words.filter(mask), language)
                for mask, language in zip(used, LATIN_LANGUAGES, strict=True)
            ]
            terms = pc.replace_with_mask(
                pa.nulls(used.size, pa.string()), used.ravel(), pa.concat_arrays(found)
            )
        encoded = terms.dictionary_encode()
        term_of_reading = encoded.indices.fill_null(NO_TERM).to_numpy()
        return Terms(encoded.dictionary, term_of_reading, word_of_reading, readings, tokens.offsets)

    def _terms_of(self, words: pa.Array, language: LatinLanguage) -> pa.Array:
        """Each word's term, or null where it has none."""
        fixed_words, fixed_terms, stopped_stems = self._exceptions[language]
        places = pc.index_in(words, fixed_words)
        terms = pc.if_else(places.is_valid(), fixed_terms.take(places), words)
        if self.pretokenized:
            return terms
        in_letters = pc.and_not(places.is_null(), pc.match_substring_regex(words, f"^[{HAN_RANGES}]"))
        return pc.replace_with_mask(
            terms, in_letters, _stems(words.filter(in_letters), language, stopped_stems)
        )

    def _is_french(self, tokens: Tokens) -> Bools:
        if self.pretokenized or not self.detect_language:
            return np.full(len(tokens), self.language == "fr")
        lead = french_lead(tokens)
        return np.where(lead == 0, self.language == "fr", lead > 0)

    @cached_property
    def _exceptions(self) -> dict[LatinLanguage, tuple[pa.Array, pa.Array, pa.Array]]:
        """By language: the words whose term is fixed, those terms, and the stems that the user stopped."""

        def of(language: LatinLanguage) -> tuple[pa.Array, pa.Array, pa.Array]:
            fixed = dict.fromkeys(self.stop_words.get(language, ()))
            fixed |= {entry: entry for entry in self.dictionary} | dict.fromkeys(self.user_stop_words)
            stopped = _stem(pa.array(self.user_stop_words, pa.string()), language)
            return pa.array(fixed, pa.string()), pa.array(fixed.values(), pa.string()), stopped

        return {language: of(language) for language in LATIN_LANGUAGES}


def _stems(words: pa.Array, language: LatinLanguage, stopped: pa.Array) -> pa.Array:
    """Null for marks, single letters, numbers and the stems that are stopped."""
    lengths = pc.utf8_length(words).to_numpy()
    is_word = (lengths > 1) & (lengths <= _LONGEST_WORD) & ~np.asarray(pc.utf8_is_digit(words))
    stems = _stem(pc.if_else(is_word, words, ""), language)
    return pc.if_else(is_word & ~np.asarray(pc.is_in(stems, stopped)), stems, None)


def _stem(words: pa.Array, language: LatinLanguage) -> pa.Array:
    # A stemmer for each call, since they are not thread-safe.
    stems = Stemmer.Stemmer(language, 0).stemWords(words.to_pylist())
    return pa.array([stem if stem.isascii() else strip_accents(stem) for stem in stems], pa.string())
