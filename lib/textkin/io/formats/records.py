"""What every parser returns."""

import unicodedata
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import pyarrow as pa

from textkin.errors import InputError
from textkin.io.formats.cells import as_text, common_type, to_column, to_mixed_column

USUAL_NAMES = frozenset({"id", "text", "label"})
TAGGED = "tagged records"
MOST_CELLS = 100_000_000
# Rows may leave cells out, so a small file can describe a vast table that is nearly all gaps.
_MOST_SPARSE_CELLS, _MOST_CELLS_PER_FILLED = 5_000_000, 50


@dataclass(frozen=True)
class ColumnRequest:
    """The columns that a parser is asked for."""

    names: Collection[str] = ()  # of columns, which help to find the header
    choose: Callable[[list[str]], list[str]] = list  # given a file's columns, those that are worth reading
    header: bool = True  # False if the first row is known to be data


@dataclass(frozen=True)
class Layout:
    """What a parser found a file to be."""

    format: str = "a table"
    encoding: str | None = None
    sheet: str | None = None
    # "named" if a row or the format names the columns; "plain" for text that has no columns.
    header: Literal["named", "doubtful", "none", "plain"] = "named"
    columns: tuple[str, ...] = ()  # all of them, read or not
    text: tuple[str, ...] = ()  # where the layout keeps its texts and labels, if their names do not say
    label: str | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Records:
    """A file's rows under the file's own column names. A row that could not be parsed is all null."""

    table: pa.Table
    lines: Sequence[int]  # where each row is in the file, from 1
    problems: dict[int, str] = field(default_factory=dict)  # by row
    as_saved: pa.Table | None = None  # for exports: `table`, but with mixed columns not turned to text
    layout: Layout = Layout()

    @classmethod
    def from_columns(
        cls,
        columns: Iterable[tuple[str, list[Any]]],
        lines: Sequence[int],
        problems: dict[int, str],
        layout: Layout,
    ) -> Self:
        names, plain, as_saved = [], [], []
        for name, cells in columns:
            names.append(name.encode("utf-8", "replace").decode())
            plain.append(column := to_column(cells))
            is_mixed = column.type == pa.string() and set(map(type, cells)) - {str, type(None)}
            as_saved.append(to_mixed_column(cells) if is_mixed else column)
        return cls(pa.table(plain, names), lines, problems, pa.table(as_saved, names), layout)

    @property
    def full_layout(self) -> Layout:
        """With its columns, which a parser lists only if it may have left some out."""
        return replace(self.layout, columns=self.layout.columns or tuple(self.table.column_names))

    def with_layout(self, **changes: Any) -> Records:
        return replace(self, layout=replace(self.layout, **changes))

    def with_note(self, note: str) -> Records:
        return self.with_layout(notes=(*self.layout.notes, note))

    def with_column(self, name: str, cells: pa.Array | pa.ChunkedArray) -> Records:
        as_saved = self.as_saved and self.as_saved.append_column(name, cells)
        return replace(self, table=self.table.append_column(name, cells), as_saved=as_saved)

    def with_copies_as_lists(self, name: str) -> Records:
        """The first column of this name gets, in each row, what all of that name hold."""
        places = self.table.schema.get_all_field_indices(name)
        rows = zip(*(as_text(self.table[place]).to_pylist() for place in places), strict=True)
        table = self.table.set_column(places[0], name, pa.array(rows, pa.list_(pa.string())))
        return replace(self, table=table, as_saved=self.as_saved or self.table)

    @classmethod
    def join(cls, parts: Sequence[Records]) -> Self:
        lines: list[int] = []
        problems: dict[int, str] = {}
        for part in parts:
            problems |= {len(lines) + row: problem for row, problem in part.problems.items()}
            lines += part.lines
        as_saved = concatenate([part.as_saved or part.table for part in parts])
        return cls(concatenate([part.table for part in parts]), lines, problems, as_saved)


def check_cells(source: str, rows: int, columns: int, filled: int) -> None:
    if rows * columns > MOST_CELLS:
        advice = "remove any stray cells, or save it as Parquet"
    elif rows * columns > max(_MOST_SPARSE_CELLS, _MOST_CELLS_PER_FILLED * filled):
        advice = "nearly all are empty, so remove the stray cells"
    else:
        return
    raise InputError(f"{source} spans {rows:,} rows and {columns:,} columns, too many cells; {advice}.")


def column_key(name: str) -> str:
    """Column names match whatever their case, width and spacing."""
    key = "".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())
    return key if key.isprintable() else "".join(filter(str.isprintable, key))


def with_distinct_names(table: pa.Table) -> pa.Table:
    """A second column called "note" becomes "note (2)"."""
    taken, uses, names = set(table.column_names), dict[str, int](), []
    if len(taken) == table.num_columns:
        return table
    for name in table.column_names:
        uses[name] = uses.get(name, 0) + 1
        while uses[name] > 1 and f"{name} ({uses[name]})" in taken:
            uses[name] += 1
        names.append(name if uses[name] == 1 else f"{name} ({uses[name]})")
    return table.rename_columns(names)


def concatenate(tables: Sequence[pa.Table]) -> pa.Table:
    """Files may differ in their columns, and in a column's type."""
    tables = [with_distinct_names(table) for table in tables]
    if all(table.schema == tables[0].schema for table in tables):
        return pa.concat_tables(tables)
    parts = [dict(zip(table.column_names, table.columns, strict=True)) for table in tables]
    return pa.table(
        {
            name: common_type(
                [part.get(name, pa.nulls(len(table))) for part, table in zip(parts, tables, strict=True)]
            )
            for name in dict.fromkeys(name for part in parts for name in part)
        }
    )
