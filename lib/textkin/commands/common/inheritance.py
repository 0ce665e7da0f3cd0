"""The settings that a job takes over from `--previous`."""

import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from textkin.commands.common.options import RunOptions
from textkin.errors import DamageError, InputError
from textkin.io.address import Address, absolute_location
from textkin.io.inputs import Documents, kind_of
from textkin.io.overlap import lies_in, path_of
from textkin.io.run_markers import FINISHED, is_run
from textkin.io.tables import format_by_suffix
from textkin.options import Config, Field, Location
from textkin.runs.run import Run, find_previous
from textkin.runs.writer import RunWriter, storable
from textkin.stages.config import FileConfig
from textkin.stages.survey import WordLists

# These shape the result, but by choosing the day's documents, as the inputs do.
_OF_ONE_JOB = ("where", "query")


def continue_previous(
    run: RunWriter, inputs: Sequence[Documents], options: RunOptions, given: set[str]
) -> dict[str, Any]:
    """Finds the previous run, and returns the settings that are inherited from it."""
    if not options.previous:
        return {}
    run.previous, damaged = find_previous(options.previous, run.command)
    for address in damaged:
        run.note_damage(DamageError.at(address / FINISHED), "so that run was passed over")
    if not run.previous:
        _check_fresh_start(options.previous, options.output)
        run.notes.append(f"{storable(options.previous)} holds no finished run, so this one started fresh.")
    if not run.previous or run.previous.command != run.command:
        return {}
    chosen = _chosen_settings(run.previous, type(options))
    if "semantic" in given and not vars(options)["semantic"]:
        given = given | {"encoder", "classes"}  # which would turn it on again
    inherited = _inherit(
        run.previous, inputs, options, {name: chosen[name] for name in chosen if name not in given}
    )
    if "encoder" in inherited:  # a folder's name in full
        inherited["encoder"] = run.previous.metrics["encoder"]["name"]
    dropped = {name: value for name, value in chosen.items() if name not in {*inherited, *given}}
    for verb, settings in (("Carried on with", inherited), ("Did not carry on with", dropped)):
        if flags := _as_flags(type(options), settings).values():
            run.notes.append(f"{verb} the previous run's {' '.join(flags)}.")
    return inherited


@contextmanager
def naming_inherited(declared: type[Config], inherited: dict[str, Any]) -> Iterator[None]:
    """A message about an option that the user did not type says where it came from."""
    try:
        yield
    except InputError as error:
        message, fields = str(error), declared.FIELDS
        flags = [
            typed
            for name, typed in _as_flags(declared, inherited).items()
            if fields[name].flag in message or typed.partition(" ")[2] in message.split()
        ]
        if not flags:
            raise
        raise InputError(f"{message.rstrip('.')} ({' '.join(flags)} came from --previous).") from None


def _check_fresh_start(previous: Location, output: Location | None) -> None:
    """`previous` holds no finished run. If it was meant to be one, its settings and ids would be lost."""
    if output and lies_in(path_of(output), path_of(previous)):  # the job may be resuming its own run
        return
    address, advice = (
        Address.of(previous),
        "give --previous a finished run, or the folder that holds the runs",
    )
    if address.info().is_file:
        raise InputError(f"{address} is a file; {advice}.")
    if is_run(address):
        raise InputError(f"{address} is a run that did not finish; {advice}.")
    if (address / "rejects.parquet").exists():
        raise DamageError.at(address / FINISHED)


def _chosen_settings(previous: Run, declared: type[Config]) -> dict[str, Any]:
    """Those that shaped its result, and are not the default."""
    return {
        name: previous.settings[name]
        for name, field in declared.FIELDS.items()
        if field.option.affects_result and not field.is_default(previous.settings.get(name))
    }


def _inherit(
    previous: Run, inputs: Sequence[Documents], options: Config, offered: Mapping[str, Any]
) -> dict[str, Any]:
    """The offered settings that suit this job's inputs and options."""
    fields, left_out = options.FIELDS, {*_OF_ONE_JOB}
    if _formats(stored_inputs(inputs)) != _formats(previous.manifest["inputs"]):
        left_out |= FileConfig.FIELDS.keys()  # an encoding or a sheet belongs to one kind of file
    try:
        inherited = {name: fields[name].check(offered[name]) for name in offered if name not in left_out}
    except InputError:
        raise DamageError.at(previous.folder.address / FINISHED) from None
    # Dropping a choice can strand the options that depend on it.
    while stale := _first_clash(replace(options, **inherited), inherited):
        del inherited[stale]
    return inherited | {
        name: _relocate(previous, fields[name]) for name in inherited if _is_location(fields[name])
    }


def _is_location(field: Field) -> bool:
    return field.option.affects_result and bool(field.accepts & {"FILE", "RUN", "INPUT"})


def _formats(inputs: Sequence[str]) -> set[str | None]:
    """None where the name says nothing, as that of a dated folder such as 2027.01.05."""
    return {format_by_suffix(PurePath(name.lower().removesuffix(".gz")).suffix) for name in inputs}


def _first_clash(options: Config, inherited: Mapping[str, Any]) -> str | None:
    """An inherited option that must give way."""
    clashes = [(field.name, rule.choice) for field, rule in options.without_effect()] + [
        tuple(clash)
        for clash in options.CLASHES
        if all(getattr(options, name) in clash[name] for name in clash)
    ]
    return next((name for pair in clashes for name in pair if name in inherited), None)


def _relocate(previous: Run, field: Field) -> Any:
    """A path as it was typed if that still means the same place, and otherwise in full."""
    typed, full = previous.settings[field.name], previous.manifest["locations"].get(field.name)
    if full is None and field.name in WordLists._fields:  # the run's copy serves, and the address is no use
        return [PurePath(file).name for file in typed]
    if full is None:
        raise InputError(f"{previous.folder.address} does not keep its {field.flag} in full; give it again.")

    def choose(as_typed: str, in_full: str) -> str:
        moved = Address.of(in_full).is_local and not Address.of(in_full).is_in_reach()
        return as_typed if moved or _locate(field, as_typed) == in_full else in_full

    return list(map(choose, typed, full, strict=True)) if field.repeatable else choose(typed, full)


def _locate(field: Field, value: str) -> str:
    """Some values are words of their own, such as none or zh."""
    return value if value.lower() in field.accepts else absolute_location(value)


def stored_inputs(inputs: Sequence[Documents]) -> list[str]:
    return [storable(item) if kind_of(item) != "list" else "<list>" for item in inputs]


def stored_locations(inputs: Sequence[Documents], options: Config) -> dict[str, Any]:
    """Where the job's files are, from any working folder. An address that carries a secret is left out."""
    locations: dict[str, Any] = {
        "inputs": [absolute_location(item) for item in inputs if isinstance(item, str | os.PathLike)]
    }
    for name, field in options.FIELDS.items():
        if _is_location(field) and (value := getattr(options, name)):
            locations[name] = (
                [_locate(field, each) for each in value] if field.repeatable else _locate(field, value)
            )
    return {name: value for name, value in locations.items() if value and storable(value) == value}


def _as_flags(declared: type[Config], settings: Mapping[str, Any]) -> dict[str, str]:
    """How each of these settings would be typed."""

    def typed(field: Field, value: Any) -> str:
        if field.kind is bool:
            return field.flag if value else f"--no-{field.flag[2:]}"
        if not field.repeatable:
            value = [",".join(map(str, value)) if isinstance(value, list) else value]
        return " ".join(f"{field.flag} {shlex.quote(str(each))}" for each in value)

    fields = declared.FIELDS
    return {name: typed(fields[name], value) for name, value in storable(settings).items()}
