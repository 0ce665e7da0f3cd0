"""The options of `evaluate`."""

from typing import Any

from textkin.commands.common.options import BaseOptions
from textkin.options import Location, option
from textkin.stages.config import ColumnConfig


class EvaluateOptions(BaseOptions, ColumnConfig):
    truth: Location | Any | None = option(
        None, "a table of ids and their true labels", metavar="FILE", main=True
    )
    json: bool = option(False, "print the scores as JSON", main=True)
