"""Finding each term's senses in a wordnet: of the whole term or, where it lacks that, of its parts."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from textkin.arrays import Bools, row_numbers
from textkin.clustering.algebra import reciprocal, scaled
from textkin.lexicon.wordnet import UNKNOWN, Wordnet
from textkin.text.characters import is_han
from textkin.text.languages import stop_words_of
from textkin.text.latin import split_letters

_PLURALS = {
    "en": (("s", ""), ("es", ""), ("ies", "y"), ("men", "man")),
    "fr": (("s", ""), ("x", ""), ("aux", "al"), ("aux", "ail")),
}
_LONGEST_PART = 8  # characters of Chinese, or words
# Terms are mostly nouns, so other senses count for less; so does a part inside a longer one.
_NOT_NOUN = 0.3
_NESTED = 0.3


@dataclass(frozen=True)
class Matches:
    senses: sparse.csr_array  # terms x synsets; each row sums to 1, or is empty
    is_exact: Bools

    @property
    def kinds(self) -> list[str]:
        partial = np.where(np.diff(self.senses.indptr) > 0, "partial", "none")
        return np.where(self.is_exact, "exact", partial).tolist()

    @property
    def exact_senses(self) -> sparse.csr_array:
        senses = scaled(self.senses, self.is_exact.astype(float)).copy()
        senses.eliminate_zeros()
        return senses


def match_terms(spelled: list[str], wordnet: Wordnet) -> Matches:
    languages = wordnet.rank_languages(spelled)
    whole = _look_up(spelled, wordnet, languages)
    is_exact = np.diff(whole.indptr) > 0

    stop_words = {word for words in stop_words_of().values() for word in words if not is_han(word[0])}
    spans = [
        (row, *span)
        for row in np.flatnonzero(~is_exact).tolist()
        for span in _spans(spelled[row], stop_words)
    ]
    numbers = {part: number for number, part in enumerate(dict.fromkeys(part for *_, part in spans))}
    of_parts = _look_up(list(numbers), wordnet, languages)
    is_word = np.diff(of_parts.indptr) > 0
    rows, columns, weights = [], [], []
    reached = (-1, 0)
    for row, start, end, part in spans:
        if is_word[numbers[part]]:
            rows.append(row)
            columns.append(numbers[part])
            weights.append((end - start) ** 1.5 * (1 if (row, end) > reached else _NESTED))
            reached = max(reached, (row, end))
    parts = sparse.csr_array((weights, (rows, columns)), shape=(len(spelled), len(numbers)), dtype=np.float32)
    return Matches(unit_sum(whole + parts @ of_parts).sorted_indices(), is_exact)


def unit_sum(matrix: sparse.csr_array) -> sparse.csr_array:
    """Each row over its sum."""
    return scaled(matrix, reciprocal(matrix.sum(axis=1)))


def word_senses(wordnet: Wordnet) -> sparse.csr_array:
    """How each word of the wordnet is shared among its senses."""
    return unit_sum(scaled(wordnet.senses, columns=np.where(wordnet.is_noun, 1, _NOT_NOUN)))


def _look_up(spelled: list[str], wordnet: Wordnet, languages: list[str]) -> sparse.csr_array:
    """Each word's senses in the first language that has it, as it stands or as a plural."""
    found, is_plural = np.full(len(spelled), UNKNOWN), np.zeros(len(spelled), bool)
    for language in languages:
        missing = np.flatnonzero(found == UNKNOWN).tolist()
        forms = [(row, form) for row in missing for form in _forms(spelled[row], language)]
        entries = wordnet.find([form for _, form in forms], language).tolist()
        for (row, form), entry in zip(reversed(forms), reversed(entries), strict=True):
            if entry != UNKNOWN:
                found[row], is_plural[row] = entry, form != spelled[row]
    rows = np.flatnonzero(found != UNKNOWN)
    shape = (len(spelled), wordnet.senses.shape[0])
    words = sparse.csr_array((np.ones(len(rows), np.float32), (rows, found[rows])), shape)
    senses = words @ word_senses(wordnet)
    # A proper name has no plural: "republicans" are never the Republican River.
    senses.data[is_plural[row_numbers(senses.indptr)] & wordnet.is_name[senses.indices]] = 0
    senses.eliminate_zeros()
    return unit_sum(senses)


def _forms(term: str, language: str) -> Iterator[str]:
    """The term; then with its last word, its first, or all of them in the singular."""
    yield term
    for plural, singular in _PLURALS.get(language, ()):
        if plural in term:
            words = term.split(" ")
            changed = [
                word.removesuffix(plural) + singular if word.endswith(plural) and len(word) > 3 else word
                for word in words
            ]
            yield from map(" ".join, (words[:-1] + changed[-1:], changed[:1] + words[1:], changed))


def _spans(term: str, stop_words: set[str]) -> Iterator[tuple[int, int, str]]:
    """Runs of Chinese characters or of whole words, from left to right and the longest first."""
    spaced = "".join(
        f" {letter} " if is_han(letter) else letter if letter.isalnum() or letter == "'" else " "
        for letter in term
    )
    units = [word for run in spaced.split() for word in ([run] if len(run) == 1 else split_letters(run))]
    for start, first in enumerate(units):
        joint = "" if is_han(first[:1]) else " "
        for end in range(min(len(units), start + _LONGEST_PART), start, -1):
            part = joint.join(units[start:end])
            if not joint or (len(part) > 2 and part not in stop_words and not part.isdigit()):
                yield start, end, part
