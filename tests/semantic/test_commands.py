"""`--semantic` in each command, with the real models."""

import json
import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest

import textkin
from tests.lexicon.tiny_wordnet import MONEY, MUSIC, RIVERS, write_files
from tests.semantic.texts import CHINESE, ENGLISH, FRENCH, rows_of
from textkin import InputError
from textkin.arrays import csr_from_lists
from textkin.ml import Classifier
from textkin.semantic.encoder import Encoder
from textkin.semantic.runtimes import _has_gpu

pytestmark = pytest.mark.usefixtures("english")

ROWS, MIXED = rows_of(ENGLISH), rows_of(ENGLISH, FRENCH, CHINESE)
TRUTH = [row["label"] for row in ROWS]
NEW = ["The mail carrier lost the envelope", "Trouble signing on", "Simmer the lentils gently"]
REPORTS_TORCH = """
import sys, textkin.cli
sys.exit(textkin.cli.main(sys.argv[1:]) + 10 * ("torch" in sys.modules))
"""
EMPTY = [{"id": "x", "text": "???"}, {"id": "y", "text": "idk"}]
FOREIGN = ["快递员一直没有来", "J'ai oublié mon mot de passe", "烤鸡的做法和食谱"]


def groups(values):
    """The same for two lists that divide their places alike."""
    first = {}
    return [first.setdefault(value, len(first)) for value in values]


def clusters_of(run):
    return run.assignments["cluster"].to_pylist()


def unlabelled(rows):
    return [{"id": row["id"], "text": row["text"]} for row in rows]


@pytest.fixture
def read(monkeypatch):
    """Every passage that a model is given in this process."""
    passages, embed = [], Encoder.__call__
    monkeypatch.setattr(Encoder, "__call__", lambda self, texts: passages.extend(texts) or embed(self, texts))
    return passages


@pytest.mark.parametrize("method", ["hybrid", "spectral"])
def test_paraphrases_cluster_together_and_the_model_places_new_ones(method):
    assert groups(clusters_of(textkin.cluster(ROWS, clusters=3, method=method))) != groups(TRUTH)
    run = textkin.cluster([*ROWS, *EMPTY], clusters=3, method=method, semantic=True)
    assert (groups(clusters_of(run)[:-2]), clusters_of(run)[-2:]) == (groups(TRUTH), [-1, -1])
    assert run.metrics["encoder"]["name"].endswith("/all-MiniLM-L6-v2")
    expected = [*clusters_of(run)[:24:8], -1]
    assert textkin.load(run).predict([*NEW, FOREIGN[0]])["cluster"].to_pylist() == expected
    assert clusters_of(textkin.predict([*NEW, FOREIGN[0]], model=run)) == expected


def test_documents_outside_the_sample_are_placed_by_meaning():
    run = textkin.cluster(ROWS, clusters=3, semantic=True, fit_documents=18)
    assert run.counts["unassigned"] == 0
    assert textkin.evaluate(run, truth=ROWS)["accuracy"] > 0.9


@pytest.mark.usefixtures("multilingual")
def test_a_topic_is_one_cluster_across_languages_with_keywords_in_each():
    run = textkin.cluster(MIXED, semantic=True)
    assert "multilingual" in run.metrics["encoder"]["name"]
    assert groups(clusters_of(run)) == groups(row["label"] for row in MIXED)
    keywords = run.clusters["keywords"][clusters_of(run)[8]].as_py()
    assert {"password", "passe", "密码"} <= set(keywords)


def test_neighbors_are_exact_for_the_joined_vectors_and_explain_adds_up():
    table = textkin.vectorize(ROWS, semantic=True).joined_vectors
    vectors = csr_from_lists(table["values"], table["indices"], 1000).toarray().astype(float)
    scores = vectors @ vectors.T - 9 * np.eye(len(ROWS))
    run = textkin.neighbors(ROWS, semantic=True, k=3)
    assert run.neighbors["score"].to_numpy() == pytest.approx(-np.sort(-scores)[:, :3].ravel(), abs=1e-5)
    pair = run.neighbors.to_pylist()[24]
    explained = textkin.explain(run, pair["id"], pair["neighbor"])
    assert explained["score"] == pytest.approx(pair["score"])
    assert sum(part["part"] for part in explained["parts"]) == pytest.approx(pair["score"], abs=1e-5)
    assert {"(meaning)", "password"} <= {part["words"][0] for part in explained["parts"]}


@pytest.mark.usefixtures("multilingual")
def test_queries_in_another_language_find_their_topic():
    run = textkin.neighbors(ROWS, query=FOREIGN, semantic=True, k=1)
    assert [TRUTH[int(name[1:])] for name in run.neighbors["neighbor"].to_pylist()] == list(ENGLISH)


def test_equal_texts_are_embedded_once_and_previous_embeds_only_new_ones(read, tmp_path, small_batches):
    texts = [row["text"] for row in ROWS] * 5
    first = textkin.cluster(texts, semantic=True, output=tmp_path / "first")
    assert sorted(read) == sorted(set(texts))
    read.clear()
    second = textkin.cluster([*NEW, *texts], previous=first)
    assert (sorted(read), second.counts["embedded"]) == (sorted(NEW), 3)
    assert second.embeddings == textkin.vectorize([*NEW, *texts], semantic=True).embeddings
    assert "encoder" not in textkin.cluster(texts, previous=first, semantic=False).metrics

    damaged, *_ = sorted((tmp_path / "first/embeddings.parquet").iterdir())
    damaged.write_bytes(damaged.read_bytes()[:-9])
    third = textkin.cluster([*NEW, *texts], previous=first)
    assert third.embeddings == second.embeddings
    assert any("embedded again" in note for note in third.notes)


def test_a_footer_is_not_read_and_the_rest_is_read_as_written(read, sample_rows):
    texts = [row["text"] for row in sample_rows if row["label"].startswith("en/")]
    footer = "\n\nThis message is confidential and meant only for its addressee. Please delete it otherwise."
    wrapped = [text + footer * (number % 2) for number, text in enumerate(texts)]
    textkin.vectorize(wrapped, semantic=True)
    assert sorted(read) == sorted(" ".join(text.split()) for text in texts)


def test_the_engines_agree(spark_master, small_batches):
    local, spark = (textkin.cluster(ROWS, semantic=True, master=master) for master in (None, spark_master))
    assert (spark.embeddings, spark.assignments) == (local.embeddings, local.assignments)


def test_a_pipeline_stage_labels_by_meaning(spark_master):
    from pyspark.sql import SparkSession

    session = SparkSession.builder.getOrCreate()
    model = Classifier(semantic=True, classifier="rocchio").fit(
        session.createDataFrame(pa.Table.from_pylist(ROWS))
    )
    found = model.transform(session.createDataFrame(pa.table({"text": NEW}))).collect()
    assert [row.prediction for row in found] == list(ENGLISH)


@pytest.mark.parametrize("classifier", ["auto", "knn", "rocchio", "svm", "mlp"])
def test_a_classifier_labels_texts_that_share_no_word_with_its_examples(classifier):
    run = textkin.train(ROWS, semantic=True, classifier=classifier)
    assert textkin.load(run).predict(NEW)["label"].to_pylist() == list(ENGLISH)
    assert run.metrics["encoder"]["share"] >= 0.5


def test_only_a_multilingual_model_labels_other_languages(multilingual, cli, tmp_path):
    run = textkin.train(ROWS, encoder=multilingual.name)
    assert textkin.predict(FOREIGN, model=run).predictions["label"].to_pylist() == list(ENGLISH)
    (tmp_path / "new.txt").write_text("\n".join(FOREIGN), "utf-8")
    english = textkin.train(ROWS, semantic=True, output=tmp_path / "model")
    _, output, _ = cli("predict", tmp_path / "new.txt", "--model", english.folder.address)
    assert "0 of 3 documents have a label" in output
    assert "--encoder paraphrase-multilingual" in output


def test_a_classifier_keeps_its_embeddings_encrypted_and_reuses_them(read, english):
    first = textkin.train([*ROWS, {"id": "x", "text": "No label, and so never read"}], semantic=True)
    assert "No label, and so never read" not in read
    stored = b"".join(first.folder.read_bytes(name) for name in first.manifest["files"])
    assert "embeddings" not in first.tables
    assert english([ROWS[0]["text"]])[0, :2].tobytes() not in stored
    more = [*ROWS, {"id": "y", "text": NEW[0], "label": "delivery"}]
    second = textkin.train(more, previous=first)
    assert second.counts["embedded"] == 1
    assert second.predictions == textkin.train(more, semantic=True).predictions


def test_a_model_records_its_encoder_and_refuses_another(english, multilingual, tmp_path):
    run = textkin.train(ROWS, semantic=True, classifier="rocchio")
    assert re.fullmatch("[0-9a-f]{40}", run.metrics["encoder"]["revision"])
    with pytest.raises(InputError, match="was made with sentence-transformers/all-MiniLM-L6-v2 at revision"):
        textkin.predict(NEW, model=run, encoder=multilingual.name)
    copy = shutil.copytree(english.folder, tmp_path / "copy")
    assert textkin.load(run, encoder=copy).predict(NEW)["label"].to_pylist() == list(ENGLISH)

    of_copy = textkin.train(ROWS, encoder=copy, classifier="rocchio")
    with (copy / "model.safetensors").open("r+b") as weights:
        weights.seek(-4, os.SEEK_END)
        weights.write(bytes(4))
    with pytest.raises(InputError, match="are not those"):
        textkin.load(of_copy)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("classes.csv", "label\ndelivery\npassword\ncooking\n"),
        ("classes.csv", "topic\ndelivery\npassword\ncooking\n"),
        ("classes.txt", "label\ndelivery\npassword\n\ncooking\n"),
        ("classes.csv", "Label;Description\ndelivery;Parcels and shipping\npassword;\n;\ncooking;Recipes\n"),
    ],
)
def test_classes_are_learnt_from_their_names(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    run = textkin.train(unlabelled(ROWS), classes=tmp_path / name, output=tmp_path / "run", report=True)
    assert np.mean(run.predictions["label"].to_numpy() == np.array(TRUTH)) > 0.9
    assert textkin.load(run).predict(NEW)["label"].to_pylist() == list(ENGLISH)
    assert "accuracy" not in run.metrics


def test_descriptions_count_under_any_header_and_carry_on():
    classes = [
        {"label": "A", "definition": "Parcels"},
        {"label": "B", "definition": "Logging in"},
        {"label": "C", "definition": "Recipes"},
    ]
    run = textkin.train(unlabelled(ROWS[:-1]), classes=classes)
    later = textkin.train(unlabelled(ROWS), previous=run)
    assert textkin.load(later).predict(NEW)["label"].to_pylist() == ["A", "B", "C"]


@pytest.mark.parametrize("count", [1, 8])
def test_a_class_that_no_text_is_about_can_still_be_predicted(count):
    run = textkin.train(unlabelled(ROWS[:count]), classes=list(ENGLISH))
    assert textkin.load(run).predict([ROWS[2]["text"], ROWS[8]["text"], ROWS[17]["text"]])[
        "label"
    ].to_pylist() == list(ENGLISH)
    assert any("No text seems to be about" in note for note in run.notes)


def test_examples_that_shaped_the_guesses_give_no_accuracy():
    rows = [row | {"label": row["label"] if number % 2 else None} for number, row in enumerate(ROWS)]
    assert "accuracy" not in textkin.train(rows, classes=list(ENGLISH)).metrics


def test_the_english_model_reads_accents_and_no_other_script(english):
    assert english(["烤鸡的做法和食谱", "Sauté the purée"]).any(axis=1).tolist() == [False, True]
    model = textkin.load(textkin.train(ROWS, semantic=True, classifier="rocchio"))
    assert model.predict(["Sauté the purée", "Sautéed entrée"])["label"].to_pylist() == ["cooking"] * 2


def test_previous_finds_an_encoders_folder_from_elsewhere(english, tmp_path, monkeypatch):
    (tmp_path / "mine").symlink_to(english.folder)
    monkeypatch.chdir(tmp_path)
    first = textkin.vectorize(ROWS, encoder="mine")
    monkeypatch.chdir(tmp_path.parent)
    assert textkin.vectorize(ROWS[1:], previous=first).counts["embedded"] == 0


def test_descriptions_stand_beside_examples():
    rows = [row | {"label": None if row["label"] == "cooking" else row["label"]} for row in ROWS]
    run = textkin.train(rows, classes={"7": "Recipes and food", "Delivery": ""})
    assert textkin.load(run).predict(NEW)["label"].to_pylist() == ["delivery", "password", "7"]
    assert run.predictions["label"].to_pylist()[16:] == ["7"] * 8
    assert run.counts["validated"] == 16


@pytest.mark.parametrize(
    ("classes", "message"),
    [
        ([{"name": "a", "about": "b"}], "needs a column 'label'"),
        (["delivery"], "only class"),
        (["delivery", "7"], "'7' has no example"),
        ([{"label": "a", "description": ""}, {"label": "", "description": "b"}], "without a label"),
    ],
)
def test_unusable_classes_are_named(classes, message):
    with pytest.raises(InputError, match=message):
        textkin.train(unlabelled(ROWS), classes=classes)


def test_terms_that_the_wordnet_lacks_find_their_domain(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    terms, options = [*MONEY, *RIVERS, *MUSIC, "overdraft", "estuary", "saxophone"], {"domains": 3}
    options["wordnet"] = write_files(tmp_path)["en"]
    assert clusters_of(textkin.concepts(terms, **options))[-3:] == [-1] * 3
    run = textkin.concepts(terms, semantic=True, **options)
    domain = {row["id"]: row["cluster"] for row in reversed(run.assignments.to_pylist())}
    assert [domain[term] for term in terms[-3:]] == [domain[term] for term in ("loan", "river", "piano")]
    assert textkin.concepts([*terms, "cello"], previous=run).counts["embedded"] == 1
    few = ["overdraft", "mortgage", "estuary", "lagoon", "saxophone", "trumpet"]
    assert min(clusters_of(textkin.concepts(few, semantic=True, **options))) >= 0


@pytest.mark.parametrize("command", ["cluster", "neighbors", "train", "vectorize"])
def test_summaries_suggest_the_model_and_then_report_it(cli, tmp_path, command):
    path = tmp_path / "texts.jsonl"
    path.write_text("\n".join(map(json.dumps, ROWS)))
    assert ("The texts are short; --semantic" in cli(command, path)[1]) == (command != "vectorize")
    extras = "--report", "--export", tmp_path / "result.csv"
    status, output, _ = cli(command, path, "--semantic", "-o", tmp_path / "run", *extras)
    assert status == 0
    assert re.search(r"all-MiniLM-L6-v2 read 24 new texts\. As chosen from .* counts for \d+%", output)
    assert "--semantic" not in output


def test_only_short_or_mixed_texts_get_the_suggestion(cli, sample, sample_rows, tmp_path):
    assert "several languages; --semantic" in cli("neighbors", sample)[1]
    long = [row["text"] + row["text"][::-1] for row in sample_rows if row["label"].startswith("zh/")]
    (tmp_path / "long.txt").write_text("\n".join(long), "utf-8")
    assert "--semantic" not in cli("neighbors", tmp_path / "long.txt")[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"semantic": True, "similarity": "mcs"}, "--semantic does not go with --similarity mcs"),
        ({"semantic": True, "classifier": "bayes"}, "--semantic does not go with --classifier bayes"),
        ({"semantic": True, "normalize": False}, "--semantic does not go with --no-normalize"),
        ({"encoder": "./nowhere"}, "is no folder"),
    ],
)
def test_options_that_cannot_work_are_refused_before_reading(options, message):
    with pytest.raises(InputError, match=message):
        textkin.train("missing.csv", **options)


def test_without_the_extra_one_sentence_comes_before_any_work(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    status, output, errors = cli("cluster", "missing.csv", "--semantic")
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert "pip install '.[semantic]'" in errors


def test_offline_it_needs_the_model_and_nothing_else(tmp_path):
    def run(path, **variables):
        environment = os.environ | {"HF_HUB_OFFLINE": "1"} | variables
        command = [sys.executable, "-c", REPORTS_TORCH, "vectorize", path, "--semantic"]
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    refused = run("missing.csv", HF_HUB_CACHE=str(tmp_path))
    assert (refused.returncode, refused.stderr.count("\n")) == (2, 1)
    assert "cannot be downloaded" in refused.stderr
    (tmp_path / "texts.txt").write_text("\n".join(NEW))
    assert run(tmp_path / "texts.txt").returncode == 10 * _has_gpu()


def test_edits_hold_in_a_model_of_meaning():
    edited = textkin.edit(textkin.cluster(ROWS, clusters=2, semantic=True), split=0, rename={1: "Mine"})
    assert groups(clusters_of(edited)) == groups(TRUTH)
    placed = textkin.load(edited).predict([row["text"] for row in ROWS])
    assert placed["cluster"].to_pylist() == clusters_of(edited)
    later = textkin.cluster(ROWS[1:], previous=edited)
    assert clusters_of(later) == clusters_of(edited)[1:]
    assert "Mine" in later.clusters["name"].to_pylist()
