"""Declaring options, and checking the values that users give them.

Options are the fields of a `Config`, each made by `option`. A flag, TOML key, keyword, Spark Param, help
text and check all derive from that one line. A type is bool, int, float, str, Location, a Literal or a
Sequence of one of these, optionally `| None`.
"""

import dataclasses
import difflib
import math
import operator
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple, Self, Union, dataclass_transform, get_args, get_origin

from textkin.errors import InputError

Location = str | os.PathLike[str]


@dataclass(frozen=True)
class Option:
    default: Any
    help: str
    metavar: str | None = None
    minimum: float | None = None
    maximum: float | None = None
    # For a value with a form of its own. It returns plain data, accepts what it returns, and raises
    # ValueError with what it expected: "a size such as 4g".
    parse: Callable[[Any], Any] | None = None
    main: bool = False  # listed first in --help
    affects_result: bool = True


def option[Value](default: Value, *description: Any, **details: Any) -> Value:
    """A field of a `Config`. The arguments are `Option`'s."""
    return dataclasses.field(default=default, metadata={"option": Option(default, *description, **details)})


class OnlyWith(NamedTuple):
    """These options have an effect only where the option `choice` has one of `values`."""

    names: Sequence[str]
    choice: str
    values: Sequence[str | bool | None]


@dataclass_transform(frozen_default=True, kw_only_default=True)
@dataclass(frozen=True, eq=False)
class Config:
    """A frozen group of options. A command's options inherit the configs of the stages that it runs."""

    FIELDS: ClassVar[dict[str, Field]]
    ONLY_WITH: ClassVar[Sequence[OnlyWith]] = ()
    # Values of two options that do not go together, where other values of each do.
    CLASHES: ClassVar[Sequence[Mapping[str, Sequence[str]]]] = ()
    # Inherited options that users cannot give here.
    WITHOUT: ClassVar[Sequence[str]] = ()

    def __init_subclass__(cls) -> None:
        dataclass(cls, frozen=True, kw_only=True, eq=False, repr=False)
        cls.FIELDS = {
            declared.name: _describe(declared)
            for declared in dataclasses.fields(cls)
            if declared.name not in cls.WITHOUT
        }

    @classmethod
    def checked(cls, given: Mapping[str, Any], where: str = "") -> Self:
        """From what a user gave."""
        fields = cls.FIELDS
        for name in given:
            if name not in fields:
                raise InputError(
                    f"There is no option {name!r}{where}; the nearest is {nearest(name, fields)!r}."
                )
        return cls(**{name: fields[name].check(value) for name, value in given.items()})

    @classmethod
    def of(cls, settings: Config | Mapping[str, Any]) -> Self:
        """From other options, or a stored run's settings. What those lack keeps its default."""
        values = vars(settings) if isinstance(settings, Config) else settings
        return cls(**{name: values[name] for name in cls.FIELDS if values.get(name) is not None})

    def without_effect(self, choice: str | None = None) -> Iterator[tuple[Field, OnlyWith]]:
        """The options that were set, but that this choice, or any, leaves no use for."""
        for rule in self.ONLY_WITH:
            if choice in (None, rule.choice) and getattr(self, rule.choice) not in rule.values:
                fields = (self.FIELDS[name] for name in rule.names)
                yield from ((each, rule) for each in fields if not each.is_default(getattr(self, each.name)))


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

    @property
    def accepts(self) -> set[str]:
        """What its help says that it takes, such as FILE and none."""
        return set((self.option.metavar or "").split("|"))

    def is_default(self, value: Any) -> bool:
        if self.option.default is None:  # the value may be a table, which cannot be compared
            return value is None
        return value in (None, [], self.option.default, self.check(self.option.default))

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


def _describe(declared: dataclasses.Field[Any]) -> Field:
    members = _members(declared.type)
    sequence = next((member for member in members if get_origin(member) is Sequence), None)
    kind = _members(get_args(sequence)[0])[0] if sequence else members[0]
    choices = get_args(kind) if get_origin(kind) is Literal else ()
    return Field(
        declared.name, declared.metadata["option"], str if choices else kind, choices, bool(sequence)
    )


def _members(kind: Any) -> tuple[Any, ...]:
    return get_args(kind) if get_origin(kind) is Union else (kind,)


def as_list(locations: Location | Sequence[Location]) -> list[str]:
    """The value of a repeatable option, whose type also allows a caller a single one."""
    return [
        os.fspath(each) for each in ([locations] if isinstance(locations, str | os.PathLike) else locations)
    ]


def nearest(name: str, known: Iterable[str]) -> str:
    return difflib.get_close_matches(name, list(known), n=1, cutoff=0)[0]


def parse_size(size: int | str) -> int:
    """Bytes, from a number or from text such as "512m" and "4GB"."""
    found = re.fullmatch(r"(\d+(?:\.\d+)?) ?([kmgt]?)i?b?", str(size).lower())
    if not found or float(found[1]) == 0:
        raise ValueError("a size such as 512m or 4g")
    return int(float(found[1]) * 1024 ** " kmgt".index(found[2] or " "))
