"""Declaring options, and checking the values that users give them.

A command's options are a TypedDict whose fields are `Annotated[type, Option(...)]`. A type is bool, int,
float, str, Location, a Literal or a Sequence of one of these, optionally `| None`.
"""

import difflib
import math
import operator
import os
import re
import types
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from textkin.errors import InputError

Location = str | os.PathLike[str]


@dataclass(frozen=True)
class Option:
    help: str
    default: Any = None
    metavar: str | None = None
    minimum: float | None = None
    maximum: float | None = None
    # For a value with a form of its own. It returns plain data, accepts what it returns, and raises
    # ValueError with what it expected: "a size such as 4g".
    parse: Callable[[Any], Any] | None = None
    main: bool = False  # listed first in --help
    affects_result: bool = True


@dataclass(frozen=True)
class Field:
    """An option, with what its annotation says."""

    name: str
    option: Option
    kind: type
    choices: tuple[str, ...]
    repeatable: bool

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    def check(self, value: Any) -> Any:
        if value is None:
            return self.option.default
        if self.repeatable:
            return [self._check_one(item) for item in (value if isinstance(value, list | tuple) else [value])]
        return self._check_one(value)

    def _check_one(self, value: Any) -> Any:
        try:
            return (self.option.parse or self._convert)(value)
        except ValueError as expected:
            raise InputError(f"{self.flag} must be {expected}, not {value!r}.") from None

    def _convert(self, value: Any) -> Any:
        if self.choices:
            if str(value).lower() not in self.choices:
                raise ValueError(f"one of {', '.join(self.choices)}")
            return str(value).lower()
        if self.kind in (int, float):
            return self._number(value)
        value = os.fspath(value) if isinstance(value, os.PathLike) else value
        if not isinstance(value, self.kind) or value == "":
            raise ValueError("true or false" if self.kind is bool else "a name")
        return value

    def _number(self, value: Any) -> float:
        low, high = self.option.minimum, self.option.maximum
        try:
            number = (
                self.kind(value) if isinstance(value, str) or self.kind is float else operator.index(value)
            )
        except TypeError, ValueError:
            number = math.nan
        in_range = (low is None or number >= low) and (high is None or number <= high)
        if isinstance(value, bool) or not math.isfinite(number) or not in_range:
            bounds = (
                "" if low is None else f" of at least {low}" if high is None else f" from {low} to {high}"
            )
            raise ValueError(("a whole number" if self.kind is int else "a number") + bounds)
        return number


@cache
def fields_of(options: type) -> dict[str, Field]:
    fields = {}
    for name, annotation in get_type_hints(options, include_extras=True).items():
        kind, option = get_args(annotation)
        members = _members(kind)
        sequence = next((member for member in members if get_origin(member) in (Sequence, list)), None)
        kind = _members(get_args(sequence)[0])[0] if sequence else members[0]
        choices = get_args(kind) if get_origin(kind) is Literal else ()
        fields[name] = Field(name, option, str if choices else kind, choices, sequence is not None)
    return fields


def _members(kind: Any) -> tuple[Any, ...]:
    return get_args(kind) if get_origin(kind) in (Union, types.UnionType) else (kind,)


def check_settings(options: type, given: Mapping[str, Any], where: str = "") -> dict[str, Any]:
    """A valid value for every option: the given one, or its default."""
    fields = fields_of(options)
    for name in given:
        if name not in fields:
            raise InputError(f"There is no option {name!r}{where}; the nearest is {nearest(name, fields)!r}.")
    return {name: field.check(given.get(name)) for name, field in fields.items()}


def nearest(name: str, known: Iterable[str]) -> str:
    return difflib.get_close_matches(name, list(known), n=1, cutoff=0)[0]


def parse_size(size: int | str) -> int:
    """Bytes, from a number or from text such as "512m" and "4GB"."""
    found = re.fullmatch(r"(\d+(?:\.\d+)?) ?([kmgt]?)i?b?", str(size).lower())
    if not found or float(found[1]) == 0:
        raise ValueError("a size such as 512m or 4g")
    return int(float(found[1]) * 1024 ** " kmgt".index(found[2] or " "))
