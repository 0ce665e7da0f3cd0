"""Choosing the periods that a corpus's dates are counted in. A time is a number of hours since 1970."""

from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise
from typing import Self

import numpy as np

from textkin.arrays import Bools, Ints

# Each unit, and the most periods of it that are still easy to read.
_UNITS = {"hour": 48, "day": 31, "week": 26, "month": 36, "quarter": 28, "year": 10_000}
# With fewer documents in a period, shares are mostly noise.
_FEWEST_DOCUMENTS, _FEWEST_PERIODS = 20, 3
# Dates are placeholders or slips if they are this few, and this many times the others' span away from them.
_FEW_STRAYS, _FAR, _LEAST_GAP = 0.02, 5, 366 * 24
_FEW_LATE, _LEAST_LATE = 0.002, 62 * 24
# What programs write for "no date".
_PLACEHOLDERS = np.array(
    [
        "0001-01-01",
        "1753-01-01",
        "1899-12-30",
        "1899-12-31",
        "1900-01-01",
        "1969-12-31",
        "1970-01-01",
        "9999-12-31",
    ],
    "datetime64[D]",
).astype(np.int64)
_WEEK_START = 3  # days from a Monday to 1 January 1970


@dataclass(frozen=True)
class Periods:
    unit: str
    numbers: Ints  # every one from the first to the last

    @classmethod
    def covering(cls, times: Ints, documents: Ints) -> Self:
        """The finest that suit these distinct times, which are in order, and their documents."""
        numbered = {unit: _numbers(times, unit) for unit in _UNITS}
        filled = {unit: len(np.unique(numbers)) for unit, numbers in numbered.items()}

        def suits(unit: str, coarser: str) -> bool:
            # Monthly dates also fall in as many weeks, and in as many days.
            tells_more = filled[unit] > filled[coarser] or (filled[unit] == 1 and unit == "day")
            is_full = documents.sum() >= _FEWEST_DOCUMENTS * filled[unit] or filled[coarser] < _FEWEST_PERIODS
            return bool(np.ptp(numbered[unit]) < _UNITS[unit] and tells_more and is_full)

        unit = next((unit for unit, coarser in pairwise(_UNITS) if suits(unit, coarser)), "year")
        return cls(unit, np.arange(numbered[unit][0], numbered[unit][-1] + 1))

    def places(self, times: Ints) -> Ints:
        return _numbers(times, self.unit) - self.numbers[0]

    @property
    def names(self) -> list[str]:
        return [_name(number, self.unit) for number in self.numbers.tolist()]


def are_strays(times: Ints, documents: Ints) -> Bools:
    """Which of these distinct times, in order, are placeholders or slips of the pen."""
    is_stray = np.isin(times // 24, _PLACEHOLDERS)
    if not is_stray.all():
        usual = times[~is_stray]
        distances = np.maximum(usual[0] - times, times - usual[-1])
        is_stray &= distances > max(_LEAST_GAP, _FAR * np.diff(usual).max(initial=0))
        is_stray[~is_stray] = _are_isolated(times[~is_stray], documents[~is_stray])
    return is_stray & ~is_stray.all()


def _are_isolated(times: Ints, documents: Ints) -> Bools:
    few, reached = max(1, _FEW_STRAYS * documents.sum()), np.cumsum(documents)
    if reached[-1] <= 10 * few:
        return np.zeros(len(times), bool)
    low, high = np.searchsorted(reached, [few, reached[-1] - few - 1], "right")
    gaps, span = np.diff(times), times[high] - times[low]
    is_gap = gaps > max(_FAR * span, _LEAST_GAP)
    # Less suffices at the end, where one slip would become the last period and hide all that is rising.
    is_last = reached[-1] - reached[:-1] <= max(1, _FEW_LATE * reached[-1])
    is_gap |= is_last & (gaps > max(span / 4, _LEAST_LATE))
    groups = np.append(0, np.cumsum(is_gap))
    return groups != groups[low]


def _numbers(times: Ints, unit: str) -> Ints:
    if unit in ("hour", "day", "week"):
        return {"hour": times, "day": times // 24, "week": (times // 24 + _WEEK_START) // 7}[unit]
    months = times.astype("datetime64[h]").astype("datetime64[M]").astype(np.int64)
    return months // {"month": 1, "quarter": 3, "year": 12}[unit]


def _name(number: int, unit: str) -> str:
    """As ISO 8601 has them, so that they sort in order of time."""
    match unit:
        case "hour":
            return f"{np.datetime64(number, 'h')}:00".replace("T", " ")
        case "week":
            year, week, _ = (date(1970, 1, 1) + timedelta(7 * number - _WEEK_START)).isocalendar()
            return f"{year}-W{week:02}"
        case "quarter":
            return f"{1970 + number // 4}-Q{number % 4 + 1}"
    return str(np.datetime64(number, "D" if unit == "day" else "M" if unit == "month" else "Y"))
