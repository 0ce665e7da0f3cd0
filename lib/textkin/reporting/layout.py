"""The parts that every printed summary is made of."""

import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

from textkin.runs.run import Run


class Percent(float):
    """A share that is shown as a percentage."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def printable(text: str) -> str:
    """Users' text on one line, with nothing that a terminal would obey."""
    return "".join(" " if unicodedata.category(character)[0] == "C" else character for character in text)


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)


def figure(value: Any, missing: str = "–") -> str:
    if isinstance(value, Percent):
        return f"{value:.1%}"
    if isinstance(value, int | float):
        return f"{value:,}" if isinstance(value, int) else f"{value:.3f}"
    return missing if value is None else str(value)


def aligned(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Columns that line up, Chinese included, with numbers to the right."""
    rows = list(rows)
    numeric = [any(isinstance(row[column], int | float) for row in rows) for column in range(len(header))]
    lines = [[printable(figure(cell, missing="-")) for cell in row] for row in [header, *rows]]
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]

    def padded(cell: str, width: int, right: bool) -> str:
        padding = " " * (width - _width(cell))
        return padding + cell if right else cell + padding

    return "\n".join("  ".join(map(padded, line, widths, numeric, strict=True)).rstrip() for line in lines)


def framed(run: Run, *paragraphs: str) -> str:
    """A command's own paragraphs, then what the job noted and where the run is."""
    output = run.settings.get("output")
    place = f"Saved in {run.folder.address}." if output else "Nothing was saved; add -o RUN to keep the run."
    return "\n\n".join([*filter(None, paragraphs), "\n".join(map(printable, [*run.notes, place]))])
