"""The options of `explain`."""

from textkin.commands.common.options import BaseOptions
from textkin.options import option


class ExplainOptions(BaseOptions):
    top: int = option(20, "how many parts to list before summing the rest", "N", minimum=1, main=True)
    json: bool = option(False, "print every part as JSON", main=True)
