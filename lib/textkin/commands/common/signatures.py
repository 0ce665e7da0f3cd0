"""Showing a command's options as its function's keywords, to type checkers, editors, notebooks and `help`."""

import inspect
from collections.abc import Callable
from typing import Any, Protocol, cast, overload

from textkin.options import Config


class Function[**Options, Result](Protocol):
    """A ParamSpec cannot follow `*documents`, so each usual number of arguments has an overload."""

    @overload
    def __call__(self, *args: Options.args, **options: Options.kwargs) -> Result: ...
    @overload
    def __call__(self, a: Any, /, *args: Options.args, **options: Options.kwargs) -> Result: ...
    @overload
    def __call__(self, a: Any, b: Any, /, *args: Options.args, **options: Options.kwargs) -> Result: ...
    @overload
    def __call__(
        self, a: Any, b: Any, c: Any, /, *args: Options.args, **options: Options.kwargs
    ) -> Result: ...
    @overload
    def __call__(self, a: Any, b: Any, c: Any, d: Any, /, *more: Any, **options: Any) -> Result: ...


def takes[**Options, Result](
    options: Callable[Options, Config],
) -> Callable[[Callable[..., Result]], Function[Options, Result]]:
    """Puts each option in the signature and the docstring of a function that ends in `**keywords`."""
    fields = sorted(cast(type[Config], options).FIELDS.values(), key=lambda field: not field.option.main)

    def document(function: Any) -> Function[Options, Result]:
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

    return document
