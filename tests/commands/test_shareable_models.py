"""A `train` run holds none of its corpus, and its report finds the texts in the input."""

import json
import re

import pyarrow.parquet as pq
import pytest

import textkin
from textkin import InputError

SECRET = "Zebulon owes Quillfeather money."


@pytest.fixture
def rows(sample_rows):
    return [{"text": f"{SECRET} {row['text']}", "label": row["label"]} for row in sample_rows[:48]]


def stored(folder):
    """All that a folder holds, with its tables unpacked."""
    return "".join(
        str(pq.read_table(path).to_pylist() if path.suffix == ".parquet" else path.read_bytes())
        for path in folder.rglob("*")
        if path.is_file()
    )


def write(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def excerpts(report):
    return len(re.findall(SECRET, report.address.read_bytes().decode()))


@pytest.mark.parametrize("classifier", ["auto", "knn"])
def test_a_model_holds_no_text(rows, tmp_path, classifier):
    run = textkin.train(rows, classifier=classifier, output=tmp_path)
    assert "tokens" not in run.tables
    assert not re.search("(?i)zebulon.{1,4}owes", stored(tmp_path))


def test_a_row_that_was_cut_in_the_wrong_places_leaves_no_text(tmp_path):
    lines = ["text,id,label", "red wine,1,a", "white wine,2,a", "fast car,3,b", f"Hello,{SECRET},4,b"]
    (tmp_path / "in.csv").write_text("\n".join(lines))
    assert textkin.train(tmp_path / "in.csv", output=tmp_path / "run").counts["rejected"] == 1
    assert "Zebulon" not in stored(tmp_path / "run")


@pytest.mark.parametrize("error", [InputError(f"No column; give one of: {SECRET!r}."), KeyError(SECRET)])
def test_a_failed_training_holds_no_text(rows, tmp_path, monkeypatch, error):
    def fail(*arguments):
        raise error

    monkeypatch.setattr("textkin.commands.train.command.record_results", fail)
    with pytest.raises(type(error)):
        textkin.train(rows, classifier="bayes", output=tmp_path)
    assert (tmp_path / "error.json").exists()
    assert "Zebulon" not in stored(tmp_path)


def test_the_report_takes_unchanged_texts_from_the_input(rows, tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    write(source := tmp_path / "in.jsonl", rows)
    textkin.train("in.jsonl", classifier="bayes", output="model")
    monkeypatch.chdir("model")
    assert (everything := excerpts(textkin.report("."))) >= len(rows)

    write(source, [{"text": "Added since.", "label": "x"}, *reversed(rows[10:])])
    report = textkin.report(".")
    assert report.missing_texts == 10
    assert len(rows) - 10 <= excerpts(report) < everything
    assert b"Added since" not in report.address.read_bytes()

    source.unlink()
    status, output, _ = cli("report", ".")
    assert (status, excerpts(report)) == (0, 0)
    assert "no excerpt of 48 documents" in output


def test_the_report_reads_the_input_as_the_run_did(rows, tmp_path):
    (source := tmp_path / "in.data").write_text("".join(f"{row['label']}\t{row['text']}\n" for row in rows))
    options = {"format": "tsv", "header": False, "label_column": "1", "text_column": "2"}
    first = textkin.train(source, classifier="bayes", **options)
    textkin.train(source, previous=first, seed=1, output=tmp_path / "model")
    assert excerpts(textkin.report(tmp_path / "model")) >= len(rows)


def test_the_report_of_texts_in_memory_has_excerpts_and_may_be_deleted(rows, tmp_path):
    run = textkin.train(iter(rows), classifier="bayes", output=tmp_path, report=True)
    assert SECRET in (tmp_path / "report.html").read_text()
    assert any("before you share the model" in note for note in run.notes)
    assert textkin.report(run).has_excerpts
    (tmp_path / "report.html").unlink()
    textkin.Run(tmp_path).verify()


def test_the_report_of_a_spark_dataframe_has_excerpts(rows, tmp_path, spark_master):
    from pyspark.sql import SparkSession

    frame = SparkSession.builder.getOrCreate().createDataFrame(rows)
    textkin.train(frame, classifier="bayes", output=tmp_path, report=True)
    assert (tmp_path / "report.html").read_text().count(SECRET) >= len(rows)
