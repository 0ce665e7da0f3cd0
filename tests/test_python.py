"""textkin as a library: what goes in, what comes out, and what it leaves alone."""

import inspect
import pickle
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyspark import RDD
from pyspark.sql import DataFrame, SparkSession

import textkin
from textkin.commands import COMMANDS


@pytest.fixture(scope="module")
def expected(sample, sample_rows):
    """Each row's cluster, in the sample's order."""
    run = textkin.cluster(sample)
    clusters = dict(zip(*run.assignments.select(["id", "cluster"]).to_pydict().values(), strict=True))
    return [clusters[row["id"]] for row in sample_rows]


@pytest.mark.parametrize(
    ("convert", "kind"), [(list, pa.Table), (pd.DataFrame, pd.DataFrame), (pa.Table.from_pylist, pa.Table)]
)
def test_results_come_back_in_the_inputs_kind_and_order(convert, kind, sample_rows, expected):
    documents = convert(sample_rows[::-1])
    run = textkin.cluster(documents)
    predicted = textkin.load(run).predict(documents)
    assert {type(run.assignments), type(run.clusters), type(predicted)} == {kind}
    assert pa.table(run.assignments)["cluster"].to_pylist() == expected[::-1]
    assert pa.table(predicted)["id"].to_pylist() == [row["id"] for row in sample_rows[::-1]]


@pytest.mark.parametrize("index", [range(144), range(288, 0, -2)])
def test_a_pandas_result_lines_up_with_the_callers_rows(index, sample_rows):
    frame = pd.DataFrame(sample_rows, index).drop(columns="id")
    frame.iloc[2, frame.columns.get_loc("text")] = ""
    frame["cluster"] = textkin.cluster(frame, clusters=9).assignments["cluster"]
    assert np.flatnonzero(frame["cluster"].isna()).tolist() == [2]
    assert frame.groupby("label")["cluster"].nunique().tolist() == [1] * 9


@pytest.mark.parametrize("convert", [list, tuple, np.array])
def test_predict_gives_a_row_for_each_text(convert):
    model = textkin.load(textkin.train({"text": TEXTS, "label": ["wine", "wine", "cars", "cars"]}))
    assert model.predict(convert(["cars", "", "wine"]))["label"].to_pylist()[::2] == ["cars", "wine"]


def test_a_pandas_array_is_a_list_of_texts():
    assert textkin.vectorize(pd.array(TEXTS, "string")).counts["documents"] == len(TEXTS)


def test_a_spark_dataframe_stays_on_the_callers_session(spark_master, sample_rows, expected, monkeypatch):
    session = SparkSession.builder.getOrCreate().newSession()
    context, secret = session.sparkContext, "?!;?!;;!?!"
    # Punctuation is in no token, so only the texts themselves could bring it to the driver.
    frame = session.createDataFrame([row | {"text": f"{secret}. {row['text']}"} for row in sample_rows])
    collected = []

    def watch(owner, name, copy):
        original = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, **k: collected.append(r := copy(original(*a, **k))) or r)

    def state():
        cached = context._jsc.getPersistentRDDs().size()
        return session.conf.getAll, context.getConf().getAll(), context.getJobTags(), cached

    for owner, name in ((RDD, "collect"), (RDD, "toLocalIterator"), (type(frame), "collect")):
        watch(owner, name, list)
    watch(type(frame), "toArrow", pa.table)
    before = state()
    context.setJobDescription("the caller's")
    run = textkin.cluster(frame)

    assert collected
    assert secret.encode() not in pickle.dumps(collected)
    assert state() == before
    assert context.getLocalProperty("spark.job.description") == "the caller's"
    assert isinstance(run.assignments, DataFrame)
    assert run.assignments.sparkSession is session
    assert [row.cluster for row in run.assignments.sort("id").collect()] == expected
    assert run.clusters.first().keywords
    assert run.rejects.count() == 0
    assert textkin.load(run).predict(frame).count() == len(sample_rows)


@pytest.mark.parametrize("segmenter", ["builtin", "rjieba"])
def test_a_script_needs_no_main_guard_and_leaves_no_file(tmp_path, sample, segmenter):
    (tmp_path / "script.py").write_text(
        "import json, textkin, textkin.io.rows\n"
        "textkin.io.rows.BATCH_BYTES = 200_000\n"
        "print('started')\n"
        f"texts = [json.loads(line)['text'] for line in open({str(sample)!r}, encoding='utf-8')] * 20\n"
        f"print(len(textkin.vectorize(texts, segmenter={segmenter!r}).vectors))\n"
    )
    result = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True)
    assert (result.stdout.split(), result.returncode) == (["started", "2880"], 0), result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["script.py"]


def test_importing_and_help_load_nothing_heavy():
    program = "import sys, textkin, textkin.cli; textkin.cli.main(['--help']); print(*sys.modules)"
    output = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout
    assert "textkin.commands" in output.split()
    assert not {"numpy", "pyarrow", "numba", "pyspark", "pandas", "jinja2"} & set(output.split())


def test_editors_find_types_and_documentation():
    assert (files("textkin") / "py.typed").is_file()
    for name in COMMANDS:
        function = getattr(textkin, name)
        assert function.__doc__
        parameters = inspect.signature(function).parameters.values()
        keywords = {each.name for each in parameters if each.kind is each.KEYWORD_ONLY}
        assert keywords == COMMANDS[name].options.FIELDS.keys()
    assert inspect.signature(textkin.cluster).parameters["min_df"].default == 2
    assert textkin.cluster.__doc__.count("min_df: ignore terms") == 1
    assert all(getattr(textkin, name) for name in [*textkin.__all__, "ml", "__version__"])


TEXTS = ["red wine", "white wine", "red cars", "white cars"]
MISTAKES = {
    "no input": lambda: textkin.cluster(),
    "None": lambda: textkin.cluster(None),
    "a number": lambda: textkin.cluster(7),
    "an empty list": lambda: textkin.cluster([]),
    "an empty frame": lambda: textkin.cluster(pd.DataFrame()),
    "a text for a path": lambda: textkin.cluster("red wine " * 100),
    "uneven columns": lambda: textkin.cluster({"text": TEXTS, "id": ["a"]}),
    "a missing column": lambda: textkin.cluster(pd.DataFrame({"a": TEXTS}), text_column="b"),
    "an unknown option": lambda: textkin.cluster(TEXTS, n_clusters=2),
    "a wrong value": lambda: textkin.cluster(TEXTS, clusters=2.5),
    "a list of files": lambda: textkin.vectorize([Path("red wine.txt"), Path("red cars.txt")]),
    "a wrong output": lambda: textkin.cluster(TEXTS, output=7),
    "a count in place of input": lambda: textkin.cluster(TEXTS, 2),
    "too many clusters": lambda: textkin.cluster(TEXTS, clusters=9),
    "no labels": lambda: textkin.train(TEXTS),
    "no model": lambda: textkin.predict(TEXTS),
    "a missing run": lambda: textkin.load("no/such/run"),
    "a run with no model": lambda: textkin.load(textkin.vectorize(TEXTS)),
    "None for a run": lambda: textkin.load(None),
    "a table for a run": lambda: textkin.report(textkin.vectorize(TEXTS).vectors),
    "one text to predict": lambda: textkin.load(textkin.cluster(TEXTS)).predict("red wine"),
    "no truth": lambda: textkin.evaluate(textkin.cluster(TEXTS)),
    "an unknown id": lambda: textkin.explain(textkin.vectorize(TEXTS), "0", "x"),
    "one end of an edge": lambda: textkin.communities([("a",)]),
    "a dense matrix": lambda: textkin.top_k([[1, 2]]),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_mistakes_raise_one_family_of_errors(mistake):
    with pytest.raises(textkin.TextkinError):
        MISTAKES[mistake]()


def test_a_notebook_shows_runs_and_reports_with_markup_as_text():
    rows = {"text": TEXTS * 2, "label": ["<b>wine", "<b>wine", "cars", "cars"] * 2}
    trained = textkin.train(rows, classifier="bayes")
    for run in (trained, textkin.predict(TEXTS, model=trained)):
        assert "&lt;b&gt;wine" in run._repr_html_()
        assert "<code>.predictions</code>" in run._repr_html_()
    clustered = textkin.cluster(TEXTS, clusters=2)
    assert ", ".join(clustered.clusters["keywords"][0].as_py()) in clustered._repr_html_()
    frame = textkin.report(trained)._repr_html_()
    assert frame.startswith("<iframe")
    assert frame.count("<") == 2
