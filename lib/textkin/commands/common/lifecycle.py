"""What happens before and after every command's own work."""

import os
import shutil
import tempfile
import tomllib
import traceback
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pkgutil import resolve_name
from typing import Any, NoReturn, cast

from textkin.commands import COMMANDS
from textkin.commands.cluster.changes import write_changes
from textkin.commands.common.export import export, presenter
from textkin.commands.common.export_checks import check_export, check_output
from textkin.commands.common.inheritance import (
    as_flags,
    check_fresh_start,
    chosen_settings,
    inherit_settings,
    stored_inputs,
    stored_locations,
)
from textkin.commands.common.job import Job, storable
from textkin.commands.common.redaction import redact_error, redact_rejects
from textkin.commands.common.word_lists import STORED_WORD_LISTS, read_word_lists
from textkin.errors import InputError
from textkin.io.address import Address, absolute_location
from textkin.io.decoding import read_text
from textkin.io.inputs import Documents
from textkin.io.run_markers import FINISHED
from textkin.options import check_settings, fields_of
from textkin.runs.code_version import code_version
from textkin.runs.folder import DamageError
from textkin.runs.run import Run, find_previous
from textkin.runs.run_folder import RunFolder
from textkin.text.dictionary import parse_dictionary, parse_stop_words

_PARSERS = {"user_dict": parse_dictionary, "stop_words": parse_stop_words}
# People hand this run over as the model, so it holds none of its input.
_SHAREABLE = "train"


def resolve_settings[Settings: Mapping[str, Any]](
    command: str, options: Settings
) -> tuple[Settings, list[str]]:
    """A valid value for every option, and the inputs that the config file names, if it does."""
    settings, _, inputs = _resolve(command, options)
    return cast(Settings, settings), inputs


def _resolve(command: str, options: Mapping[str, Any]) -> tuple[dict[str, Any], set[str], list[str]]:
    """Also which options were given, by flag, keyword or file."""
    declared = COMMANDS[command].options
    given = {name: value for name, value in options.items() if value is not None}
    configured = _read_config(Address.of(given["config"])) if "config" in given else {}
    inputs = configured.pop("inputs", [])
    given = configured | given
    # An empty value asks for the default, in place of the previous run's.
    resets = dict.fromkeys(
        name
        for name, field in fields_of(declared).items()
        if "previous" in given and field.option.affects_result and _is_empty(given.get(name))
    )
    check_settings(declared, configured | resets, f" (in {given.get('config')})")
    settings = check_settings(declared, given | resets)
    return settings, set(given), inputs if isinstance(inputs, list) else [inputs]


def _is_empty(value: Any) -> bool:
    return isinstance(value, str | list) and value in ("", [""])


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
    settings, given, configured_inputs = _resolve(command, options)
    # The report may read the input again, and an iterator can be read only once.
    inputs = [list(item) if isinstance(item, Iterator) else item for item in inputs] or [*configured_inputs]
    if not inputs:
        raise InputError(f"Name the input, as in `textkin {command} FILE`.")
    check_output(inputs, settings["output"])
    output = settings["output"] or _TemporaryFolder()
    with (
        closing(RunFolder(Address.of(output), settings["overwrite"])) as run_folder,
        closing(Job(command, inputs, cast(Settings, settings), run_folder)) as job,
    ):
        try:
            inherited = _continue_previous(job, given)
            _check_outputs(job, run_folder)
            with _naming_inherited(command, inherited):
                word_lists = read_word_lists(job, inherited)
                job.word_lists = {name: parse(word_lists[name]) for name, parse in _PARSERS.items()}
                yield job
            if not run_folder.finished:
                _finish(job, run_folder, word_lists)
        except BaseException as error:
            run_folder.fail(_failure(command, error), isinstance(error, InputError))
            raise
        job.run = Run(output, presenter(job))
        if command == _SHAREABLE:
            job.run.inputs = [
                absolute_location(item) if isinstance(item, str | os.PathLike) else item for item in inputs
            ]
        export(job)
        if settings["report"]:
            page = resolve_name("textkin.commands.report.command:write_report")(job, job.run)
            job.run.notes.append(COMMANDS["report"].summarize(page))


def _check_outputs(job: Job[Any], run_folder: RunFolder) -> None:
    if job.settings["report"] and not job.settings["output"]:
        raise InputError("--report writes report.html in the run's folder; add -o RUN.")
    check_export(job, repeated=bool(run_folder.finished))


def _continue_previous(job: Job[Any], given: set[str]) -> dict[str, Any]:
    """Finds the previous run, and gives the job the settings that it inherits, which are returned."""
    if not (location := job.settings["previous"]):
        return {}
    job.previous, damaged = find_previous(location, job.command)
    for address in damaged:
        job.note_damage(DamageError.at(address / FINISHED), "so that run was passed over")
    if not job.previous:
        check_fresh_start(location, job.settings["output"])
        job.notes.append(f"{storable(location)} holds no finished run, so this one started fresh.")
    if not job.previous or job.previous.command != job.command:
        return {}
    inherited = inherit_settings(job.previous, job.inputs, job.settings, given)
    job.settings |= inherited
    dropped = {
        name: value
        for name, value in chosen_settings(job.previous).items()
        if name not in {*inherited, *given}
    }
    for verb, settings in (("Carried on with", inherited), ("Did not carry on with", dropped)):
        if flags := as_flags(job.command, settings).values():
            job.notes.append(f"{verb} the previous run's {' '.join(flags)}.")
    return inherited


@contextmanager
def _naming_inherited(command: str, inherited: dict[str, Any]) -> Iterator[None]:
    """A message about an option that the user did not type says where it came from."""
    try:
        yield
    except InputError as error:
        message, fields = str(error), fields_of(COMMANDS[command].options)
        flags = [
            typed
            for name, typed in as_flags(command, inherited).items()
            if fields[name].flag in message or typed.partition(" ")[2] in message.split()
        ]
        if not flags:
            raise
        raise InputError(f"{message.rstrip('.')} ({' '.join(flags)} came from --previous).") from None


def _finish(job: Job[Any], run_folder: RunFolder, word_lists: dict[str, str]) -> None:
    job.restore_previous_results()
    if any(word_lists.values()):
        job.write(STORED_WORD_LISTS, word_lists)
    if job.rejects is not None:
        job.write(
            "rejects.parquet", redact_rejects(job.rejects) if job.command == _SHAREABLE else job.rejects
        )
    write_changes(job)
    run_folder.finish(_manifest(job))


def _manifest(job: Job[Any]) -> dict[str, Any]:
    assert job.fingerprint, "every pipeline must ask job.is_new"
    return {
        "command": job.command,
        "finished": datetime.now(UTC).isoformat(timespec="microseconds"),
        "inputs": stored_inputs(job.inputs),
        "settings": storable(job.settings),
        "locations": stored_locations(job.command, job.inputs, job.settings),
        "code": code_version(),
        "fingerprint": job.fingerprint,
        "counts": job.counts,
        "seconds": job.seconds,
        "metrics": job.metrics,
        "notes": job.notes,
    }


def _failure(command: str, error: BaseException) -> dict[str, Any]:
    message, trace = str(error), traceback.format_exception(error)
    if command == _SHAREABLE:
        message, trace = redact_error(error)
    report = {"command": command, "error": type(error).__name__, "message": message}
    if not isinstance(error, InputError):
        report["traceback"] = "".join(trace)
    return report
