"""The folder that a job writes: claiming it, resuming in it, finishing it and replacing it.

`unfinished.json` lists what an unfinished run has written and which stages are complete. `run.json` takes
its place at the end. A replacement is built in `.replacement` and moved up once it is finished.
"""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Any

from textkin.errors import InputError, TextkinError
from textkin.storage.address import Address
from textkin.storage.folder import Folder
from textkin.storage.run import FAILURE, FINISHED, FORMAT_VERSION, UNFINISHED, Run, read_manifest

_REPLACEMENT, _REPLACED, _LOCK = ".replacement", "replaced.json", ".lock"


class RunFolder:
    """It writes in no folder that holds anything but a run, and in no finished run without `overwrite`."""

    def __init__(self, address: Address, overwrite: bool) -> None:
        self.home = self.folder = Folder(address)
        self._lock: Any = None
        self._staging = Folder(address / _REPLACEMENT)
        self._owned: list[str] = []
        self._written: list[str] = []
        self._resumable: dict[str, Any] = {}
        self.stages: dict[str, Any] = {}

        self.finished = read_manifest(self.home)
        if self.finished and not overwrite:
            return
        if self.finished and not address.is_local:
            raise InputError(f"--overwrite works only on local folders, not {address}; choose a new one.")
        if not self.finished:
            self._check_free()
        self._acquire_lock()
        if FINISHED in self._staging:  # a job was killed while it moved its replacement up
            self._move_replacement_up()
        self.finished = read_manifest(self.home)
        if self.finished and overwrite:
            self.folder, self.finished = self._staging, None
        if not self.finished and (unfinished := read_manifest(self.folder, UNFINISHED)):
            self._owned, self._resumable = unfinished["files"], unfinished["stages"]

    def claim(self, name: str) -> None:
        """Records a name as the run's before it is written, so that no crash can leave it unowned."""
        if name in self._owned:
            self._resumable = {
                stage: done for stage, done in self._resumable.items() if name not in done["names"]
            }
        elif name in self.folder:
            raise InputError(
                f"{self.folder.address / name} is not the run's own; move it, or choose another folder."
            )
        else:
            self._owned.append(name)
        self._written.append(name)
        self._save_progress()
        self.folder.delete(name)

    def written_since(self, mark: int = 0) -> list[str]:
        return self._written[mark:]

    def complete(self, stage: str, key: str, names: list[str]) -> None:
        self.stages[stage] = {"key": key, "names": names}
        self._save_progress()

    def reuse(self, stage: str, key: str, previous: Run | None) -> bool:
        """Whether the stage's files are now here, from an earlier attempt or from the previous run."""
        if (done := self._resumable.get(stage)) and done["key"] == key:
            self._written += done["names"]
        elif previous and (done := previous.manifest["stages"].get(stage)) and done["key"] == key:
            self._copy(previous, done["names"])
        else:
            return False
        self.complete(stage, key, done["names"])
        return True

    def copy_run(self, previous: Run, leave: Collection[str]) -> None:
        files = previous.manifest["files"]
        names = dict.fromkeys(file.partition("/part-")[0] for file in files)
        self._copy(previous, [name for name in names if name not in leave])
        self.stages = previous.manifest["stages"]

    def _copy(self, previous: Run, names: Iterable[str]) -> None:
        for name in names:
            self.claim(name)
            for file in previous.manifest["files"]:
                if file == name or file.startswith(f"{name}/"):
                    self.folder.write_bytes(file, previous.folder.read_bytes(file))

    def finish(self, manifest: dict[str, Any]) -> None:
        self._delete([*set(self._owned) - set(self._written), FAILURE])
        files = sorted({file for name in self._written for file in self.folder.files(name)})
        if self.folder is self._staging:
            self._check_replaceable(files)
        self.folder.write(
            FINISHED, {"format_version": FORMAT_VERSION, **manifest, "stages": self.stages, "files": files}
        )
        self.folder.delete(UNFINISHED)
        if self.folder is self._staging:
            self._move_replacement_up()
        self.folder, self.finished = self.home, read_manifest(self.home)

    def fail(self, report: dict[str, Any], users_mistake: bool) -> None:
        if self.finished:
            return
        with suppress(OSError, TextkinError):  # a full disk must not hide the error that it caused
            if users_mistake and self.folder is self._staging:
                self._delete([*self._owned, UNFINISHED, FAILURE])
                self.home.delete(_REPLACEMENT)
            else:
                self.folder.write(FAILURE, {"format_version": FORMAT_VERSION, **report})

    def close(self) -> None:
        if self._lock:
            with suppress(OSError):
                os.remove(self._lock.lock_file)
            self._lock.release()

    def _save_progress(self) -> None:
        stages = self._resumable | self.stages
        self.folder.write(
            UNFINISHED, {"format_version": FORMAT_VERSION, "files": self._owned, "stages": stages}
        )

    def _check_free(self) -> None:
        address = self.home.address
        if address.exists() and not address.is_folder():
            raise InputError(f"{address} is a file; give -o a new or empty folder.")
        if read_manifest(self.home, UNFINISHED) or FINISHED in self._staging:
            return
        names = {child.base_name for child in address.children()} - {".DS_Store", _LOCK}
        names = {name for name in names if not name.endswith(".json.partial")}
        if names and not (names == {FAILURE} and read_manifest(self.home, FAILURE)):
            raise InputError(
                f"{address} holds files that are not a textkin run; give -o a new or empty folder."
            )

    def _acquire_lock(self) -> None:
        address = self.home.address
        if not address.is_local:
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
        old = self.home.json(FINISHED)["files"]
        for file in set(files).difference(old):
            if (self.home.address / file).info().is_file:
                raise InputError(f"{self.home.address / file} is not the run's own; move it, and run again.")

    def _move_replacement_up(self) -> None:
        """Each step can be repeated, so the next job completes what a killed one began."""
        home, staging = self.home.address, self._staging.address
        if FINISHED in self.home:
            os.replace((home / FINISHED).path, (staging / _REPLACED).path)
        new = self._staging.json(FINISHED)["files"]
        for file in set(self._staging.json(_REPLACED)["files"]).difference(new):
            if (home / file).info().is_file:
                self.home.delete(file)
        for file in [*new, FINISHED]:
            if file in self._staging:
                (home / file).make_parent()
                os.replace((staging / file).path, (home / file).path)
        staging.filesystem.delete_dir(staging.path)

    def _delete(self, names: Iterable[str]) -> None:
        for name in names:
            self.folder.delete(name)
