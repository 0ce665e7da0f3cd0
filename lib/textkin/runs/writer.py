"""The run that a job is writing: what it will say of itself, and what it can reuse."""

import json
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
from xxhash import xxh3_128

from textkin.errors import DamageError
from textkin.io.address import without_secrets
from textkin.runs.code_version import code_version
from textkin.runs.folder import Folder
from textkin.runs.run import Run
from textkin.runs.run_folder import RunFolder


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


def storable(value: Any) -> Any:
    """Settings or inputs as run.json may hold them: no secrets in addresses, and no data."""
    if isinstance(value, Mapping):
        return {name: storable(member) for name, member in value.items()}
    if isinstance(value, list | tuple):
        return [storable(member) for member in value]
    if isinstance(value, str | os.PathLike):
        return without_secrets(os.fspath(value))
    return value if value is None or isinstance(value, int | float) else f"<{type(value).__name__}>"


class RunWriter:
    """Stages write their files here, and fill `counts`, `metrics` and `notes` for run.json."""

    def __init__(self, command: str, output: RunFolder) -> None:
        self.command, self.output = command, output
        self.previous: Run | None = None
        self.counts = dict.fromkeys(("documents", "rejected", "tokenized", "reused"), 0)
        self.metrics: dict[str, Any] = {}
        self.notes: list[str] = []

    @property
    def folder(self) -> Folder:
        """For reading back what has been written or reused."""
        return self.output.folder

    def write(self, name: str, value: Any) -> None:
        """Writes a table (NAME.parquet), an array (NAME.npy) or plain data (NAME.json)."""
        self.output.write(name, value)

    def cached[Result](
        self, stage: str, key: str, compute: Callable[[], Result], load: Callable[[], Result]
    ) -> Result:
        key, is_stored = f"{key}/{fingerprint(code_version())}", False
        with self.noting_damage("so it was computed again"):
            is_stored = self.output.resume(stage, key) or self.output.reuse(stage, key, self.previous)
        if is_stored:
            return load()
        mark = len(self.output.written_since())
        result = compute()
        self.output.complete(stage, key, self.output.written_since(mark))
        return result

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
