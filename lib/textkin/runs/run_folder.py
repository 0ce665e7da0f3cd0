"""The folder that a job writes: claiming it, resuming in it, finishing it and replacing it.

`unfinished.json` lists what an unfinished run has written and which stages are complete. `run.json` takes
its place at the end. A replacement is built in `.replacement` and moved up once it is finished.
"""

import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from textkin.errors import DamageError, InputError, TextkinError
from textkin.io.address import Address
from textkin.io.run_markers import FAILURE, FINISHED, REPLACEMENT, UNFINISHED
from textkin.runs.folder import Checksum, Folder, PartAttempt, checksum_of
from textkin.runs.manifest import FORMAT_VERSION, names_in, read_manifest, with_checksum
from textkin.runs.run import Run

_REPLACED, _LOCK = "replaced.json", ".lock"
_RENAMES_AT_ONCE = 16  # in an object store, each is a request


class RunFolder:
    """It writes in no folder that holds anything but a run, and in no finished run without `overwrite`."""

    def __init__(self, address: Address, overwrite: bool) -> None:
        self._home, self._staging = address, address / REPLACEMENT
        self._lock: Any = None
        self._owned: list[str] = []
        self._written: list[str] = []
        self._checksums: dict[str, Checksum | None] = {}
        self._resumable: dict[str, Any] = {}
        self.stages: dict[str, Any] = {}
        self.folder = Folder(address, self._checksums)

        self.finished = read_manifest(address)
        if not self.finished:
            self._check_free()
        if overwrite or not self.finished:
            self.open(overwrite)

    def open(self, overwrite: bool) -> None:
        """Makes the folder ready for writing, unless it turns out to hold a run that must stay."""
        if self.finished and not self._home.is_local:
            raise InputError(f"--overwrite works only on local folders, not {self._home}; choose a new one.")
        self._acquire_lock()
        if (self._staging / FINISHED).exists():  # a job was killed while it moved its replacement up
            self._move_replacement_up()
        self.finished = read_manifest(self._home)
        if self.finished and overwrite:
            self.folder, self.finished = Folder(self._staging, self._checksums), None
        if not self.finished and (unfinished := read_manifest(self.folder.address, UNFINISHED)):
            self._owned, self._resumable = unfinished["files"], unfinished["stages"]
            self._checksums |= unfinished["checksums"]

    def claim(self, name: str) -> None:
        """Records a name as the run's before it is written, so that no crash can leave it unowned."""
        if name in self._owned:
            self._resumable = {
                stage: done for stage, done in self._resumable.items() if name not in done["names"]
            }
        elif (self.folder.address / name).exists():
            raise InputError(
                f"{self.folder.address / name} is not the run's own; move it, or choose another folder."
            )
        else:
            self._owned.append(name)
        self._written.append(name)
        for file in self.folder.owned_files(name):
            del self._checksums[file]
        self._save_progress()
        self.folder.delete(name)

    def write(self, name: str, value: Any) -> None:
        self.claim(name)
        self._checksums[name] = self.folder.write(name, value)

    def commit_parts(self, table: str, attempts: Sequence[PartAttempt]) -> None:
        """Makes a claimed table of the attempts that tasks reported. Any others are dropped."""
        address = self.folder.address

        def commit(attempt: PartAttempt) -> None:
            with (part := address / attempt.name).explaining_write_errors():
                (address / attempt.hidden_name).move_to(part)

        with ThreadPoolExecutor(_RENAMES_AT_ONCE) as pool:
            list(pool.map(commit, attempts))
        self._checksums |= {attempt.name: attempt.checksum for attempt in attempts}
        self.folder.delete_attempts(table)

    def written_since(self, mark: int = 0) -> list[str]:
        return self._written[mark:]

    def complete(self, stage: str, key: str, names: list[str]) -> None:
        self.stages[stage] = {"key": key, "names": names}
        self._save_progress()

    def resume(self, stage: str, key: str) -> bool:
        """Whether an earlier attempt completed the stage. Raises DamageError if its files have changed."""
        if not (done := self._resumable.get(stage)) or done["key"] != key:
            return False
        for name in done["names"]:
            self.folder.verify(name)
        self._written += done["names"]
        self.complete(stage, key, done["names"])
        return True

    def reuse(self, stage: str, key: str, previous: Run | None) -> bool:
        """Whether the previous run has the stage, which is then copied."""
        if not previous or not (done := previous.manifest["stages"].get(stage)) or done["key"] != key:
            return False
        self.copy(previous, done["names"])
        self.complete(stage, key, done["names"])
        return True

    def copy(self, previous: Run, names: Iterable[str]) -> None:
        """Raises DamageError at the first file that is not what the previous run wrote."""
        mark = len(self._written)
        try:
            for name in names:
                self.claim(name)
                for file in previous.folder.files(name):
                    self.folder.write_bytes(file, content := previous.folder.read_bytes(file))
                    self._checksums[file] = previous.folder.owned[file] or checksum_of(content)
        except DamageError:
            del self._written[mark:]
            raise

    def finish(self, manifest: dict[str, Any]) -> None:
        self._delete([*set(self._owned) - set(self._written), FAILURE])
        files = sorted({file for name in self._written for file in self.folder.files(name)})
        is_replacement = self.folder.address is self._staging
        if is_replacement:
            self._check_replaceable(files)
        contents = {"files": files, "checksums": {file: self._checksums[file] for file in files}}
        manifest = {"format_version": FORMAT_VERSION, **manifest, "stages": self.stages, **contents}
        self.folder.write(FINISHED, with_checksum(manifest))
        self.folder.delete(UNFINISHED)
        self.finished = manifest  # from here on, a failure must not undo the run
        if is_replacement:
            self._move_replacement_up()
        self.folder = Folder(self._home, self._checksums)

    def fail(self, report: dict[str, Any], users_mistake: bool) -> None:
        if self.finished:
            return
        with suppress(OSError, TextkinError):  # a full disk must not hide the error that it caused
            if users_mistake and self.folder.address is self._staging:
                self._delete([*self._owned, UNFINISHED, FAILURE])
                Folder(self._home).delete(REPLACEMENT)
            else:
                self.folder.write(FAILURE, {"format_version": FORMAT_VERSION, **report})

    def close(self) -> None:
        if self._lock:
            with suppress(OSError):
                os.remove(self._lock.lock_file)
            self._lock.release()

    def _save_progress(self) -> None:
        progress = {
            "files": self._owned,
            "checksums": self._checksums,
            "stages": self._resumable | self.stages,
        }
        self.folder.write(UNFINISHED, {"format_version": FORMAT_VERSION, **progress})

    def _check_free(self) -> None:
        address = self._home
        if address.exists() and not address.is_folder():
            raise InputError(f"{address} is a file; give -o a new or empty folder.")
        if read_manifest(address, UNFINISHED) or (self._staging / FINISHED).exists():
            return
        names = {child.base_name for child in address.children()} - {".DS_Store", _LOCK}
        names = {name for name in names if not name.endswith(".json.partial")}
        if names and not (names == {FAILURE} and read_manifest(address, FAILURE)):
            raise InputError(
                f"{address} holds files that are not a textkin run; give -o a new or empty folder."
            )

    def _acquire_lock(self) -> None:
        address = self._home
        if self._lock or not address.is_local:
            return
        from filelock import FileLock, Timeout

        try:
            (address / _LOCK).make_parent()
            self._lock = FileLock((address / _LOCK).path).acquire(blocking=False).lock
        except Timeout:
            raise InputError(
                f"Another job is writing {address}; wait for it, or choose another folder."
            ) from None
        except OSError as error:
            raise InputError(
                f"Cannot write in {address} ({error.strerror}); choose another folder."
            ) from None

    def _check_replaceable(self, files: list[str]) -> None:
        for file in set(files).difference(self._old_files(FINISHED)):
            if (self._home / file).info().is_file:
                raise InputError(f"{self._home / file} is not the run's own; move it, and run again.")

    def _old_files(self, manifest_name: str) -> set[str]:
        """What the run in the folder owns, and any stray parts in its tables."""
        home = Folder(self._home)
        manifest = home.json(manifest_name)
        return {
            *manifest["files"],
            *(part for name in names_in(manifest) for part in home.parts_on_disk(name)),
        }

    def _move_replacement_up(self) -> None:
        """Each step can be repeated, so the next job completes what a killed one began.

        The folder is the old run until its run.json goes. From then on `Run` opens the new one, and finds
        each of its files here or in the replacement.
        """
        home, staging = self._home, self._staging
        new = Folder(staging).json(FINISHED)["files"]
        if (home / FINISHED).exists():
            (home / FINISHED).move_to(staging / _REPLACED)
        for file in {*self._old_files(f"{REPLACEMENT}/{_REPLACED}"), UNFINISHED}.difference(new):
            if (home / file).info().is_file:
                Folder(home).delete(file)
        for file in [*new, FINISHED]:
            if (staging / file).exists():
                (home / file).make_parent()
                (staging / file).move_to(home / file)
        staging.filesystem.delete_dir(staging.path)

    def _delete(self, names: Iterable[str]) -> None:
        for name in names:
            self.folder.delete(name)
