from collections import Counter
from datetime import date, datetime, timedelta

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from textkin import InputError
from textkin.io.categories import Categories
from textkin.io.dates import cut_times, find_order, read_days


def read(*cells):
    days, hours = cut_times(pa.array(cells, pa.large_string()))
    numbers = read_days(days, find_order(Counter(days.drop_null().to_pylist()), "when")).to_pylist()
    return [
        None if day is None else datetime(1970, 1, 1) + timedelta(day, hours=hour)
        for day, hour in zip(numbers, hours.to_pylist(), strict=True)
    ]


@pytest.mark.parametrize(
    "cell",
    [
        *(
            "2026-02-17T15:04:05Z",
            "2026-02-17 15:04:05.123456+0100",
            "2026-02-17T15:04:05-05:00",
            "2026/2/17 15:04",
        ),
        *(
            "17/02/2026 15h04",
            "17.02.26 15:04",
            "2/17/2026 3:04 PM",
            "2/17/26 3:04:05 p.m.",
            "20260217150405",
        ),
        *(
            "Tue, 17 Feb 2026 15:04:05 +0000 (UTC)",
            "Tue Feb 17 15:04:05 +0000 2026",
            "17-FEB-2026 15:04:01.79",
        ),
        *("February 17th, 2026 at 3:04pm", "mardi 17 février 2026 à 15h04", "le 17 févr. 2026, 15 h"),
        *("2026年2月17日 15:04", "2026年02月17日 星期二 下午3:04", "２０２６年２月１７日15时04分"),
        *("1771340645", "1771340645123", "1771340645123456789", "46070.628", "17-Feb-26 15:04 EST"),
        *(
            "mar. 17 févr. 2026 15:04",
            "17.02.2026 15.04",
            "Feb 17 2026 3 PM AEST",
            "2026-02-17 15:04 Europe/Paris",
        ),
    ],
)
def test_one_moment_in_many_spellings(cell):
    assert read(cell) == [datetime(2026, 2, 17, 15)]


@pytest.mark.parametrize(
    "cell",
    [
        "2026-04",
        "202604",
        "04/2026",
        "Apr-26",
        "avril 2026",
        "2026年4月",
        "2026Q2",
        "T2 2026",
        "2026年第二季度",
        "2026.04",
        "20260401.0",
        "1er avril 2026",
        "20260401",
    ],
)
def test_a_month_or_quarter_is_its_first_day(cell):
    assert read(cell) == [datetime(2026, 4, 1)]


@pytest.mark.parametrize(
    "cell", [None, "soon", "5", "3.5", "March", "17 March", "2026-13-40", "10:30", "1/2/3/4", "9" * 50]
)
def test_what_is_no_date(cell):
    assert read(cell, "2026-01-01")[0] is None


@given(
    st.lists(st.dates(date(2015, 1, 1), date(2016, 12, 31))),
    st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%m-%d-%y", "%d.%m.%y", "%Y%m%d", "%d %B %Y", "%b %d, %Y"]),
)
def test_one_clear_date_settles_the_column(days, form):
    days = [*days, date(2016, 1, 31), date(2016, 1, 14)]
    assert [found.date() for found in read(*(day.strftime(form) for day in days))] == days


def test_a_short_year_is_last_unless_the_column_says_otherwise():
    assert read("14/01/26", "27/01/26")[1] == datetime(2026, 1, 27)
    assert read("98年1月5日", "98/01/06") == [datetime(1998, 1, 5), datetime(1998, 1, 6)]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (
            ["01/01/2026", "03/04/2026"],
            "ambiguous.*'03/04/2026'.*dmy for 2026-04-03 or --date-order mdy for 2026-03-04",
        ),
        (["26/01/05", "26/01/17"], "dmy for 2005-01-26 or --date-order ymd for 2026-01-05"),
        (["13/04/2026", "04/14/2026"], "day first in some dates"),
    ],
)
def test_an_order_that_the_column_does_not_show_is_asked_for(cells, message):
    with pytest.raises(InputError, match=message):
        read(*cells)


def test_a_given_order_must_fit():
    assert find_order({"03/04/2026": 1}, "when", "mdy") == "mdy"
    with pytest.raises(InputError, match="mdy does not fit '13/04/2026'"):
        find_order({"03/04/2026": 1, "13/04/2026": 1}, "when", "mdy")


def categories(*cells):
    found = Categories.of(dict(Counter(filter(None, cells)).most_common()))
    return [found.names[place] for place in found.places(pa.array(cells, pa.large_string()))]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["Good", "good", "Good", "BAD", None], ["Good", "Good", "Good", "BAD", None]),
        (["5", "5.0", "4", "n/a"], ["5", "5", "4", "n/a"]),
        (["4,5", "1.200,50 €", "3"], ["4.5", "1200.5", "3"]),
        (["$1,200", "4.5"], ["1200", "4.5"]),
        (["1,500.50", "1,200", "1,2", "3.5", "５"], ["1500.5", "1200", "1.2", "3.5", "5"]),
        (["2.1", "2.10", "2.9"], ["2.1", "2.10", "2.9"]),
        (["06000", "31000", "75001"], ["06000", "31000", "75001"]),
        (["007", "07", "012"], ["007", "07", "012"]),
    ],
)
def test_cells_that_mean_the_same_are_one_value(cells, expected):
    assert categories(*cells) == expected


@given(
    st.lists(st.integers(-5_000, 10**7), min_size=13, unique=True),
    st.sampled_from([1, 100]),
    st.integers(0, 99),
)
def test_every_number_is_in_the_range_that_names_it(wholes, divisor, zeros):
    numbers = [whole / divisor for whole in wholes] + [0] * zeros
    names = categories(*map(str, numbers))
    assert 2 <= len(set(names)) <= 5
    for number, name in zip(numbers, names, strict=True):
        match name.split():
            case ["under", high]:
                assert number < float(high)
            case [low, "or", "more"]:
                assert number >= float(low)
            case [low, "to", "under", high]:
                assert float(low) <= number < float(high)
            case words:
                assert float(words[0]) <= number <= float(words[-1])
