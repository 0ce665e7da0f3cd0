"""Which sentence model a job uses, and getting it to the tasks."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textkin.arrays import find_in
from textkin.engine.protocol import Engine
from textkin.io.encoders import ENGLISH, MULTILINGUAL, check_defaults_in_reach, files_of, find_encoder
from textkin.semantic.encoder import Encoder
from textkin.stages.config import SemanticConfig
from textkin.stages.context import Context
from textkin.stages.read.corpus import Corpus, TextBatch
from textkin.stages.survey import lowest_hashes
from textkin.text.languages import language_shares, main_languages, stop_words_of, survey_languages
from textkin.text.tokenizer import Tokenizer

_SAMPLED_TEXTS, _SAMPLED_CHARACTERS = 2_000, 2_000


class EncoderChoice:
    """Making one checks all that can be checked before the input is read."""

    def __init__(self, context: Context, config: SemanticConfig, quiet: bool) -> None:
        self._context, self._quiet, self._is_wanted = context, quiet, config.is_semantic
        self._named = find_encoder(os.fspath(config.encoder), quiet=quiet) if config.encoder else None
        if self._is_wanted and not self._named:
            check_defaults_in_reach()

    def choose(self, *inputs: Corpus | pa.StringArray | None) -> Encoder | None:
        """The one that was named, or the default for the inputs' languages."""
        if not self._is_wanted:
            return None
        return self._named or find_encoder(self._default(inputs), quiet=self._quiet)

    def _default(self, inputs: Sequence[Corpus | pa.StringArray | None]) -> str:
        previous = self._context.run.previous
        # A corpus near the line would otherwise be embedded anew whenever it crossed it.
        if (
            previous
            and not previous.settings.get("encoder")
            and previous.metrics.get("encoder", {}).get("name") == MULTILINGUAL
        ):
            return MULTILINGUAL
        samples = (
            _sample_texts(self._context.engine, each) if isinstance(each, Corpus) else each
            for each in inputs
            if each
        )
        return ENGLISH if all(map(_is_english, samples)) else MULTILINGUAL


def _sample_texts(engine: Engine, corpus: Corpus) -> pa.StringArray:
    """How some of the distinct texts begin."""
    wanted = engine.broadcast(np.sort(lowest_hashes(corpus, _SAMPLED_TEXTS)))

    def draw(batch: TextBatch) -> list[str]:
        texts = batch.texts.take(find_in(wanted.value, batch.ordinals)[0])
        return pc.utf8_slice_codeunits(texts, 0, _SAMPLED_CHARACTERS).to_pylist()

    return pa.array([text for texts in corpus.batches.map(draw).collect() for text in texts], pa.string())


def _is_english(texts: pa.StringArray) -> bool:
    tokens = Tokenizer()(texts)
    languages = survey_languages(tokens)
    return set(main_languages(language_shares(tokens, stop_words_of(languages), languages[0]))) <= {"en"}


def for_tasks(engine: Engine, encoder: Encoder) -> Encoder:
    """The same model, with a folder that every task can read. No executor needs the internet."""
    folder = Path(encoder.folder)
    return replace(encoder, folder=engine.share_folder(folder, files_of(folder), encoder.checksum))
