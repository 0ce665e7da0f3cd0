"""Which code is running. Stored work is reused only by the very code that did it."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from importlib.metadata import Distribution
from importlib.resources import files
from importlib.resources.abc import Traversable

from xxhash import xxh3_64

# The libraries that decide results. Those that read files are left out: what they read is hashed itself.
_LIBRARIES = (
    "ahocorasick-rs",
    "jieba",
    "numba",
    "numpy",
    "opencc",
    "pyarrow",
    "pystemmer",
    "rjieba",
    "scikit-learn",
    "scipy",
    "selectolax",
    "stop-words",
    "wn",
)


@cache
def code_version() -> dict[str, str | None]:
    """The version number is not enough, since installs from git share one: `source` hashes the package."""
    digest = xxh3_64()
    for file in _source_files(files("textkin")):
        digest.update(file.name.encode() + b"\0" + file.read_bytes())
    return {
        "textkin": _installed_version("textkin"),
        "source": digest.hexdigest(),
        "unicode": unicodedata.unidata_version,
        **{library: _installed_version(library) for library in _LIBRARIES},
    }


def _source_files(folder: Traversable) -> Iterator[Traversable]:
    for child in sorted(folder.iterdir(), key=lambda child: child.name):
        if child.name != "__pycache__" and not child.name.startswith("."):
            yield from _source_files(child) if child.is_dir() else [child]


def _installed_version(name: str) -> str | None:
    """`Distribution.version` parses the whole description, which takes longer than a small job's tokens."""
    texts = (
        found.read_text("METADATA") or found.read_text("PKG-INFO")
        for found in Distribution.discover(name=name)
    )
    found = re.search(r"^Version: *(\S+)", next(texts, None) or "", re.MULTILINE)
    return found[1] if found else None
