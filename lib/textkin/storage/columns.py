"""Deciding which of a table's columns hold the ids, texts and labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import pyarrow as pa
import pyarrow.compute as pc

from textkin.errors import InputError
from textkin.storage.formats.records import column_key, with_distinct_names

# A longer name is more likely the first document of a file that has no header.
_LONGEST_GUESSED_NAME_BYTES = 30
_MOST_LISTED = 60
_PROSE = r"\S\s+\S.*\s\S|\p{Han}{6}"


@dataclass(frozen=True)
class Columns:
    """The columns that the user named. What is left empty is looked for under its usual name."""

    text: tuple[str, ...] = ()
    id: str | None = None
    label: str | None = None
    vector: str | None = None
    keep: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()  # names above that a model remembers, and that new data may lack
    needs_text: bool = True

    @classmethod
    def named_in(cls, settings: Mapping[str, Any]) -> Self:
        vector = settings.get("vector_column")
        text, keep = (tuple(settings.get(name) or ()) for name in ("text_column", "keep"))
        return cls(
            text, settings.get("id_column"), settings.get("label_column"), vector, keep, (), not vector
        )

    def or_remembered(self, remembered: Columns) -> Columns:
        """These columns, and a run's where none is named. New data need not have the run's id or label."""
        # A single text column may be missing too: a list or a .txt file calls its own "text".
        optional = {remembered.id, remembered.label, *(remembered.text if len(remembered.text) == 1 else ())}
        return replace(
            remembered,
            text=self.text or remembered.text,
            id=self.id or remembered.id,
            label=self.label or remembered.label,
            keep=self.keep,
            optional=tuple(filter(None, optional - {*self.text, self.id, self.label})),
        )

    def for_plain_text(self) -> Columns:
        """A .txt file names its own columns, whatever the tables beside it call theirs."""
        return Columns(vector=self.vector, keep=self.keep)

    @property
    def expected(self) -> list[str]:
        return [
            *(self.text or ["text"]),
            self.id or "id",
            self.label or "label",
            *filter(None, [self.vector]),
        ]

    def to_read(self, names: list[str]) -> list[str]:
        """The columns worth reading: all of them, if one is missing and must be guessed or reported."""
        if "all" in self.keep:
            return names
        wanted = set(map(column_key, [*self.expected, *self.keep]))
        keys = set(map(column_key, names))
        required = set(
            map(
                column_key,
                filter(None, [*(self.text or ["text"]), self.id, self.label, self.vector, *self.keep]),
            )
        )
        return [name for name in names if column_key(name) in wanted] if required <= keys else names

    def find_in(self, table: pa.Table, source: str) -> Columns:
        """The same columns, as this table spells them. Those that it lacks, and may lack, are left empty."""
        names = table.column_names
        keys = list(map(column_key, names))

        def find(name: str | None, usual: str | None, flag: str) -> str | None:
            wanted = name or usual or ""
            key = column_key(wanted)
            found = [n for n in names if n == wanted] or [
                n for n, k in zip(names, keys, strict=True) if k == key
            ]
            if wanted and len(found) > 1:
                raise InputError(f"{source} has several columns called {wanted!r}; rename all but one.")
            if not found and name in self.optional:
                return find(None, usual, flag)
            if name and not found:
                raise InputError(f"{source} has no column {name!r}; give {flag} one of: {_listed(names)}.")
            return found[0] if wanted and found else None

        id_, label = find(self.id, "id", "--id-column"), find(self.label, "label", "--label-column")
        vector = find(self.vector, None, "--vector-column")
        text = tuple(filter(None, (find(name, "text", "--text-column") for name in self.text or [None])))
        if not text and self.needs_text:
            text = (_guess_text(table, {id_, label, vector}, source),)
        keep = (
            with_distinct_names(table).column_names
            if "all" in self.keep
            else filter(None, (find(name, None, "--keep") for name in self.keep))
        )
        return Columns(text, id_, label, vector, tuple(dict.fromkeys(keep)), (), self.needs_text)


def _guess_text(table: pa.Table, taken: set[str | None], source: str) -> str:
    """The one column that could be the text: the only one of strings, or else the only one of sentences."""
    strings = {
        name: column.slice(0, 1000).drop_null()
        for name, column in zip(with_distinct_names(table).column_names, table.columns, strict=True)
        if name not in taken and column.type in (pa.string(), pa.large_string())
    }
    prose = [name for name, cells in strings.items() if _share(pc.match_substring_regex(cells, _PROSE)) > 0.3]
    candidates = list(strings) if len(strings) == 1 else prose
    if len(candidates) == 1 and len(candidates[0].encode()) <= _LONGEST_GUESSED_NAME_BYTES:
        return candidates[0]
    raise InputError(
        f"{source} has no column 'text'; "
        f"add a header row, or give --text-column one of: {_listed(table.column_names)}."
    )


def _share(flags: pa.ChunkedArray) -> float:
    return pc.mean(flags).as_py() or 0


def _listed(names: Sequence[str]) -> str:
    shown = [repr(name if len(name) < 80 else name[:77] + "...") for name in names[:_MOST_LISTED]]
    return ", ".join(shown) + (", ..." if len(names) > _MOST_LISTED else "")
