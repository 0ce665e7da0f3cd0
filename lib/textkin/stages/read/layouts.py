"""Keeping what the input turned out to be, and holding the reading options to it."""

from collections.abc import Iterable, Mapping, Sequence

from textkin.errors import InputError
from textkin.io.columns import Columns
from textkin.io.formats.records import Layout, column_key
from textkin.runs.writer import RunWriter
from textkin.stages.read.rows import Source, named_columns

_MOST_NOTES = 3


def record_input(
    run: RunWriter, source: Source, found: Sequence[Columns], layouts: Sequence[Layout], rows: int
) -> None:
    texts = _distinct(name for columns in found for name in columns.text)
    if not source.columns.text and (guessed := [name for name in texts if column_key(name) != "text"]):
        run.notes.append(
            f"No column is called 'text', so the texts came from {', '.join(map(repr, guessed))}."
        )
    roles: dict[str, Iterable[str | None]] = {
        "texts": texts,
        "vectors": [columns.vector for columns in found],
        "ids": [columns.id for columns in found],
        "labels": [columns.label for columns in found],
    }
    record_layouts(
        run, source, layouts, rows, roles if any(layout.header != "plain" for layout in layouts) else {}
    )


def record_layouts(
    run: RunWriter,
    source: Source,
    layouts: Sequence[Layout],
    rows: int,
    columns: Mapping[str, Iterable[str | None]],
) -> None:
    """For the summary's first line. `columns` has the names of those that each role was read from."""
    run.notes += check_options(source, layouts)
    notes = _distinct(note for layout in layouts for note in layout.notes)
    run.notes += notes[:_MOST_NOTES]
    if len(notes) > _MOST_NOTES:
        run.notes.append(f"There are {len(notes) - _MOST_NOTES:,} more such notes on other files.")
    run.metrics["input"] = [
        *run.metrics.get("input", ()),
        {
            "rows": rows,
            "formats": _distinct(layout.format for layout in layouts),
            "encodings": _distinct(layout.encoding for layout in layouts),
            "sheets": _distinct(layout.sheet for layout in layouts),
            "columns": {role: _distinct(names) for role, names in columns.items()},
        },
    ]


def check_options(source: Source, layouts: Sequence[Layout]) -> list[str]:
    """Refuses an option that nothing in the input has a use for. Returns a note for any that is allowed."""
    config = source.config
    if not layouts:
        return []
    formats = " and ".join(_distinct(layout.format for layout in layouts))
    is_unused = {
        "encoding": config.encoding and not any(layout.encoding for layout in layouts),
        "sheet": config.sheet and not any(layout.sheet for layout in layouts),
        "format": config.format and all(layout.format == Layout().format for layout in layouts),
    }
    sentences = {
        name: f"--{name} does not apply to input that is {formats}; drop it."
        for name in is_unused
        if is_unused[name]
    }
    if not config.header and all(layout.header == "named" for layout in layouts):
        sentences["header"] = f"--no-header does not apply to input that is {formats}; drop it."
    if all(layout.header == "plain" for layout in layouts):
        named = named_columns(config)
        for role, names in (("text", named.text), ("id", [named.id]), ("label", [named.label])):
            known = {column_key(name) for name in columns_of(layouts)} | {role}
            for name in (name for name in names if name and column_key(name) not in known):
                sentences[f"{role}_column"] = (
                    f"The input is {formats}, and has no column {name!r}; drop --{role}-column, "
                    "or add --format csv if it is a table."
                )
    for name in sentences:
        if name not in source.may_be_unused:
            raise InputError(sentences[name])
    return [f"{sentence.rpartition('; ')[0]}." for sentence in sentences.values()]


def columns_of(layouts: Iterable[Layout]) -> list[str]:
    return _distinct(name for layout in layouts for name in layout.columns)


def _distinct(names: Iterable[str | None]) -> list[str]:
    return list(dict.fromkeys(filter(None, names)))
