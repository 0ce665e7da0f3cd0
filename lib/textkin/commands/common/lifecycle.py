"""What happens before and after every command's own work."""

import os
import shutil
import tempfile
import tomllib
import traceback
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pkgutil import resolve_name
from typing import Any, NoReturn

import pyarrow as pa

from textkin.commands import COMMANDS
from textkin.commands.common.export import export
from textkin.commands.common.export_checks import check_export, check_output
from textkin.commands.common.inheritance import (
    continue_previous,
    naming_inherited,
    stored_inputs,
    stored_locations,
)
from textkin.commands.common.job import Job
from textkin.commands.common.options import BaseOptions, RunOptions
from textkin.commands.common.presenting import presenter
from textkin.commands.common.redaction import redact_error, redact_rejects
from textkin.commands.common.word_lists import STORED_WORD_LISTS, read_word_lists
from textkin.engine.memory import Need
from textkin.errors import InputError
from textkin.io.address import Address, absolute_location
from textkin.io.decoding import read_text
from textkin.io.inputs import Documents, kind_of
from textkin.runs.code_version import code_version
from textkin.runs.run import Run
from textkin.runs.run_folder import RunFolder
from textkin.runs.writer import RunWriter, storable
from textkin.stages.config import TextConfig
from textkin.stages.memory.corpus_size import CorpusSize
from textkin.stages.survey import WordLists


def resolve_options[Options: BaseOptions](
    declared: type[Options], keywords: Mapping[str, Any]
) -> tuple[Options, set[str], list[str]]:
    """Also which options were given, by flag, keyword or file; and the inputs that the file names."""
    given = {name: value for name, value in keywords.items() if value is not None}
    configured = _read_config(Address.of(given["config"])) if "config" in given else {}
    inputs = configured.pop("inputs", [])
    given = configured | given
    # An empty value asks for the default, in place of the previous run's.
    resets = dict.fromkeys(
        name
        for name, field in declared.FIELDS.items()
        if "previous" in given and field.option.affects_result and _is_empty(given.get(name))
    )
    declared.checked(configured | resets, f" (in {given.get('config')})")
    return declared.checked(given | resets), set(given), inputs if isinstance(inputs, list) else [inputs]


def pop_data(keywords: dict[str, Any], name: str) -> Documents | None:
    """Takes out an option that was given as data in memory, which is no setting."""
    is_data = keywords.get(name) is not None and kind_of(keywords[name]) not in ("location", "catalogue")
    return keywords.pop(name) if is_data else None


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
def open_job[Options: RunOptions](
    command: str,
    declared: type[Options],
    inputs: Sequence[Documents],
    keywords: Mapping[str, Any],
    estimate: Callable[[Options, Sequence[CorpusSize]], Need] | None = None,
    last_step: Callable[[Job[Options]], None] | None = None,
    shareable: bool = False,
    origin: Run | None = None,
) -> Iterator[Job[Options]]:
    """The body reads its input and, if `job.is_new(...)`, does the work. `job.result` is then the run.

    `estimate` gives the memory that the work needs. `last_step` is taken even if results were copied.
    A `shareable` run is one that people hand over as a model, so it holds none of its input.
    A run that is made from an `origin` has that one's input and settings.
    """
    options, given, configured_inputs = resolve_options(declared, keywords)
    # The report may read the input again, and an iterator can be read only once.
    inputs = [list(item) if isinstance(item, Iterator) else item for item in inputs] or [*configured_inputs]
    if not inputs:
        raise InputError(f"Name the input, as in `textkin {command} FILE`.")
    check_output(inputs, options.output)
    output = options.output or _TemporaryFolder()
    with closing(RunFolder(Address.of(output), options.overwrite)) as run_folder, ExitStack() as held:
        run = RunWriter(command, run_folder)
        try:
            inherited = continue_previous(run, inputs, options, given)
            job = Job(run, inputs, replace(options, **inherited), estimate)
            held.callback(job.context.close)
            if options.report and not options.output:
                raise InputError("--report writes report.html in the run's folder; add -o RUN.")
            check_export(
                job.context,
                [*inputs, *(origin.inputs if origin else ())],
                job.options,
                repeated=bool(run_folder.finished),
            )
            with naming_inherited(declared, inherited):
                list_texts = read_word_lists(run, TextConfig.of(job.options), inherited)
                job.word_lists = WordLists.parse(**list_texts)
                yield job
            if not run_folder.finished:
                job.restore_previous_results()
                if last_step:
                    last_step(job)
                _finish(job, list_texts, shareable, origin)
        except BaseException as error:
            run_folder.fail(_failure(command, error, shareable), isinstance(error, InputError))
            raise
        job.result = Run(output, presenter(job.context, inputs, job.rows, "queries" in run.counts))
        if origin and isinstance(inputs[0], Run):
            job.result.present_like(inputs[0])
        if shareable:
            job.result.inputs = [
                absolute_location(item) if isinstance(item, str | os.PathLike) else item for item in inputs
            ]
        export(job.context, job.result, job.rows, options)
        if options.report:  # by name, since that command builds on this module
            write_report = resolve_name("textkin.commands.report.command:write_report")
            page = write_report(job.context, job.result, job.source(), options)
            job.result.notes.append(COMMANDS["report"].summarize(page))


def _finish(job: Job[Any], list_texts: dict[str, str], shareable: bool, origin: Run | None) -> None:
    assert job.fingerprint, "every command must ask job.is_new"
    run = job.run
    if any(list_texts.values()):
        run.write(STORED_WORD_LISTS, list_texts)
    if job.rows and job.rows.rejected:
        rejects = job.rows.rejects.map(redact_rejects) if shareable else job.rows.rejects
        job.context.write_table("rejects.parquet", rejects, job.rows.rejected)
    elif job.rows:
        run.write(
            "rejects.parquet", pa.schema(dict.fromkeys(("id", "source", "reason"), pa.string())).empty_table()
        )
    manifest = {
        "command": run.command,
        "finished": datetime.now(UTC).isoformat(timespec="microseconds"),
        "inputs": stored_inputs(job.inputs),
        "settings": storable(vars(job.options)),
        "locations": stored_locations(job.inputs, job.options),
        "code": code_version(),
        "fingerprint": job.fingerprint,
        "counts": run.counts,
        "seconds": job.context.seconds,
        "metrics": run.metrics,
        "notes": run.notes,
    }
    if origin:
        own = {
            name: value
            for name, value in vars(job.options).items()
            if name in RunOptions.FIELDS and name != "seed"
        }
        manifest |= {name: origin.manifest[name] for name in ("inputs", "locations")}
        manifest["settings"] = origin.settings | storable(own)
    run.output.finish(manifest)


def _failure(command: str, error: BaseException, shareable: bool) -> dict[str, Any]:
    message, trace = redact_error(error) if shareable else (str(error), traceback.format_exception(error))
    report = {"command": command, "error": type(error).__name__, "message": message}
    if not isinstance(error, InputError):
        report["traceback"] = "".join(trace)
    return report
