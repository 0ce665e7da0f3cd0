"""The words of a batch of documents."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from textkin.arrays import Ints, keep_elements, offsets_of, row_numbers, take_rows
from textkin.text.characters import is_han

# Punctuation is kept as two marks. Both are white space, so that no word can be mistaken for one.
SENTENCE_END = "\n"
PAUSE = " "
# A line break is a pause only to the search for boilerplate, which then drops it: mail is wrapped anywhere.
LINE_BREAK = "\r"


def join_words(words: Sequence[str]) -> str:
    """With spaces only where the script wants them."""
    text = words[0]
    for word in words[1:]:
        text += word if is_han(text[-1]) or is_han(word[0]) or text[-1] == "'" else f" {word}"
    return text


@dataclass(frozen=True)
class Tokens:
    """Every word and mark of each document, in order.

    Document i is `words[code] for code in codes[offsets[i]:offsets[i + 1]]`. Words are distinct, so work
    on a word is done once however often it occurs.
    """

    spellings: pa.StringArray
    codes: Ints
    offsets: Ints

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def words(self) -> list[str]:
        """`spellings` as Python strings."""
        return self.spellings.to_pylist()

    def take(self, rows: Ints) -> Tokens:
        """These documents alone, with only the words that they use."""
        positions, offsets = take_rows(self.offsets, rows)
        codes = self.codes[positions]
        used = np.bincount(codes, minlength=len(self.spellings)) > 0
        return Tokens(self.spellings.filter(used), (np.cumsum(used, dtype=np.int32) - 1)[codes], offsets)

    def openings(self, length: int) -> Tokens:
        """Only the first `length` tokens of each document."""
        places = np.arange(len(self.codes)) - np.repeat(self.offsets[:-1], np.diff(self.offsets))
        positions, offsets = keep_elements(self.offsets, places < length)
        return Tokens(self.spellings, self.codes[positions], offsets)

    def ends(self, length: int) -> Tokens:
        """Only the first and the last `length` tokens of each document."""
        rows, places = row_numbers(self.offsets), np.arange(len(self.codes))
        is_near = (places < self.offsets[rows] + length) | (places >= self.offsets[rows + 1] - length)
        positions, offsets = keep_elements(self.offsets, is_near)
        return Tokens(self.spellings, self.codes[positions], offsets)

    @classmethod
    def concatenate(cls, parts: Sequence[Tokens]) -> Self:
        words = pa.concat_arrays([part.spellings for part in parts]).dictionary_encode()
        starts = offsets_of(np.array([len(part.spellings) for part in parts]))
        codes = words.indices.to_numpy()
        joined = [codes[start:][part.codes] for start, part in zip(starts, parts, strict=False)]
        lengths = np.concatenate([np.diff(part.offsets) for part in parts])
        return cls(words.dictionary, np.concatenate(joined), offsets_of(lengths))

    def to_arrow(self) -> pa.ListArray:
        words = pa.DictionaryArray.from_arrays(self.codes, self.spellings, safe=False)
        return pa.ListArray.from_arrays(self.offsets.astype(np.int32), words)

    @classmethod
    def from_arrow(cls, documents: pa.ListArray) -> Self:
        """From a list of strings for each document, dictionary-encoded or not."""
        words = documents.flatten().dictionary_encode()
        offsets = documents.offsets.to_numpy().astype(np.int64)
        return cls(words.dictionary.cast(pa.string()), words.indices.to_numpy(), offsets - offsets[0])
