"""Sorting a column's cells into a readable number of categories: its own values, or ranges of numbers."""

import math
import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textkin.arrays import Floats, Ints

MOST_VALUES, OTHER = 250, "(other)"
# A scale from 0 to 10, or the months, keeps its own numbers.
_MOST_NUMBERS, _BINS = 12, 5
_MOSTLY_NUMBERS = 0.5
_UNITS = r"[\s\x{a0}\x{202f}'$€£¥￥%元]"
_NUMBER = r"^[+-]?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][+-]?\d{1,2})?$"
_CODE = re.compile(r"0\d+|\d{16,}")
_DECIMAL_COMMA = re.compile(r"[^a-zA-Z]*(?:\d,(?:\d\d?|\d{4,})|\.\d{3},\d+|(?<![\d,])0,\d+)\W*")
_DECIMAL_POINT = re.compile(r"[^a-zA-Z]*(?:\d\.(?:\d\d?|\d{4,})|,\d{3}[.,]\d+|(?<![\d.])0\.\d+)\W*")


@dataclass(frozen=True)
class Categories:
    """`names` has the numbers or their ranges, the other values, OTHER, and None for an empty cell."""

    names: list[str | None]
    edges: Floats | None  # between the ranges, if the cells are numbers
    keys: pa.Array  # of the other values
    has_decimal_comma: bool

    @classmethod
    def of(cls, documents_of: Mapping[str, int]) -> Self:
        """From the commonest values, commonest first."""
        cells, counts = pa.array(documents_of, pa.large_string()), np.array([*documents_of.values()], int)
        commas, points = (
            counts @ [bool(form.fullmatch(cell)) for cell in documents_of]
            for form in (_DECIMAL_COMMA, _DECIMAL_POINT)
        )
        has_decimal_comma = bool(commas > points)
        numbers = _numbers(cells, has_decimal_comma)
        is_number, edges, names = ~np.isnan(numbers), None, list[str | None]()
        if counts[is_number].sum() > _MOSTLY_NUMBERS * counts.sum() and not _are_codes(documents_of):
            edges, ranges = _ranges(numbers[is_number], counts[is_number])
            names, cells, counts = [*ranges], cells.filter(~is_number), counts[~is_number]
        totals, spellings = Counter[str](), dict[str, str]()
        for key, cell, count in zip(
            _keys(cells).to_pylist(), cells.to_pylist(), counts.tolist(), strict=True
        ):
            totals[key] += count
            spellings.setdefault(key, cell)
        keys = sorted(totals, key=lambda key: (-totals[key], key))[:MOST_VALUES]
        names += [*(spellings[key] for key in keys), OTHER, None]
        return cls(names, edges, pa.array(keys, pa.large_string()), has_decimal_comma)

    def places(self, cells: pa.Array) -> Ints:
        """Of each cell among the names."""
        first = 0 if self.edges is None else len(self.edges) + 1
        places = first + pc.index_in(_keys(cells), self.keys).fill_null(len(self.keys)).to_numpy()
        if self.edges is not None:
            numbers = _numbers(cells, self.has_decimal_comma)
            places = np.where(np.isnan(numbers), places, np.searchsorted(self.edges, numbers, "right"))
        return np.where(cells.is_null(), len(self.names) - 1, places)


def _are_codes(cells: Collection[str]) -> bool:
    """Postcodes, long ids and versions such as 2.10 only look like numbers."""
    padded = {cell for cell in cells if re.fullmatch(r"\d+\.\d0", cell)}
    are_versions = any(cell[:-1] in cells for cell in padded) and all(cell.endswith(".10") for cell in padded)
    return are_versions or any(map(_CODE.fullmatch, cells))


def _keys(cells: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(pc.utf8_lower(pc.utf8_normalize(cells, "NFKC")), r"\s+", " ")


def _numbers(cells: pa.Array, has_decimal_comma: bool) -> Floats:
    """NaN where a cell is none."""
    cells = pc.replace_substring_regex(pc.utf8_normalize(cells, "NFKC"), _UNITS, "")
    if has_decimal_comma:
        respelled = pc.replace_substring(pc.replace_substring(cells, ".", ""), ",", ".")
        cells = pc.if_else(pc.match_substring_regex(cells, r",|\.\d{3}$"), respelled, cells)
    else:
        cells = pc.replace_substring_regex(cells, r",(\d{3})", r"\1")
        cells = pc.replace_substring_regex(cells, r"^(\d+),(\d\d?)$", r"\1.\2")
    is_number = pc.match_substring_regex(cells, _NUMBER)
    return pc.if_else(is_number, cells, None).cast(pa.float64()).to_numpy(zero_copy_only=False)


def _ranges(numbers: Floats, counts: Ints) -> tuple[Floats, list[str]]:
    """Each number alone if they are few. Otherwise round edges that part the documents about evenly."""
    distinct, places = np.unique(numbers, return_inverse=True)
    if len(distinct) <= _MOST_NUMBERS:
        return distinct[1:], list(map(_spell, distinct))
    weights = np.bincount(places, counts)
    weights = weights.clip(max=weights.sum() / _BINS)  # or a much-used 0 would take all the edges
    reached = np.cumsum(weights) - weights / 2
    cuts = distinct[
        np.searchsorted(reached, reached[-1] * np.arange(_BINS + 1) / _BINS).clip(max=len(distinct) - 1)
    ]
    is_whole = bool(np.all(distinct == np.round(distinct)))
    cuts = np.unique(cuts)
    gaps = np.minimum(np.diff(cuts)[:-1], np.diff(cuts)[1:])
    digits = [min(-math.floor(math.log10(gap)), 0 if is_whole else 12) for gap in gaps]
    edges = np.unique(
        [round(float(cut), places) for cut, places in zip(cuts[1:-1], digits, strict=True)] or cuts[1:]
    )
    names = [
        _spell(low)
        if is_whole and high - low == 1
        else f"{_spell(low)} to {_spell(high - 1)}"
        if is_whole
        else f"{_spell(low)} to under {_spell(high)}"
        for low, high in pairwise(edges)
    ]
    return edges, [f"under {_spell(edges[0])}", *names, f"{_spell(edges[-1])} or more"]


def _spell(number: float) -> str:
    return f"{number + 0.0:.15g}"
