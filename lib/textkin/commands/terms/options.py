"""The options of `terms`."""

from textkin.commands.common.options import CorpusOptions
from textkin.options import option
from textkin.stages.config import TextConfig


class TermsOptions(TextConfig, CorpusOptions):
    top: int = option(100, "how many terms to find for each label or cluster", "N", 1, 100_000, main=True)
    max_words: int = option(3, "the most words in a compound term", "N", 1, 8, main=True)
