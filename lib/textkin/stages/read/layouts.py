"""Keeping what the input turned out to be, and holding the reading options to it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from textkin.commands.common.job import Job
from textkin.errors import InputError
from textkin.io.columns import Columns
from textkin.io.formats.records import Layout, column_key

_MOST_NOTES = 3
_OTHER_INPUTS = ("query", "known", "corpus")


def record_input(
    job: Job[Any], named: Columns, found: Sequence[Columns], layouts: Sequence[Layout], rows: int
) -> None:
    texts = _distinct(name for columns in found for name in columns.text)
    if not named.text and (guessed := [name for name in texts if column_key(name) != "text"]):
        job.notes.append(
            f"No column is called 'text', so the texts came from {', '.join(map(repr, guessed))}."
        )
    roles: dict[str, Iterable[str | None]] = {
        "texts": texts,
        "vectors": [columns.vector for columns in found],
        "ids": [columns.id for columns in found],
        "labels": [columns.label for columns in found],
    }
    record_layouts(job, layouts, rows, roles if any(layout.header != "plain" for layout in layouts) else {})


def record_layouts(
    job: Job[Any], layouts: Sequence[Layout], rows: int, columns: Mapping[str, Iterable[str | None]]
) -> None:
    """For the summary's first line. `columns` has the names of those that each role was read from."""
    _check_options(job, layouts)
    notes = _distinct(note for layout in layouts for note in layout.notes)
    job.notes += notes[:_MOST_NOTES]
    if len(notes) > _MOST_NOTES:
        job.notes.append(f"There are {len(notes) - _MOST_NOTES:,} more such notes on other files.")
    job.metrics["input"] = [
        *job.metrics.get("input", ()),
        {
            "rows": rows,
            "formats": _distinct(layout.format for layout in layouts),
            "encodings": _distinct(layout.encoding for layout in layouts),
            "sheets": _distinct(layout.sheet for layout in layouts),
            "columns": {role: _distinct(names) for role, names in columns.items()},
        },
    ]


def _check_options(job: Job[Any], layouts: Sequence[Layout]) -> None:
    """Refuses an option that has no use, unless it may be for another input or came from `--previous`."""
    is_only_input = "input" not in job.metrics and not any(map(job.settings.get, _OTHER_INPUTS))
    for name, sentence in unused_options(job.settings, layouts).items():
        is_carried = job.previous and job.previous.settings.get(name) == job.settings[name]
        if is_only_input and not is_carried:
            raise InputError(sentence)
        job.notes.append(f"{sentence.rpartition('; ')[0]}.")


def unused_options(settings: Mapping[str, Any], layouts: Sequence[Layout]) -> dict[str, str]:
    """A sentence for each option that was given, and that nothing in the input has a use for."""
    if not layouts:
        return {}
    formats = " and ".join(_distinct(layout.format for layout in layouts))
    has_use = {
        "encoding": any(layout.encoding for layout in layouts),
        "sheet": any(layout.sheet for layout in layouts),
        "format": any(layout.format != Layout().format for layout in layouts),
    }
    sentences = {
        name: f"--{name} does not apply to input that is {formats}; drop it."
        for name, is_used in has_use.items()
        if settings.get(name) and not is_used
    }
    if not settings.get("header", True) and all(layout.header == "named" for layout in layouts):
        sentences["header"] = f"--no-header does not apply to input that is {formats}; drop it."
    if all(layout.header == "plain" for layout in layouts):
        named = Columns.named_in(settings)
        for role, names in (("text", named.text), ("id", [named.id]), ("label", [named.label])):
            known = {column_key(name) for name in columns_of(layouts)} | {role}
            for name in (name for name in names if name and column_key(name) not in known):
                sentences[f"{role}_column"] = (
                    f"The input is {formats}, and has no column {name!r}; drop --{role}-column, "
                    "or add --format csv if it is a table."
                )
    return sentences


def columns_of(layouts: Iterable[Layout]) -> list[str]:
    return _distinct(name for layout in layouts for name in layout.columns)


def _distinct(names: Iterable[str | None]) -> list[str]:
    return list(dict.fromkeys(filter(None, names)))
