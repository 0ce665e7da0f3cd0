"""Cutting the text of an edge list into cells. It may have millions of lines, so Arrow does the work."""

import csv
import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textkin.arrays import Ints

_CHUNK_CHARACTERS = 2**23
_SAMPLE_LINES = 200
# "#python" is a vertex; "# a remark" is not.
_SKIPPED = r"^(?:[#%]+(?: |$)|%%|[\s,;\x00]*$)"
# Matrix Market's remarks and its line of sizes.
_MATRIX_PREAMBLE = re.compile(r"\A%%MatrixMarket.*\n(?:%.*\n)*.*")
# NetworkX ends each line with a Python dict.
_ATTRIBUTES = r"([ \t,;])\{(?:(?:'.*)?'weight': ([^,}]+).*|'.*|)\}$"


def split_lines(text: str) -> Iterator[tuple[pa.ListArray, Ints]]:
    """Rows of cells and their line numbers, a chunk at a time, without remarks and empty lines."""
    text = re.sub(r"\r\n?", "\n", text)
    text = _MATRIX_PREAMBLE.sub(lambda found: "\n" * found[0].count("\n"), text)
    start, first_line, separator = 0, 1, None
    while start < len(text):
        end = text.find("\n", start + _CHUNK_CHARACTERS)
        chunk = text[start : end if end >= 0 else None]
        lines = pc.utf8_trim(pc.split_pattern(pa.array([chunk]), "\n").flatten(), " ")
        if "}" in chunk:
            lines = pc.replace_substring_regex(lines, _ATTRIBUTES, r"\1\2")
        kept = np.flatnonzero(pc.invert(pc.match_substring_regex(lines, _SKIPPED)))
        if len(kept):
            separator = separator or _find_separator(lines.take(kept[:_SAMPLE_LINES]).to_pylist())
            yield _split(lines.take(kept), separator, '"' in chunk), kept + first_line
        start, first_line = start + len(chunk) + 1, first_line + len(lines)


def _find_separator(lines: list[str]) -> str:
    """A semicolon goes before a comma, which beside it is a decimal mark."""
    bare = [re.sub(r'"[^"]*"', "", line) for line in lines]
    return next((mark for mark in "\t;,|，" if 2 * sum(mark in line for line in bare) > len(bare)), " ")


def _split(lines: pa.Array, separator: str, has_quotes: bool) -> pa.ListArray:
    lines = pc.utf8_rtrim(lines, f"{separator} \t")
    if has_quotes:
        rows = (
            next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines.to_pylist()
        )
        return pa.array(rows, pa.list_(pa.string()))
    return pc.utf8_split_whitespace(lines) if separator == " " else pc.split_pattern(lines, separator)
