import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency

from textkin.metrics.periods import Periods, are_strays
from textkin.metrics.rise import least_rise, rise


def hours(*arguments, **keywords):
    return pd.date_range(*arguments, **keywords).to_numpy().astype("datetime64[h]").astype(np.int64)


@pytest.mark.parametrize(
    ("count", "step", "each", "first"),
    [
        (10, "h", 50, "2026-01-01 00:00"),
        (14, "D", 50, "2026-01-01"),
        (90, "D", 50, "2026-W01"),
        (90, "D", 1, "2026-01"),
        (4, "MS", 50, "2026-01"),
        (60, "MS", 50, "2026-Q1"),
        (2, "YS", 50, "2026"),
        (1, "D", 50, "2026-01-01"),
    ],
)
def test_the_unit_suits_the_span_and_the_documents(count, step, each, first):
    assert (
        Periods.covering(hours("2026-01-01", periods=count, freq=step), np.full(count, each)).names[0]
        == first
    )


def test_weeks_are_those_of_pandas():
    days = pd.date_range("2026-11-20", periods=80)
    periods = Periods.covering(times := hours("2026-11-20", periods=80), np.full(80, 50))
    assert [periods.names[place] for place in periods.places(times)] == days.strftime("%G-W%V").tolist()


def test_placeholders_are_strays_and_a_long_tail_is_not():
    times = np.concatenate(
        [[0], hours("2020-01-01", "2026-01-01", freq="QS"), hours("2026-02-01", periods=30)]
    )
    assert np.flatnonzero(are_strays(times, np.where(np.arange(len(times)) > 25, 500, 1))).tolist() == [0]


def test_a_placeholder_in_many_rows_and_one_late_slip_are_strays():
    times = np.concatenate([[0], hours("2026-01-01", periods=200), hours("2027-03-01", periods=1)])
    assert np.flatnonzero(are_strays(times, np.array([500, *[5] * 200, 1]))).tolist() == [0, 201]
    assert not are_strays(hours("1960-01-01", periods=6, freq="10YS"), np.full(6, 50)).any()


def test_a_rise_is_the_g_test_with_the_usual_drift():
    table = np.array([[40, 30], [960, 170]])
    deviance = chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic
    expected = (1 / deviance + (0.15 / np.log(0.15 / 0.04)) ** 2) ** -0.5
    assert rise(table, table.sum(axis=0))[0] == pytest.approx(expected, rel=0.005)
    assert rise(table, table.sum(axis=0))[1] < 0


def test_chance_seldom_makes_a_topic_rise():
    random, shares = np.random.default_rng(0), np.arange(1, 31) / 465
    draws = (random.multinomial(300, shares, 6).T for _ in range(300))
    assert np.mean([rise(sizes, sizes.sum(axis=0)).max() > least_rise(30) for sizes in draws]) < 0.05


def test_a_topic_that_always_swings_rises_less():
    steady, seasonal = rise(np.array([[50, 50, 50, 50, 150], [10, 90, 10, 90, 150]]), np.full(5, 1000))
    assert steady > least_rise(2) > seasonal > 0
