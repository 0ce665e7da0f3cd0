"""A command that writes a run: its files, and the cache of its stages."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from xxhash import xxh3_128

from textkin.commands import COMMANDS
from textkin.engine.protocol import Dataset
from textkin.errors import InputError
from textkin.pipelines.work import Work
from textkin.settings.option import fields_of
from textkin.storage.address import without_secrets
from textkin.storage.folder import Folder, part_name, to_parquet
from textkin.storage.inputs import Documents
from textkin.storage.run import FORMAT_VERSION, Run
from textkin.storage.run_folder import RunFolder


def fingerprint(*parts: Any) -> str:
    """Of plain data, NumPy arrays and Arrow columns of strings."""
    digest = xxh3_128(str(FORMAT_VERSION).encode())
    for part in parts:
        if isinstance(part, pa.Array | pa.ChunkedArray):
            for start in range(0, len(part), 100_000):
                digest.update(json.dumps(part[start : start + 100_000].to_pylist()).encode())
        elif isinstance(part, np.ndarray):
            digest.update(np.ascontiguousarray(part).tobytes())
        else:
            digest.update(json.dumps(part, sort_keys=True).encode())
        digest.update(b"\0")
    return digest.hexdigest()


class Job[Settings: Mapping[str, Any]](Work[Settings]):
    """`open_job` makes one. The pipeline fills `counts`, `metrics` and `notes` for run.json."""

    run: Run  # once the job has ended

    def __init__(
        self, command: str, inputs: Sequence[Documents], settings: Settings, run_folder: RunFolder
    ) -> None:
        super().__init__(command, inputs, settings)
        self.previous: Run | None = None
        self.word_lists: dict[str, tuple[str, ...]] = {}
        self.input_rows: pa.Table | None = None  # id and reason of every row, in input order
        self.kept_columns: pa.Table | None = None  # beside them, for the export
        self.rejects: pa.Table | None = None
        self.counts = dict.fromkeys(("documents", "rejected", "tokenized", "reused"), 0)
        self.metrics: dict[str, Any] = {}
        self.notes: list[str] = []
        self.fingerprint: str | None = None
        self._run_folder = run_folder

    @property
    def folder(self) -> Folder:
        """For reading back what this job has written or reused."""
        return self._run_folder.folder

    def is_new(self, *inputs: Any) -> bool:
        """False if the output or `--previous` holds this very run. `inputs` identify all that was read."""
        fields = fields_of(COMMANDS[self.command].options)
        settings = {
            name: value for name, value in self.settings.items() if fields[name].option.affects_result
        }
        self.fingerprint = fingerprint(self.command, storable(settings), self.word_lists, *inputs)
        finished = self._run_folder.finished
        if finished and finished["fingerprint"] != self.fingerprint:
            raise InputError(
                f"{self.folder.address} holds a run of other input or settings; "
                "choose a new folder, or add --overwrite."
            )
        if not finished and self.previous and self.previous.manifest["fingerprint"] == self.fingerprint:
            self._copy_previous(self.previous)
            return False
        return not finished

    def _copy_previous(self, previous: Run) -> None:
        """Nothing has changed, so the previous results are these. What is said of that run itself is not."""
        with self.stage("copy"):
            self._run_folder.copy_run(previous, leave=("changes.parquet", "rejects.parquet", "report.html"))
        tokens = previous.counts["tokenized"] + previous.counts["reused"]
        self.counts = previous.counts | {"tokenized": 0, "reused": tokens}
        self.metrics = previous.metrics
        self.notes.append("The input and settings are those of the previous run, so its results were copied.")

    def cached[Result](
        self, stage: str, key: str, compute: Callable[[], Result], load: Callable[[], Result]
    ) -> Result:
        """A stage whose files are reused, from an unfinished attempt or `--previous`, while its key holds.

        `compute` writes the files through this job, and `load` reads them back from `folder`.
        """
        with self.stage(stage):
            if self._run_folder.reuse(stage, key, self.previous):
                return load()
            mark = len(self._run_folder.written_since())
            result = compute()
            self._run_folder.complete(stage, key, self._run_folder.written_since(mark))
            return result

    def write(self, name: str, value: Any) -> None:
        """Writes a table (NAME.parquet), an array (NAME.npy) or plain data (NAME.json) in the run."""
        self._run_folder.claim(name)
        self.folder.write(name, value)

    def write_parts(self, name: str, tables: Dataset[pa.Table]) -> None:
        """Writes a table that stays distributed, as a folder of parts."""
        self._run_folder.claim(name)
        folder = self.folder

        parts = tables.numbered().map(lambda part: (part_name(name, part[0]), to_parquet(part[1])))
        if self.tasks_reach(folder.address):
            parts.map(lambda part: folder.write_bytes(*part)).collect()
        else:
            for part in parts.stream():
                folder.write_bytes(*part)


def storable(value: Any) -> Any:
    """Settings or inputs as run.json may hold them: no secrets in addresses, and no data."""
    if isinstance(value, Mapping):
        return {name: storable(member) for name, member in value.items()}
    if isinstance(value, list | tuple):
        return [storable(member) for member in value]
    if isinstance(value, str | os.PathLike):
        return without_secrets(os.fspath(value))
    return value if value is None or isinstance(value, int | float) else f"<{type(value).__name__}>"
