"""Reading wordnets with the `wn` library, and keeping them compiled in the user's cache."""

import codecs
import logging
import lzma
import os
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse
from xxhash import xxh3_128_hexdigest

from textkin.errors import InputError
from textkin.io.address import Address
from textkin.lexicon.compilation import VERSION, Lexicon, compile_wordnet
from textkin.lexicon.wordnet import Wordnet

# Released versions never change, so their names stand for their content. Translations borrow English's links.
_ENGLISH = "omw-en:2.0"
_NAMED = {"en": [_ENGLISH], "fr": ["omw-fr:2.0", _ENGLISH], "zh": ["omw-cmn:2.0", _ENGLISH]}
_ENGLISH_BYTES, _COMPRESSION_RATIO = 100 * 2**20, 6
_CSR = ("data", "indices", "indptr", "shape")
_logger = logging.getLogger("textkin")


@dataclass(frozen=True)
class WordnetSources:
    """Files by the hash of their content, and published wordnets by name."""

    files: dict[str, Address]
    names: list[str]

    @classmethod
    def of(cls, given: Sequence[str]) -> WordnetSources:
        if not given:
            raise InputError(
                "Name a wordnet: --wordnet zh, fr or en downloads one, and --wordnet FILE reads WN-LMF."
            )
        files = [Address.of(item) for item in given if item.lower() not in _NAMED]
        names = {name for item in given for name in _NAMED.get(item.lower(), ())}
        return cls({_content_hash(file): file for file in files}, sorted(names))

    @property
    def key(self) -> str:
        return xxh3_128_hexdigest(repr((VERSION, sorted(self.files), self.names)).encode())

    @property
    def _compiled_path(self) -> Path:
        cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "textkin")
        return cache / f"wordnet-{self.key}.npz"

    def uncompiled_bytes(self) -> int:
        """About how much XML `load` will have to parse."""
        if self._compiled_path.exists():
            return 0
        stored = (
            file.info().size * (1 if file.name.endswith(".xml") else _COMPRESSION_RATIO)
            for file in self.files.values()
        )
        return sum(stored) + sum(_ENGLISH_BYTES // (1 if name == _ENGLISH else 5) for name in self.names)

    def load(self) -> Wordnet:
        path = self._compiled_path
        with suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            return _read_compiled(path)
        _logger.info("Compiling the wordnet; later runs will find it in %s.", path.parent)
        lexicons = [lexicon for file in self.files.values() for lexicon in _parse(file)]
        present = {lexicon["id"] for lexicon in lexicons}
        for name in self.names:
            if name.partition(":")[0] not in present:
                lexicons += _fetch(name)
        wordnet = compile_wordnet(lexicons)
        try:
            _write_compiled(wordnet, path)
        except OSError as error:
            _logger.warning(
                "The wordnet was not cached (%s); set XDG_CACHE_HOME to a writable folder.", error
            )
        return wordnet


def _content_hash(file: Address) -> str:
    if not file.exists() or file.is_folder():
        raise InputError(
            f"The wordnet {file} is not a file; give a WN-LMF file, or zh, fr or en to download one."
        )
    with file.open() as stream:
        file.check_size(stream.size())
        return xxh3_128_hexdigest(stream.read())


def _parse(file: Address, remedy: str = "replace it with a whole copy") -> list[Lexicon]:
    """Straight from the XML: the user's own `wn` database is neither read nor changed."""
    import wn.lmf
    import wn.project

    with tempfile.TemporaryDirectory(prefix="textkin-") as folder:
        (copy := Path(folder, "wordnet")).write_bytes(file.read_bytes().removeprefix(codecs.BOM_UTF8))
        try:
            return [
                lexicon
                for package in wn.project.iterpackages(copy)
                for lexicon in wn.lmf.load(package.resource_file(), progress_handler=None)["lexicons"]
            ]
        # wn checks an element's attributes with assertions.
        except wn.Error, AssertionError, KeyError, ValueError, EOFError, lzma.LZMAError, tarfile.TarError:
            raise InputError(f"{file} is damaged or is not a WN-LMF wordnet; {remedy}.") from None


def _fetch(name: str) -> list[Lexicon]:
    """From the user's `wn` database if it is there, and otherwise by download."""
    import httpx
    import wn

    if wn.config.database_path.exists():  # type: ignore[attr-defined]
        with suppress(wn.Error), tempfile.TemporaryDirectory(prefix="textkin-") as folder:
            if installed := wn.lexicons(lexicon=name):
                wn.export(installed, exported := Path(folder, "wordnet.xml"))
                return _parse(Address.of(exported))
    _logger.info("Downloading the wordnet %s.", name)
    try:
        downloaded = wn.download(name, add=False, progress_handler=None)
    except (wn.Error, httpx.HTTPError, OSError) as error:
        if isinstance(error.__cause__, KeyboardInterrupt):  # wn reports Ctrl-C as a failure
            raise error.__cause__ from None
        path = getattr(error, "filename", None)
        remedy = f"make {path} writable" if path else "check the network"
        raise InputError(
            f"Cannot download the wordnet {name}; {remedy}, or fetch it elsewhere from "
            "https://github.com/omwn/omw-data/releases and give it with --wordnet FILE."
        ) from None
    # wn would return the same file again, even half of one or a proxy's error page.
    return _parse(Address.of(downloaded), "delete it, and it will be downloaded again")


def _arrays(wordnet: Wordnet) -> Iterator[tuple[str, Any]]:
    for field in fields(wordnet):
        value = getattr(wordnet, field.name)
        if isinstance(value, pa.Table):
            with pa.ipc.new_stream(sink := pa.BufferOutputStream(), value.schema) as writer:
                writer.write_table(value)
            yield field.name, np.frombuffer(sink.getvalue(), np.uint8)
        else:
            yield from ((f"{field.name}.{part}", getattr(value, part)) for part in _CSR)


def _write_compiled(wordnet: Wordnet, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # Under another name until it is whole, since another job may be looking for it.
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        np.savez(partial := Path(folder, path.name), **dict(_arrays(wordnet)))
        partial.replace(path)


def _read_compiled(path: Path) -> Wordnet:
    """The archive's checksums catch any damage."""
    with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:

        def restore(name: str) -> Any:
            if name in stored:
                return pa.ipc.open_stream(pa.py_buffer(stored[name])).read_all()
            *cells, shape = (stored[f"{name}.{part}"] for part in _CSR)
            return sparse.csr_array(tuple(cells), shape=tuple(shape))

        return Wordnet(*(restore(field.name) for field in fields(Wordnet)))
