"""A command that writes a run: its files, and the cache of its stages."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from xxhash import xxh3_128

from textkin.commands import COMMANDS
from textkin.engine.protocol import Dataset
from textkin.errors import InputError
from textkin.io.address import without_secrets
from textkin.io.inputs import Documents
from textkin.options import fields_of
from textkin.runs.code_version import code_version
from textkin.runs.folder import DamageError, Folder, to_parquet
from textkin.runs.manifest import REPORT, Manifest, names_in
from textkin.runs.run import Run
from textkin.runs.run_folder import RunFolder
from textkin.stages.context import Work

WORD_LISTS = ("user_dict", "stop_words")
# These describe a run itself, and not its results.
_NEVER_COPIED = ("changes.parquet", "rejects.parquet", REPORT)
_TOKEN_COUNTS = ("tokenized", "reused")


def fingerprint(*parts: Any) -> str:
    """Of plain data, NumPy arrays and Arrow columns of strings."""
    digest = xxh3_128()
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


class Identities(NamedTuple):
    """What a later run can know documents by."""

    table: pa.Table  # id, hash, and with embeddings vector_hash
    has_id_column: bool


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
        self.identities: Identities | None = None  # of the corpus, once it is tokenised
        self.counts = dict.fromkeys(("documents", "rejected", "tokenized", "reused"), 0)
        self.metrics: dict[str, Any] = {}
        self.notes: list[str] = []
        self.fingerprint: str | None = None
        self._run_folder = run_folder
        self._is_repairing = False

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
        for name in WORD_LISTS:  # what a list holds counts, and not where it is
            settings[name] = "none" in map(str.lower, settings.get(name, ()))
        self.fingerprint = fingerprint(
            code_version(), self.command, storable(settings), self.word_lists, *inputs
        )
        if (finished := self._run_folder.finished) and self._holds_this_run(finished):
            return False
        if (previous := self.previous) and self.repeats_previous:
            with self.noting_damage("so it was computed again"):
                self._copy_whole(previous)
                return False
            self._is_repairing = True
        return True

    @property
    def repeats_previous(self) -> bool:
        return self.previous is not None and self.previous.manifest["fingerprint"] == self.fingerprint

    def _holds_this_run(self, finished: Manifest) -> bool:
        """False if it does, but damaged: the job then replaces it."""
        address = self.folder.address
        if finished["fingerprint"] != self.fingerprint:
            other = "other input or settings" if finished["code"] == code_version() else "another version"
            raise InputError(f"{address} holds a run of {other}; choose a new folder, or add --overwrite.")
        stored = Run(self.settings["output"])
        if not address.is_local:  # where nothing can be replaced safely
            stored.verify()
            return True
        with self.noting_damage("so the run was made again"):
            stored.verify()
            return True
        self._run_folder.open(overwrite=True)
        return False

    def _copy_whole(self, previous: Run) -> None:
        """Nothing has changed, so the previous results are these."""
        self._copy_previous(previous, names_in(previous.manifest))
        self._run_folder.stages = previous.manifest["stages"]
        self.counts["reused"] = sum(previous.counts.get(name, 0) for name in _TOKEN_COUNTS)
        self.notes.append("The input and settings are those of the previous run, so its results were copied.")

    def _copy_previous(self, previous: Run, names: Iterable[str]) -> None:
        with self.stage("copy"):
            self._run_folder.copy(previous, [name for name in names if name not in _NEVER_COPIED])
        self.counts = previous.counts | {name: self.counts[name] for name in _TOKEN_COUNTS}
        # The same documents may have come in another kind of file.
        self.metrics = previous.metrics | {
            key: value for key, value in self.metrics.items() if key == "input"
        }

    def restore_previous_results(self) -> None:
        """If only a damaged cache kept the previous run from being copied, its results still stand."""
        if self._is_repairing and (previous := self.previous):
            cached = [name for stage in previous.manifest["stages"].values() for name in stage["names"]]
            results = [name for name in names_in(previous.manifest) if name not in (*cached, *_NEVER_COPIED)]
            with self.noting_damage("so it was computed again"):
                for name in results:
                    previous.folder.verify(name)
                self._copy_previous(previous, results)

    @contextmanager
    def noting_damage(self, consequence: str) -> Iterator[None]:
        """For reading what the job can do without."""
        try:
            yield
        except DamageError as error:
            self.note_damage(error, consequence)

    def note_damage(self, error: DamageError, consequence: str) -> None:
        finding = str(error).rpartition("; ")[0]
        if not any(note.startswith(finding) for note in self.notes):
            self.notes.append(f"{finding}, {consequence}.")

    def cached[Result](
        self, stage: str, key: str, compute: Callable[[], Result], load: Callable[[], Result]
    ) -> Result:
        """A stage whose files are reused, from an unfinished attempt or `--previous`, while its key holds.

        `compute` writes the files through this job, and `load` reads them back from `folder`.
        """
        key = f"{key}/{fingerprint(code_version())}"
        with self.stage(stage):
            is_stored = False
            with self.noting_damage("so it was computed again"):
                is_stored = self._run_folder.resume(stage, key) or self._run_folder.reuse(
                    stage, key, self.previous
                )
            if is_stored:
                return load()
            mark = len(self._run_folder.written_since())
            result = compute()
            self._run_folder.complete(stage, key, self._run_folder.written_since(mark))
            return result

    def write(self, name: str, value: Any) -> None:
        """Writes a table (NAME.parquet), an array (NAME.npy) or plain data (NAME.json) in the run."""
        self._run_folder.write(name, value)

    def write_parts(self, name: str, tables: Dataset[pa.Table]) -> None:
        """Writes a table that stays distributed, as a folder of parts."""
        self._run_folder.claim(name)
        folder = Folder(self.folder.address)
        parts = tables.numbered().map(lambda part: (part[0], to_parquet(part[1])))
        if self.tasks_reach(folder.address):
            attempts = parts.map(lambda part: folder.attempt_part(name, *part)).collect()
        else:
            attempts = [folder.attempt_part(name, *part) for part in parts.stream()]
        self._run_folder.commit_parts(name, attempts)


def storable(value: Any) -> Any:
    """Settings or inputs as run.json may hold them: no secrets in addresses, and no data."""
    if isinstance(value, Mapping):
        return {name: storable(member) for name, member in value.items()}
    if isinstance(value, list | tuple):
        return [storable(member) for member in value]
    if isinstance(value, str | os.PathLike):
        return without_secrets(os.fspath(value))
    return value if value is None or isinstance(value, int | float) else f"<{type(value).__name__}>"
