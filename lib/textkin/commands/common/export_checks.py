"""Refusing, before any work, to write where a job would destroy something or later read its own results."""

import os
from collections.abc import Iterator, Sequence
from pathlib import PurePath, PurePosixPath
from typing import Any

from textkin.commands import COMMANDS
from textkin.commands.common.job import Job, storable
from textkin.errors import InputError
from textkin.io.address import Address
from textkin.io.exports.spreadsheets import WRITERS
from textkin.io.inputs import Documents, kind_of
from textkin.io.overlap import lies_in, matches_below, overlaps, path_of, would_match
from textkin.options import fields_of

# Options are known by what they ask for, so that a new one is protected without being listed here.
_READ_FROM = {"FILE", "FILE.toml", "FOLDER", "INPUT", "OTHER"}
# A run's own files. An export may lie beside them.
_RUN_FILES = (
    "*.parquet",
    "*.parquet/**",
    "*.npy",
    "*.json",
    "*.html",
    "model",
    "model/**",
    ".replacement/**",
)
_IN_MOST_RUNS = ("", "run.json", "rejects.parquet", "tokens.parquet/part-00000-00000.parquet")


def check_export(job: Job[Any], repeated: bool) -> None:
    """`repeated` says that the run is finished already, and so perhaps is its export."""
    if job.settings["output"] and job.settings["overwrite"]:
        _check_replaced_run(job)
    if not (target := job.settings["export"]):
        if job.settings.get("keep"):
            raise InputError("--keep names columns for the export; add --export FILE.")
        return
    shown, is_table = storable(target), kind_of(target) == "catalogue"
    places = job.engine.locate_table(_table(target), None) if is_table else [target]
    written = [path_of(place) for place in places]
    for role, read in _read_by(job):
        if any(overlaps(path, read) for path in written):
            raise InputError(f"{shown} is part of {role}, or would be next time; export to another place.")
    for flag, run in _runs_of(job):
        depths = ("", "*/") if flag == "--previous" else ("",)  # it may name a folder of runs
        if any(lies_in(run, path) or _is_file_of(run, path, depth) for path in written for depth in depths):
            raise InputError(f"{shown} is part of the run that {flag} names; export to another place.")

    if not is_table:
        _check_file(Address.of(target))
    if not export_exists(job) or (repeated and not job.settings["overwrite"]):
        return
    if is_table:
        job.engine.check_replaceable(_table(target))
    if not job.settings["overwrite"]:
        raise InputError(f"{shown} exists; export to a new name, or add --overwrite.")


def check_output(inputs: Sequence[Documents], output: str | None) -> None:
    """An input folder may hold runs, which are skipped. A pattern takes whatever it matches."""
    if not output:
        return
    if kind_of(output) == "catalogue":
        raise InputError(f"-o names a folder; to write a table, give --export {output}.")
    run = path_of(output)
    for pattern in (os.fspath(item) for item in inputs if kind_of(item) == "location"):
        if any(would_match(run / name, path_of(pattern)) for name in _IN_MOST_RUNS):
            raise InputError(f"{storable(pattern)} would read the run as input; give -o a folder elsewhere.")


def export_exists(job: Job[Any]) -> bool:
    target = job.settings["export"]
    if kind_of(target) == "catalogue":
        return job.engine.has_table(_table(target))
    return Address.of(target).exists()


def _check_file(address: Address) -> None:
    if PurePosixPath(address.name.lower()).suffix not in WRITERS:
        raise InputError(f"--export must end in {', '.join(WRITERS)} or be table:NAME, not {address}.")
    if address.is_folder():
        raise InputError(f"{address} is a folder; export to a new name.")


def _check_replaced_run(job: Job[Any]) -> None:
    output = path_of(job.settings["output"])
    model = [("--model", run) for flag, run in _runs_of(job) if flag == "--model"]
    for role, read in [*_read_by(job), *model]:
        if (lies_in(read, output) and lies_in(output, read)) or _is_file_of(output, read):
            raise InputError(f"--overwrite would replace {role}; give -o another folder.")


def _is_file_of(run: PurePath, path: PurePath, depth: str = "") -> bool:
    return any(matches_below(path, run, depth + pattern) for pattern in _RUN_FILES)


def _runs_of(job: Job[Any]) -> Iterator[tuple[str, PurePath]]:
    for name, flag in (("output", "-o"), ("model", "--model"), ("previous", "--previous")):
        if location := job.settings.get(name):
            yield flag, path_of(location)


def _read_by(job: Job[Any]) -> Iterator[tuple[str, PurePath]]:
    """Each file, folder and pattern that is not a run, and what it is to the user."""
    for documents in job.inputs:
        yield from (("the input", path) for path in _paths_of(job, documents))
    for field in fields_of(COMMANDS[job.command].options).values():
        value = job.settings[field.name]
        if field.name != "export" and _READ_FROM.intersection((field.option.metavar or "").split("|")):
            for documents in value if field.repeatable else [value]:
                yield from ((f"what {field.flag} names", path) for path in _paths_of(job, documents))


def _paths_of(job: Job[Any], documents: Documents) -> list[PurePath]:
    match kind_of(documents):
        case "location":
            return [path_of(os.fspath(documents))]
        case "catalogue" | "spark":
            places = job.engine.locate_table(_table(documents), job.settings.get("where"))
            return [path_of(place) for place in places]
    return []


def _table(table: Documents) -> Any:
    return table.removeprefix("table:") if isinstance(table, str) else table
