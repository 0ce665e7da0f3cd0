import json

import pytest

import textkin


@pytest.fixture(scope="module")
def run(sample):
    return textkin.cluster(sample, clusters=9, method="spectral")


def test_the_command_prints_scores_or_json(run, sample, cli):
    status, output, _ = cli("evaluate", run.folder.address, "--truth", sample)
    assert status == 0
    assert all(part in output for part in ("coverage 100.0%", "NMI", "matched accuracy", "fr/"))
    scores = json.loads(cli("evaluate", run.folder.address, "--truth", sample, "--json")[1])
    assert scores == textkin.evaluate(run, truth=sample)
    assert scores["nmi"] > 0.9


def test_partial_labels_and_a_partial_cover_are_stated(sample_rows):
    run = textkin.cluster([*sample_rows, {"id": "odd", "text": "zzzz"}], clusters=9, method="spectral")
    truth = [
        *sample_rows[:39],
        {"id": "odd", "label": "none"},
        {"id": "gone", "label": "none"},
        {"id": "blank"},
    ]
    scores = textkin.evaluate(run, truth=truth)
    assert [scores[name] for name in ("documents", "labelled", "scored", "not_in_run")] == [145, 40, 39, 1]
    assert "coverage 97.5%" in str(scores)


def test_several_labels_for_an_id_are_scored_as_a_cover(run, sample_rows):
    scores = textkin.evaluate(run, truth=[*sample_rows, {"id": sample_rows[0]["id"], "label": "extra"}])
    assert "nmi" not in scores
    assert scores["f"] < scores["reverse_f"]


def test_labels_are_compared_as_train_merges_them(run, sample, sample_rows):
    untidy = [row | {"label": row["label"].upper().replace("N", "Ｎ")} for row in sample_rows[::3]]
    for result in (run, textkin.train(sample, classifier="bayes")):
        expected = textkin.evaluate(result, truth=sample)
        assert textkin.evaluate(result, truth=[*sample_rows, *untidy]) == expected
    assert textkin.evaluate(result, truth=untidy)["accuracy"] > 0.9


def test_whole_numbers_that_pandas_saved_as_decimals_are_the_same_labels():
    rows = {"id": ["a", "b", "c"], "text": ["goal", "loan", "rain"], "label": ["1.0", "2.0", "2.10"]}
    run = textkin.predict(rows, model=textkin.train(rows, classifier="bayes"))
    assert textkin.evaluate(run, truth=rows | {"label": ["1", "2", "2.1"]})["accuracy"] == 2 / 3


def test_labels_that_predict_was_given_are_not_scored(sample, sample_rows, cli, tmp_path):
    textkin.train(sample, classifier="bayes", output=tmp_path / "model")
    rows = [row | {"label": "given" if number >= 44 else None} for number, row in enumerate(sample_rows)]
    (path := tmp_path / "partly.json").write_text(json.dumps(rows))
    run = tmp_path / "run"
    _, summary, _ = cli("predict", path, "--model", tmp_path / "model", "--only-unlabelled", "-o", run)
    assert "100 given and 44 predicted" in summary
    scores = textkin.evaluate(run, truth=sample)
    assert [scores[name] for name in ("given", "scored", "coverage", "accuracy")] == [100, 44, 1, 1]
    with pytest.raises(textkin.InputError, match="given all of these labels"):
        textkin.evaluate(run, truth=path)


@pytest.mark.parametrize(
    ("truth", "message"),
    [
        ([{"id": "x", "label": "a"}], "No id with a true label"),
        ([{"id": "x", "topic": "a"}], "--label-column"),
    ],
)
def test_a_truth_that_does_not_fit_says_why(run, truth, message):
    with pytest.raises(textkin.InputError, match=message):
        textkin.evaluate(run, truth=truth)
