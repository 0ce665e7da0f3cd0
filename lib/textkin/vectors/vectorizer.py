"""All that turns a text into a vector, as one value that a model can carry."""

from dataclasses import dataclass

from scipy import sparse

from textkin.text.analyzer import Analyzer
from textkin.text.tokenizer import Tokenizer
from textkin.text.tokens import Tokens
from textkin.vectors.counts import count_terms
from textkin.vectors.vocabulary import Vocabulary


@dataclass(frozen=True)
class Vectorizer:
    tokenizer: Tokenizer
    analyzer: Analyzer
    vocabulary: Vocabulary

    def weigh(self, tokens: Tokens) -> sparse.csr_array:
        return self.vocabulary.weigh(count_terms(self.analyzer(tokens)))[1]
