"""Finding the terms in a plain list, among the numbers, bullets and remarks that people put around them."""

import re

import pyarrow as pa

from textkin.io.formats.records import Records
from textkin.text.characters import HAN_RANGES

_REMARK = re.compile(r"#+(?:\s|$)")
# One line like these may be a term ("Catch 22", "1. FC Köln"), so each counts only if most lines have it.
_LAYOUTS = [
    re.compile(pattern)
    for pattern in (
        r"(?:\d+(?:\t|[.)]\s|[、）]|[.)](?=[^ -~]))|[-*•]\s)\s*(.+)",  # a number or a bullet
        rf"(.*[{HAN_RANGES}]) +\d+(?: +[a-z]+)?",  # jieba's frequency and part of speech
        r"(.+?)[,;] ?\d+",  # a frequency
        r"(.+?)[,;，；]",
        r'"(.+)"',
    )
]


def split_terms(text: str) -> Records:
    """A column "term". What follows a tab is a frequency or a label."""
    lines = {
        number: line
        for number, line in enumerate(map(str.strip, re.split(r"\r\n?|\n", text)), 1)
        if line and not _REMARK.match(line)
    }
    for layout in _LAYOUTS:
        bare = {number: match[1] for number, line in lines.items() if (match := layout.fullmatch(line))}
        if 2 * len(bare) > len(lines):
            lines |= bare
    # In a list with a line for each, a comma may be part of a term: "2,4-D".
    between = re.compile("[、,;，；]" if len(lines) == 1 else "、")
    found = [
        (number, term.strip())
        for number, line in lines.items()
        for term in between.split(line.partition("\t")[0])
        if term.strip()
    ]
    terms = pa.array([term for _, term in found], pa.string())
    return Records(pa.table({"term": terms}), [number for number, _ in found])
