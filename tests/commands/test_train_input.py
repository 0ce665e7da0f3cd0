"""Awkward labels, texts, options and models: a sensible result, or an error that says what to do."""

import csv
import json
import subprocess
import sys

import pytest

import textkin

CLASSIFIERS = ["auto", "bayes", "rocchio", "svm", "mlp", "knn"]
FRUIT = ["ripe apples and pears", "sweet apples in baskets", "pears and plums are sweet"]
CARS = ["the engine and the brakes", "new brakes and wheels"]


def rows(**texts_of):
    return [{"text": text, "label": label} for label, texts in texts_of.items() for text in texts]


def labels(run, texts):
    return textkin.load(run).predict(texts)["label"].to_pylist()


@pytest.mark.parametrize("classifier", CLASSIFIERS)
class TestEveryClassifier:
    def test_a_text_with_no_known_term_gets_no_label(self, classifier):
        run = textkin.train(rows(cars=CARS, fruit=FRUIT), classifier=classifier)
        texts = ["zzz qqq.", "!!!", "鳕"]
        for predictions in (
            textkin.load(run).predict([*texts, ""]),
            textkin.predict(texts, model=run).predictions,
        ):
            assert {(row["label"], row["score"]) for row in predictions.to_pylist()} == {(None, 0)}

    def test_a_class_with_one_example_is_learnt_but_not_validated(self, classifier):
        run = textkin.train(rows(cars=CARS, fruit=FRUIT, music=["violins and cellos"]), classifier=classifier)
        assert labels(run, ["cellos", "plums", "brakes"]) == ["music", "fruit", "cars"]
        assert run.classes.to_pylist()[2]["recall"] is None
        assert "'music'" in run.notes[0]

    def test_one_example_of_each_class_gives_a_model_that_is_not_sure(self, classifier):
        run = textkin.train(rows(cars=CARS[:1], fruit=FRUIT[:1]), classifier=classifier)
        (row,) = textkin.load(run).predict(["apples"]).to_pylist()
        assert row["label"] == "fruit"
        assert 0.5 < row["score"] < 0.9
        assert "accuracy" not in run.metrics

    def test_classes_whose_examples_share_no_word_are_still_learnt(self, classifier):
        run = textkin.train(rows(cars=["engine", "brakes"], fruit=["apples", "plums"]), classifier=classifier)
        assert labels(run, ["brakes", "plums"]) == ["cars", "fruit"]


def test_a_partly_labelled_file_is_filled_in_where_the_model_is_sure(cli, sample_rows, tmp_path):
    given = [row | {"label": "" if number % 3 else row["label"]} for number, row in enumerate(sample_rows)]
    given.append({"id": "odd", "text": "zzz qqq", "label": " "})
    source, model, filled = tmp_path / "in.csv", tmp_path / "model", tmp_path / "filled.csv"
    with source.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["id", "text", "label"], *(row.values() for row in given)])
    assert "Left out 97 documents with no label" in cli("train", source, "-o", model)[1]
    of_input = {"input": 0, "texts": 0}  # these also describe the rows that have no label
    assert textkin.Run(model).metrics | of_input == textkin.train(sample_rows[::3]).metrics | of_input
    assert len(textkin.Run(model).predictions) == len(given)

    cli("predict", source, "--model", model, "--only-unlabelled", "--min-score", 0.5, "--export", filled)
    with filled.open(encoding="utf-8-sig", newline="") as file:
        *found, odd = (row["label"] for row in csv.DictReader(file))
    assert odd == ""
    assert sum(label == row["label"] for label, row in zip(found, sample_rows, strict=True)) > 135


def test_a_word_that_classic_weighting_gives_no_weight_is_as_good_as_unknown():
    examples = rows(cars=["news brakes"], fruit=["news plums", "news"])
    (row,) = textkin.load(textkin.train(examples, weighting="classic")).predict(["news"]).to_pylist()
    assert (row["label"], row["score"]) == (None, 0)


def test_labels_typed_in_another_case_are_one_class():
    run = textkin.train(rows(Cars=CARS, Fruit=FRUIT[:2], FRUIT=FRUIT[2:]))
    assert run.classes.select(["label", "size"]).to_pydict() == {"label": ["Cars", "Fruit"], "size": [2, 3]}
    assert "'FRUIT' as 'Fruit'" in run.notes[0]


@pytest.mark.parametrize(
    ("documents", "options", "message"),
    [
        (FRUIT, {}, "No document has a label"),
        (rows(fruit=FRUIT), {}, "Every labelled document is 'fruit'"),
        (rows(**{f"c{n}": ["text"] for n in range(2001)}), {}, "2,001 different labels"),
        (rows(a=["!!!"], b=["???"]), {"classifier": "bayes"}, "only stop words"),
        (rows(a=CARS, b=FRUIT), {"min_df": 9}, "lower --min-df"),
        (rows(a=CARS, b=FRUIT, c=["x"]), {"fit_documents": 2}, "raise it to 3"),
        (rows(a=CARS, b=FRUIT), {"kernel": "rbf"}, "--kernel needs --classifier svm"),
        (rows(a=CARS, b=FRUIT), {"classifier": "rocchio", "similarity": "mcs"}, "cosine or euclidean"),
        (
            rows(a=CARS, b=FRUIT),
            {"classifier": "knn", "similarity": "mcs", "features": "pairs"},
            "single words",
        ),
        (rows(a=CARS, b=FRUIT), {"classifier": "bayes", "vector_column": "v"}, "no words to count"),
        (rows(a=CARS, b=FRUIT), {"classifier": "mlp", "hidden": "64,0"}, "such as 100 or 256,64"),
        (rows(a=CARS * 5001, b=FRUIT * 3333), {"classifier": "svm", "kernel": "rbf"}, "at most 20,000"),
    ],
)
def test_what_cannot_be_learnt_is_refused(documents, options, message):
    with pytest.raises(textkin.InputError, match=message):
        textkin.train(documents, **options)


def test_a_model_carries_its_dictionary_and_needs_no_spark(tmp_path):
    (dictionary := tmp_path / "words.txt").write_text("new york\n")
    examples = rows(city=["new york", "in new york"], other=["york new", "york is new"])
    textkin.train(examples, classifier="bayes", user_dict=dictionary, output=tmp_path / "model")
    dictionary.unlink()
    program = (
        "import sys, textkin; model = textkin.load(sys.argv[1]);"
        "print(*model.predict(['New York', 'York, new'])['label'], 'pyspark' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", program, tmp_path / "model"], capture_output=True, text=True)
    assert done.stdout.split() == ["city", "other", "False"]


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[-1] ^= 1
    path.write_bytes(content)


def swap_labels(path):
    description = json.loads(path.read_text("utf-8"))
    path.write_text(json.dumps(description | {"labels": description["labels"][::-1]}))


@pytest.mark.parametrize("classifier", ["svm", "knn"])
def test_damage_to_any_file_of_a_model_is_reported(tmp_path, classifier):
    run = textkin.train(rows(cars=CARS, fruit=FRUIT), classifier=classifier, output=tmp_path)
    files = [path for path in (tmp_path / "model").rglob("*") if path.is_file()]
    harms = [flip_a_bit, lambda path: path.unlink(), lambda path: path.write_text("[1]")]
    description = tmp_path / "model" / "classifier.json"
    for path, harm in [(description, swap_labels), *((path, harm) for path in files for harm in harms)]:
        content = path.read_bytes()
        harm(path)
        with pytest.raises(textkin.InputError, match="damaged"):
            textkin.predict(["apples"], model=run, show_neighbors=classifier == "knn")
        path.write_bytes(content)


def test_a_label_that_may_mean_none_is_pointed_out():
    run = textkin.train({"text": ["goal", "loan"], "label": ["sport", "NA"]}, classifier="bayes")
    assert any("Learnt 'NA' as a class" in note for note in run.notes)


@pytest.mark.parametrize(
    ("options", "kernel"), [({"gamma": 2}, "rbf"), ({"kernel": "rbf", "emphasis": 2}, "linear")]
)
def test_an_option_of_the_other_kernel_is_refused(sample, options, kernel):
    with pytest.raises(textkin.InputError, match=f"needs --kernel {kernel}"):
        textkin.train(sample, classifier="svm", **options)
