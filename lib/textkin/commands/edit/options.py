"""The options of `edit`."""

import re
from collections.abc import Mapping, Sequence
from typing import Any
from unicodedata import category

from textkin.commands.common.options import RunOptions
from textkin.options import option

_LONGEST_NAME = 200


def _ids(value: Any) -> str:
    text = ",".join(map(str, value)) if isinstance(value, list | tuple | set) else str(value)
    if not re.fullmatch(r" *-?\d{1,9}(?:[ ,，+]+-?\d{1,9})*[ ,]*", text):
        raise ValueError("the ids of topics, as in 3 or 3,7")
    return ",".join(re.findall(r"-?\d+", text))


def _new_name(value: Any) -> str:
    found = re.fullmatch(r" *(-?\d{1,9}) *[=＝]\s*(\S.*)", str(value), re.DOTALL)
    name = " ".join(found[2].split()) if found else ""
    if not found or len(name) > _LONGEST_NAME or any(category(each) in ("Cc", "Cs") for each in name):
        raise ValueError(f'an id and a name of up to {_LONGEST_NAME} characters, as in "3=Late delivery"')
    return f"{found[1]}={name}"


class EditOptions(RunOptions):
    merge: str | Sequence[str | int | Sequence[int]] = option(
        (), "join these topics into one, which takes the lowest id", "ID,ID", parse=_ids, main=True
    )
    split: int | str | Sequence[int | str] = option(
        (), "cut this topic in two; the larger part keeps the id", "ID", parse=_ids, main=True
    )
    rename: str | Mapping[int, str] | Sequence[str] = option(
        (), "give a topic your own name", "ID=NAME", parse=_new_name, main=True
    )
    drop: int | str | Sequence[int | str] = option(
        (), "put this topic's documents in none", "ID", parse=_ids, main=True
    )

    keep: Sequence[str] = option(
        (), "input columns to carry into the export", "COLUMN|all", affects_result=False
    )

    WITHOUT = ("previous",)


def as_typed(keywords: dict[str, Any]) -> dict[str, Any]:
    """Python's callers may also give `merge=[3, 7]` and `rename={3: "Late delivery"}`."""
    typed = dict(keywords)
    for name in ("merge", "split", "drop"):
        if isinstance(value := typed.get(name), range | set) or hasattr(value, "tolist"):
            typed[name] = sorted(value) if isinstance(value, range | set) else value.tolist()  # type: ignore[union-attr]
    merge, rename = typed.get("merge"), typed.get("rename")
    if (
        isinstance(merge, list | tuple)
        and merge
        and not any(isinstance(each, str | list | tuple | set) for each in merge)
    ):
        typed["merge"] = [merge]
    if isinstance(rename, Mapping):
        typed["rename"] = [f"{cluster}={name or ''}" for cluster, name in rename.items()]
    return typed
