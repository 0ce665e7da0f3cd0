"""Reading a column of dates as people and programs write them, in Chinese, French and English.

A column has far fewer days than cells, so times of day are cut off first, and each day is read once.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser

from textkin.errors import InputError
from textkin.text.latin import strip_accents

type DateOrder = Literal["dmy", "mdy", "ymd"]

_EPOCH, _EXCEL_EPOCH = date(1970, 1, 1), date(1899, 12, 30)
_EXCEL_DAYS = range(10_000, 80_000)  # 1927 to 2119
_TIME = (
    r"(?P<before>[^\d:])(?P<hour>[012]?\d)"
    r"(?:(?::\d\d){1,2}(?:[.,]\d+)?| ?h ?(?:\d\d)?\b|[时点](?:\d+分)?(?:\d+秒)?)"
    r" ?(?P<half>[ap]\.?m\b\.?)?(?: ?(?:z\b|utc|gmt))?(?: ?[+-]\d\d(?::?\d\d)?\b)?"
)
_WEEKDAY_OR_ZONE = re.compile(
    r"(?:星期|周)[一二三四五六日天]|[上中下]午|晚上|早上|凌晨|\([^)]*\)|\b(?:[a-z]{1,2}[sd]t|ce?t|le|a|at)\b"
    r"|\b[a-z]{4,}/[a-z_]+\b|^mar\b\.?(?= \d\d?(?:er)? [a-z])"
    r"|\b(?:lundi|mardi|mercredi|jeudi|vendredi|samedi|dimanche|lun|mer|jeu|ven|sam|dim)\b\.?|(?<=\d)(?:t$|er\b)"
)
_FRENCH_MONTHS = (
    "janvier janv,fevrier fevr fev,mars,avril avr,mai,juin,juillet juil,"
    "aout,septembre,octobre,novembre,decembre"
)
_THREE_NUMBERS = re.compile(r"(\d{1,4}) ?[-/. ] ?(\d{1,2}) ?[-/. ] ?(\d{1,4})")
_LONGEST = 60
_LAST_CENTURY = 69  # two-digit years from this one on, as POSIX has it
# A few dates that do not fit the others' order are slips.
_FEW_SLIPS = 0.02


class _Words(parser.parserinfo):  # type: ignore[misc]
    MONTHS = [  # noqa: RUF012
        (*english, *french.split())
        for english, french in zip(parser.parserinfo.MONTHS, _FRENCH_MONTHS.split(","), strict=True)
    ]


def cut_times(cells: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Each cell without its time of day, and the hour of that as it is written, in whichever time zone."""
    cells = pc.utf8_lower(pc.utf8_normalize(_spell_numbers(cells), "NFKC"))
    cells = pc.replace_substring_regex(cells, r" (\d\d?) ?([ap]m)\b", r" \1:00\2")
    cells = pc.replace_substring_regex(cells, r"(\d{4} \d\d?)\.(\d\d)(?:\.\d\d)?$", r"\1:\2")
    parts = pc.extract_regex(cells, _TIME)
    hours = pc.struct_field(parts, "hour").cast(pa.int64()).fill_null(0).to_numpy()
    half = pc.utf8_slice_codeunits(pc.struct_field(parts, "half").fill_null(""), 0, 1)
    is_morning = np.asarray(pc.equal(half, "a"))
    is_afternoon = np.asarray(
        pc.or_(pc.equal(half, "p"), pc.match_substring_regex(cells, "下午|晚上").fill_null(False))
    )
    hours = np.where(is_morning | is_afternoon, hours % 12 + 12 * is_afternoon, hours.clip(max=23))
    return pc.replace_substring_regex(cells, _TIME, r"\1", max_replacements=1), pa.array(hours)


def _spell_numbers(cells: pa.Array) -> pa.Array:
    """Times that are one number: 20270105103000, Unix time down to nanoseconds, and Excel's days."""
    cells = pc.replace_substring_regex(
        cells, r"^((?:19|20)\d\d)([01]\d)([0-3]\d)T?([012]\d)(\d\d)(?:\d\d)?Z?$", r"\1-\2-\3 \4:\5"
    )
    is_number = np.asarray(
        pc.match_substring_regex(cells, r"^(?:\d{5}|\d{9,19})(?:\.\d+)?$|^\d(?:\.\d+)?e\+1\d$").fill_null(
            False
        )
    )
    if not is_number.any():
        return cells
    numbers = cells.filter(is_number).cast(pa.float64()).to_numpy()
    is_excel = (numbers >= _EXCEL_DAYS.start) & (numbers < _EXCEL_DAYS.stop)
    seconds = numbers / 1000.0 ** np.searchsorted([1e11, 1e14, 1e17], numbers)
    seconds = np.where(is_excel, np.round((numbers + (_EXCEL_EPOCH - _EPOCH).days) * 86_400), seconds)
    times = pa.array(seconds.astype(np.int64), pa.timestamp("s"), mask=~is_excel & (numbers < 1e8))
    return pc.replace_with_mask(
        cells, is_number, pc.coalesce(times.cast(cells.type), cells.filter(is_number))
    )


def read_days(days: pa.Array, order: DateOrder) -> pa.Array:
    """Days since 1970, or null, from the first result of `cut_times`."""
    distinct = days.dictionary_encode()
    found = (_read_day(_tidy(day), order) for day in distinct.dictionary.to_pylist())
    return pa.array([day and (day - _EPOCH).days for day in found], pa.int64()).take(distinct.indices)


def find_order(documents_of: Mapping[str, int], column: str, given: DateOrder | None = None) -> DateOrder:
    """Of dates such as 03/04/2027, from the whole column's days. Any order serves where there is none."""
    numeric = {day: count for day, count in documents_of.items() if _is_ambiguous(_tidy(day))}
    orders: tuple[DateOrder, ...] = ("dmy", "mdy", "ymd")
    readings = {order: {day: _read_day(_tidy(day), order) for day in numeric} for order in orders}
    readable = [day for day in numeric if any(readings[order][day] for order in orders)]
    if not readable:
        return "dmy"
    misfits = {order: [day for day in readable if not readings[order][day]] for order in orders}
    missed = {order: sum(numeric[day] for day in misfits[order]) for order in orders}
    if given:
        if missed[given] > _FEW_SLIPS * sum(numeric.values()):
            example = _tidy(misfits[given][0])
            raise InputError(
                f"--date-order {given} does not fit {example!r} in the column {column!r}; drop it."
            )
        return given
    if min(missed.values()) > _FEW_SLIPS * sum(numeric.values()):
        raise InputError(
            f"The column {column!r} has the day first in some dates and the month in others, as in "
            f"{_tidy(misfits['mdy'][0])!r} and {_tidy(misfits['dmy'][0])!r}; write them all one way."
        )
    fitting = [order for order in orders if missed[order] == min(missed.values())]
    if "ymd" in fitting[1:]:
        # A short year is seldom first. The sign that it is: days, taken for years, spread over decades.
        spans = {order: np.ptp([day.year for day in readings[order].values() if day]) for order in fitting}
        fitting = fitting if spans["ymd"] < spans[fitting[0]] else fitting[:-1]
    for day in readable:
        if len(meanings := {readings[order][day]: order for order in fitting[::-1]}) > 1:
            choices = " or ".join(
                f"--date-order {order} for {each}" for each, order in reversed(meanings.items())
            )
            raise InputError(
                f"Day and month are ambiguous in the column {column!r}, as in {_tidy(day)!r}; add {choices}."
            )
    return fitting[0]


def _tidy(day: str) -> str:
    day = _WEEKDAY_OR_ZONE.sub(" ", strip_accents(day[:_LONGEST]).strip())
    day = re.sub(r"^(\d\d)(?=年)", lambda year: str(_year(year[1])), day)
    day = re.sub(
        "第?([一二三四1-4])季度?", lambda found: f"q{'一二三四'.find(found[1]) + 1 or found[1]}", day
    )
    day = re.sub(
        r"^(\d{4}(?:\d{4})?)\.0$|^(\d{4}-\d\d-\d\d)/\d{4}-\d\d-\d\d$", r"\1\2", day
    )  # as pandas has them
    return " ".join(re.sub("[日号]", " ", re.sub(r" ?[年月] ?", "-", day)).split()).strip(" ,-_")


def _is_ambiguous(day: str) -> bool:
    return (found := _THREE_NUMBERS.fullmatch(day)) is not None and len(found[1]) < 3


def _read_day(day: str, order: DateOrder) -> date | None:
    """A month, a quarter or a year stands for its first day."""
    with suppress(ValueError, OverflowError):
        if found := _THREE_NUMBERS.fullmatch(day) or re.fullmatch(r"(\d{4})(\d\d)(\d\d)", day):
            parts = dict(zip("ymd" if len(found[1]) > 2 else order, found.groups(), strict=True))
            return date(_year(parts["y"]), int(parts["m"]), int(parts["d"])) if len(parts["d"]) < 3 else None
        if found := re.fullmatch(r"(\d{4})[- ]?[qt]([1-4])|[qt]([1-4])[- ]?(\d{4})", day):
            return date(int(found[1] or found[4]), 3 * int(found[2] or found[3]) - 2, 1)
        if found := re.fullmatch(r"(\d{4})-?w(\d\d?)", day):
            return date.fromisocalendar(int(found[1]), int(found[2]), 1)
        if found := re.fullmatch(r"((?:19|20)\d\d)\.?(\d\d)?", day):
            return date(int(found[1]), int(found[2] or 1), 1)
        if found := re.fullmatch(r"([a-z]{3,4})\.?-(\d\d)", day):  # how Excel shows a month
            day = f"{found[1]} {_year(found[2])}"
        if found := re.fullmatch(r"(\d\d?[-/ ][a-z]+\.?[-/ ])(\d\d)", day):
            day = f"{found[1]}{_year(found[2])}"
        # What the text leaves out comes from the default, so only a year that it gives is the same for two.
        first, second = (
            parser.parse(day, _Words(), default=datetime(year, 1, 1), ignoretz=True) for year in (4, 8)
        )
        return first.date() if first == second and not day.replace(".", "").isdigit() else None
    return None


def _year(digits: str) -> int:
    if len(digits) not in (2, 4):
        raise ValueError(digits)
    return int(digits) + (len(digits) == 2) * (1900 if int(digits) >= _LAST_CENTURY else 2000)
