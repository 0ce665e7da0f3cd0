"""Storing a vectorizer: its dictionary and stop words go in the run, so that a model needs no other file."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from textkin.storage.folder import Folder
from textkin.text.analyzer import Analyzer
from textkin.text.tokenizer import Tokenizer
from textkin.vectors.vectorizer import Vectorizer
from textkin.vectors.vocabulary import Vocabulary


def write_vectorizer(vectorizer: Vectorizer, write: Callable[[str, Any], None]) -> None:
    vocabulary = vectorizer.vocabulary
    write("vocabulary.parquet", vocabulary.table)
    write(
        "vectorizer.json",
        {
            "tokenizer": asdict(vectorizer.tokenizer),
            "analyzer": asdict(vectorizer.analyzer),
            "vocabulary": {"weighting": vocabulary.weighting, "normalize": vocabulary.normalize},
        },
    )


def read_vectorizer(folder: Folder) -> Vectorizer:
    stored = frozen(folder.json("vectorizer.json"))
    vocabulary = Vocabulary(folder.table("vocabulary.parquet"), **stored["vocabulary"])
    return Vectorizer(Tokenizer(**stored["tokenizer"]), Analyzer(**stored["analyzer"]), vocabulary)


def frozen(value: Any) -> Any:
    """JSON has only lists, where these classes hold tuples."""
    if isinstance(value, dict):
        return {name: frozen(member) for name, member in value.items()}
    return tuple(value) if isinstance(value, list) else value
