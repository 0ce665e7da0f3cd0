"""What `--previous` carries on: settings, and the identity of documents."""

import random

import numpy as np
import pandas as pd
import pytest

import textkin
from textkin import InputError
from textkin.cli import main
from textkin.io.address import Address


@pytest.fixture(scope="module")
def texts(sample_rows):
    return [row["text"] for row in sample_rows]


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def clusters(run, texts):
    return dict(zip(texts, np.asarray(run.assignments["cluster"]), strict=True))


def test_settings_carry_on_until_they_are_given_again(texts, tmp_path):
    first = textkin.cluster(texts[2:], clusters=15, weighting="binary", min_documents=100)
    second = textkin.cluster(texts[1:], previous=first)
    assert (second.counts["clusters"], second.settings["min_documents"]) == (15, 1)
    assert "Carried on with the previous run's --weighting binary --clusters 15." in second.notes

    (tmp_path / "tonight.toml").write_text('clusters = "auto"')
    third = textkin.cluster(texts, previous=second, config="tonight.toml")
    assert (third.settings["clusters"], third.settings["weighting"]) == ("auto", "binary")


def test_an_empty_value_or_false_goes_back_to_the_default(texts):
    first = textkin.neighbors(texts, min_score=0.3, pretokenized=True, stop_words="none")
    second = textkin.neighbors(texts, previous=first, min_score="", pretokenized=False, stop_words=[""])
    assert second.neighbors == textkin.neighbors(texts).neighbors


@pytest.mark.parametrize(
    ("command", "earlier", "given", "kept"),
    [
        ("cluster", {"clusters": 15, "seed": 3}, {"method": "entropy"}, {"seed": 3}),
        ("cluster", {"method": "entropy"}, {"clusters": 5}, {}),
        ("train", {"classifier": "svm", "cost": 2, "min_df": 3}, {"classifier": "bayes"}, {"min_df": 3}),
        ("train", {"classifier": "svm", "emphasis": 2}, {"kernel": "rbf"}, {"classifier": "svm"}),
        ("train", {"classifier": "knn", "similarity": "mcs", "beta": 0.1}, {"classifier": "rocchio"}, {}),
        ("neighbors", {"min_score": 0.2, "k": 3}, {"similarity": "euclidean"}, {"k": 3}),
        ("neighbors", {"query": ["the bank"], "k": 3}, {}, {"k": 3}),
        ("terms", {"top": 2}, {}, {"top": 2}),
    ],
)
def test_an_inherited_option_gives_way_to_a_new_one(sample, command, earlier, given, kept):
    function = getattr(textkin, command)
    run = function(sample, previous=function(sample, **earlier), **given)
    assert run.manifest["fingerprint"] == function(sample, **given, **kept).manifest["fingerprint"]


def test_a_word_list_is_read_again_or_else_taken_from_the_run(tmp_path, monkeypatch):
    texts = ["red apples", "green apples", "red wine", "green wine"]
    (tmp_path / "stop.txt").write_text("red")
    textkin.vectorize(texts, stop_words="stop.txt", output="runs/1")
    monkeypatch.chdir("runs")
    (tmp_path / "stop.txt").write_text("red\ngreen")
    for night in "234":
        run = textkin.vectorize(texts, previous=".", output=night)
        assert run.vocabulary["word"].to_pylist() == ["apples", "wine"]
        (tmp_path / "stop.txt").unlink(missing_ok=True)


def test_a_word_list_in_a_closed_folder_is_taken_from_the_run(texts, tmp_path, monkeypatch):
    (tmp_path / "theirs.txt").write_text("bank")
    first = textkin.vectorize(texts, stop_words="theirs.txt")

    def info(address, usual=Address.info):  # permissions would not stop root
        if address.name == "theirs.txt":
            raise PermissionError
        return usual(address)

    monkeypatch.setattr(Address, "info", info)
    assert textkin.vectorize(texts, previous=first).vocabulary == first.vocabulary


def test_an_export_never_replaces_an_inherited_file(texts, tmp_path):
    (tmp_path / "stop.csv").write_text("bank")
    first = textkin.vectorize(texts, stop_words="stop.csv")
    with pytest.raises(InputError, match=r"stop\.csv"):
        textkin.vectorize(texts, previous=first, export="stop.csv", overwrite=True)
    assert (tmp_path / "stop.csv").read_text() == "bank"


def test_the_model_carries_on_from_another_working_folder(sample, tmp_path, monkeypatch):
    textkin.train(sample, classifier="bayes", output="model")
    first = textkin.predict(sample, model="model", min_score=0.9, output=tmp_path / "first")
    monkeypatch.chdir("first")
    assert textkin.predict(sample, previous=".").predictions == first.predictions


def test_an_encoding_stays_with_its_kind_of_file(tmp_path):
    (tmp_path / "a.csv").write_text("body\ncafé noir\ncafé crème\n", "cp1252")
    (tmp_path / "b.jsonl").write_text('{"body": "café noir"}\n{"body": "café crème"}\n', "utf-8")
    (tmp_path / "c.jsonl").write_text('{"other": "café noir"}\n', "utf-8")
    first = textkin.vectorize("a.csv", encoding="cp1252", text_column="body")
    assert textkin.vectorize("a.csv", previous=first).settings["encoding"] == "cp1252"
    assert textkin.vectorize("b.jsonl", previous=first).vocabulary == first.vocabulary
    with pytest.raises(InputError, match="--text-column body came from --previous"):
        textkin.vectorize("c.jsonl", previous=first)


@pytest.mark.parametrize(
    ("names", "options"),
    [
        (("2027.01.04/a.csv", "2027.01.05/a.csv"), {}),
        (("dump.20270104", "dump.20270105"), {"format": "csv"}),
        (("a.tab", "b.TSV"), {}),
    ],
)
def test_a_date_in_a_name_is_no_new_kind_of_file(tmp_path, names, options):
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("café noir\ncafé crème\n", "mac-roman")
    yesterday, today = (name.partition("/")[0] for name in names)
    first = textkin.vectorize(yesterday, header=False, text_column="1", encoding="mac-roman", **options)
    assert textkin.vectorize(today, previous=first).vocabulary == first.vocabulary


def test_a_run_says_which_settings_it_did_not_take(texts):
    first = textkin.neighbors(texts, min_score=0.2, k=3, seed=1)
    second = textkin.neighbors(texts, previous=first, similarity="euclidean", seed=2)
    assert "Did not carry on with the previous run's --min-score 0.2." in second.notes


def test_a_switch_is_undone_by_its_opposite_flag(tmp_path):
    (tmp_path / "a.csv").write_text("text\nred apples\nred wine\n")
    first = textkin.vectorize("a.csv", header=False, text_column="1", pretokenized=True, normalize=False)
    flags = ["--header", "--text-column", "", "--no-pretokenized", "--normalize"]
    assert main(["vectorize", "a.csv", "--previous", str(first.folder.address), "-o", "next", *flags]) == 0
    assert textkin.Run("next").manifest["fingerprint"] == textkin.vectorize("a.csv").manifest["fingerprint"]


def test_a_previous_run_that_is_not_whole_is_no_fresh_start(texts, tmp_path):
    with pytest.raises(InputError, match="min-documents"):
        textkin.vectorize(texts, min_documents=1000, output="failed")
    textkin.vectorize(texts, output="copied")
    for previous, message in [("failed", "did not finish"), ("copied/run.json", "is a file")]:
        with pytest.raises(InputError, match=message):
            textkin.vectorize(texts, previous=previous)
    (tmp_path / "copied/run.json").unlink()
    with pytest.raises(InputError, match=r"run\.json is missing"):
        textkin.vectorize(texts, previous="copied")
    assert textkin.vectorize(texts, previous="failed", output="failed").counts["documents"] == len(texts)


@pytest.mark.parametrize("method", ["hybrid", "spectral"])
def test_without_ids_a_document_is_known_by_its_text(texts, method):
    first = textkin.cluster(texts[16:], clusters=9, method=method)
    moved = random.Random(0).sample(texts[16:], 125)
    second = textkin.cluster(moved, previous=first)
    assert clusters(second, moved).items() < clusters(first, texts[16:]).items()
    assert second.metrics["new_clusters"] == []


def test_new_texts_in_the_old_rows_are_new_clusters(texts):
    first = textkin.cluster(texts[:32], clusters=2)
    assert textkin.cluster(texts[32:64], previous=first).metrics["new_clusters"] == [2, 3]


@pytest.mark.parametrize("as_index", [False, True])
def test_a_given_id_follows_an_edited_text_and_a_text_follows_a_new_id(sample_rows, as_index):
    def table(rows):
        return pd.DataFrame(rows).set_index("id") if as_index else rows

    first = textkin.cluster(table(sample_rows[4:]), clusters=9)
    for change in (lambda row: {"text": row["text"] + " ."}, lambda row: {"id": row["id"][::-1]}):
        rows = [row | change(row) for row in sample_rows[4:]]
        assert textkin.cluster(table(rows), previous=first).metrics["new_clusters"] == []


def test_without_ids_or_texts_a_document_is_known_by_its_embedding():
    generator = np.random.default_rng(0)
    vectors = (np.eye(3)[generator.integers(3, size=60)] + generator.normal(0, 0.05, (60, 3))).tolist()
    first = textkin.cluster({"vector": vectors[7:]}, vector_column="vector", clusters=3)
    second = textkin.cluster({"vector": vectors}, previous=first)
    assert second.assignments["cluster"][7:] == first.assignments["cluster"]
