"""Storing a vectorizer: its dictionary and stop words go in the run, so that a model needs no other file."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np
import pyarrow as pa

from textkin.runs.folder import Folder
from textkin.text.analyzer import Analyzer
from textkin.text.boilerplate.stripping import Boilerplate
from textkin.text.tokenizer import Tokenizer
from textkin.vectors.non_answers import CONTENT
from textkin.vectors.vectorizer import Vectorizer
from textkin.vectors.vocabulary import Vocabulary

# Format 1 named no steps. These are the ones that its models learnt with.
_FORMAT_1_TOKENIZER: dict[str, Any] = {"steps": ("simple tags",), "boilerplate": {}}
_FORMAT_1_ANALYZER: dict[str, Any] = {"steps": ()}


def write_vectorizer(vectorizer: Vectorizer, write: Callable[[str, Any], None]) -> None:
    vocabulary = vectorizer.vocabulary
    write("vocabulary.parquet", vocabulary.table)
    write(
        "vectorizer.json",
        {
            "tokenizer": asdict(vectorizer.tokenizer),
            "analyzer": asdict(vectorizer.analyzer),
            "vocabulary": {
                name: getattr(vocabulary, name) for name in ("weighting", "normalize", "rare_weights")
            },
        },
    )


def read_vectorizer(folder: Folder) -> Vectorizer:
    stored, table = frozen(folder.json("vectorizer.json")), folder.table("vocabulary.parquet")
    if "weight" not in table.column_names:  # format 1
        table = table.append_column("weight", table["idf"])
        table = table.append_column("role", pa.array(np.full(len(table), CONTENT, np.int8)))
    vocabulary = Vocabulary(table, **stored["vocabulary"])
    return Vectorizer(to_tokenizer(stored["tokenizer"]), to_analyzer(stored["analyzer"]), vocabulary)


def to_tokenizer(stored: dict[str, Any]) -> Tokenizer:
    fields = _FORMAT_1_TOKENIZER | stored
    fields["boilerplate"] = Boilerplate(**fields["boilerplate"])
    return Tokenizer(**fields)


def to_analyzer(stored: dict[str, Any]) -> Analyzer:
    return Analyzer(**_FORMAT_1_ANALYZER | stored)


def frozen(value: Any) -> Any:
    """JSON has only lists, where these classes hold tuples."""
    if isinstance(value, dict):
        return {name: frozen(member) for name, member in value.items()}
    return tuple(map(frozen, value)) if isinstance(value, list) else value
