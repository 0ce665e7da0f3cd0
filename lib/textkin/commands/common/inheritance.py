"""The settings that a job takes over from `--previous`."""

import os
import shlex
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

from textkin.commands import COMMANDS
from textkin.commands.common.job import WORD_LISTS, storable
from textkin.commands.common.options import FileOptions
from textkin.errors import InputError
from textkin.io.address import Address, absolute_location
from textkin.io.inputs import Documents, kind_of
from textkin.io.overlap import lies_in, path_of
from textkin.io.run_markers import FINISHED, is_run
from textkin.io.tables import format_by_suffix
from textkin.options import Field, fields_of
from textkin.runs.folder import DamageError
from textkin.runs.run import Run

# These shape the result, but by choosing the day's documents, as the inputs do.
_OF_ONE_JOB = ("where", "query")
_LOCATIONS = (*WORD_LISTS, "model", "wordnet", "known", "corpus")

_DISTANCES = ("euclidean", "manhattan", "minkowski")
_WORD_GRAPHS = ("beta", "window", "graph_terms", "edge_weight")
_SIMILARITY_NEEDS = [
    (("p",), "similarity", ("minkowski",)),
    (_WORD_GRAPHS, "similarity", ("mcs",)),
    (("vector_column",), "similarity", ("cosine", "euclidean")),
]
# For each command: options, the choice that they depend on, and its values that they go with.
_NEEDS: dict[str, list[tuple[tuple[str, ...], str, tuple[Any, ...]]]] = {
    "cluster": [
        (("clusters",), "method", ("hybrid", "spectral")),
        (("laplacian", "affinity"), "method", ("spectral",)),
        (("fit_documents",), "method", ("hybrid",)),
        *_SIMILARITY_NEEDS,
    ],
    "neighbors": [
        (("min_score",), "similarity", ("cosine", "mcs")),
        (("max_distance",), "similarity", _DISTANCES),
        *_SIMILARITY_NEEDS,
    ],
    "train": [
        (("k", "vote", "p", *_WORD_GRAPHS), "classifier", ("knn",)),
        (("similarity",), "classifier", ("knn", "rocchio")),
        (("alpha",), "classifier", ("bayes",)),
        (("rocchio_t",), "classifier", ("rocchio",)),
        (("kernel", "cost", "emphasis", "gamma"), "classifier", ("svm",)),
        (("hidden", "epochs"), "classifier", ("mlp",)),
        (("emphasis",), "kernel", ("linear",)),
        (("gamma",), "kernel", ("rbf",)),
        (("features",), "vector_column", (None,)),
        (("vector_column",), "classifier", ("auto", "knn", "rocchio", "svm", "mlp")),
        *_SIMILARITY_NEEDS,
    ],
    "concepts": [
        (("threshold", "min_size", "seed_order"), "method", ("ksim",)),
        (("known", "corpus", "domains"), "method", ("hybrid",)),
    ],
}
# Values of two options that do not go together, where other values of each do.
_CLASHES = [
    {"classifier": ("rocchio",), "similarity": ("mcs", "manhattan", "minkowski")},
    {"features": ("pairs", "grams"), "similarity": ("mcs",)},
]


def check_fresh_start(previous: str, output: str | None) -> None:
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


def chosen_settings(previous: Run) -> dict[str, Any]:
    """Those that shaped its result, and are not the default."""
    return {
        name: previous.settings[name]
        for name, field in fields_of(COMMANDS[previous.command].options).items()
        if field.option.affects_result and not _is_default(field, previous.settings.get(name))
    }


def inherit_settings(
    previous: Run, inputs: Sequence[Documents], settings: Mapping[str, Any], given: set[str]
) -> dict[str, Any]:
    """The previous run's chosen settings that are not given again, and suit those that are."""
    fields = fields_of(COMMANDS[previous.command].options)
    left_out = {*given, *_OF_ONE_JOB}
    if _formats(stored_inputs(inputs)) != _formats(previous.manifest["inputs"]):
        left_out |= fields_of(FileOptions).keys()  # an encoding or a sheet belongs to one kind of file
    try:
        inherited = {
            name: fields[name].check(value)
            for name, value in chosen_settings(previous).items()
            if name not in left_out
        }
    except InputError:
        raise DamageError.at(previous.folder.address / FINISHED) from None
    # Dropping a choice can strand the options that depend on it.
    while stale := _first_clash(previous.command, {**settings, **inherited}, inherited):
        del inherited[stale]
    return inherited | {name: _relocate(previous, fields[name]) for name in _LOCATIONS if name in inherited}


def _is_default(field: Field, value: Any) -> bool:
    return value is None or storable(value) in (storable(field.option.default), [field.option.default])


def _formats(inputs: Sequence[str]) -> set[str | None]:
    """None where the name says nothing, as that of a dated folder such as 2027.01.05."""
    return {format_by_suffix(PurePath(name.lower().removesuffix(".gz")).suffix) for name in inputs}


def _first_clash(command: str, settings: Mapping[str, Any], inherited: Mapping[str, Any]) -> str | None:
    """An inherited option that must give way."""
    fields = fields_of(COMMANDS[command].options)
    clashes = [
        (name, choice)
        for names, choice, values in _NEEDS.get(command, [])
        for name in names
        if settings[choice] not in values and not _is_default(fields[name], settings[name])
    ] + [
        tuple(clash) for clash in _CLASHES if all(settings.get(name) in each for name, each in clash.items())
    ]
    return next((name for pair in clashes for name in pair if name in inherited), None)


def _relocate(previous: Run, field: Field) -> Any:
    """A path as it was typed if that still means the same place, and otherwise in full."""
    typed, full = previous.settings[field.name], previous.manifest["locations"].get(field.name)
    if full is None and field.name in WORD_LISTS:  # the run's copy serves, and the address is no use
        return [PurePath(file).name for file in typed]
    if full is None:
        raise InputError(f"{previous.folder.address} does not keep its {field.flag} in full; give it again.")

    def choose(as_typed: str, in_full: str) -> str:
        moved = Address.of(in_full).is_local and not Address.of(in_full).is_in_reach()
        return as_typed if moved or _locate(field, as_typed) == in_full else in_full

    return list(map(choose, typed, full, strict=True)) if field.repeatable else choose(typed, full)


def _locate(field: Field, value: str) -> str:
    """Some values are words of their own, such as none or zh."""
    return value if value.lower() in (field.option.metavar or "").split("|") else absolute_location(value)


def stored_inputs(inputs: Sequence[Documents]) -> list[str]:
    return [storable(item) if kind_of(item) != "list" else "<list>" for item in inputs]


def stored_locations(
    command: str, inputs: Sequence[Documents], settings: Mapping[str, Any]
) -> dict[str, Any]:
    """Where the job's files are, from any working folder. An address that carries a secret is left out."""
    fields = fields_of(COMMANDS[command].options)
    locations: dict[str, Any] = {
        "inputs": [absolute_location(item) for item in inputs if isinstance(item, str | os.PathLike)]
    }
    for name in _LOCATIONS:
        if value := settings.get(name):
            field = fields[name]
            locations[name] = (
                [_locate(field, each) for each in value] if field.repeatable else _locate(field, value)
            )
    return {name: value for name, value in locations.items() if value and storable(value) == value}


def as_flags(command: str, settings: Mapping[str, Any]) -> dict[str, str]:
    """How each of these settings would be typed."""

    def typed(field: Field, value: Any) -> str:
        if field.kind is bool:
            return field.flag if value else f"--no-{field.flag[2:]}"
        if not field.repeatable:
            value = [",".join(map(str, value)) if isinstance(value, list) else value]
        return " ".join(f"{field.flag} {shlex.quote(str(each))}" for each in value)

    fields = fields_of(COMMANDS[command].options)
    return {name: typed(fields[name], value) for name, value in storable(settings).items()}
