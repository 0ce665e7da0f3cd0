"""Each document's language, so that a cut between languages is not taken for one between topics."""

import numpy as np
import pyarrow.compute as pc

from textkin.arrays import Ints, sum_rows
from textkin.engine.protocol import Engine
from textkin.stages.tokenize import TokenBatch
from textkin.stages.vectorize import WeightedCorpus
from textkin.text.languages import detect_languages

_SCRIPTS = r"^\p{Han}", r"^\p{Latin}", r"^[^\p{Han}\p{Latin}\PL]"
# Clusters' languages are all that matters, and this many documents tell them.
_SAMPLE = 8_000


def sample_languages(engine: Engine, weighted: WeightedCorpus, ordinals: Ints, seed: int) -> Ints:
    """For each of these documents a number that stands for its language, or -1 if it was not looked at."""
    languages = np.full(len(weighted.tokenized.corpus), -1)
    sample = np.random.default_rng(seed).permutation(ordinals)[:_SAMPLE]
    is_sampled = np.bincount(sample, minlength=len(languages)) > 0
    shared = engine.broadcast((weighted.vectorizer.analyzer, is_sampled))

    def detect(batch: TokenBatch) -> tuple[Ints, Ints]:
        analyzer, is_sampled = shared.value
        rows = np.flatnonzero(is_sampled[batch.ordinals])
        tokens = batch.tokens.take(rows)
        kinds = (np.asarray(pc.match_substring_regex(tokens.spellings, script)) for script in _SCRIPTS)
        scripts = np.argmax([sum_rows(kind[tokens.codes], tokens.offsets) for kind in kinds], axis=0)
        spelled = detect_languages(tokens, analyzer.stop_words, analyzer.language)
        return batch.ordinals[rows], np.where(scripts == 0, 0, scripts + len(_SCRIPTS) * spelled)

    for sampled, found in weighted.tokenized.batches.map(detect).collect():
        languages[sampled] = found
    return languages[ordinals]
