"""Text files, whose suffix says nothing of their layout."""

import io
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice, takewhile
from typing import Any

import pyarrow as pa

from textkin.errors import InputError
from textkin.storage.formats import delimited, grid, tagged
from textkin.storage.formats.json_rows import filled_lines, parse_json
from textkin.storage.formats.profile import Profile, spread
from textkin.storage.formats.records import USUAL_NAMES, Layout, Records, Wanted

_SAMPLE_LINES = 2000
_SAMPLE_FOR_LIST = 2**15
_NEARLY_ALL, _MOST_ODD_LINES = 0.95, 4
_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+?)(?:\s*,)?(?:\s+|$)")
_JSON = re.compile(r'\s*+(?=[^\r\n]*[][{},][ \t]*(?:[\r\n]|\Z))(?:\[\s*)?\{\s*"')
_MBOX = re.compile(r"\s*From \S+ .{0,60}\d{4}.{0,20}\n[\w-]+: ")
_MARKS = re.compile(r" ?[_|!#$%*+:~^@=;-]{2,12} ?")  # such as _!_ and |||
# Layouts with no reader here, and what to save them as.
_FOREIGN = {
    re.compile(r"^@\w+\s*\{[^\s,]*,\s*\w+\s*=", re.MULTILINE): ("BibTeX", "export it as RIS or CSV"),
    re.compile(
        r"\A\s*(?:<\?xml|<!doctype|<(\w+)(?:\s[^<>]*)?>[ \r]*\n[\s\S]*^[ \t]*</\1>)", re.I | re.MULTILINE
    ): (
        "XML or HTML",
        "convert it to CSV or JSON",
    ),
    re.compile(r"\A(?:%PDF-|\{\\rtf)"): ("PDF or RTF", "save it as plain text"),
}
_OR_LINES = "or add --format txt to make each line a document"


def parse_lines(text: str) -> Records:
    lines = dict(filled_lines(text))
    table = pa.table({"text": pa.array(lines.values(), pa.string())})
    return Records(table, list(lines), layout=Layout("a text on each line", header="plain"))


def parse_text(text: str, name: str, wanted: Wanted) -> Records:
    """A document on each line, unless the lines clearly follow some other layout."""
    start = text[: delimited.SAMPLE_CHARACTERS]
    if _JSON.match(text):
        return parse_json(text, name, wanted, is_lines=False)
    if _MBOX.match(start):
        from textkin.storage.formats.mail import parse_mbox

        return parse_mbox(text.encode())
    for pattern, (layout, advice) in _FOREIGN.items():
        if pattern.search(start):
            raise InputError(f"{name} is {layout}, which textkin does not read; {advice}, {_OR_LINES}.")
    top = [line.rstrip() for line in io.StringIO(start, newline=None).readlines()[:_SAMPLE_LINES]]
    if not (lines := list(filter(None, top))):
        return parse_lines(text)
    if sum("__label__" in line for line in lines) > len(lines) / 2:
        return _parse_fasttext(text)
    if tagged.is_tagged(top):
        return tagged.parse_records(text, name)
    if table := _parse_table(text, name, wanted, lines):
        return table
    if tagged.is_divided_throughout(top) or tagged.has_fields(top):
        raise InputError(
            f"{name} seems to hold records of several lines; add --format records to read each as a "
            f"document, {_OR_LINES}."
        )
    records = parse_lines(text)
    if tagged.has_dividers(top) or tagged.has_paragraphs(top):
        note = f"Each line of {name} is a document; --format records would make one of each group of lines."
        return records.with_note(note)
    return records


def list_layout(text: str, wanted: Wanted) -> str | None:
    """The layout of a text that is plainly a list of documents, and not one."""
    try:
        records = parse_text(text[:_SAMPLE_FOR_LIST], "", wanted)
    except InputError:
        return None
    layout, names = records.layout, records.table.column_names
    # One document may be a numbered list, or an interview of "Q:" and "A:" lines.
    is_list = layout.label or (layout.header == "named" and layout.text) or {"text", "label"} <= set(names)
    return layout.format if is_list and len(records.table) > 1 else None


def _parse_fasttext(text: str) -> Records:
    lines = dict(filled_lines(text))
    columns: list[tuple[str, list[Any]]] = [
        ("text", [_FASTTEXT_LABEL.sub("", line).strip() for line in lines.values()]),
        ("label", list(map(_FASTTEXT_LABEL.findall, lines.values()))),
    ]
    return Records.from_columns(columns, list(lines), {}, Layout("fastText", header="none"))


def _parse_table(text: str, name: str, wanted: Wanted, lines: Sequence[str]) -> Records | None:
    marks = Counter(mark for line in spread(lines) for mark in dict.fromkeys(_MARKS.findall(line)))
    for mark, count in marks.most_common(1):
        if count >= _NEARLY_ALL * len(spread(lines)):
            text = text.replace(mark, delimited.HIVE_SEPARATOR)
    separator, fit = delimited.find_separator(text, wanted)
    if wanted.header and _has_header(text, separator, fit, wanted):
        return delimited.parse_delimited(text, name, wanted, separator)
    headerless = replace(wanted, header=False)
    if fit.is_even and (not wanted.header or any(map(str.isdecimal, wanted.names))):
        return delimited.parse_delimited(text, name, headerless, separator)
    for separator in delimited.SEPARATORS:
        if _is_common(separator, text[: delimited.SAMPLE_CHARACTERS]) and (
            rows := _labelled_lines(text, separator)
        ):
            return grid.to_records(rows, name, headerless).described(format="delimited text")
    return None


def _is_common(separator: str, text: str) -> bool:
    if separator not in text:
        return False
    lines = [line for _, line in islice(filled_lines(text), _SAMPLE_LINES)]
    lacking = sum(separator not in line for line in lines)
    # A title or a last line may lack it. Prose has commas, so those must be nearly everywhere.
    spare = 0 if separator in ",;" else min(_MOST_ODD_LINES, len(lines) / 4)
    return lacking <= max(spare, (1 - _NEARLY_ALL) * len(lines))


def _has_header(text: str, separator: str, fit: delimited.Fit, wanted: Wanted) -> bool:
    rows = delimited.sample_rows(text, separator)
    if rows and grid.names_found(rows[0][1], set(wanted.names) - USUAL_NAMES):
        return True
    if fit.names > 1 or (fit.names and fit.is_even):
        return True
    if not fit.is_even or delimited.is_punctuation(separator, text):
        return False
    header = grid.find_header(rows, wanted.names)
    return header.end > 0 and not header.is_doubtful and len(rows) > 2 * header.end


def _labelled_lines(text: str, separator: str) -> list[grid.Row]:
    """The lines as rows, if they start or end with ids or classes. The text between may hold separators."""
    if delimited.is_punctuation(separator, text):
        return []
    lines = [(number, line.split(separator)) for number, line in filled_lines(text)]
    sample = [cells for _, cells in spread(lines) if len(cells) > 1]
    if not sample:
        return []
    width = Counter(map(len, sample)).most_common(1)[0][0]
    is_even = separator not in ",;" and all(len(cells) in (1, width) for _, cells in lines)
    before, after = _outer_cells(sample, separator)
    if not before + after:
        # Classes may also stand between texts.
        inner = Profile.of_columns(cells[1:-1] for cells in sample) if is_even else ()
        if not any(column.has_labels and len(column.counts) > 1 for column in inner):
            return []

    def row(cells: list[str]) -> list[str]:
        if len(cells) <= max(before + after, 1):
            return [*[""] * before, separator.join(cells), *[""] * after]
        end = len(cells) - after
        return cells if is_even else [*cells[:before], separator.join(cells[before:end]), *cells[end:]]

    return [(number, tuple(map(_as_cell, row(cells)))) for number, cells in lines]


def _outer_cells(rows: list[list[str]], separator: str) -> tuple[int, int]:
    """How many cells of each row come before its text, and how many after."""

    def leading(columns: list[Profile]) -> list[Profile]:
        return list(takewhile(lambda column: column.is_metadata, columns))

    spare = min(map(len, rows)) - 1
    starts = Profile.of_columns(cells[:spare] for cells in rows)
    ends = Profile.of_columns(cells[::-1][:spare] for cells in rows)
    before = leading(starts)
    # Where texts repeat as classes do, the classes are the shorter.
    if len(before) == spare == 1 and not starts[0].has_codes and starts[0].length > ends[0].length:
        before = [] if ends[0].is_metadata else before
    # A price or a log's time has a comma between its digits.
    if separator == "," and before and all(_splits_number(cells, len(before)) for cells in rows):
        before.pop()
    after = leading(ends[: spare - len(before)])
    fewest = 1 if separator == "\t" else 2  # an indent is no column, nor is a signature
    return (len(before), len(after)) if any(len(c.counts) >= fewest for c in before + after) else (0, 0)


def _splits_number(cells: list[str], place: int) -> bool:
    return cells[place - 1][-1:].isdigit() and cells[place][:1].isdigit()


def _as_cell(cell: str) -> str:
    if cell.startswith('"') and re.fullmatch(r'"(?:[^"]|"")*+"', cell):
        return cell[1:-1].replace('""', '"')
    return "" if cell == r"\N" else cell  # Hive's null
