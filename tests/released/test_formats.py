"""Runs that earlier releases stored must still open, whole. Never remake one: add a folder for a new format.

Each was made from the first six of the sample's texts on each of three topics, with `--stop-words none`.
"""

import json
import shutil
from pathlib import Path

import pytest

import textkin
from textkin.runs.manifest import FORMAT_VERSION

RUNS = sorted(Path(__file__).parent.glob("format-*/*"))
TOPICS = ["en/football", "fr/cuisine", "zh/铁路"]


def test_every_format_has_runs():
    assert {run.parent.name for run in RUNS} == {f"format-{n + 1}" for n in range(FORMAT_VERSION)}


@pytest.mark.parametrize("folder", RUNS, ids=lambda folder: f"{folder.parent.name}/{folder.name}")
def test_a_stored_run_opens_and_its_model_knows_its_own_texts(folder, sample_rows):
    run = textkin.Run(folder)
    tables = {name: run.table(name) for name in run.tables}
    rows = sorted(
        (row for topic in TOPICS for row in [row for row in sample_rows if row["label"] == topic][:6]),
        key=lambda row: row["id"],
    )
    found = textkin.load(run).predict([row["text"] for row in rows])
    if run.command == "train":
        assert found["label"].to_pylist() == [row["label"] for row in rows]
    else:
        assert found["cluster"] == tables["assignments"]["cluster"]
        later = textkin.cluster([row["text"] for row in reversed(rows)], previous=run)
        assert later.assignments["cluster"][::-1] == tables["assignments"]["cluster"]
        assert later.table("changes").num_rows == 0


@pytest.mark.parametrize(
    "folder",
    [run for run in RUNS if run.name in ("hybrid", "spectral")],
    ids=lambda run: "/".join(run.parts[-2:]),
)
def test_a_stored_clustering_can_be_edited(folder, sample_rows):
    run = textkin.Run(folder)
    edited = textkin.edit(run, merge=[0, 1], split=2)
    edited.verify()
    assert edited.clusters["cluster"].to_pylist() == [0, 2, 3]
    assert edited.clusters["size"][0].as_py() == 12
    text_of = {row["id"]: row["text"] for row in sample_rows}
    texts = [text_of[name] for name in edited.assignments["id"].to_pylist()]
    assert textkin.load(edited).predict(texts)["cluster"].to_pylist().count(0) == 12
    later = textkin.cluster(texts[::-1], previous=edited)
    assert later.assignments["cluster"][::-1] == edited.assignments["cluster"]


@pytest.fixture
def format_1(tmp_path):
    return shutil.copytree(Path(__file__).parent / "format-1/hybrid", tmp_path / "run")


def test_a_report_leaves_a_run_in_its_format(format_1):
    textkin.report(format_1)
    run = textkin.Run(format_1)
    run.verify()
    assert (run.manifest["format_version"], "report.html" in run.manifest["files"]) == (1, True)


@pytest.mark.parametrize(("old", "new"), [(b"{'descr'", b"(('descr"), (b"<f", b"<z"), (b", 3)", b", 2)")])
def test_a_damaged_header_is_noticed_without_a_checksum(format_1, old, new):
    path = format_1 / "model/weights.npy"
    path.write_bytes(path.read_bytes().replace(old, new, 1))
    with pytest.raises(textkin.InputError, match="damaged"):
        textkin.load(format_1)


def test_a_moved_word_list_is_taken_from_a_format_1_model(format_1):
    for name, key, change in [
        ("run.json", "settings", {"stop_words": ["moved.txt"]}),
        ("vectorizer.json", "analyzer", {"user_stop_words": ["red"]}),
    ]:
        stored = json.loads((format_1 / name).read_text())
        (format_1 / name).write_text(json.dumps(stored | {key: stored[key] | change}))
    run = textkin.cluster(["red wine", "red car"] * 2, previous=format_1, clusters=2)
    assert run.vocabulary["word"].to_pylist() == ["car", "wine"]
