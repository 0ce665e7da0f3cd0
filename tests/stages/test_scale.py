"""A corpus of many batches and partitions, spilled to disk, gives what a single batch gives."""

import gc
import pickle
import random
import re
import sys
from weakref import WeakSet, ref

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import textkin
from textkin.engine import local
from textkin.engine.local import LocalEngine
from textkin.io.columns import Columns
from textkin.stages.knn_model import References
from textkin.stages.shuffles import are_lowest, share_to_draw

DOCUMENTS, FITTED = 6_000, 300
TOPICS = {
    "fruit": "apple pear plum cherry ripe sweet orchard juice peel harvest",
    "cars": "engine wheel brake diesel garage tyre clutch road speed driver",
    "music": "violin piano chord melody concert drum choir tempo song stage",
}


@pytest.fixture(scope="module")
def rows():
    draw = random.Random(0)
    labels = draw.choices(list(TOPICS), k=DOCUMENTS)
    texts = [" ".join(draw.choices(TOPICS[label].split(), k=7)) for label in labels]
    texts[::50] = [""] * len(texts[::50])
    texts[7::20] = texts[3::20]
    labels[7::20] = labels[3::20]
    ids = [f"doc-{number:05}" for number in draw.sample(range(DOCUMENTS), DOCUMENTS)]
    return pa.table({"id": ids, "text": texts, "label": labels, "row": range(DOCUMENTS)})


def divide(monkeypatch, batch_bytes):
    monkeypatch.setattr("textkin.io.rows.BATCH_BYTES", batch_bytes)
    monkeypatch.setattr("textkin.engine.spill._MOST_HELD", 0)


def every_command(rows, folder):
    folder.mkdir()
    pq.write_table(rows, corpus := folder / "corpus.parquet")
    pq.write_table(rows[500:], earlier := folder / "earlier.parquet")
    first = textkin.cluster(earlier, clusters=3, fit_documents=FITTED)
    runs = {
        "cluster": textkin.cluster(corpus, previous=first, export=folder / "out.parquet", keep="row"),
        "vectorize": textkin.vectorize(corpus),
        "train": textkin.train(corpus, classifier="svm", fit_documents=FITTED),
        "knn": textkin.train(corpus, classifier="knn", fit_documents=FITTED),
        "terms": textkin.terms(corpus),
    }
    for name in ("cluster", "train", "knn"):
        runs[f"predict {name}"] = textkin.predict(corpus, model=runs[name])
    scores = [dict(textkin.evaluate(runs[name], truth=corpus)) for name in ("cluster", "predict train")]
    return runs, scores


def test_results_do_not_depend_on_batches_or_spilling(rows, tmp_path, monkeypatch):
    expected, expected_scores = every_command(rows, tmp_path / "whole")
    divide(monkeypatch, 40_000)
    found, scores = every_command(rows, tmp_path / "parts")

    assert len(found["cluster"].folder.files("assignments.parquet")) > 10
    assert found["cluster"].counts["tokenized"] < 500
    assert scores == expected_scores
    assert scores[0]["nmi"] == pytest.approx(1)
    for name, run in found.items():
        assert run.counts == expected[name].counts
        for table in set(run.tables) - {"rejects"}:
            assert run.table(table).to_pylist() == expected[name].table(table).to_pylist(), (name, table)
        assert run.rejects["id"].to_pylist() == rows["id"].to_pylist()[::50]
    exported = pq.read_table(tmp_path / "parts/out.parquet")
    assert exported == pq.read_table(tmp_path / "whole/out.parquet")
    assert exported["row"].to_pylist() == list(range(DOCUMENTS))


def test_the_driver_sees_the_ids_of_only_a_sample(rows, tmp_path, monkeypatch):
    divide(monkeypatch, 150_000)
    monkeypatch.setattr("textkin.stages.history._MOST_TRACKED", FITTED // 2)
    most_seen = []

    def note(value):
        most_seen.append(len(set(re.findall(rb"doc-\d{5}", pickle.dumps(value)))))
        return value

    def collect(self, original=local._LocalDataset.collect):
        is_the_engines_own = sys._getframe(1).f_globals is vars(local)
        return original(self) if is_the_engines_own else note(original(self))

    monkeypatch.setattr(local._LocalDataset, "collect", collect)
    monkeypatch.setattr(LocalEngine, "broadcast", lambda _, value: local._LocalBroadcast(note(value)))
    every_command(rows, tmp_path / "runs")
    assert FITTED <= max(most_seen) < 4 * FITTED


def test_the_clusters_of_a_sampled_fit_do_not_depend_on_the_order_of_the_rows(rows, monkeypatch):
    divide(monkeypatch, 100_000)
    first, second = (
        textkin.cluster(table, clusters=3, fit_documents=FITTED)
        for table in (rows, rows.take(np.random.default_rng(0).permutation(DOCUMENTS)))
    )
    assert first.table("assignments") == second.table("assignments")
    assert first.table("clusters") == second.table("clusters")


@given(st.lists(st.tuples(st.text("abé文", min_size=1, max_size=3), st.booleans()), min_size=1, max_size=40))
def test_documents_are_numbered_in_id_order_and_every_other_row_is_a_reject(pairs):
    pairs = [("first", True), *pairs]
    table = {
        "id": [name for name, _ in pairs],
        "text": [f"word {name}" * is_filled for name, is_filled in pairs],
    }
    with pytest.MonkeyPatch.context() as patch:
        divide(patch, 400)
        run = textkin.vectorize(table, min_df=1, max_rejects=1, pretokenized=True)
    names = sorted({name for name, is_filled in pairs if is_filled}, key=str.encode)
    assert run.table("vectors", ["id", "ordinal"]).to_pydict() == {
        "id": names,
        "ordinal": list(range(len(names))),
    }
    rejected = [row for row, pair in enumerate(pairs) if not pair[1] or pair in pairs[:row]]
    assert run.table("rejects")["source"].to_pylist() == [f"row {row}" for row in rejected]


@pytest.mark.parametrize("wanted", [1, 700, 49_999])
def test_the_share_to_draw_holds_enough_keys_and_few_more(wanted):
    for seed in range(20):
        keys = np.random.default_rng(seed).integers(0, 2**64, 50_000, np.uint64)
        assert wanted <= are_lowest(keys, share_to_draw(wanted, len(keys))).sum() <= 1.5 * wanted + 80


def test_a_full_scratch_disk_is_one_sentence(rows, monkeypatch):
    divide(monkeypatch, 100_000)
    monkeypatch.setattr("tempfile.TemporaryFile", lambda prefix: open("/dev/full", "w+b", buffering=0))  # noqa: SIM115
    with pytest.raises(textkin.TextkinError, match="set TMPDIR to a folder with room"):
        textkin.vectorize(rows)


@pytest.mark.parametrize("most_tracked", [100, DOCUMENTS])
def test_clusters_keep_their_ids_though_the_sample_misses_their_earlier_members(
    rows, monkeypatch, most_tracked
):
    monkeypatch.setattr("textkin.stages.history._MOST_TRACKED", most_tracked)
    first = textkin.cluster(rows[:40], clusters=3)
    grown = textkin.cluster(rows, fit_documents=100, previous=first)
    assert (grown.metrics["new_clusters"], grown.metrics["vanished_clusters"]) == ([], [])


def test_batches_may_differ_in_their_kept_columns(tmp_path, monkeypatch):
    divide(monkeypatch, 300)
    (tmp_path / "a.jsonl").write_text('{"text": "red wine", "x": 1, "n": 1}\n' * 2)
    (tmp_path / "b.jsonl").write_text('{"text": "red cars", "y": "far", "n": "two"}\n')
    (tmp_path / "c.txt").write_text("old wine\n")
    files, export = sorted(tmp_path.iterdir()), tmp_path / "out.parquet"
    textkin.vectorize(*files, keep="all", export=export)
    assert pq.read_table(export, columns=["x", "y", "n"]).to_pydict() == {
        "x": [1, 1, None, None],
        "y": [None, None, "far", None],
        "n": ["1", "1", "two", None],
    }


def test_a_knn_model_is_searched_one_block_at_a_time(rows, monkeypatch):
    model, live, most = textkin.train(rows[:200], classifier="knn", block_size=20), WeakSet(), []

    def neighbors(self, *arguments, original=References.neighbors):
        live.add(self)
        most.append(len(live))
        return original(self, *arguments)

    monkeypatch.setattr(References, "neighbors", neighbors)
    textkin.predict(rows[200:300], model=model)
    assert most == [1] * 10


def test_a_table_that_was_read_is_freed_at_once():
    gc.disable()  # as the command line nearly does
    try:
        Columns().find_in(table := pa.table({"text": ["some words"]}), "The input")
        held, table = ref(table), None
        assert held() is None
    finally:
        gc.enable()


def test_neighbours_written_in_parts_are_the_same_table(rows, monkeypatch):
    expected = textkin.neighbors(rows[:300]).table("neighbors")
    divide(monkeypatch, 20_000)
    monkeypatch.setattr("textkin.stages.knn_graph._PAIRS_PER_PART", 700)
    run = textkin.neighbors(rows[:300])
    assert len(run.folder.files("neighbors.parquet")) > 5
    assert run.table("neighbors") == expected
