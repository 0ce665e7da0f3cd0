"""Runs that earlier releases stored must still open, whole. Never remake one: add a folder for a new format.

Each was made from the first six of the sample's texts on each of three topics, with `--stop-words none`.
"""

from pathlib import Path

import pytest

import textkin
from textkin.storage.manifest import FORMAT_VERSION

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
        later = textkin.cluster(
            rows, previous=run, method=run.settings["method"], clusters=3, stop_words="none"
        )
        assert later.table("changes").num_rows == 0
