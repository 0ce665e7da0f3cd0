import codecs
import gzip
import tarfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import pytest
import wn

from tests.lexicon.tiny_wordnet import SYNSETS, lmf, write_files
from textkin.errors import InputError
from textkin.io import wordnets

PUBLISHED = {"omw-en": "en", "omw-cmn": "zh", "omw-fr": "fr"}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """Each test has its own cache and `wn` folder, and no network."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(wn.config, "_data_directory", tmp_path / "wn")
    monkeypatch.setattr(wn.config, "_dbpath", tmp_path / "wn" / "wn.db")
    for name in PUBLISHED:
        monkeypatch.setitem(wn.config.index[name]["versions"]["2.0"], "resource_urls", [])
    return write_files(tmp_path)


@pytest.fixture
def releases(files, tmp_path, monkeypatch):
    """A folder of packages, served on this machine in place of the published ones."""
    (folder := tmp_path / "releases").mkdir()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        for name, language in PUBLISHED.items():
            with tarfile.open(folder / name, "w:xz") as package:
                package.add(files[language], f"{name}/{name}.xml")
                package.addfile(tarfile.TarInfo(f"{name}/LICENSE"))
            urls = wn.config.index[name]["versions"]["2.0"]["resource_urls"]
            urls.append(f"http://127.0.0.1:{server.server_port}/{name}")
        Thread(target=server.serve_forever, args=[0.01]).start()
        yield folder
        server.shutdown()


def load(*given):
    return wordnets.WordnetSources.of([str(item) for item in given]).load()


def test_lexicons_join_by_their_index_and_leave_wns_database_alone(files, tmp_path):
    wordnet = load(files["zh"], files["en"])
    (row,) = wordnet.find(["河岸"], "cmn")
    (sense,) = wordnet.synsets.take(wordnet.senses[[row]].indices).to_pylist()
    assert (sense["id"], sense["gloss"]) == ("tiny-en-shore", SYNSETS["shore"][1])
    assert not (tmp_path / "wn").exists()


def test_a_file_that_an_editor_saved(files):
    expected = load(files["en"]).synsets
    files["en"].write_bytes(codecs.BOM_UTF8 + files["en"].read_bytes().replace(b"\n", b"\r\n"))
    assert load(files["en"]).synsets == expected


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


def test_a_language_is_downloaded_once_with_english(releases):
    assert {"银行", "bank"} <= set(load("zh").words["word"].to_pylist())
    (releases / "omw-en").unlink()
    assert "banque" in load("FR", "en").words["word"].to_pylist()
    assert not wn.config.database_path.exists()


def test_a_failed_download_says_what_to_do(releases):
    (releases / "omw-en").rename(releases / "whole")
    with pytest.raises(InputError, match=r"check the network.*--wordnet FILE"):
        load("en")
    (releases / "omw-en").write_bytes((releases / "whole").read_bytes()[:300])
    with pytest.raises(InputError, match=r"downloads/\w+ is damaged.*delete it"):
        load("en")
    (damaged,) = wn.config.downloads_directory.iterdir()
    damaged.unlink()
    (releases / "whole").replace(releases / "omw-en")
    assert len(load("en").synsets) == len(SYNSETS)


def test_a_wordnet_that_wn_has_installed_is_not_downloaded(files):
    files["en"].write_text(lmf("en", "omw-en"))
    wn.add(files["en"], progress_handler=None)
    assert load("en").parents.nnz == len(SYNSETS) - 1
