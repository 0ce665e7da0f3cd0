"""The options of `report`."""

from textkin.commands.common.options import PageOptions


class ReportOptions(PageOptions):
    pass
