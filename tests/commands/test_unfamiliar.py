"""A model gives no label where it knows nothing of the text."""

import numpy as np
import pyarrow as pa
import pytest

import textkin
from textkin.commands.train.summary import summarize

STRANGERS = [
    "zorblat quuxle",
    "the",
    "it is the, and of the.",
    "what is the zorblat of the quuxle?",
    "x",
    "?!",
    "Ich habe gestern in der Stadt ein neues Fahrrad gekauft, was sehr teuer war.",
    "Wczoraj wieczorem poszliśmy razem do starego kina przy rynku oglądać nowy polski film, invoice",
    "今天的天气很暖和，我们在公园里散步。",
]
FORMS = {
    **{name: {"classifier": name} for name in ("auto", "bayes", "rocchio", "svm", "mlp", "knn")},
    "rbf": {"classifier": "svm", "kernel": "rbf"},
    "euclidean": {"classifier": "knn", "similarity": "euclidean"},
}


def lopsided():
    """95 to 5, so that guessing the largest class looks sure."""
    billing = [f"What is the invoice {n} for? It is late, and of the x plan in 的 May." for n in range(95)]
    printers = [f"The printer {n} jams, and it is out of toner!" for n in range(5)]
    return pa.table({"text": billing + printers, "label": ["billing"] * 95 + ["printers"] * 5})


@pytest.mark.parametrize("features", ["words", "grams"])
@pytest.mark.parametrize("form", FORMS)
def test_no_classifier_guesses(form, features):
    model = textkin.load(textkin.train(lopsided(), features=features, **FORMS[form]))
    texts = ["my invoice is late", *STRANGERS]
    for found in (model.predict(texts), textkin.predict(texts, model=model).predictions):
        assert found["label"].to_pylist() == ["billing"] + [None] * (len(found) - 1)
        assert set(found["score"][1:].to_pylist()) == {0}


@pytest.mark.parametrize("name", ["auto", "knn", "mlp", "rbf", "hybrid", "spectral"])
def test_nor_does_a_model_of_the_first_format(root, name):
    found = textkin.load(root / "tests/released/format-1" / name).predict(["zorblat quuxle", "", "?!"])
    assert found.column(1).to_pylist() in ([None] * 3, [-1] * 3)


@pytest.mark.parametrize("classifier", ["bayes", "knn"])
def test_the_summary_says_why_on_each_engine(cli, tmp_path, master, classifier):
    textkin.train(lopsided(), classifier=classifier, output=tmp_path / "model")
    rows = ["text,label", "zorblat,", "quuxle,printers", "invoice late plan,", "printer toner jams invoice,"]
    (tmp_path / "in.csv").write_text("\n".join(rows))
    options = ["--only-unlabelled", "--min-score", 1, *(["--master", master] if master else [])]
    _, output, _ = cli("predict", tmp_path / "in.csv", "--model", tmp_path / "model", *options)
    assert "1 of 4 documents have a label: 1 given and 0 predicted." in output
    assert "knows too little of 1," in output
    assert "2 scored below --min-score" in output


@pytest.mark.parametrize("command", ["train", "cluster"])
def test_an_embedding_of_zeros_is_unfamiliar(command):
    labels = np.arange(60) % 2
    vectors = 4 * np.eye(4)[labels] + np.random.default_rng(0).normal(size=(60, 4))
    table = pa.table({"vector": vectors.tolist(), "label": labels})
    model = textkin.load(getattr(textkin, command)(table, vector_column="vector"))
    found = model.predict(pa.table({"vector": [[0.0] * 4, [4.0, 0, 0, 0]]}))
    assert [value in (None, -1) for value in found.column(1).to_pylist()] == [True, False]


@pytest.mark.parametrize("classifier", ["auto", "knn"])
def test_a_few_shared_words_do_not_make_a_model_sure(classifier):
    model = textkin.load(textkin.train(lopsided(), classifier=classifier))
    texts = [
        "invoice late",
        "Gestern kam endlich unser neuer Plan samt Invoice, leider ohne jede Unterschrift",
    ]
    scores = model.predict(texts)["score"]
    assert scores[0].as_py() > 0.9 > 0.6 > scores[1].as_py() > 0
    assert textkin.predict(texts, model=model).predictions["score"] == scores


def test_phrases_of_stop_words_are_known_once_learnt():
    phrases = {"identity": "who are you", "health": "how are you", "billing": "my invoice is late"}
    rows = [{"text": text, "label": label} for label, text in phrases.items() for _ in range(5)]
    model = textkin.load(textkin.train(rows, features="grams"))
    assert model.predict([*phrases.values(), "my is"])["label"].to_pylist() == [*phrases, None]


def test_validation_withholds_labels_too_and_agrees_with_evaluate(sample_rows):
    odd = [{"id": f"odd{n}", "text": f"the zorblat{n} is", "label": "en/football"} for n in range(6)]
    run = textkin.train(sample_rows + odd, classifier="bayes", features="grams", folds=3)
    held_out = {row["id"]: (row["label"], row["score"]) for row in run.predictions.to_pylist()}
    assert {held_out[row["id"]] for row in odd} == {(None, 0)}
    scores = textkin.evaluate(run, truth=sample_rows + odd)
    assert (scores["accuracy"], scores["scored"]) == (run.metrics["accuracy"], run.counts["validated"])
    assert run.counts["validated"] + run.counts["unfamiliar"] == 150
    assert "more got no label" in summarize(run)
    assert f"{run.counts['unfamiliar']} got no label" in str(scores)


def test_texts_that_share_no_word_are_learnt_without_a_claim_of_accuracy():
    run = textkin.train({"text": ["apple", "pear", "train", "lorry"], "label": list("aabb")})
    assert "accuracy" not in run.metrics
    assert "share too few words" in run.notes[0]
    assert textkin.load(run).predict(["pear"])["label"].to_pylist() == ["a"]
