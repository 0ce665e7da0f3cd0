"""Showing a command's options to notebooks and `help`, which unlike type checkers cannot read `Unpack`."""

import inspect
from typing import Any

from textkin.commands import Command
from textkin.options import fields_of


def with_keywords(command: Command) -> Any:
    """The command's function, with each option in its signature and its docstring."""
    function = command.function
    if hasattr(function, "__signature__"):
        return function
    fields = sorted(fields_of(command.options).values(), key=lambda field: not field.option.main)
    signature = inspect.signature(function)
    *arguments, _ = signature.parameters.values()
    keywords = [
        inspect.Parameter(field.name, inspect.Parameter.KEYWORD_ONLY, default=field.option.default)
        for field in fields
    ]
    function.__signature__ = signature.replace(parameters=[*arguments, *keywords])
    lines = [f"{inspect.getdoc(function)}\n\nOptions:"]
    for field in fields:
        choices = f" ({', '.join(field.choices)})" if field.choices else ""
        # The help of a switch that is on by default says what turning it off does.
        name = f"{field.name}=False" if field.option.default is True else field.name
        lines.append(f"    {name}: {field.option.help}{choices}")
    function.__doc__ = "\n".join(lines)
    return function
