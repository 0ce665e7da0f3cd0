"""Each document's language: a cut between languages is none between topics, and each has its keywords."""

import numpy as np

from textkin.arrays import Ints
from textkin.commands.cluster.sample import FitSample
from textkin.engine.protocol import Engine
from textkin.text.languages import Names, document_languages
from textkin.text.tokens import Tokens

# Clusters' languages are all that matters to their number, and this many documents tell them.
_SAMPLE = 8_000


def sample_languages(engine: Engine, sample: FitSample, rows: Ints, seed: int) -> Ints:
    """For each of these documents a number that stands for its language, or -1 if it was not looked at."""
    languages = np.full(len(sample), -1)
    chosen = np.sort(np.random.default_rng(seed).permutation(rows)[:_SAMPLE])
    languages[chosen] = np.unique(languages_of(engine, sample, chosen), return_inverse=True)[1]
    return languages[rows]


def languages_of(engine: Engine, sample: FitSample, rows: Ints) -> Names:
    """Of these rows of the sample, which are in order."""
    shared = engine.broadcast(sample.weighted.vectorizer.analyzer)

    def detect(batch: tuple[Ints, Tokens]) -> Names:
        return document_languages(batch[1], shared.value.stop_words, shared.value.language)

    return np.concatenate(sample.tokens(sample.weighted.tokenized.batches, rows).map(detect).collect())
