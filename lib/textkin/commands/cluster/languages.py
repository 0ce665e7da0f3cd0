"""Each document's language, so that a cut between languages is not taken for one between topics."""

import numpy as np
import pyarrow.compute as pc

from textkin.arrays import Ints, sum_rows
from textkin.commands.cluster.sample import FitSample
from textkin.engine.protocol import Engine
from textkin.text.languages import detect_languages
from textkin.text.tokens import Tokens

_SCRIPTS = r"^\p{Han}", r"^\p{Latin}", r"^[^\p{Han}\p{Latin}\PL]"
# Clusters' languages are all that matters, and this many documents tell them.
_SAMPLE = 8_000


def sample_languages(engine: Engine, sample: FitSample, rows: Ints, seed: int) -> Ints:
    """For each of these documents a number that stands for its language, or -1 if it was not looked at."""
    languages = np.full(len(sample), -1)
    chosen = np.sort(np.random.default_rng(seed).permutation(rows)[:_SAMPLE])
    shared = engine.broadcast(sample.weighted.vectorizer.analyzer)

    def detect(batch: tuple[Ints, Tokens]) -> tuple[Ints, Ints]:
        (rows, tokens), analyzer = batch, shared.value
        kinds = (np.asarray(pc.match_substring_regex(tokens.spellings, script)) for script in _SCRIPTS)
        scripts = np.argmax([sum_rows(kind[tokens.codes], tokens.offsets) for kind in kinds], axis=0)
        spelled = detect_languages(tokens, analyzer.stop_words, analyzer.language)
        return rows, np.where(scripts == 0, 0, scripts + len(_SCRIPTS) * spelled)

    for looked_at, found in sample.tokens(sample.weighted.tokenized.batches, chosen).map(detect).collect():
        languages[looked_at] = found
    return languages[rows]
