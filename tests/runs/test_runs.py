"""Run folders: what may be written where, resuming, and replacing."""

import gc
import json
import os
from contextlib import closing

import pytest

import textkin
from textkin import InputError
from textkin.io.address import Address
from textkin.runs.run_folder import RunFolder

TEXTS = ["red apples", "green apples", "red wine"]


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


@pytest.fixture
def output(tmp_path):
    textkin.vectorize(TEXTS, output=tmp_path / "run")
    return tmp_path / "run"


@pytest.fixture
def break_vectors(monkeypatch):
    def fail(*arguments):
        raise RuntimeError("the machine fell over")

    monkeypatch.setattr("textkin.stages.vectorize.write_vectorizer", fail)
    return monkeypatch.undo


def test_run_json_lists_every_file(output):
    manifest = json.loads((output / "run.json").read_text())
    assert {*manifest["files"], "run.json"} == set(contents(output))
    assert manifest["counts"] == {"documents": 3, "rejected": 0, "tokenized": 3, "reused": 0, "terms": 2}


def test_repeating_a_run_does_nothing(output):
    before = contents(output)
    assert textkin.vectorize(TEXTS, output=output, quiet=True).vectors.num_rows == 3
    assert contents(output) == before


@pytest.mark.parametrize(("texts", "options"), [(TEXTS[:2], {}), (TEXTS, {"min_df": 1})])
def test_another_run_is_refused(output, texts, options):
    before = contents(output)
    with pytest.raises(InputError, match="--overwrite"):
        textkin.vectorize(texts, output=output, **options)
    assert contents(output) == before


@pytest.mark.parametrize("name", ["thesis.docx", "run.json", "error.json"])
def test_a_folder_of_other_files_is_never_touched(tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(InputError, match="folder"):
        textkin.vectorize(TEXTS, output=tmp_path, overwrite=True)
    assert contents(tmp_path) == {name: b"{}"}


def test_a_second_job_is_refused(tmp_path):
    with closing(RunFolder(Address.of(tmp_path), False)), pytest.raises(InputError, match="Another job"):
        textkin.vectorize(TEXTS, output=tmp_path)
    assert not contents(tmp_path)


def test_overwrite_replaces_only_what_the_run_owns(tmp_path, sample_rows, small_batches):
    textkin.vectorize(sample_rows, output=tmp_path)
    for name in ("notes.txt", "vectors.parquet/.mine"):
        (tmp_path / name).write_text("mine")
    run = textkin.vectorize(TEXTS, output=tmp_path, overwrite=True)
    assert run.vectors.num_rows == 3
    assert set(contents(tmp_path)) == {
        *run.manifest["files"],
        "run.json",
        "notes.txt",
        "vectors.parquet/.mine",
    }


def test_a_failed_overwrite_leaves_the_old_run(output, break_vectors):
    before = contents(output)
    with pytest.raises(InputError):
        textkin.vectorize("absent.csv", output=output, overwrite=True)
    assert contents(output) == before
    with pytest.raises(RuntimeError):
        textkin.vectorize(TEXTS[:2], output=output, overwrite=True)
    assert contents(output).items() > before.items()


def test_a_replacement_that_stops_at_any_step_is_a_whole_run_and_is_completed(output, monkeypatch):
    replace = os.replace
    for step in range(1, 9):
        moves = []

        def replace_until(source, target, moves=moves, step=step):
            if ".partial" not in str(source) and (moves.append(source) or len(moves) == step):
                raise KeyboardInterrupt
            replace(source, target)

        texts = TEXTS * (step + 1)
        monkeypatch.setattr(os, "replace", replace_until)
        with pytest.raises(KeyboardInterrupt):
            textkin.vectorize(texts, output=output, overwrite=True)
        monkeypatch.undo()

        stopped = textkin.Run(output)
        stopped.verify()
        assert stopped.vectors.num_rows == len(TEXTS if step == 1 else texts)
        assert textkin.vectorize(texts, previous=output.parent).counts["reused"] == len(texts)
        if step == 4:
            assert os.path.exists(textkin.report(output))

        run = textkin.vectorize(texts, output=output, overwrite=True)
        assert run.vectors.num_rows == len(texts)
        assert set(contents(output)) == {*run.manifest["files"], "run.json"}


@pytest.mark.parametrize(("texts", "tokenized"), [(TEXTS, 0), (TEXTS[:2], 2)])
def test_a_failed_run_says_why_and_resumes_unless_its_input_changed(
    tmp_path, break_vectors, texts, tokenized
):
    with pytest.raises(RuntimeError):
        textkin.vectorize(TEXTS, output=tmp_path)
    assert json.loads((tmp_path / "error.json").read_text())["message"] == "the machine fell over"
    with pytest.raises(InputError, match="unfinished"):
        textkin.Run(tmp_path)
    break_vectors()
    run = textkin.vectorize(texts, output=tmp_path)
    assert (run.counts["tokenized"], run.vectors.num_rows) == (tokenized, len(texts))
    assert set(contents(tmp_path)) == {*run.manifest["files"], "run.json"}


def test_a_half_loaded_input_fails_and_is_never_the_previous_run(output):
    runs = output.parent
    with pytest.raises(InputError, match="--min-documents 3"):
        textkin.vectorize(TEXTS[:1], output=runs / "short", min_documents=3)
    with pytest.raises(InputError, match="--max-rejects"):
        textkin.vectorize(["", "", "new"], output=runs / "blank", max_rejects=0.5)
    assert textkin.vectorize(TEXTS, previous=runs).counts["reused"] == 3


def test_a_newer_format_is_refused_by_name(output):
    manifest = json.loads((output / "run.json").read_text())
    (output / "run.json").write_text(json.dumps(manifest | {"format_version": 99}))
    with pytest.raises(InputError, match="format_version 99"):
        textkin.vectorize(TEXTS, previous=output)


def test_a_damaged_table_is_noticed(output):
    data = bytearray((output / "vocabulary.parquet").read_bytes())
    data[30] ^= 1
    (output / "vocabulary.parquet").write_bytes(data)
    with pytest.raises(InputError, match=r"vocabulary\.parquet is missing or damaged"):
        textkin.Run(output).table("vocabulary")


def test_a_run_without_a_folder_cleans_up_after_itself():
    run = textkin.vectorize(TEXTS)
    folder = os.fspath(run)
    assert os.path.isdir(folder)
    del run
    gc.collect()
    assert not os.path.exists(folder)
