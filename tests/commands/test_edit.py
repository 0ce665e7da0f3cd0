from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import textkin
from tests.clustering.planted import planted_texts
from textkin import InputError

EDITS = {"merge": "3,7", "split": 2, "rename": "3=Late delivery", "drop": 5}
KINDS = {
    "hybrid": {"clusters": 9},
    "spectral": {"clusters": 9, "method": "spectral"},
    "word graphs": {"clusters": 9, "similarity": "mcs"},
    "a sample": {"clusters": 9, "fit_documents": 120},
}


def topics_of(run):
    table = run.table("assignments")
    return dict(zip(table["id"].to_pylist(), table["cluster"].to_pylist(), strict=True))


def names_of(run):
    return {row["cluster"]: row["name"] for row in run.table("clusters").to_pylist()}


@pytest.fixture(scope="module")
def run(sample_rows):
    return textkin.cluster(sample_rows, clusters=9, by="label")


@pytest.fixture(scope="module")
def edited(run):
    return textkin.edit(run, **EDITS)


@pytest.mark.parametrize("kind", KINDS)
def test_each_edit_moves_its_documents_and_no_others(kind, sample_rows):
    rows = [*sample_rows, *({**row, "id": f"copy of {row['id']}"} for row in sample_rows[:40])]
    before = textkin.cluster(rows, **KINDS[kind])
    after = textkin.edit(before, **EDITS)
    old, new = topics_of(before), topics_of(after)
    assert {(old[name], new[name]) for name in old if old[name] != new[name]} == {(7, 3), (5, -1), (2, 9)}
    assert all(new[name] not in (5, 7) for name in new)
    assert all(new[row["id"]] == new[f"copy of {row['id']}"] for row in sample_rows[:40])
    sizes = Counter(new.values())
    assert after.counts["unassigned"] == sizes.pop(-1)
    assert {row["cluster"]: row["size"] for row in after.clusters.to_pylist()} == sizes
    assert all(new[name] == row["cluster"] for row in after.clusters.to_pylist() for name in row["examples"])
    assert names_of(after)[3] == "Late delivery"
    assert names_of(after)[0] == names_of(before)[0]
    placed = topics_of(textkin.predict(sample_rows, model=after))
    assert np.mean([placed[name] == new[name] for name in placed]) > (0.9 if kind == "spectral" else 0.97)
    assert set(placed.values()) == set(new.values())


def test_the_new_run_is_whole_and_the_old_one_untouched(sample, tmp_path, cli):
    old, new = tmp_path / "old", tmp_path / "new"
    textkin.cluster(sample, output=old)
    files = {path: path.read_bytes() for path in old.rglob("*") if path.is_file()}
    status, output, _ = cli(
        "edit", old, "--merge", "3,7", "--merge", "7, 1", "--rename", "7=a = b", "-o", new
    )
    assert status == 0
    assert "a = b" in output
    assert cli("edit", old, "--drop", 1, "-o", old, "--overwrite")[0] == 2
    assert files == {path: path.read_bytes() for path in old.rglob("*") if path.is_file()}
    old.rename(tmp_path / "gone")
    run = textkin.Run(new)
    run.verify()
    assert (run.command, run.clusters["size"][1].as_py()) == ("cluster", 48)
    assert "a = b" in (textkin.report(new) and (new / "report.html").read_text("utf-8"))
    assert cli("evaluate", new, "--truth", sample)[0] == cli("explain", new, "news-001", "news-002")[0] == 0


def test_a_split_finds_the_topics_inside(sample_rows):
    run = textkin.cluster([row for row in sample_rows if row["label"].startswith("en")], clusters=2)
    labels = {row["id"]: row["label"] for row in sample_rows}
    assert len({(topic, labels[name]) for name, topic in topics_of(textkin.edit(run, split=0)).items()}) == 3


def test_embeddings_are_split_with_their_copies():
    centres = np.repeat([[9, 1, 0], [9, -1, 0], [0, 0, 9]], 20, axis=0)
    vectors = (centres + np.random.default_rng(0).normal(0, 0.1, centres.shape)).tolist()
    run = textkin.cluster({"vector": vectors * 2}, vector_column="vector", clusters=2)
    found = np.reshape(textkin.edit(run, split=0).assignments["cluster"], (2, 3, 20))
    assert len(np.unique(found)) == 3
    assert (found == found[:1, :, :1]).all()


def test_a_document_of_two_merged_stories_is_in_the_result_once():
    texts, _ = planted_texts([6, 6, 6], topical=1)
    run = textkin.cluster([*texts, f"{texts[0]} {texts[6]}"], method="entropy")
    edited = textkin.edit(run, merge=[run.clusters["cluster"].to_pylist()])
    assert edited.assignments["cluster"].to_pylist() == [0] * 19


def test_the_breakdown_follows_the_edits(edited, sample_rows):
    topics = topics_of(edited)
    expected = Counter((topics[row["id"]], row["label"]) for row in sample_rows)
    rows = edited.breakdown.to_pylist()
    assert {(row["cluster"], row["value"]): row["size"] for row in rows if row["size"]} == expected


def test_engine_and_batches_change_nothing(edited, sample_rows, spark_master, small_batches):
    run = textkin.cluster(sample_rows, clusters=9, by="label")
    assert len(run.folder.files("assignments.parquet")) > 1
    again = textkin.edit(run, **EDITS, master=spark_master)
    for name in ("assignments", "clusters", "themes", "breakdown"):
        assert again.table(name).to_pylist() == edited.table(name).to_pylist()


def test_the_same_input_copies_the_edited_run(edited, sample_rows):
    later = textkin.cluster(sample_rows, previous=edited)
    assert later.clusters == edited.clusters
    assert "results were copied" in " ".join(later.notes)


@pytest.mark.parametrize(
    "changes", [{}, {"seed": 3}, {"clusters": 4}, {"clusters": 14}, {"method": "spectral"}], ids=str
)
def test_edits_hold_in_every_later_run(changes, sample_rows):
    first = textkin.edit(textkin.cluster(sample_rows[:108], clusters=9), **EDITS)
    old, labels = topics_of(first), {row["id"]: row["label"] for row in sample_rows}
    later = first
    for end in (126, 144):
        later = textkin.cluster(sample_rows[:end], previous=later, **changes)
        new = topics_of(later)
        assert all(new[name] == topic for name, topic in old.items() if topic in (-1, 2, 3, 9))
        assert all(
            new[name] not in (-1, 2, 3, 9) for name, topic in old.items() if topic not in (-1, 2, 3, 9)
        )
        assert names_of(later)[3] == "Late delivery"
    for found in (new, topics_of(textkin.predict(sample_rows, model=later))):
        for topic in (3, -1):
            alike = {labels[name] for name in old if old[name] == topic}
            assert np.mean([(found[name] == topic) == (labels[name] in alike) for name in found]) > 0.95


@pytest.mark.parametrize("kind", ["no ids", "the same ids", "embeddings"])
def test_edits_hold_where_no_document_is_the_same(kind):
    texts, labels = planted_texts([60] * 5, topical=0.5)
    vectors = np.eye(5)[labels] + np.random.default_rng(0).normal(0, 0.05, (300, 5))
    weeks = [{"text": texts[start::2], "vector": vectors[start::2].tolist()} for start in (0, 1)]
    weeks = [
        week | {"id": [f"{n:03}" for n in range(150)]} if kind == "the same ids" else week for week in weeks
    ]
    run = textkin.cluster(weeks[0], clusters=5, vector_column="vector" if kind == "embeddings" else None)
    first = textkin.edit(run, merge=[0, 1], rename={0: "Both"}, drop=2)
    fate = dict(zip(labels[::2], first.assignments["cluster"].to_pylist(), strict=True))
    later = textkin.cluster(weeks[1], previous=first)
    for label, topic in zip(labels[1::2], later.assignments["cluster"].to_pylist(), strict=True):
        assert topic == fate[label] if fate[label] in (0, -1) else topic > 0
    assert names_of(later)[0] == "Both"


def test_a_drop_holds_when_another_sample_is_drawn():
    texts, _ = planted_texts([200] * 4, topical=0.5)
    edited = textkin.edit(textkin.cluster(texts, clusters=4, fit_documents=100), drop=0)
    later = textkin.cluster(texts, previous=edited, seed=3)
    assert [topic == -1 for topic in topics_of(later).values()] == [
        topic == -1 for topic in topics_of(edited).values()
    ]


def test_an_edit_outlasts_a_run_without_its_topic(run, sample_rows):
    edited, old = textkin.edit(run, rename={0: "Mine"}, drop=2), topics_of(run)
    without = textkin.cluster(
        [row for row in sample_rows if old[row["id"]] not in (0, 2)], previous=edited, clusters=7
    )
    assert "later runs will look for: 0, 2." in " ".join(without.notes)
    back = textkin.cluster(sample_rows, previous=without, clusters=9)
    assert topics_of(back) == topics_of(edited)
    assert names_of(back)[0] == "Mine"


def test_the_export_can_have_the_columns_of_the_input(reviews, tmp_path):
    frame, path, export = pd.DataFrame(reviews[::-1]), tmp_path / "in.csv", tmp_path / "out.csv"
    frame.loc[3, "text"] = ""
    frame.to_csv(path, index=False)
    run = textkin.cluster(path, by="sentiment")
    assert textkin.edit(run, drop=0).rejects == run.rejects
    textkin.edit(run, rename={0: "Mine"}, keep="date", export=export)
    found = pd.read_csv(export)
    assert found[["id", "date", "sentiment"]].equals(frame[["id", "date", "sentiment"]])
    assert (found["name"] == "Mine").sum() == run.clusters["size"][0].as_py()
    with pytest.raises(InputError, match="part of the input"):
        textkin.edit(run, drop=0, export=path, overwrite=True)
    frame[1:].to_csv(path, index=False)
    with pytest.raises(InputError, match="has changed since the run"):
        textkin.edit(run, drop=0, keep="date", export=export, overwrite=True)


def test_a_new_topic_is_not_taken_into_an_edited_one(sample_rows):
    old = [row for row in sample_rows if row["label"] != "en/astronomy"]
    run = textkin.cluster(old)
    football = topics_of(run)["news-001"]
    later = textkin.cluster(sample_rows, previous=textkin.edit(run, drop=football))
    assert later.counts["unassigned"] == 16
    assert later.metrics["new_clusters"] == [8]


@settings(max_examples=6)
@given(st.lists(st.tuples(st.sampled_from(["merge", "split", "drop"]), st.randoms()), min_size=2, max_size=4))
def test_after_any_edits_the_model_agrees_with_the_assignments(run, sample_rows, steps):
    for kind, random in steps:
        ids = [row["cluster"] for row in run.clusters.to_pylist() if row["size"] > 8]
        run = textkin.edit(run, **{kind: random.sample(ids, 2 if kind == "merge" else 1)})
    assert (
        textkin.load(run).predict([row["text"] for row in sample_rows])["cluster"]
        == run.assignments["cluster"]
    )
    assert sum(run.themes["size"].to_pylist()) == 144 - run.counts["unassigned"]


def test_a_frame_gets_its_edited_topics_in_its_own_order(sample_rows):
    frame = pd.DataFrame(sample_rows[::-1])
    edited = textkin.edit(textkin.cluster(frame), drop=0)
    assert edited.assignments["id"].tolist() == frame["id"].tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Say what to change"),
        ({"merge": "3,12"}, "no topic 12; give --merge one of: 0, 1, 2, 3, 4, 6, 8, 9"),
        ({"drop": 7}, "no topic 7"),
        ({"split": -1}, "no topic -1"),
        ({"rename": "5=x"}, "no topic 5"),
        ({"merge": "3"}, "two topics or more"),
        ({"merge": "a,b"}, "ids of topics"),
        ({"rename": "3="}, "an id and a name"),
        ({"rename": ["1=x", "1=y"]}, "two names"),
        ({"rename": {1: "late Delivery"}}, "would both be called"),
        ({"merge": [3, 4], "rename": {1: "late delivery"}}, "would both be called"),
        ({"rename": {1: "\x1b[2J"}}, "an id and a name"),
        ({"merge": [1, 2], "drop": 2}, "both --merge and --drop"),
        ({"drop": "0,1,2,3,4,6,8,9"}, "no topic; keep"),
        ({"drop": 1, "previous": "runs"}, "no option 'previous'"),
    ],
)
def test_mistakes_are_named(edited, options, message):
    with pytest.raises(InputError, match=message):
        textkin.edit(edited, **options)


def test_only_a_clustering_of_distinct_texts_can_be_split():
    with pytest.raises(InputError, match="too few or too alike"):
        textkin.edit(textkin.cluster(["red wine"] * 6 + ["old cars"] * 5, clusters=2), split=0)
    with pytest.raises(InputError, match="give `edit` a run of `cluster`"):
        textkin.edit(textkin.vectorize(["red wine"] * 2), drop=0)
