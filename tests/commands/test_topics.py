"""Names, themes, breakdowns, trends and the workbook of `cluster`."""

import random
import zipfile

import numpy as np
import pandas as pd
import pytest
from python_calamine import CalamineWorkbook

import textkin
from textkin import InputError
from textkin.clustering.names import name_key
from textkin.clustering.spelling import as_written, count_spellings

SUBJECTS = {
    "exchange rate": [
        "what is the {} today",
        "your {} seems wrong",
        "a better {} for euros",
        "is this {} fixed",
    ],
    "Apple Pay top up": ["my {} failed", "why was the {} refused", "an {} is pending", "is {} free for me"],
    "card not working": ["help, {} in shops", "{} since monday", "new {} abroad", "why is my {} online"],
    "送餐太慢": ["今天{}，饿坏了", "{}，下次不点", "真是{}，差评", "下雨天{}，理解"],
    "chiffre d'affaires": [
        "le {} est en hausse",
        "un {} qui recule",
        "votre {} de janvier",
        "notre {} stagne",
    ],
}


def names_of(run):
    return run.table("clusters")["name"].to_pylist()


def test_names_are_the_phrases_that_people_wrote():
    texts = [form.format(subject) for subject, forms in SUBJECTS.items() for form in forms]
    assert set(names_of(textkin.cluster(texts, clusters=5, min_df=1))) == set(SUBJECTS)


def test_names_are_distinct_even_where_topics_are_alike(reviews):
    names = names_of(textkin.cluster(reviews, clusters=40))
    assert len(set(map(name_key, names))) == 40


@pytest.mark.parametrize(
    ("words", "texts", "spelled"),
    [
        (["top", "up"], ["A top-up failed", "my top-up", "stop upstairs"], "top-up"),
        (["late", "delivery"], ["Late delivery again", "Late delivery"], "late delivery"),
        (["white", "house"], ["WHITE HOUSE SAYS NO\nThe White House said no"], "White House"),
        (["atm", "fee"], ["the ATM ate it"], "ATM fee"),
        (["nba", "季后赛"], ["今年NBA季后赛开打"], "NBA季后赛"),
    ],
)
def test_a_name_is_spelled_as_in_the_texts(words, texts, spelled):
    assert as_written(words, count_spellings(words, texts)) == spelled


def test_a_name_lasts_until_it_no_longer_fits():
    def complaints(phrase, count, first):
        return [
            {"id": f"p{n}", "text": f"{phrase}, courier, van, depot, code{n // 2}"}
            for n in range(first, first + count)
        ]

    others = [{"id": f"o{n}", "text": f"wine list, cellar, cork{n // 2}"} for n in range(10)]
    old, new = complaints("late parcel", 10, 0), complaints("parcel tracking", 16, 10)
    first = textkin.cluster(old + others, clusters=2)
    assert "late parcel" in names_of(first)
    assert "parcel tracking" in names_of(textkin.cluster(old + new + others, clusters=2))
    second = textkin.cluster(old + new + others, previous=first)
    assert names_of(second) == names_of(first)
    assert "parcel tracking" in names_of(textkin.cluster(new + others, previous=second))


def nested_texts(count, seed):
    """Sixteen topics, of which every four share some words."""
    chance = random.Random(seed)

    def words(stem, number):
        return [f"{stem}{chr(97 + number)}{chr(97 + chance.randrange(8))}x" for _ in range(6)]

    return [" ".join(words("topic", n % 16) + words("theme", n % 16 // 4)) for n in range(count)]


def test_themes_group_related_topics_and_last(tmp_path):
    run = textkin.cluster(nested_texts(320, 0), clusters=16, export=tmp_path / "out.csv")
    rows, themes = pd.read_csv(tmp_path / "out.csv"), run.themes.to_pandas()
    assert rows.groupby(rows.index % 16 // 4)["theme"].unique().explode().value_counts().tolist() == [1] * 4
    assert rows["theme"].value_counts().to_dict() == dict(zip(themes["name"], themes["size"], strict=True))
    later = textkin.cluster(nested_texts(320, 0) + nested_texts(40, 1), previous=run)
    assert later.themes["name"] == run.themes["name"]
    assert later.clusters["theme"] == run.clusters["theme"]


@pytest.fixture(scope="module")
def run(reviews):
    return textkin.cluster(
        [*reviews, {**reviews[0], "id": "x", "text": "n/a"}], by="Sentiment", date_column="date"
    )


@pytest.mark.parametrize(("table", "key"), [("breakdown", "value"), ("trends", "period")])
def test_shares_are_those_of_pandas(run, reviews, table, key):
    frame = pd.DataFrame([*reviews, reviews[0]]).assign(cluster=run.assignments["cluster"].to_pylist())
    values = frame["sentiment"] if key == "value" else frame["date"].str[:7]
    found = run.table(table).to_pandas().set_index(["cluster", key])
    assert found["size"].to_dict() == pd.crosstab(frame["cluster"], values).stack().to_dict()
    shares = pd.crosstab(frame["cluster"], values, normalize="columns").stack().to_dict()
    assert found["share"].to_dict() == pytest.approx(shares)


def test_the_surge_rises_most(run):
    assert max(run.clusters.to_pylist(), key=lambda row: row["rise"])["name"] == "construction noise"


def test_the_way_a_file_was_saved_and_the_engine_change_nothing(
    run, reviews, tmp_path, master, small_batches
):
    frame = pd.DataFrame([*reviews, {**reviews[0], "id": "x", "text": "n/a"}])
    frame.loc[::5, "sentiment"] = frame["sentiment"].str.upper() + " "
    frame["date"] = pd.to_datetime(frame["date"]).dt.strftime("%d/%m/%Y 10:30")
    frame[::-1].to_csv(tmp_path / "in.csv", sep=";", index=False)
    again = textkin.cluster(tmp_path / "in.csv", by="sentiment", date_column="Date", master=master)
    for name in ("clusters", "themes", "breakdown", "trends"):
        assert again.table(name) == run.table(name)


def test_lists_numbers_and_empty_cells(reviews):
    columns = {"tags": [["a", "b", "a"], ["b"], [], None] * 30, "price": [*np.arange(119) * 2.5, None]}
    run = textkin.cluster({"text": [row["text"] for row in reviews], **columns}, by=["tags", "price"])
    totals = run.breakdown.to_pandas().fillna("").groupby(["column", "value"], sort=False)["size"].sum()
    assert totals["tags"].to_dict() == {"b": 60, "a": 30, "": 60}
    assert totals["price"].to_dict() == {
        "under 60": 24,
        "60 to under 120": 24,
        "120 to under 180": 24,
        "180 to under 240": 24,
        "240 or more": 23,
        "": 1,
    }


def test_the_periods_and_ranges_of_pandas_read_as_they_print(reviews):
    frame = pd.DataFrame(reviews).assign(band=pd.cut(range(120), [-1, 59, 119]))
    frame["month"] = pd.to_datetime(frame["date"]).dt.to_period("M")
    run = textkin.cluster(frame, by="band", date_column="month")
    assert set(run.breakdown["value"]) == {"(-1, 59]", "(59, 119]"}
    assert run.metrics["periods"] == ["2026-03", "2026-04", "2026-05", "2026-06"]


@pytest.mark.parametrize(
    ("cell", "message"), [([], "empty in every row"), (b"\xff", "not values to count by")]
)
def test_a_column_without_values_is_refused(cell, message):
    with pytest.raises(InputError, match=message):
        textkin.cluster({"text": ["red wine"] * 4, "kind": [cell] * 4}, by="kind")


def test_a_changed_column_is_new_work(run, reviews):
    rows = [{**row, "sentiment": "mixed"} for row in [*reviews, {**reviews[0], "id": "x", "text": "n/a"}]]
    later = textkin.cluster(rows, previous=run)
    assert later.breakdown["value"].unique().to_pylist() == ["mixed"]
    assert later.clusters["name"] == run.clusters["name"]


def test_a_later_run_names_what_outgrew_the_rest(reviews):
    first = textkin.cluster([row for row in reviews if row["date"] < "2026-06-08"], clusters=8)
    more = [{"id": f"n{n}", "text": f"Loud construction noise and drilling, floor {n}."} for n in range(30)]
    notes = textkin.cluster([*reviews, *more], previous=first).notes
    assert "Grew by more than chance: building works (7 to 50)." in notes


def test_dates_that_are_left_out_are_counted(reviews):
    dates = ["soon", "", "9999-12-31", *(row["date"] for row in reviews[3:])]
    run = textkin.cluster(
        [{**row, "date": date} for row, date in zip(reviews, dates, strict=True)], date_column="date"
    )
    assert (run.metrics["periods"][-1], sum(run.trends["size"].to_pylist())) == ("2026-06", 117)
    assert all(part in " ".join(run.notes) for part in ("'soon'", "1 document with no date", "9999-12-31"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "stars"}, "no column 'stars'; give --by one of: .*'sentiment'"),
        ({"date_column": "day"}, "give --date-column one of"),
        ({"date_column": "sentiment"}, "mostly cells that are no dates"),
    ],
)
def test_a_wrong_column_is_named(reviews, options, message):
    with pytest.raises(InputError, match=message):
        textkin.cluster(reviews, **options)


def test_the_first_sheet_is_the_answer(run, reviews, tmp_path):
    textkin.edit(run, rename={0: "=1+1"}, export=(path := tmp_path / "out.xlsx"))
    workbook = CalamineWorkbook.from_path(path)
    assert workbook.sheet_names == ["Topics", "Documents", "Trends"]
    header, *rows = workbook.get_sheet_by_index(0, load_merged_cells=False).to_python()
    first = dict(zip(header, rows[0], strict=True))
    assert header[:6] == ["topic", "theme", "size", "share", "keywords", "example"]
    assert (first["topic"], first["size"], first["share"], first["rising"]) == (
        "=1+1",
        20,
        pytest.approx(20 / 121),
        "yes",
    )
    assert first["example"] in [row["text"] for row in reviews]
    assert sum(row[header.index("sentiment: negative")] for row in rows) == pytest.approx(1)
    assert rows[-1][0] == "(no topic)"
    assert b"<f>" not in zipfile.ZipFile(path).read("xl/worksheets/sheet1.xml")


def test_the_crash_leads_october_1987(data):
    run = textkin.cluster(data / "corpora" / "newswire.parquet", date_column="date")
    assert run.metrics["periods"][-1] == "1987-10"
    assert {"nyse", "index"} <= set(max(run.clusters.to_pylist(), key=lambda row: row["rise"])["keywords"])
