"""The options of `communities`."""

from textkin.commands.common.options import RunOptions
from textkin.stages.config import EntropyConfig, FileConfig


class CommunitiesOptions(RunOptions, FileConfig, EntropyConfig):
    pass
