"""Reading a list of terms: one a line, a table's column, or the result of `terms`."""

from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa

from textkin.errors import InputError
from textkin.io.address import Address
from textkin.io.columns import Columns, listed
from textkin.io.decoding import decode
from textkin.io.formats import grid
from textkin.io.formats.cells import to_column
from textkin.io.formats.delimited import parse_delimited
from textkin.io.formats.records import ColumnRequest, Layout, Records, column_key
from textkin.io.rows import to_rows
from textkin.io.splits import numbered
from textkin.io.tables import ANY_TEXT, WORKBOOKS, Reading, format_of, read_records
from textkin.io.terms.lines import split_terms

_USUAL_COLUMNS = (
    *("term", "text", "terms", "word", "words", "keyword", "keywords"),
    *("terme", "termes", "mot", "mots", "术语", "词语", "词", "关键词"),
)
# For `Columns.or_remembered`: a table of labelled terms may call its ids "term".
LABELLED_TERMS = Columns(id="term")
LONGEST_TERM = 200
MOST_TERMS = 300_000


class TermRows(NamedTuple):
    """One file's or table's part of a list."""

    rows: pa.Table  # (id, source, reason), where a term is its own id
    layout: Layout
    column: str | None


@dataclass(frozen=True)
class TermList:
    terms: list[str]  # distinct, in id order
    rows: pa.Table  # id, source and reason for each row of the input

    @classmethod
    def join(cls, parts: list[pa.Table]) -> TermList:
        if sum(map(len, parts)) > MOST_TERMS:
            raise InputError(
                f"The input has more than {MOST_TERMS:,} terms; keep the best, or split it by field."
            )
        rows, seen = [row for part in parts for row in part.to_pylist()], set()
        for row in (row for row in rows if not row["reason"]):
            if len(row["id"]) > LONGEST_TERM:
                row["reason"] = f"it is longer than {LONGEST_TERM} characters"
            elif row["id"] in seen:
                row["reason"] = "it repeats another row's term"
            else:
                seen.add(row["id"])
        if not seen:
            raise InputError(
                "The input has no terms; give one on each line, or the result of `textkin terms`."
            )
        return cls(sorted(seen), pa.Table.from_pylist(rows, parts[0].schema))


def terms_in_file(address: Address, column: str | None, reading: Reading) -> TermRows:
    request = ColumnRequest([column] if column else _USUAL_COLUMNS, header=reading.header)
    if (format_ := format_of(address, reading.format)) not in (None, ANY_TEXT, "txt"):
        records = read_records(address, reading, request)
    else:
        text, encoding = decode(address, reading.encoding)
        first = text.lstrip().partition("\n")[0].split("\t")
        is_named = reading.header and grid.names_found(first, request.names)
        if format_ == "txt" or not (column or (len(first) > 1 and is_named)):
            records = split_terms(text).with_layout(
                format="a list of terms", encoding=encoding, header="none"
            )
            return terms_in_table(records, column, str(address))._replace(column=None)
        records = parse_delimited(text, str(address), request).with_layout(encoding=encoding)
    table = records.table
    may_lack_header = format_ in ("csv", "tsv", *WORKBOOKS) and records.layout.header != "none"
    if may_lack_header and table.num_columns == 1 and not (column or _usual_column(table)):
        with_first = pa.table({"term": to_column([*table.column_names, *table[0].to_pylist()])})
        problems = {row + 1: problem for row, problem in records.problems.items()}
        lines = [min(records.lines, default=2) - 1, *records.lines]
        records = Records(with_first, lines, problems, layout=records.layout)
        return terms_in_table(records, None, str(address))._replace(column=None)
    return terms_in_table(records, column, str(address))


def terms_in_table(records: Records, column: str | None, name: str) -> TermRows:
    table = records.table
    if not table:
        empty = pa.table(dict.fromkeys(("id", "source", "reason"), pa.array([], pa.string())))
        return TermRows(empty, records.layout, None)
    column = column or _usual_column(table) or (table.column_names[0] if table.num_columns == 1 else None)
    if not column:
        raise InputError(
            f"{name} has no column 'term' or 'text'; add a header row or --no-header, "
            f"or give --text-column one of: {listed(table.column_names)}."
        )
    records, found = Columns(text=(column,)).find_in_records(records, name)
    column = found.text[0]
    sources = numbered(f"{name}:", records.lines or range(1, len(table) + 1))
    batches = to_rows(records, Columns(id=column, needs_text=False), sources, sources)
    rows = pa.concat_tables(batch.metadata.select(["id", "source", "reason"]) for batch in batches)
    return TermRows(rows, records.layout, column)


def _usual_column(table: pa.Table) -> str | None:
    names = {column_key(name): name for name in table.column_names}
    return next((names[usual] for usual in _USUAL_COLUMNS if usual in names), None)
