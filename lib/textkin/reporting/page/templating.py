"""The templates, which escape every value that they are given."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context

from textkin.reporting.layout import counted, figure
from textkin.reporting.page.colours import colour_of


@pass_context
def _group_colour(context: Context, place: int) -> str:
    return context["content"].colours[place]


def _percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.001 else f"{share:.{1 if 0 < share < 0.0995 else 0}%}"


@cache
def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "figure": figure,
        "counted": counted,
        "percent": _percent,
        "colour": _group_colour,
        "theme_colour": colour_of,
    }
    return environment
