"""Refusing, before any work, to write where a job would destroy something or later read its own results."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePath, PurePosixPath
from typing import Any

from textkin.commands.common.options import RunOptions
from textkin.errors import InputError
from textkin.io.address import Address
from textkin.io.exports.spreadsheets import WRITERS
from textkin.io.inputs import Documents, kind_of
from textkin.io.overlap import lies_in, matches_below, overlaps, path_of, would_match
from textkin.options import Config, Location
from textkin.runs.writer import storable
from textkin.stages.config import CorpusConfig
from textkin.stages.context import Runtime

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


def check_export(runtime: Runtime, inputs: Sequence[Documents], options: RunOptions, repeated: bool) -> None:
    """`repeated` says that the run is finished already, and so perhaps is its export."""
    if options.output and options.overwrite:
        _check_replaced_run(path_of(options.output), _read_by(runtime, inputs, options), options)
    if not (target := options.export):
        if CorpusConfig.of(options).keep:
            raise InputError("--keep names columns for the export; add --export FILE.")
        return
    shown, is_table = storable(target), kind_of(target) == "catalogue"
    places = runtime.engine.locate_table(_table(target), None) if is_table else [target]
    written = [path_of(place) for place in places]
    for role, read in _read_by(runtime, inputs, options):
        if any(overlaps(path, read) for path in written):
            raise InputError(f"{shown} is part of {role}, or would be next time; export to another place.")
    for flag, run in _runs_of(options):
        depths = ("", "*/") if flag == "--previous" else ("",)  # it may name a folder of runs
        if any(lies_in(run, path) or _is_file_of(run, path, depth) for path in written for depth in depths):
            raise InputError(f"{shown} is part of the run that {flag} names; export to another place.")

    if not is_table:
        _check_file(Address.of(target))
    if not export_exists(runtime, target) or (repeated and not options.overwrite):
        return
    if is_table:
        runtime.engine.check_replaceable(_table(target))
    if not options.overwrite:
        raise InputError(f"{shown} exists; export to a new name, or add --overwrite.")


def check_output(inputs: Sequence[Documents], output: Location | None) -> None:
    """An input folder may hold runs, which are skipped. A pattern takes whatever it matches."""
    if not output:
        return
    if kind_of(output) == "catalogue":
        raise InputError(f"-o names a folder; to write a table, give --export {output}.")
    run = path_of(output)
    for pattern in (os.fspath(item) for item in inputs if kind_of(item) == "location"):
        if any(would_match(run / name, path_of(pattern)) for name in _IN_MOST_RUNS):
            raise InputError(f"{storable(pattern)} would read the run as input; give -o a folder elsewhere.")


def export_exists(runtime: Runtime, target: Location) -> bool:
    if kind_of(target) == "catalogue":
        return runtime.engine.has_table(_table(target))
    return Address.of(target).exists()


def _check_file(address: Address) -> None:
    if PurePosixPath(address.name.lower()).suffix not in WRITERS:
        raise InputError(f"--export must end in {', '.join(WRITERS)} or be table:NAME, not {address}.")
    if address.is_folder():
        raise InputError(f"{address} is a folder; export to a new name.")


def _check_replaced_run(output: PurePath, sources: Iterable[tuple[str, PurePath]], options: Config) -> None:
    model = [("--model", run) for flag, run in _runs_of(options) if flag == "--model"]
    for role, read in [*sources, *model]:
        if (lies_in(read, output) and lies_in(output, read)) or _is_file_of(output, read):
            raise InputError(f"--overwrite would replace {role}; give -o another folder.")


def _is_file_of(run: PurePath, path: PurePath, depth: str = "") -> bool:
    return any(matches_below(path, run, depth + pattern) for pattern in _RUN_FILES)


def _runs_of(options: Config) -> Iterator[tuple[str, PurePath]]:
    for name, field in options.FIELDS.items():
        if "RUN" in field.accepts and (location := getattr(options, name)):
            yield "-o" if name == "output" else field.flag, path_of(location)


def _read_by(
    runtime: Runtime, inputs: Sequence[Documents], options: Config
) -> Iterator[tuple[str, PurePath]]:
    """Each file, folder and pattern that is not a run, and what it is to the user."""
    where = CorpusConfig.of(options).where
    for documents in inputs:
        yield from (("the input", path) for path in _paths_of(runtime, documents, where))
    for field in options.FIELDS.values():
        value = getattr(options, field.name)
        if field.name != "export" and field.accepts & _READ_FROM:
            for documents in value if field.repeatable else [value]:
                yield from (
                    (f"what {field.flag} names", path) for path in _paths_of(runtime, documents, where)
                )


def _paths_of(runtime: Runtime, documents: Documents, where: str | None) -> list[PurePath]:
    match kind_of(documents):
        case "location":
            return [path_of(os.fspath(documents))]
        case "catalogue" | "spark":
            places = runtime.engine.locate_table(_table(documents), where)
            return [path_of(place) for place in places]
    return []


def _table(table: Documents) -> Any:
    return table.removeprefix("table:") if isinstance(table, str) else table
