"""What a column's cells are like, which tells a header from data and a label from a text."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import zip_longest
from statistics import median
from typing import Any

SAMPLE_ROWS = 300
_PROSE = re.compile(r"\S\s+\S.*\s\S|[\u4e00-\u9fff]{6}")
_WORDS = re.compile(r'[^\W\d]{2},?\s+[^\W\d]{3}|[\u4e00-\u9fff]{4}|^\{"')
_DIGIT = re.compile(r"\d")
_DATE = re.compile(r"\d+[-/.年]\d+[-/.月]\d+|\d:\d\d")
_TIME = re.compile(r".*\d.*\s\d?\d:\d\d.*")  # whose words are a day, a month and a zone
_LONGEST_CODE, _LONGEST_DATE = 80, 40


def is_code(cell: str) -> bool:
    """A number, a date or an id."""
    if len(cell) <= _LONGEST_DATE and _TIME.fullmatch(cell):
        return True
    return len(cell) <= _LONGEST_CODE and bool(_DIGIT.search(cell)) and not _WORDS.search(cell)


def is_prose(cell: str) -> bool:
    return bool(_PROSE.search(cell[:200])) and not is_code(cell)


def shape(cell: str) -> str:
    return _DIGIT.sub("9", cell)


def even_sample[Item](items: Sequence[Item]) -> Sequence[Item]:
    """A sample from all over a file, which may be sorted by label."""
    return items[:: len(items) // SAMPLE_ROWS + 1]


class ColumnProfile:
    def __init__(self, cells: Iterable[Any]) -> None:
        every = [str(cell).strip() for cell in cells]
        self.cells = list(filter(None, every))
        self.is_full = len(self.cells) == len(every)
        self.counts = Counter(self.cells)

    @classmethod
    def of_columns(cls, rows: Iterable[Sequence[Any]]) -> list[ColumnProfile]:
        return list(map(cls, zip_longest(*rows, fillvalue="")))

    @cached_property
    def length(self) -> float:
        return median(map(len, self.cells or [""]))

    @cached_property
    def has_codes(self) -> bool:
        return sum(map(is_code, self.cells)) > 0.9 * len(self.cells)

    @cached_property
    def has_prose(self) -> bool:
        return sum(map(is_prose, self.cells)) > 0.3 * len(self.cells)

    @property
    def has_classes(self) -> bool:
        """A few short values, over and over."""
        return 0 < len(self.counts) <= 0.7 * len(self.cells) and self.length <= _LONGEST_CODE / 2

    @property
    def has_labels(self) -> bool:
        return self.has_classes and not _DATE.search(self.cells[0])

    @property
    def is_metadata(self) -> bool:
        return self.has_codes or self.has_classes or not self.cells
