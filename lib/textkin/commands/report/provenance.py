"""What the page says of the run itself. The folders on the way to a file are no business of its reader."""

import re
from collections import Counter
from collections.abc import Callable
from typing import Any

from textkin.commands.report.sections import command_of
from textkin.runs.run import Run

_MOST_REJECTS, _MOST_REASONS = 100, 5
# The values of these options are no paths, whatever slashes they hold.
_VERBATIM = ("NAME", "SQL", "COLUMN|all")
# What a system's own message says of a file: "Failed to open '/home/me/a.txt'".
_QUOTED_FOLDER = r"(?<=')/[^']*/"


def provenance(run: Run) -> dict[str, Any]:
    """`options` are those that shaped the result and are not at their defaults."""
    inputs = [name for name in run.manifest["inputs"] if not name.startswith("<")]
    options, paths = [], list(inputs)
    for name, field in command_of(run).options.FIELDS.items():
        values = _listed(run.settings.get(name))
        may_be_path = field.option.metavar not in _VERBATIM
        paths += values if may_be_path else []
        if field.option.affects_result and values not in ([], _listed(field.option.default)):
            shown = map(_file_name, values) if may_be_path else values
            options.append((name.replace("_", " "), ", ".join(shown)))

    shorten = _without_folders(paths)
    rejects = run.table("rejects") if "rejects" in run.tables else None
    reasons = Counter(rejects["reason"].to_pylist() if rejects else [])
    return {
        "inputs": list(map(_file_name, inputs)),
        "options": options,
        "notes": list(map(shorten, run.notes)),
        "reject_count": reasons.total(),
        "reasons": [(shorten(reason), count) for reason, count in reasons.most_common(_MOST_REASONS)],
        "rejects": [
            row | {"source": shorten(row["source"]), "reason": shorten(row["reason"])}
            for row in (rejects[:_MOST_REJECTS].to_pylist() if rejects else [])
        ],
    }


def _listed(value: Any) -> list[str]:
    return [str(each) for each in (value if isinstance(value, list | tuple) else [value]) if each is not None]


def _file_name(path: str) -> str:
    return re.split(r"[/\\]", path.rstrip("/\\"))[-1]


def _without_folders(paths: list[str]) -> Callable[[str], str]:
    """Removes from a message what leads to any of these files, or to the first wildcard of a pattern."""
    ends = (end for path in paths for end in (path, re.sub(r"[*?[].*", "*", path)))
    folders = {end.rstrip("/\\").removesuffix(_file_name(end)) for end in ends} - {""}
    known = (rf"(?<![^\s(']){re.escape(folder)}" for folder in sorted(folders, key=len, reverse=True))
    pattern = re.compile("|".join([*known, _QUOTED_FOLDER]))
    return lambda message: pattern.sub("", message)
