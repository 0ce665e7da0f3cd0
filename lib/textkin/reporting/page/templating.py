"""The templates, which escape every value that they are given."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from textkin.reporting.layout import counted, figure
from textkin.reporting.page.content import colour_of


@cache
def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"figure": figure, "counted": counted, "colour": colour_of}
    return environment
