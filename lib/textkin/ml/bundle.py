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

from py4j.protocol import Py4JJavaError
from pyspark import SparkFiles
from pyspark.sql import SparkSession

from textkin.commands.predict.command import Model
from textkin.errors import InputError
from textkin.io.run_markers import FINISHED
from textkin.runs.folder import to_json
from textkin.runs.manifest import with_checksum
from textkin.runs.run import Run

# The rest of a run is about its documents: their tokens, excerpts and results.
_OF_THE_MODEL = ("model/", "vectorizer.json", "vocabulary.parquet", "clusters.parquet", "classes.parquet")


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
    def model(self) -> Model:
        """Unpacked once in each process. On an executor, in the folder that Spark clears when it ends."""
        parent = SparkFiles.getRootDirectory() if SparkFiles._is_running_on_worker else None
        folder = tempfile.mkdtemp(prefix="textkin-", dir=parent)
        for name, content in self._files.items():
            path = Path(folder, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        run = Run(folder)
        weakref.finalize(run, shutil.rmtree, folder, ignore_errors=True)
        return Model(run)

    def save(self, session: SparkSession, location: str) -> None:
        """As a run folder, which `textkin.load` also opens."""
        with _hadoop(session, location, os.fspath(self.model)) as (filesystem, there, here):
            filesystem.copyFromLocalFile(False, False, here, there)

    @classmethod
    def load(cls, session: SparkSession, location: str) -> Self:
        with tempfile.TemporaryDirectory(prefix="textkin-") as scratch:
            with _hadoop(session, location, f"{scratch}/run") as (filesystem, there, here):
                filesystem.copyToLocalFile(False, there, here, True)
            try:
                return cls.of(Run(f"{scratch}/run"))
            except InputError as error:
                raise InputError(str(error).replace(f"{scratch}/run", location)) from None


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
