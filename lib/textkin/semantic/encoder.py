"""A sentence model, as a value that tasks and stored models can carry."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from textkin.arrays import Floats
from textkin.clustering.algebra import unit_rows
from textkin.semantic.runtimes import runtime_for
from textkin.text.analyzer import Analyzer
from textkin.text.languages import are_foreign
from textkin.text.tokens import Tokens

_OTHER_LETTER = re.compile(r"[^\W\d_\x00-\u024f]")


@dataclass(frozen=True)
class Encoder:
    name: str  # on the hub, or its folder
    revision: str | None  # the hub's commit
    checksum: str  # of the files that decide its embeddings, and so the same for a copy
    is_multilingual: bool
    is_english: bool
    folder: os.PathLike[str] = field(compare=False, repr=False)  # where this process finds it

    def __call__(self, passages: Sequence[str]) -> Floats:
        """A unit vector for each, and zeros for one that is empty or in a script that the model lacks."""
        if self.is_english:
            passages = [each if _is_mostly_latin(each) else "" for each in passages]
        found = runtime_for(os.fspath(self.folder))(passages or [""])[: len(passages)].astype(np.float32)
        return unit_rows(found) * np.array(list(map(bool, passages)), bool)[:, None]

    def describe(self) -> dict[str, Any]:
        """What a run records of it."""
        return {
            "name": self.name,
            "revision": self.revision,
            "checksum": self.checksum,
            "is_multilingual": self.is_multilingual,
        }


def _is_mostly_latin(text: str) -> bool:
    return text.isascii() or 2 * len(_OTHER_LETTER.findall(text)) <= sum(map(str.isalpha, text))


def languages_read(encoder: Encoder | None, metrics: Mapping[str, Any]) -> tuple[str, ...] | None:
    """None for any. A model of one language is trusted with those of the run that has these `metrics`."""
    is_limited = encoder and not encoder.is_multilingual and "texts" in metrics
    return tuple(metrics["texts"]["languages"]) if is_limited else None


def only_readable(
    embeddings: Floats, tokens: Tokens, analyzer: Analyzer, languages: Sequence[str] | None
) -> Floats:
    """Zeros for texts in other languages, which an encoder gives vectors that mean nothing."""
    if languages is None:
        return embeddings
    return embeddings * ~are_foreign(tokens, analyzer.stop_words, analyzer.language, languages)[:, None]
