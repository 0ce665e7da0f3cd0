"""A model's files, held in memory so that they can go to executors and to any of Spark's file systems."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Self
from urllib.parse import unquote

import pyarrow as pa
from py4j.protocol import Py4JJavaError
from pyspark import SparkFiles
from pyspark.sql import SparkSession

from textkin.engine.choice import is_connect
from textkin.engine.spark_errors import query_errors
from textkin.errors import DamageError, InputError
from textkin.io.run_markers import FINISHED
from textkin.runs.folder import to_json
from textkin.runs.manifest import with_checksum
from textkin.runs.run import Run
from textkin.stages.joined import MIX

# The rest of a run is about its documents: their tokens, excerpts and results.
_OF_THE_MODEL = (
    "model/",
    MIX,
    "vectorizer.json",
    "vocabulary.parquet",
    "clusters.parquet",
    "classes.parquet",
)
_CHUNK_BYTES = 2**22


class ModelBundle:
    def __init__(self, files: dict[str, bytes]) -> None:
        self._files = files

    def __reduce__(self) -> tuple[Any, ...]:
        return ModelBundle, (self._files,)

    @classmethod
    def of(cls, run: Run) -> Self:
        names = [name for name in run.manifest["files"] if name.startswith(_OF_THE_MODEL)]
        files = {name: run.folder.read_bytes(name) for name in names}
        checksums = {name: run.folder.owned[name] for name in names}
        manifest = run.manifest | {"files": names, "checksums": checksums, "stages": {}}
        return cls(files | {FINISHED: to_json(with_checksum(manifest))})

    @cached_property
    def run(self) -> Run:
        """Unpacked once in each process. On an executor, in the folder that Spark clears when it ends."""
        parent = SparkFiles.getRootDirectory() if SparkFiles._is_running_on_worker else None
        folder = tempfile.mkdtemp(prefix="textkin-", dir=parent)
        _write_files(self._files, folder)
        run = Run(folder)
        weakref.finalize(run, shutil.rmtree, folder, ignore_errors=True)
        return run

    def save(self, session: SparkSession, location: str) -> None:
        """As a run folder, which `textkin.load` also opens."""
        with _hadoop(session, location, os.fspath(self.run)) as (filesystem, there, here):
            filesystem.copyFromLocalFile(False, False, here, there)

    def save_as_table(self, session: SparkSession, location: str) -> None:
        """For Spark Connect, whose client can write nothing but DataFrames on the server's file systems."""
        chunks = [
            {"name": name, "start": start, "content": content[start : start + _CHUNK_BYTES]}
            for name, content in self._files.items()
            for start in range(0, len(content) or 1, _CHUNK_BYTES)
        ]
        session.createDataFrame(pa.Table.from_pylist(chunks)).write.parquet(location)

    @classmethod
    def load(cls, session: SparkSession, location: str, is_table: bool) -> Self:
        with tempfile.TemporaryDirectory(prefix="textkin-") as scratch:
            folder = f"{scratch}/run"
            if is_table or is_connect(session):
                with query_errors("Cannot read the model's files"):
                    _write_files((_read_table if is_table else _read_folder)(session, location), folder)
            else:
                with _hadoop(session, location, folder) as (filesystem, there, here):
                    filesystem.copyToLocalFile(False, there, here, True)
            try:
                return cls.of(Run(folder))
            except InputError as error:
                raise InputError(str(error).replace(folder, location)) from None


def _read_table(session: SparkSession, location: str) -> dict[str, bytes]:
    chunks: dict[str, list[bytes]] = {}
    for name, _, content in sorted(
        session.read.parquet(location).select("name", "start", "content").collect()
    ):
        chunks.setdefault(name, []).append(content)
    return {name: b"".join(parts) for name, parts in chunks.items()}


def _read_folder(session: SparkSession, location: str) -> dict[str, bytes]:
    files = session.read.load(location, "binaryFile", recursiveFileLookup=True).select("path", "content")
    return {unquote(path.rpartition("/run/")[2]): content for path, content in files.collect()}


def _write_files(files: dict[str, bytes], folder: str) -> None:
    for name, content in files.items():
        if not (path := Path(folder, name).resolve()).is_relative_to(Path(folder).resolve()):
            raise DamageError.at(f"The saved model's file {name}")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


@contextmanager
def _hadoop(session: SparkSession, location: str, local: str) -> Iterator[tuple[Any, Any, Any]]:
    """Spark's own file systems, so that a path means what it does for the Pipeline's other stages."""
    jvm: Any = session._jvm
    there, here = (jvm.org.apache.hadoop.fs.Path(path) for path in (location, local))
    try:
        yield there.getFileSystem(session._jsparkSession.sessionState().newHadoopConf()), there, here
    except Py4JJavaError as error:
        reason = error.java_exception.getMessage()
        raise InputError(f"Cannot copy the model's files ({reason}); check the path.") from None
