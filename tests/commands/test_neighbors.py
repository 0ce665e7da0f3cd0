import csv

import numpy as np
import pyarrow as pa
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import textkin
from tests.similarity.references import assert_nearest
from textkin import InputError

SHELF = ["red apples", "green apples", "red wine", "red apples", "cheese"]


def as_graph(run, ids):
    table, place = run.table("neighbors").to_pydict(), {name: row for row, name in enumerate(ids)}
    offsets = np.searchsorted([place[name] for name in table["id"]], np.arange(len(ids) + 1))
    assert table["rank"] == [rank + 1 for length in np.diff(offsets) for rank in range(length)]
    columns = [place[name] for name in table["neighbor"]]
    return sparse.csr_array((table["score"], columns, offsets), shape=(len(ids), len(ids)))


def pairs(run):
    return [(row["id"], row["neighbor"]) for row in run.neighbors.to_pylist()]


def embedded(vectors):
    return pa.table({"id": [f"d{row:03}" for row in range(len(vectors))], "vector": list(vectors)})


@pytest.mark.parametrize(
    ("options", "metric"),
    [
        ({}, "cosine"),
        ({"normalize": False}, "cosine"),
        ({"similarity": "euclidean"}, "euclidean"),
        ({"similarity": "manhattan"}, "cityblock"),
        ({"similarity": "minkowski", "p": 3}, lambda a, b: np.linalg.norm(a - b, 3)),
    ],
)
def test_the_table_equals_brute_force_on_the_stored_vectors(sample, options, metric):
    run = textkin.neighbors(sample, k=7, min_df=1, **options)
    vectors = run.vectors.sort_by("id").to_pylist()
    dense = np.zeros((len(vectors), run.counts["terms"]))
    for row, vector in zip(dense, vectors, strict=True):
        row[vector["indices"]] = vector["values"]
    scores = 1 - cdist(dense, dense, metric) if metric == "cosine" else cdist(dense, dense, metric)
    assert_nearest(as_graph(run, [vector["id"] for vector in vectors]), scores, 7, metric != "cosine")


@pytest.mark.parametrize("similarity", ["cosine", "mcs", "manhattan"])
def test_engine_blocks_batches_and_row_order_change_nothing(
    sample, sample_rows, master, similarity, small_batches
):
    whole = textkin.neighbors(sample, similarity=similarity)
    backwards = pa.Table.from_pylist(sample_rows[::-1])
    split = textkin.neighbors(backwards, similarity=similarity, master=master, block_size=50)
    assert split.table("neighbors").equals(whole.table("neighbors"))


def test_identical_texts_get_the_first_ids_and_a_loner_gets_none():
    rows = {"id": [f"{row:04}" for row in range(3001)], "text": ["red apples"] * 3000 + ["cheese"]}
    found = textkin.neighbors(pa.table(rows), k=2, block_size=2).neighbors
    assert found["neighbor"].to_pylist() == ["0001", "0002", "0000", "0002"] + ["0000", "0001"] * 2998
    assert set(found["score"].to_pylist()) == {1}


@pytest.mark.parametrize("similarity", ["cosine", "mcs", "euclidean"])
@pytest.mark.parametrize("texts", [["alone"], ["the", "of"]])
def test_a_corpus_without_terms(texts, similarity):
    expected = len(texts) * (len(texts) - 1) if similarity == "euclidean" else 0
    assert textkin.neighbors(texts, similarity=similarity).counts["pairs"] == expected


def test_limits_keep_only_near_duplicates():
    assert pairs(textkin.neighbors(SHELF, min_score=1)) == [("0", "3"), ("3", "0")]
    assert pairs(textkin.neighbors(SHELF, similarity="manhattan", max_distance=0)) == [("0", "3"), ("3", "0")]


@pytest.mark.parametrize("similarity", ["cosine", "euclidean"])
def test_leaving_out_the_terms_that_one_text_has_changes_no_score(sample, similarity):
    coarse, fine = (textkin.neighbors(sample, k=3, similarity=similarity, min_df=least) for least in (2, 1))
    assert coarse.counts["terms"] < fine.counts["terms"] / 2
    assert pairs(coarse) == pairs(fine)
    assert coarse.neighbors["score"].to_pylist() == pytest.approx(fine.neighbors["score"].to_pylist())


@pytest.mark.parametrize("similarity", ["cosine", "mcs", "euclidean"])
def test_a_query_is_weighted_as_the_corpus_is(sample, sample_rows, similarity):
    within = textkin.neighbors(sample, k=4, similarity=similarity).neighbors.to_pylist()
    asked = textkin.neighbors(
        sample, query=[sample_rows[5]["text"]], k=5, similarity=similarity, block_size=40
    )
    itself, *others = asked.neighbors.to_pylist()
    assert itself["neighbor"] == sample_rows[5]["id"]
    expected = [(row["neighbor"], row["score"]) for row in within if row["id"] == sample_rows[5]["id"]]
    assert [(row["neighbor"], pytest.approx(row["score"])) for row in others] == expected


def test_the_export_of_a_query_follows_the_query_file(tmp_path, master):
    query = tmp_path / "new.csv"
    query.write_text("id,text,shop\nz,green pears,north\ny,,south\nx,nothing known,east\n")
    options = {"query": query, "k": 1, "min_df": 1, "keep": "shop", "master": master}
    run = textkin.neighbors(SHELF, export=tmp_path / "out.csv", **options)
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["id"], row["shop"], row["neighbor"]) for row in rows] == [
        ("z", "north", "1"),
        ("y", "south", ""),
        ("x", "east", ""),
    ]
    assert (run.counts["documents"], run.counts["queries"], run.counts["rejected"]) == (5, 2, 1)
    with pytest.raises(InputError, match="part of what --query names"):
        textkin.neighbors(SHELF, export=query, overwrite=True, **options)


def test_embeddings_need_no_text(master, small_batches):
    vectors = np.random.default_rng(0).normal(size=(120, 12)).astype(np.float32)
    table = embedded(vectors)
    run = textkin.neighbors(table, vector_column="vector", k=5, master=master, block_size=50)
    assert_nearest(as_graph(run, table["id"].to_pylist()), 1 - cdist(vectors, vectors, "cosine"), 5)


def test_spark_ml_vectors(spark_master):
    from pyspark.ml.linalg import Vectors
    from pyspark.sql import SparkSession

    rows = [("a", Vectors.dense(1, 0, 1)), ("b", Vectors.sparse(3, {2: 5})), ("c", Vectors.dense(1, 1, 0))]
    frame = SparkSession.builder.getOrCreate().createDataFrame(rows, ["id", "vector"])
    found = textkin.neighbors(frame, vector_column="vector", k=1).table("neighbors")
    assert found["neighbor"].to_pylist() == ["b", "a", "a"]
    assert found["score"].to_pylist() == pytest.approx([0.5**0.5, 0.5**0.5, 0.5])


@pytest.mark.parametrize(
    ("vectors", "options", "message"),
    [
        ([[1, 2], [1, 2, 3], [3, 4]], {}, "'d001' has 3 numbers and most have 2"),
        ([[1, 2], [3, 4], [np.nan, 1]], {}, "'d002' holds a NaN"),
        ([[1, 2], [3, 4]], {"query": embedded([[1, 2, 3]])}, "have 3 numbers and the searched ones 2"),
        ([[1, 2], [3, 4]], {"similarity": "mcs"}, "use cosine or euclidean"),
    ],
)
def test_bad_embeddings_are_named(vectors, options, message):
    with pytest.raises(InputError, match=message):
        textkin.neighbors(embedded(vectors), vector_column="vector", **options)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--similarity minkowski --p 0.5", "--p must be"),
        ("--similarity mcs --beta 1.5", "--beta must be"),
        ("--similarity mcs --window 0", "--window must be"),
        ("--k 0", "--k must be"),
        ("--similarity euclidean --min-score 0.5", "use --max-distance"),
        ("--max-distance 0.5", "use --min-score"),
        ("--query missing.csv", "missing.csv"),
    ],
)
def test_bad_options_are_named(cli, sample, flags, message):
    status, output, errors = cli("neighbors", sample, *flags.split())
    assert (status, output) == (2, "")
    assert message in errors


def test_the_papers_form_of_spectral_clustering_finds_the_topics(sample, root):
    run = textkin.cluster(sample, clusters=9, config=root / "conf" / "sc-mcs.toml")
    assert (run.settings["similarity"], run.settings["affinity"]) == ("mcs", "full")
    assert textkin.evaluate(run, truth=sample)["nmi"] > 0.8


def test_an_option_of_another_measure_is_pointed_out(cli, sample):
    status, output, _ = cli("neighbors", sample, "--p", 3, "--k", 1)
    assert status == 0
    assert "144 neighbours by cosine" in output
    assert "--p had no effect" in output


def test_a_previous_search_is_reused_only_while_it_holds(tmp_path, monkeypatch):
    first = textkin.neighbors(SHELF, k=2, output=tmp_path / "first")
    assert textkin.neighbors(SHELF, k=1, previous=first).counts["pairs"] < first.counts["pairs"]
    monkeypatch.setattr("textkin.commands.neighbors.command.block_search", None)
    again = textkin.neighbors(SHELF, k=2, previous=first)
    assert (again.neighbors, again.metrics) == (first.neighbors, first.metrics)
