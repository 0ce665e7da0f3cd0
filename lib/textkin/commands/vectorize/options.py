"""The options of `vectorize`."""

from textkin.commands.common.options import CorpusOptions
from textkin.stages.config import SEMANTIC_ONLY_WITH, SemanticConfig, TextConfig, TfidfConfig


class VectorizeOptions(TfidfConfig, TextConfig, CorpusOptions, SemanticConfig):
    ONLY_WITH = SEMANTIC_ONLY_WITH[:1]
