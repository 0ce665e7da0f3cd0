"""Where a location points, and writing where there is no local disk."""

from urllib.parse import quote

import pyarrow as pa
import pytest
from pyarrow import fs

import textkin
from textkin import InputError, TextkinError
from textkin.io.address import Address, _as_arrow_uri, without_secrets
from textkin.runs.folder import to_parquet
from textkin.runs.run_folder import RunFolder

TEXTS = ["red apples", "green apples", "red wine"]


@pytest.mark.parametrize("prefix", ["file:", "file://", "FILE://localhost"])
@pytest.mark.parametrize("spell", [str, quote])
def test_every_option_takes_a_file_uri(tmp_path, monkeypatch, prefix, spell):
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "新闻 100% #1").mkdir()
    (folder / "in.txt").write_text("\n".join(TEXTS))
    (folder / "stop.txt").write_text("red")
    uri = prefix + spell(str(folder))
    options = {"stop_words": f"{uri}/stop.txt", "previous": f"{uri}/runs"}
    textkin.vectorize(f"{uri}/in.txt", output=f"{uri}/runs/1", export=f"{uri}/out.csv", **options)
    assert textkin.vectorize(f"{uri}/in.txt", **options).counts["reused"] == 3
    assert textkin.Run(folder / "runs/1").vocabulary["word"].to_pylist() == ["apples"]
    assert (folder / "out.csv").exists()
    assert list(tmp_path.iterdir()) == [folder]


@pytest.mark.parametrize("output", ["nowhere:/x", "dbfs:/x", "file://elsewhere/x", "table:topics"])
def test_a_scheme_is_never_taken_for_a_folder(tmp_path, monkeypatch, output):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("textkin.io.address._DBFS", str(tmp_path / "absent"))
    with pytest.raises(InputError, match=output):
        textkin.vectorize(TEXTS, output=output)
    assert not list(tmp_path.iterdir())


def test_a_file_uri_may_be_relative(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    textkin.vectorize(TEXTS, output="file:run")
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


def test_dbfs_is_its_mount(tmp_path, monkeypatch):
    monkeypatch.setattr("textkin.io.address._DBFS", str(tmp_path))
    assert Address.of("dbfs:/data/x").path == f"{tmp_path}/data/x"
    assert Address.of("dbfs:/Volumes/main/x").path == "/Volumes/main/x"


@pytest.mark.parametrize(
    ("location", "uri"),
    [
        ("hdfs:/data/x", "hdfs:///data/x"),
        ("hdfs://name:8020/中 5%", "hdfs://name:8020/%E4%B8%AD%205%25"),
        ("s3a:/bucket/day=1/%E4%B8%AD?region=x", "s3://bucket/day=1/%E4%B8%AD?region=x"),
    ],
)
def test_an_address_is_put_as_arrow_needs_it(location, uri):
    assert _as_arrow_uri(location) == uri


@pytest.mark.parametrize("slashes", ["/", "//"])
def test_secrets_are_dropped(slashes):
    assert without_secrets("sc://host:15002/;token=secret;use_ssl=true") == "sc://host:15002"
    assert without_secrets(f"s3:{slashes}key:secret@bucket/x?token=1") == f"s3:{slashes}bucket/x"


@pytest.fixture
def remote():
    return Address(fs._MockFileSystem(), "run", "mock://run")


def test_a_failed_write_off_local_disk_spares_the_good_file(remote):
    with (remote / "a.csv").writing() as stream:
        stream.write(b"good")
    with pytest.raises(TextkinError), (remote / "a.csv").writing():
        raise OSError("the connection broke")
    assert (remote / "a.csv").read_bytes() == b"good"
    assert len(remote.children()) == 1


def test_only_the_attempt_that_reported_becomes_a_part(remote):
    run_folder = RunFolder(remote, overwrite=False)
    run_folder.claim("t.parquet")
    folder = run_folder.folder

    def attempt(values):
        return folder.attempt_part("t.parquet", (0, 0), to_parquet(pa.table({"x": values})))

    winner, _ = attempt([1, 2]), attempt([2, 1])
    run_folder.commit_parts("t.parquet", [winner])
    assert len((remote / "t.parquet").children()) == 1
    late = attempt([2, 1])
    assert folder.table("t.parquet")["x"].to_pylist() == [1, 2]

    (remote / late.hidden_name).delete()
    with pytest.raises(TextkinError, match="Cannot write"):
        run_folder.commit_parts("t.parquet", [late])
