"""Deciding which of a table's columns hold the ids, texts and labels."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from textkin.errors import InputError
from textkin.io.formats.nested import field_of, paths_in
from textkin.io.formats.profile import SAMPLE_ROWS, ColumnProfile
from textkin.io.formats.records import TAGGED, Layout, Records, column_key, with_distinct_names

_MOST_LISTED, _LONGEST_NAME = 60, 1000
_WORDS = re.compile(r"(?:[^\W\d_]|[ -]){3,}|.*; .*", re.DOTALL)
_ONE_EACH = ("--id-column", "--vector-column")
_NAMED = Layout()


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
    flags: tuple[tuple[str, str], ...] = ()  # for kept columns that another flag than --keep names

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
        return Columns(vector=self.vector, keep=self.keep, flags=self.flags)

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
        keys = list(map(column_key, names))

        def holders(wanted: str) -> set[str]:
            key = column_key(wanted)
            return {key} if key in keys else {found for found in keys if key.startswith(f"{found}.")}

        required = filter(None, [*(self.text or ["text"]), self.id, self.label, self.vector, *self.keep])
        if not all(map(holders, required)):
            return names
        wanted = set().union(*map(holders, [*self.expected, *self.keep]))
        return [name for name, key in zip(names, keys, strict=True) if key in wanted]

    def find_in(self, table: pa.Table, source: str, layout: Layout = _NAMED) -> Columns:
        """The same columns, as this table spells them. Those that it lacks, and may lack, are left empty."""
        distinct = with_distinct_names(table).column_names
        copies: dict[str, list[str]] = {}
        for name, own in zip(table.column_names, distinct, strict=True):
            copies.setdefault(name, []).append(own)
        copies = {own: [own] for own in distinct} | copies
        keys = {name: column_key(name) for name in copies}

        def copies_of(wanted: str, flag: str) -> list[str]:
            key = column_key(wanted)
            found = [wanted] if wanted in copies else [other for other in keys if keys[other] == key]
            if len(found) > 1 or (found and len(copies[found[0]]) > 1 and flag in _ONE_EACH):
                raise InputError(f"{source} has several columns called {wanted!r}; rename all but one.")
            return copies[found[0]] if found else []

        # A closure that called itself would hold the table until Python next looked for cycles.
        def find(name: str | None, usual: str | None, flag: str) -> list[str]:
            if name and (found := copies_of(name, flag)):
                return found
            if name and name not in self.optional:
                raise InputError(f"{source} has no column {quoted(name)}; {_advice(flag, table, layout)}.")
            return copies_of(usual, flag) if usual else []

        text = [copy for name in self.text or [None] for copy in find(name, "text", "--text-column")]
        # A model's places of columns mean nothing in a file that lacks its text's.
        is_other_layout = not text and any(name.isdecimal() for name in self.text)
        id_, label, vector = (
            next(iter(find(None if is_other_layout and name in self.optional else name, usual, flag)), None)
            for name, usual, flag in (
                (self.id, "id", "--id-column"),
                (self.label, "label", "--label-column"),
                (self.vector, None, "--vector-column"),
            )
        )
        if not label and layout.label not in (id_, vector, *text):
            label = layout.label
        text = text or [name for name in layout.text if name not in (id_, label)]
        if not text and self.needs_text:
            text = [_guess_text(table, {id_, label, vector}, source, layout)]
        keep = (
            distinct
            if "all" in self.keep
            else [c for name in self.keep for c in find(name, None, dict(self.flags).get(name, "--keep"))]
        )
        return Columns(tuple(text), id_, label, vector, tuple(dict.fromkeys(keep)), (), self.needs_text)

    def find_in_records(self, records: Records, source: str) -> tuple[Records, Columns]:
        """As `find_in`, once each nested field that is named has been made a column of the records."""
        for path in dict.fromkeys([*self.expected, *self.keep]):
            is_new = "." in path and column_key(path) not in map(column_key, records.table.column_names)
            if is_new and (field := field_of(records.table, path)) is not None:
                records = records.with_column(path, field)
        found = self.find_in(records.table, source, records.layout)
        if found.label and records.table.column_names.count(found.label) > 1:
            records = records.with_copies_as_lists(found.label)
        return records, found


def holds_words_not_ids(table: pa.Table, columns: Columns) -> bool:
    """Whether a column that is only called "ID" holds something else, as Web of Science's holds keywords."""
    if not (columns.id and columns.text):
        return False
    table = with_distinct_names(table)
    ids, texts = table[columns.id], table[columns.text[0]]
    if ids.null_count == len(ids):
        return True
    if ids.type != pa.string() or pa.types.is_nested(texts.type):
        return False
    sample = ids.drop_null().slice(0, 100).to_pylist()
    if sum(bool(_WORDS.fullmatch(cell)) for cell in sample) < 0.8 * len(sample):
        return False
    pairs = (
        pa.table({"id": ids, "text": texts}).filter(texts.is_valid()).group_by(["id", "text"]).aggregate([])
    )
    unnamed = len(pairs) - pc.count_distinct(pairs["id"]).as_py()
    return unnamed > max(1, len(pairs) / 20) or pc.mean(pc.match_substring(ids, "; ")).as_py() > 0.5


def _guess_text(table: pa.Table, taken: set[str | None], source: str, layout: Layout) -> str:
    """The one column that could be the text: the only one of strings, or else the only one of sentences."""
    strings = {
        name: column
        for name, column in zip(with_distinct_names(table).column_names, table.columns, strict=True)
        if name not in taken and column.type in (pa.string(), pa.large_string(), pa.string_view())
    }
    prose = [name for name, cells in strings.items() if _profile(cells).has_prose]
    # The text may be nested, and the only plain string a date or a status.
    is_flat = not any(pa.types.is_struct(column.type) for column in table.columns)
    candidates = list(strings) if len(strings) == 1 and is_flat else prose
    if len(candidates) == 1 and layout.header != "doubtful":
        return candidates[0]
    raise InputError(f"{source} has no column 'text'; {_advice('--text-column', table, layout)}.")


def _profile(cells: pa.ChunkedArray) -> ColumnProfile:
    return ColumnProfile(
        cells.slice(0, 10 * SAMPLE_ROWS).cast(pa.large_string()).drop_null()[:SAMPLE_ROWS].to_pylist()
    )


def _advice(flag: str, table: pa.Table, layout: Layout) -> str:
    if layout.header == "none" and all(map(str.isdecimal, table.column_names)):
        firsts = (
            (name, str(table[name][0].as_py() or "")[:30]) for name in table.column_names[:_MOST_LISTED]
        )
        shown = ", ".join(f"{name} ({cell!r})" for name, cell in firsts)
        return f"it has no header, so give {flag} a number: {shown}"
    names = [path for field in table.schema for path in paths_in(field.name, field.type)]
    if layout.header == "doubtful":
        return f"add --no-header if its first row is data, or else give {flag} one of: {listed(names)}"
    if layout.format == TAGGED:
        return (
            f"it holds {TAGGED}, so give {flag} one of: {listed(names)}, or add --format txt for plain lines"
        )
    return f"give {flag} one of: {listed(names)}"


def listed(names: Sequence[str]) -> str:
    names = list(dict.fromkeys(names))
    return ", ".join(map(quoted, names[:_MOST_LISTED])) + (", ..." if len(names) > _MOST_LISTED else "")


def quoted(name: str) -> str:
    """A column's name as it can be pasted into a command."""
    name = " ".join("".join(c for c in name if c.isprintable() or c.isspace()).split())
    name = name if len(name) <= _LONGEST_NAME else f"{name[:80]}..."
    return (
        f'"{name}"'
        if "'" in name and not set('"$`\\!') & set(name)
        else "'" + name.replace("'", r"'\''") + "'"
    )
