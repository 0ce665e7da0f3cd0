"""The first line of a summary, which says what was read."""

from collections.abc import Mapping, Sequence
from typing import Any

from textkin.reporting.layout import counted, printable

_MOST_NAMES, _LONGEST_NAME = 4, 40


def describe_input(found: Mapping[str, Any]) -> str:
    form = [" and ".join(found["formats"]), " and ".join(found["encodings"])]
    if found["sheets"]:
        form.append(f"sheet {_some(found['sheets'])}")
    roles = ", ".join(f"{role} from {_some(names)}" for role, names in found["columns"].items() if names)
    sentence = f"Read {counted(found['rows'], 'row')} ({', '.join(filter(None, form))})"
    return printable(f"{sentence}: {roles}." if roles else f"{sentence}.")


def _some(names: Sequence[str]) -> str:
    shown = [name if len(name) <= _LONGEST_NAME else f"{name[:_LONGEST_NAME]}..." for name in names]
    more = [f"{len(names) - _MOST_NAMES:,} more"] if len(names) > _MOST_NAMES else []
    return " and ".join([*map(repr, shown[:_MOST_NAMES]), *more])
