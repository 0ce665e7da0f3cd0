import gzip
import tarfile

import httpx
import pytest
import wn

from tests.lexicon.tiny_wordnet import SYNSETS, lmf, write_files
from textkin.errors import InputError
from textkin.storage import wordnets


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """Each test has its own cache and `wn` folder, and no network."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(wn.config, "_data_directory", tmp_path / "wn")
    monkeypatch.setattr(wn.config, "_dbpath", tmp_path / "wn" / "wn.db")
    monkeypatch.setattr(wn, "download", lambda *_, **__: pytest.fail("nothing should be downloaded"))
    return write_files(tmp_path)


def load(*given):
    return wordnets.WordnetSources.of([str(item) for item in given]).load()


def test_lexicons_join_by_their_index_and_leave_wns_database_alone(files, tmp_path):
    wordnet = load(files["zh"], files["en"])
    (row,) = wordnet.find(["河岸"], "cmn")
    (sense,) = wordnet.synsets.take(wordnet.senses[[row]].indices).to_pylist()
    assert (sense["id"], sense["gloss"]) == ("tiny-en-shore", SYNSETS["shore"][1])
    assert not (tmp_path / "wn").exists()


def test_the_cache_goes_by_content(files, tmp_path, monkeypatch):
    compiled = load(files["en"], files["fr"])
    with monkeypatch.context() as patch:
        patch.setattr(wordnets, "compile_wordnet", lambda _: pytest.fail("it was compiled again"))
        cached = load(files["fr"].rename(tmp_path / "moved.xml"), files["en"])
    assert (cached.words, cached.synsets) == (compiled.words, compiled.synsets)
    assert (cached.glosses != compiled.glosses).nnz == 0
    files["en"].write_text(lmf("en").replace("metal money", "small change"))
    assert "small change" in load(files["en"], tmp_path / "moved.xml").synsets["gloss"].to_pylist()


def test_a_damaged_or_unwritable_cache_costs_only_time(files, tmp_path, monkeypatch):
    expected = load(files["en"]).synsets
    (cached,) = (tmp_path / "cache" / "textkin").iterdir()
    whole = cached.read_bytes()
    for damaged in (whole[:500], whole.replace(b"metal", b"fatal"), b""):
        cached.write_bytes(damaged)
        assert load(files["en"]).synsets == expected
    monkeypatch.setenv("XDG_CACHE_HOME", str(files["fr"]))
    assert load(files["en"]).synsets == expected


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.xml", b"", "damaged"),
        ("a.xml", b"bank\nloan\n", "damaged"),
        ("a.xml", lmf("en").encode()[:2000], "damaged"),
        ("a.xml", lmf("en").replace("writtenForm", "form").encode(), "damaged"),
        ("a.xml.gz", gzip.compress(lmf("en").encode())[:400], "whole"),
        ("a.xml", lmf("en").replace('synset="tiny-en-loan"', 'synset="x"').encode(), "does not define"),
        ("a.xml", lmf("fr").encode(), "add the English one"),
    ],
    ids=range(7),
)
def test_a_bad_wordnet_is_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        load(tmp_path / name)


@pytest.mark.parametrize("given", [[], ["absent.xml"], ["de"]])
def test_a_missing_wordnet_says_how_to_get_one(given):
    with pytest.raises(InputError, match="zh, fr or en"):
        load(*given)


def test_a_language_is_downloaded_once_with_english(files, tmp_path, monkeypatch):
    asked = []

    def download(name, add, progress_handler):
        asked.append((name, add))
        with tarfile.open(archive := tmp_path / str(len(asked)), "w:xz") as tar:
            tar.add(files["zh" if "cmn" in name else "en"], "package/wordnet.xml")
        return archive

    monkeypatch.setattr(wn, "download", download)
    assert "银行" in load("zh").words["word"].to_pylist()
    load("ZH", "en")
    assert asked == [("omw-cmn:2.0", False), ("omw-en:2.0", False)]
    assert all(wn.config.get_project_info(name)["resource_urls"] for name, _ in asked)


@pytest.mark.parametrize("error", [wn.Error("offline"), httpx.HTTPError("404")])
def test_a_failed_download_says_what_to_do(monkeypatch, error):
    def download(*_, **__):
        raise error

    monkeypatch.setattr(wn, "download", download)
    with pytest.raises(InputError, match=r"Cannot download.*--wordnet FILE"):
        load("en")


def test_a_wordnet_that_wn_has_installed_is_not_downloaded(files):
    files["en"].write_text(lmf("en", "omw-en"))
    wn.add(files["en"], progress_handler=None)
    assert load("en").parents.nnz == len(SYNSETS) - 1
