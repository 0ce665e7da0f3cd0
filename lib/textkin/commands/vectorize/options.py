"""The options of `vectorize`."""

from textkin.commands.common.options import CorpusOptions
from textkin.stages.config import TextConfig, TfidfConfig


class VectorizeOptions(TfidfConfig, TextConfig, CorpusOptions):
    pass
