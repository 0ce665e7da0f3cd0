"""Stored files that change: a cache is rebuilt, a model is refused, and nothing is passed on."""

import json
import shutil

import pytest
from xxhash import xxh3_64_hexdigest

import textkin
from textkin import InputError
from textkin.runs import code_version

DAMAGES = {
    "deleted": lambda path: path.unlink(),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[:-9]),
    "flipped": lambda path: path.write_bytes(
        (data := path.read_bytes())[: (middle := len(data) * 2 // 3)]
        + bytes([data[middle] ^ 1])
        + data[middle + 1 :]
    ),
}
FILES = [
    "tokens.parquet/part-00000-00000.parquet",
    "vectors.parquet/part-00000-00000.parquet",
    "documents.parquet",
    "vectorizer.json",
    "graph.parquet",
    "assignments.parquet",
    "clusters.parquet",
    "model/weights.npy",
]


@pytest.fixture(scope="module")
def whole(sample_rows, tmp_path_factory):
    return textkin.cluster(sample_rows[4:], clusters=9, output=tmp_path_factory.mktemp("whole"))


@pytest.fixture
def copy(whole, tmp_path):
    return shutil.copytree(whole, tmp_path / "copy")


def mentions(run, name):
    return any(name.partition("/")[0] in note and "damaged" in note for note in run.notes)


def test_run_json_has_each_files_size_and_checksum(sample_rows, tmp_path, master, small_batches):
    textkin.cluster(sample_rows, output=tmp_path, master=master, report=master is None)
    files = {
        path.relative_to(tmp_path).as_posix(): path.read_bytes()
        for path in tmp_path.rglob("*")
        if path.is_file()
    }
    manifest = json.loads(files.pop("run.json"))
    assert manifest["files"] == sorted(files)
    assert manifest["checksums"] == {
        name: {"size": len(data), "xxh3": xxh3_64_hexdigest(data)} for name, data in files.items()
    }


@pytest.mark.parametrize("start", [4, 0], ids=["same input", "more input"])
@pytest.mark.parametrize("name", FILES)
def test_a_damaged_previous_run_gives_the_same_result(sample_rows, whole, copy, name, start):
    DAMAGES[list(DAMAGES)[(FILES.index(name) + start) % 3]](copy / name)
    expected = textkin.cluster(sample_rows[start:], previous=whole)
    run = textkin.cluster(sample_rows[start:], previous=copy)
    run.verify()
    assert run.assignments["cluster"] == expected.assignments["cluster"]
    lost = ["name"] if name == "clusters.parquet" else []
    assert run.changes.drop_columns(lost) == expected.changes.drop_columns(lost)
    if (name, start) != ("assignments.parquet", 0):  # which leaves no clusters to start from
        assert run.assignments == expected.assignments
    assert mentions(run, name) or (start == 0 and name.startswith(("vector", "graph", "model")))


def test_without_ids_or_hashes_documents_are_known_by_how_they_begin(sample_rows, tmp_path):
    texts = [row["text"] for row in sample_rows]
    first = textkin.cluster(texts[4:], clusters=9, output=tmp_path)
    expected = textkin.cluster(texts[::-1], previous=first)
    DAMAGES["deleted"](tmp_path / "documents.parquet")
    assert textkin.cluster(texts[::-1], previous=first).assignments == expected.assignments


def test_only_the_texts_of_a_damaged_part_are_tokenised_again(sample_rows, tmp_path, master, small_batches):
    first = textkin.vectorize(sample_rows[1:], output=tmp_path)
    part = first.folder.files("tokens.parquet")[1]
    lost = first.folder.table(part).num_rows
    DAMAGES["flipped"](tmp_path / part)
    run = textkin.vectorize(sample_rows, previous=tmp_path, master=master)
    assert run.counts["tokenized"] == lost + 1
    assert run.vectors.sort_by("id") == textkin.vectorize(sample_rows).vectors.sort_by("id")


def test_a_later_night_with_a_damaged_cache_keeps_its_results(sample_rows, whole, tmp_path):
    second = textkin.cluster(sample_rows[20:], previous=whole, output=tmp_path)
    DAMAGES["truncated"](tmp_path / "graph.parquet")
    third = textkin.cluster(sample_rows[20:], previous=tmp_path)
    assert (third.assignments, third.metrics) == (second.assignments, second.metrics)


@pytest.mark.parametrize("damage", DAMAGES)
def test_repeating_a_damaged_run_makes_it_whole(sample_rows, whole, copy, damage):
    DAMAGES[damage](copy / "model/weights.npy")
    run = textkin.cluster(sample_rows[4:], clusters=9, output=copy)
    assert mentions(run, "model/weights.npy")
    assert run.manifest["checksums"] == whole.manifest["checksums"]
    run.verify()


def test_a_stray_part_is_damage(sample_rows, whole, copy):
    part = copy / "vectors.parquet/part-00000-00000.parquet"
    stray = shutil.copy(part, part.with_name("part-00007-00000.parquet"))
    with pytest.raises(InputError, match=r"part-00007-00000\.parquet is not a part"):
        textkin.Run(copy).table("vectors")
    assert textkin.cluster(sample_rows[4:], previous=copy).vectors == whole.vectors
    assert textkin.cluster(sample_rows[4:], clusters=9, output=copy).vectors == whole.vectors
    assert not stray.exists()


def test_an_unfinished_runs_damage_is_not_resumed(sample_rows, whole, tmp_path, monkeypatch):
    monkeypatch.setattr("textkin.commands.cluster.command.write_model", lambda *arguments: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        textkin.cluster(sample_rows[4:], clusters=9, output=tmp_path)
    monkeypatch.undo()
    DAMAGES["deleted"](tmp_path / FILES[1])
    run = textkin.cluster(sample_rows[4:], clusters=9, output=tmp_path)
    assert run.counts["tokenized"] == 0
    assert run.manifest["checksums"] == whole.manifest["checksums"]


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("name", ["model/weights.npy", "model/model.json", "vocabulary.parquet"])
def test_a_damaged_model_is_one_sentence(cli, sample, copy, name, damage):
    DAMAGES[damage](copy / name)
    status, _, errors = cli("predict", sample, "--model", copy)
    assert status == 2
    assert errors == f"textkin: {copy / name} is missing or damaged; restore it, or make the run again.\n"


def test_a_task_that_reads_a_damaged_model_says_so(sample, tmp_path, master):
    textkin.train(sample, classifier="knn", output=tmp_path)
    DAMAGES["flipped"](next((tmp_path / "model/voters.parquet").iterdir()))
    with pytest.raises(InputError, match="is missing or damaged"):
        textkin.predict(sample, model=tmp_path, master=master)


@pytest.mark.parametrize(
    "change",
    [
        {"files": "all"},
        {"files": []},
        {"checksums": {}},
        {"counts": [1]},
        {"stages": {"a": 1}},
        {"command": "x"},
        {"metrics": {"next_cluster_id": 1}},
    ],
    ids=str,
)
def test_a_run_json_that_has_changed_is_damage(whole, copy, change):
    (copy / "run.json").write_text(json.dumps(whole.manifest | change))
    with pytest.raises(InputError, match=r"run\.json is missing or damaged"):
        textkin.Run(copy)


def test_a_folder_of_runs_is_used_without_one_whose_run_json_is_damaged(sample_rows, whole, copy):
    DAMAGES["truncated"](copy / "run.json")
    with pytest.raises(InputError, match=r"run\.json is missing or damaged"):
        textkin.cluster(sample_rows, previous=copy.parent)
    shutil.copytree(whole, copy.with_name("older"))
    run = textkin.cluster(sample_rows, previous=copy.parent)
    assert run.counts["tokenized"] == 4
    assert mentions(run, "run.json")


@pytest.fixture(params=["_source_files", "_installed_version"])
def other_code(request, whole, monkeypatch):
    real = getattr(code_version, request.param)
    changed = {
        "_source_files": lambda folder: list(real(folder))[1:],
        "_installed_version": lambda name: "99" if name == "pystemmer" else real(name),
    }
    monkeypatch.setattr(code_version, request.param, changed[request.param])
    code_version.code_version.cache_clear()
    yield
    code_version.code_version.cache_clear()


def test_other_code_reuses_no_work_but_keeps_the_clusters(sample_rows, whole, copy, other_code):
    run = textkin.cluster(sample_rows[4:], previous=whole)
    assert (run.counts["reused"], run.changes.num_rows) == (0, 0)
    keys = [{stage["key"] for stage in each.manifest["stages"].values()} for each in (run, whole)]
    assert not keys[0] & keys[1]
    with pytest.raises(InputError, match="another version"):
        textkin.cluster(sample_rows[4:], clusters=9, output=copy)


def test_a_file_that_may_not_be_read_is_not_called_damaged(sample, monkeypatch):
    run = textkin.vectorize(sample)

    def refuse(folder, name):  # permissions would not stop root
        raise PermissionError

    monkeypatch.setattr("textkin.runs.folder.Folder._open", refuse)
    with pytest.raises(InputError, match=r"vocabulary\.parquet may not be read"):
        run.table("vocabulary")
