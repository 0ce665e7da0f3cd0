"""What happens before and after every command's own work."""

import shutil
import tempfile
import tomllib
import traceback
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from typing import Any, NoReturn, cast

from textkin.commands import COMMANDS
from textkin.errors import InputError
from textkin.pipelines.changes import write_changes
from textkin.pipelines.code_version import code_version
from textkin.pipelines.export import check_export, export, presenter
from textkin.pipelines.job import Job, storable
from textkin.settings.option import check_settings
from textkin.storage.address import Address
from textkin.storage.decoding import read_text
from textkin.storage.inputs import Documents, kind_of
from textkin.storage.run import Run, find_previous
from textkin.storage.run_folder import RunFolder
from textkin.text.dictionary import parse_dictionary, parse_stop_words


def resolve_settings[Settings: Mapping[str, Any]](
    command: str, options: Settings
) -> tuple[Settings, list[str]]:
    """A valid value for every option, and the inputs that the config file names, if it does."""
    declared = COMMANDS[command].options
    given = {name: value for name, value in options.items() if value is not None}
    configured = _read_config(Address.of(given["config"])) if "config" in given else {}
    inputs = configured.pop("inputs", [])
    check_settings(declared, configured, f" (in {given.get('config')})")
    settings = check_settings(declared, configured | given)
    return cast(Settings, settings), inputs if isinstance(inputs, list) else [inputs]


def _read_config(address: Address) -> dict[str, Any]:
    try:
        config = tomllib.loads(read_text(address, None))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{address} is not valid TOML ({error}); repair it there.") from None
    return {key.lower().replace("-", "_"): value for key, value in config.items()}


class _TemporaryFolder:
    """Holds a run that has no output folder, for as long as anything refers to it."""

    def __init__(self) -> None:
        self._path = tempfile.mkdtemp(prefix="textkin-")
        weakref.finalize(self, shutil.rmtree, self._path, ignore_errors=True)

    def __fspath__(self) -> str:
        return self._path

    def __reduce__(self) -> NoReturn:
        raise InputError("This run is in a temporary folder, which a pickle would not keep; give `output`.")


@contextmanager
def open_job[Settings: Mapping[str, Any]](
    command: str, inputs: Sequence[Documents], options: Settings
) -> Iterator[Job[Settings]]:
    """The body reads its input and, if `job.is_new(...)`, does the work. `job.run` is then the result."""
    settings, configured_inputs = resolve_settings(command, options)
    if not (inputs := inputs or configured_inputs):
        raise InputError(f"Name the input, as in `textkin {command} FILE`.")
    output = settings["output"] or _TemporaryFolder()
    with (
        closing(RunFolder(Address.of(output), settings["overwrite"])) as run_folder,
        closing(Job(command, inputs, settings, run_folder)) as job,
    ):
        try:
            _prepare(job, run_folder)
            yield job
            if not run_folder.finished:
                if job.rejects is not None:
                    job.write("rejects.parquet", job.rejects)
                write_changes(job)
                run_folder.finish(_manifest(job))
        except BaseException as error:
            run_folder.fail(_failure(command, error), isinstance(error, InputError))
            raise
        job.run = Run(output, presenter(job))
        export(job)
        if settings["report"]:
            page = COMMANDS["report"].function(
                job.run, excerpts=settings["excerpts"], quiet=settings["quiet"]
            )
            job.run.notes.append(COMMANDS["report"].summarize(page))


def _prepare(job: Job[Any], run_folder: RunFolder) -> None:
    """All that can fail before any work does."""
    if job.settings["report"] and not job.settings["output"]:
        raise InputError("--report writes report.html in the run's folder; add -o RUN.")
    check_export(job, repeated=bool(run_folder.finished))
    for name, parse in (("user_dict", parse_dictionary), ("stop_words", parse_stop_words)):
        files = [file for file in job.settings.get(name, ()) if file.lower() != "none"]
        job.word_lists[name] = parse("\n".join(read_text(Address.of(file), None) for file in files))
    if previous := job.settings["previous"]:
        job.previous, _ = find_previous(previous, job.command)
        if not job.previous:
            job.notes.append(f"{storable(previous)} holds no finished run, so this one started fresh.")


def _manifest(job: Job[Any]) -> dict[str, Any]:
    assert job.fingerprint, "every pipeline must ask job.is_new"
    return {
        "command": job.command,
        "finished": datetime.now(UTC).isoformat(timespec="microseconds"),
        "inputs": [storable(item) if kind_of(item) != "list" else "<list>" for item in job.inputs],
        "settings": storable(job.settings),
        "locations": {},
        "code": code_version(),
        "fingerprint": job.fingerprint,
        "counts": job.counts,
        "seconds": job.seconds,
        "metrics": job.metrics,
        "notes": job.notes,
    }


def _failure(command: str, error: BaseException) -> dict[str, Any]:
    report = {"command": command, "error": type(error).__name__, "message": str(error)}
    if not isinstance(error, InputError):
        report["traceback"] = "".join(traceback.format_exception(error))
    return report
