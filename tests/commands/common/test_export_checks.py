"""An export never replaces what the job reads, and never lands where the next job would read it."""

import os
from pathlib import Path

import pytest

import textkin
from textkin.io.overlap import overlaps, path_of

ROWS = "text,label\nprinter jam,a\nprinter toner jam,a\ninvoice late,b\ninvoice refund late,b\n"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    home = tmp_path / "数据 [1]"
    for name in ("in/a.csv", "far/b.csv", "far/deep/c.csv", "hard.csv", "words.csv", "linked/own.csv"):
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(ROWS.replace("\n", "\n" + name[:2], 1))
    monkeypatch.chdir(home)
    links = {
        "linked/b.csv": "../far/b.csv",
        "linked/deep": "../far/deep",
        "linked/up": "..",
        "linked/soon.csv": "../far/soon.csv",
        "alias": "in",
        "alias.csv": "in/a.csv",
    }
    for name, destination in links.items():
        os.symlink(destination, name)
    os.link("hard.csv", "linked/hard.csv")
    Path("job.csv").write_text("min-df = 1")
    return home


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "command",
    [
        "vectorize in/*.csv --export in/a.csv",
        "vectorize in/*.csv --export in/new.csv",
        "vectorize in/*.csv --export alias/new.csv",
        "vectorize al*/*.csv --export in/new.csv",
        "vectorize in/* --export in/new/deeper/out.csv",
        "vectorize */a.csv --export new/a.csv",
        "vectorize in --export in/new.csv",
        "vectorize in/a.csv --export far/../in/a.csv",
        "vectorize in/a.csv --export linked/deep/../../in/a.csv",
        "vectorize in/a.csv --export alias.csv",
        "vectorize alias.csv --export in/a.csv",
        "vectorize in/a.csv --export {uri}/in/a.csv",
        "vectorize {uri}/in --export in/a.csv",
        "vectorize linked --export far/b.csv",
        "vectorize linked --export far/soon.csv",
        "vectorize linked --export far/deep/new.csv",
        "vectorize linked --export linked/b.csv",
        "vectorize linked --export hard.csv",
        "vectorize linked/b* --export far/b.csv",
        "vectorize linked/hard.csv --export hard.csv",
        "vectorize in --stop-words none --stop-words words.csv --export words.csv",
        "vectorize in --user-dict words.csv --export words.csv",
        "vectorize in --config job.csv --export job.csv",
        "neighbors in --query far/*.csv --export far/new.csv",
        "concepts in/a.csv --wordnet absent.xml --known words.csv --export words.csv",
        "concepts in/a.csv --wordnet absent.xml --corpus far --export far/b.csv",
        "concepts in/a.csv --wordnet words.csv --export words.csv",
    ],
)
def test_an_export_among_what_is_read_is_refused(folder, cli, command):
    before = contents(folder)
    status, _, errors = cli(*command.format(uri=folder.as_uri()).split(), "--overwrite")
    assert (status, "is part of" in errors) == (2, True)
    assert contents(folder) == before


@pytest.mark.parametrize(
    "command",
    [
        "vectorize in/*.csv --export in/out.xlsx",
        "vectorize in/*.csv --export in/new/out.csv",
        "vectorize in --export in-out/a.csv",
        "vectorize in/*.csv -o in/run --export in/run/a.csv",
        "vectorize in --previous runs -o runs/1 --export runs/1/out.csv",
    ],
)
def test_an_export_beside_what_is_read_is_written_night_after_night(folder, cli, command):
    assert [cli(*command.split(), "--overwrite")[0] for _ in range(2)] == [0, 0]


def test_a_link_back_up_does_not_make_everything_input(folder):
    assert not overlaps(path_of("out.csv"), path_of("linked"))


def test_a_model_is_not_replaced_by_what_it_predicts(folder, cli):
    textkin.train("in", classifier="bayes", output="model")
    os.symlink("model/model/weights.npy", "weights.csv")
    before = contents(folder)
    for command, message in {
        "predict in --model model -o in/../model/": "would replace --model",
        "vectorize model/predictions.parquet --text-column truth -o model": "would replace the input",
        "predict in --model model --export weights.csv": "the run that --model names",
        "predict in --model model --export model/model/out.csv": "the run that --model names",
    }.items():
        status, _, errors = cli(*command.split(), "--overwrite")
        assert (status, message in errors) == (2, True)
    assert contents(folder) == before


@pytest.mark.parametrize("command", ["in/* -o in/run", "in/*/*.parquet -o alias/run"])
def test_a_run_that_a_pattern_would_read_is_refused(folder, cli, command):
    status, _, errors = cli("vectorize", *command.split())
    assert (status, "would read the run" in errors) == (2, True)


def test_an_export_to_a_folder_is_refused(folder):
    os.mkdir("parts.csv")
    with pytest.raises(textkin.InputError, match="is a folder"):
        textkin.vectorize("in", export="parts.csv", overwrite=True)


@pytest.mark.parametrize(
    ("written", "read", "expected"),
    [
        ("s3://bucket/in/a.csv", "s3a://key:secret@bucket//in/a.csv?region=here", True),
        ("s3://bucket/in/new.csv", "s3://bucket/in/", True),
        ("s3://bucket/in/new.csv", "s3://bucket/i*/*.csv", True),
        ("gs://bucket/数 据/a.csv", "gcs://bucket/%E6%95%B0%20%E6%8D%AE", True),
        ("hdfs:/in/a.csv", "hdfs://name:8020/out/../in", True),
        ("s3://bucket/table", "s3://bucket/table/*.parquet", True),
        ("s3://bucket/input.csv", "s3://bucket/in", False),
        ("s3://other/in/a.csv", "s3://bucket/in", False),
        ("s3://bucket/in/a.xlsx", "s3://bucket/in/*.csv", False),
        ("s3/bucket/in/a.csv", "s3://bucket/in", False),
    ],
)
def test_remote_addresses_are_compared_without_reaching_them(written, read, expected):
    assert overlaps(path_of(written), path_of(read)) == expected
