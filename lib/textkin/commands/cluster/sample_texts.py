"""The words of the documents that clusters were fitted on, from a job's stages or from a stored run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from textkin.arrays import Ints, find_in
from textkin.clustering.keywords import sum_vectors
from textkin.engine.protocol import Broadcast, Dataset, Engine
from textkin.engine.sums import sum_arrays
from textkin.stages.blocks import FeatureBatch
from textkin.stages.stored_tokens import StoredTokens
from textkin.text.languages import Names, document_languages
from textkin.vectors.vectorizer import Vectorizer


@dataclass(frozen=True)
class SampleTexts:
    """A document's *row* is its place in the sample."""

    engine: Engine
    ordinals: Ints  # of each row
    vectorizer: Vectorizer
    vectors: Dataset[FeatureBatch]  # TF-IDF, by row
    stored: Dataset[Any]  # the whole corpus's ordinals, tokens and excerpts, boilerplate included
    spanned_languages: Sequence[str]  # those that one topic may have together, if there are several

    def sum_vectors(self, members: sparse.csr_array) -> sparse.csr_array:
        """Groups x terms, from groups x rows."""
        shared = self.engine.broadcast(members.T.tocsr())
        return sum_arrays(
            self.vectors.map(lambda batch: sum_vectors(shared.value[batch.ordinals], batch.features))
        )

    def tokens(self, rows: Ints) -> Dataset[StoredTokens]:
        """Of these rows, which are in order, without boilerplate. Their `ordinals` are the rows."""
        shared = self.engine.broadcast((rows, self.ordinals[rows], self.vectorizer.tokenizer))

        def select(batch: Any) -> Iterator[StoredTokens]:
            rows, ordinals, tokenizer = shared.value
            found, places = find_in(ordinals, batch.ordinals)
            if len(found):
                tokens = batch.tokens.take(found)
                tokens = tokens if tokenizer.pretokenized else tokenizer.boilerplate.strip(tokens)
                yield StoredTokens(rows[places], tokens, batch.excerpts.take(found))

        return self.stored.flat_map(select)

    def languages(self, rows: Ints) -> Names:
        """Of these rows, which are in order."""
        shared = self.engine.broadcast(self.vectorizer.analyzer)

        def detect(batch: StoredTokens) -> Names:
            return document_languages(batch.tokens, shared.value.stop_words, shared.value.language)

        return np.concatenate(self.tokens(rows).map(detect).collect())


def select_rows(batches: Dataset[Any], matrix: str, ordinals: Broadcast[Ints]) -> Dataset[FeatureBatch]:
    """The batches' attribute of this name for the sample alone, by row. The result is persisted."""

    def select(batch: Any) -> Iterator[FeatureBatch]:
        rows, places = find_in(ordinals.value, batch.ordinals)
        if len(rows):
            features = getattr(batch, matrix)
            yield FeatureBatch(places, features if len(rows) == len(batch.ordinals) else features[rows])

    return batches.flat_map(select).persist()
