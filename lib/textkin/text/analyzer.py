"""From words to terms: stemming them in each document's language, and marking stop words and negations."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import Stemmer

from textkin.arrays import Bools, Ints, take_rows
from textkin.text.characters import HAN_RANGES, is_han
from textkin.text.chinese import simplify_words
from textkin.text.languages import detect_languages, known_languages, stop_words_of
from textkin.text.latin import strip_accents, with_usual_accents
from textkin.text.negation import find_negated, negated_terms, negated_words
from textkin.text.tokens import Tokens

NO_TERM = -1
# It begins the term of a stop word, which keeps the French "car" apart from the English one.
FUNCTION_MARK = "~"
WORD_STEPS = ("simplify", "accents")
STEPS = (*WORD_STEPS, "numbers")

# Anything longer is an encoded file or a key.
_LONGEST_WORD = 40


@dataclass(frozen=True)
class Terms:
    """The term of each token of a batch.

    A word's term depends on its document's language and on any negation before it. A *reading* is a word in
    one such context: `readings` has each token's, and the `..._of_reading` arrays are indexed by them.
    """

    names: pa.StringArray
    term_of_reading: Ints  # NO_TERM for marks, and for stop words that do not count
    word_of_reading: pa.StringArray
    readings: Ints
    offsets: Ints
    simplified: pa.StringArray  # `Tokens.spellings` in simplified characters

    @cached_property
    def terms(self) -> list[str]:
        """`names` as Python strings."""
        return self.names.to_pylist()

    def word_uses(self) -> tuple[Ints, pa.Table]:
        """For each reading that has a term: that term's place, and (word, uses)."""
        readings = np.flatnonzero(self.term_of_reading != NO_TERM)
        uses = np.bincount(self.readings, minlength=len(self.term_of_reading))
        table = pa.table({"word": self.word_of_reading, "uses": uses})
        return self.term_of_reading[readings], table.take(readings)

    @property
    def codes(self) -> Ints:
        """For each token, in step with `Tokens.codes`, its place in `terms` or NO_TERM."""
        return self.term_of_reading.take(self.readings)


class _Readings:
    """The readings of a batch while they are worked out. The first are each word in each language."""

    def __init__(self, of_tokens: Ints, words: pa.Array, terms: pa.Array) -> None:
        self.of_tokens, self.words, self.terms = of_tokens, words, terms

    def add(self, positions: Ints, places: Ints, words: pa.Array, terms: pa.Array) -> None:
        """Gives the tokens at these positions new readings, which have these places among the new ones."""
        self.of_tokens[positions] = len(self.words) + places
        self.words, self.terms = pa.concat_arrays([self.words, words]), pa.concat_arrays([self.terms, terms])


@dataclass(frozen=True)
class Analyzer:
    """It holds its word lists in full, so that a saved model does not change when the built-in lists do."""

    stop_words: dict[str, tuple[str, ...]] = field(default_factory=stop_words_of)
    language: str = "en"
    detect_language: bool = True  # `language` then serves only for documents that give no sign of theirs
    user_stop_words: tuple[str, ...] = ()
    dictionary: tuple[str, ...] = ()
    pretokenized: bool = False
    steps: tuple[str, ...] = STEPS
    negators: dict[str, tuple[str, ...]] = field(default_factory=dict)
    short_text: int = 0  # in a text of up to this many tokens, stop words are terms too

    def __call__(self, tokens: Tokens) -> Terms:
        words = tokens.spellings
        if "simplify" in self.steps and not self.pretokenized:
            words = simplify_words(words)
        languages, of_tokens = self._languages(tokens)
        used = np.ones((len(languages), len(words)), bool)
        if len(languages) > 1:  # a word must give no term in a language that no token has it in
            used = np.zeros_like(used)
            used.ravel()[of_tokens] = True

        def by_language(of: Callable[[pa.Array, str], pa.Array]) -> pa.Array:
            found = pa.concat_arrays(
                [of(words.filter(mask), name) for mask, name in zip(used, languages, strict=True)]
            )
            return pc.replace_with_mask(pa.nulls(used.size, found.type), used.ravel(), found)

        readings = _Readings(
            of_tokens, pa.concat_arrays([tokens.spellings] * len(languages)), by_language(self._terms_of)
        )
        function_terms = by_language(self._function_terms_of) if self.short_text else None
        if self.negators:
            is_negator = np.asarray(by_language(self._is_negator).fill_null(False))
            simplified = pa.concat_arrays([words] * len(languages))
            _negate(readings, simplified, is_negator, function_terms, tokens.offsets)
        if function_terms:
            short = np.flatnonzero(np.diff(tokens.offsets) <= self.short_text)
            _count_function_words(readings, function_terms, take_rows(tokens.offsets, short)[0])
        encoded = readings.terms.dictionary_encode()
        term_of_reading = encoded.indices.fill_null(NO_TERM).to_numpy()
        return Terms(
            encoded.dictionary, term_of_reading, readings.words, readings.of_tokens, tokens.offsets, words
        )

    def terms_of_words(self, words: pa.Array, language: str) -> pa.Array:
        """Each word's term in a short text, or null where it has none."""
        return pc.coalesce(self._terms_of(words, language), self._function_terms_of(words, language))

    def _languages(self, tokens: Tokens) -> tuple[list[str], Ints]:
        """The batch's languages; and each token's word, numbered on from one language to the next."""
        if self.pretokenized or not self.detect_language:
            return [self.language], tokens.codes.copy()
        found, places = np.unique(
            detect_languages(tokens, self.stop_words, self.language), return_inverse=True
        )
        if len(found) <= 1:
            return [known_languages(self.stop_words)[found.max(initial=0)]], tokens.codes.copy()
        shifts = np.repeat((places * len(tokens.spellings)).astype(np.int32), np.diff(tokens.offsets))
        return [known_languages(self.stop_words)[place] for place in found], tokens.codes + shifts

    def _terms_of(self, words: pa.Array, language: str) -> pa.Array:
        """Each word's term, or null where it has none."""
        fixed_words, fixed_terms, stopped_stems = self._exceptions[language]
        places = pc.index_in(words, fixed_words)
        terms = pc.if_else(places.is_valid(), fixed_terms.take(places), words)
        if self.pretokenized:
            return terms
        in_letters = pc.and_not(places.is_null(), pc.match_substring_regex(words, f"^[{HAN_RANGES}]"))
        words = words.filter(in_letters)
        stems = self._stem(pc.if_else(is_word := self._is_word(words), words, ""), language)
        stems = pc.if_else(is_word & ~np.asarray(pc.is_in(stems, stopped_stems)), stems, None)
        return pc.replace_with_mask(terms, in_letters, stems)

    def _function_terms_of(self, words: pa.Array, language: str) -> pa.Array:
        """Null for all but the built-in stop words."""
        stop_words, terms = self._function_terms[language]
        return terms.take(pc.index_in(words, stop_words))

    def _is_negator(self, words: pa.Array, language: str) -> pa.Array:
        return pc.is_in(words, pa.array(self.negators.get(language, ()), pa.string()))

    def _is_word(self, words: pa.Array) -> Bools:
        lengths = pc.utf8_length(words).to_numpy()
        if "numbers" in self.steps:
            return (lengths > 0) & (lengths <= _LONGEST_WORD) & ~np.asarray(pc.utf8_is_space(words))
        return (lengths > 1) & (lengths <= _LONGEST_WORD) & ~np.asarray(pc.utf8_is_digit(words))

    def _stem(self, words: pa.Array, language: str) -> pa.Array:
        spelled = words.to_pylist()
        if language == "fr" and "accents" in self.steps:
            spelled = list(map(with_usual_accents, spelled))
        # A stemmer for each call, since they are not thread-safe.
        stems = Stemmer.Stemmer(language, 0).stemWords(spelled)
        return pa.array([stem if stem.isascii() else strip_accents(stem) for stem in stems], pa.string())

    @cached_property
    def _exceptions(self) -> dict[str, tuple[pa.Array, pa.Array, pa.Array]]:
        """By language: the words whose term is fixed, those terms, and the stems that the user stopped."""

        def of(language: str) -> tuple[pa.Array, pa.Array, pa.Array]:
            fixed = dict.fromkeys(self.stop_words.get(language, ()))
            fixed |= {entry: entry for entry in self.dictionary} | dict.fromkeys(self.user_stop_words)
            # A word of nothing but accents has an empty stem.
            stopped = self._stem(pa.array(["", *self.user_stop_words], pa.string()), language)
            return pa.array(fixed, pa.string()), pa.array(fixed.values(), pa.string()), stopped

        return {language: of(language) for language in {self.language, *known_languages(self.stop_words)}}

    @cached_property
    def _function_terms(self) -> dict[str, tuple[pa.Array, pa.Array]]:
        def of(language: str) -> tuple[pa.Array, pa.Array]:
            words = list(set(self.stop_words.get(language, ())) - {*self.dictionary, *self.user_stop_words})
            terms = [FUNCTION_MARK + (word if is_han(word[0]) else strip_accents(word)) for word in words]
            return pa.array(words, pa.string()), pa.array(terms, pa.string())

        return {language: of(language) for language in self._exceptions}


def _negate(
    readings: _Readings,
    simplified: pa.Array,
    is_negator: Bools,
    function_terms: pa.Array | None,
    offsets: Ints,
) -> None:
    """Where stop words can be terms, a negated one ("not get") is a term in a text of any length."""
    targets, negators = find_negated(simplified, is_negator, readings.of_tokens, offsets)
    terms = pc.coalesce(readings.terms, function_terms) if function_terms else readings.terms
    has_term = np.asarray(terms.is_valid())[readings.of_tokens[targets]]
    targets, negators, size = targets[has_term], negators[has_term], np.int64(len(readings.words))
    pairs = readings.of_tokens[negators] * size + readings.of_tokens[targets]
    pairs, places = np.unique(pairs, return_inverse=True)
    first, second = np.divmod(pairs, size)
    marks = pc.if_else(readings.terms.take(second).is_valid(), "", FUNCTION_MARK)
    negated = negated_terms(pc.utf8_ltrim(terms.take(second), FUNCTION_MARK))
    words = negated_words(readings.words.take(first), readings.words.take(second))
    readings.add(targets, places, words, pc.binary_join_element_wise(marks, negated, ""))


def _count_function_words(readings: _Readings, terms: pa.Array, positions: Ints) -> None:
    """Gives the stop words at any of these positions their terms."""
    stop_words = np.flatnonzero(terms.is_valid())
    places = np.full(len(readings.words), -1, np.int32)
    places[stop_words] = np.arange(len(stop_words))
    places = places[readings.of_tokens[positions]]
    found = places >= 0
    readings.add(positions[found], places[found], readings.words.take(stop_words), terms.drop_null())
