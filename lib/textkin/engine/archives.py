"""Sending a folder to Spark's executors, each of which unpacks it once."""

import atexit
import shutil
import tarfile
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from pyspark import SparkContext, SparkFiles

_sent: set[tuple[str, str]] = set()  # Spark refuses or warns of a name that it has been given before


@dataclass(frozen=True)
class ExecutorFolder:
    """A path that is right on whichever executor asks for it."""

    name: str

    def __fspath__(self) -> str:
        return SparkFiles.get(self.name)


def send_folder(spark: Any, folder: Path, files: Sequence[str], key: str) -> ExecutorFolder:
    """`spark` is a SparkContext, or a session of Spark Connect. Folders with one `key` are the same."""
    name, is_classic = f"textkin-{key}", isinstance(spark, SparkContext)
    if (sent := (spark.applicationId if is_classic else spark.session_id, name)) not in _sent:
        address = f"{_archive(folder, tuple(files), name).as_uri()}#{name}"
        if is_classic:
            spark.addArchive(address)
        else:
            spark.addArtifact(address, archive=True)
        _sent.add(sent)
    return ExecutorFolder(name)


@cache
def _archive(folder: Path, files: tuple[str, ...], name: str) -> Path:
    """It stays while the process does, since each executor that joins later fetches it."""
    scratch = tempfile.mkdtemp(prefix="textkin-")
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    with tarfile.open(path := Path(scratch, f"{name}.tar"), "w", dereference=True) as archive:
        for file in files:
            archive.add(folder / file, file)
    return path
