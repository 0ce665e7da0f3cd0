"""Text files, whose suffix says nothing of their layout."""

import io
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from textkin.errors import InputError
from textkin.io.formats import delimited, grid, tagged
from textkin.io.formats.json_rows import filled_lines, parse_json
from textkin.io.formats.labelled_lines import NEARLY_ALL, SAMPLE_LINES, labelled_rows
from textkin.io.formats.profile import even_sample
from textkin.io.formats.records import USUAL_NAMES, ColumnRequest, Layout, Records

_SAMPLE_FOR_LIST = 2**15
_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+?)(?:\s*,)?(?:\s+|$)")
_JSON = re.compile(r'\s*+(?=[^\r\n]*[][{},][ \t]*(?:[\r\n]|\Z))(?:\[\s*)?\{\s*"')
_MBOX = re.compile(r"\s*From \S+ .{0,60}\d{4}.{0,20}\n[\w-]+: ")
_MARKS = re.compile(r" ?[_|!#$%*+:~^@=;-]{2,12} ?")  # such as _!_ and |||
_XML = r"(?im)\A\s*(?:<\?xml|<!doctype|<(\w+)(?:\s[^<>]*)?>[ \r]*\n[\s\S]*^[ \t]*</\1>)"
# Layouts with no reader here, and what to save them as.
_FOREIGN = {
    r"(?m)^@\w+\s*\{[^\s,]*,\s*\w+\s*=": ("BibTeX", "export it as RIS or CSV"),
    _XML: ("XML or HTML", "convert it to CSV or JSON"),
    r"\A(?:%PDF-|\{\\rtf)": ("PDF or RTF", "save it as plain text"),
}
_OR_LINES = "or add --format txt to make each line a document"


def parse_lines(text: str) -> Records:
    lines = dict(filled_lines(text))
    table = pa.table({"text": pa.array(lines.values(), pa.string())})
    return Records(table, list(lines), layout=Layout("a text on each line", header="plain"))


def parse_text(text: str, name: str, request: ColumnRequest) -> Records:
    """A document on each line, unless the lines clearly follow some other layout."""
    start = text[: delimited.SAMPLE_CHARACTERS]
    if _JSON.match(text):
        return parse_json(text, name, request, is_lines=False)
    if _MBOX.match(start):
        from textkin.io.formats.mail import parse_mbox

        return parse_mbox(text.encode())
    for pattern, (layout, advice) in _FOREIGN.items():
        if re.search(pattern, start):
            raise InputError(f"{name} is {layout}, which textkin does not read; {advice}, {_OR_LINES}.")
    top = [line.rstrip() for line in io.StringIO(start, newline=None).readlines()[:SAMPLE_LINES]]
    if not (lines := list(filter(None, top))):
        return parse_lines(text)
    if sum("__label__" in line for line in lines) > len(lines) / 2:
        return _parse_fasttext(text)
    if tagged.is_tagged(top):
        return tagged.parse_records(text, name)
    if table := _parse_table(text, name, request, lines):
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


def list_layout(text: str, request: ColumnRequest) -> str | None:
    """The layout of a text that is plainly a list of documents, and not one."""
    try:
        records = parse_text(text[:_SAMPLE_FOR_LIST], "", request)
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


def _parse_table(text: str, name: str, request: ColumnRequest, lines: Sequence[str]) -> Records | None:
    marks = Counter(mark for line in even_sample(lines) for mark in dict.fromkeys(_MARKS.findall(line)))
    for mark, count in marks.most_common(1):
        if count >= NEARLY_ALL * len(even_sample(lines)):
            text = text.replace(mark, delimited.HIVE_SEPARATOR)
    separator, fit = delimited.find_separator(text, request)
    if request.header and _has_header(text, separator, fit, request):
        return delimited.parse_delimited(text, name, request, separator)
    headerless = replace(request, header=False)
    if fit.is_even and (not request.header or any(map(str.isdecimal, request.names))):
        return delimited.parse_delimited(text, name, headerless, separator)
    if rows := labelled_rows(text):
        return grid.to_records(rows, name, headerless).with_layout(format="delimited text")
    return None


def _has_header(text: str, separator: str, fit: delimited.SeparatorFit, request: ColumnRequest) -> bool:
    rows = delimited.sample_rows(text, separator)
    if rows and grid.names_found(rows[0][1], set(request.names) - USUAL_NAMES):
        return True
    if fit.names > 1 or (fit.names and fit.is_even):
        return True
    if not fit.is_even or delimited.is_punctuation(separator, text):
        return False
    header = grid.find_header(rows, request.names)
    return header.end > 0 and not header.is_doubtful and len(rows) > 2 * header.end
