"""Words and TF-IDF vectors as a careful user of rjieba and scikit-learn would make them."""

import multiprocessing
import re
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

# The peers get textkin's stop lists, since scikit-learn has none for French and MLlib none for Chinese.
STOP_LISTS = Path(__file__).resolve().parents[2] / "lib" / "textkin" / "text" / "stop_words"
WORD = re.compile(r"[^\W\d_]{2,}")
TEXTS_PER_TASK = 250


@cache
def stop_words(language: str) -> frozenset[str]:
    lines = (STOP_LISTS / f"{language}.txt").read_text(encoding="utf-8").splitlines()
    return frozenset(word for line in lines if not line.startswith("#") for word in line.split())


def content_words(text: str, language: str) -> str:
    """The words of two letters or more that are not stop words, joined by spaces."""
    stops = stop_words(language)
    if language != "zh":
        return " ".join([word for word in WORD.findall(text.lower()) if word not in stops])

    import rjieba

    words = rjieba.cut(text.lower())
    return " ".join([word for word in words if len(word) > 1 and word not in stops and word.isalpha()])


def tokenize(texts: Sequence[str], language: str) -> list[str]:
    """Each text's content words, found on every core. One string a text crosses processes cheaply."""
    # The default way of starting a process imports everything again, which would slow the peers.
    with multiprocessing.get_context("fork").Pool() as pool:
        return pool.map(partial(content_words, language=language), texts, chunksize=TEXTS_PER_TASK)


def vectorizer(**options: Any) -> Any:
    """A TfidfVectorizer for what `tokenize` returns, weighted as textkin's vectors are."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    defaults = {"analyzer": str.split, "sublinear_tf": True, "min_df": 2, "dtype": np.float32}
    return TfidfVectorizer(**defaults | options)


def tfidf(texts: Sequence[str], language: str) -> csr_matrix:
    """Unit float32 rows with sorted indices."""
    tokenized = tokenize(texts, language)
    vectors = vectorizer().fit_transform(tokenized)
    vectors.sort_indices()
    return vectors
