"""The `explain` command. It reads a run's files a part at a time, and needs no engine."""

from pkgutil import resolve_name
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from textkin.arrays import Floats, Ints
from textkin.commands.cluster.options import ClusterOptions
from textkin.commands.common.lifecycle import resolve_options
from textkin.commands.common.signatures import takes
from textkin.commands.explain.options import ExplainOptions
from textkin.commands.explain.summary import Explanation
from textkin.errors import InputError
from textkin.options import Location
from textkin.runs.run import Run
from textkin.runs.vectorizers import read_vectorizer
from textkin.similarity.measures import unindexed_length
from textkin.stages.config import SimilarityConfig
from textkin.stages.featurize import Comparison, Featurizer
from textkin.stages.joined import read_mix
from textkin.stages.lookup import parts_with, read_embeddings
from textkin.stages.stored_tokens import StoredTokens
from textkin.text.tokens import Tokens
from textkin.vectors.word_graphs import FIRST_EDGE, edge_ends

_OTHER_WORDS = "(other words)"
_MEANING = -1  # in place of a column


@takes(ExplainOptions)
def explain(run: Location, first: str, second: str, **keywords: Any) -> dict[str, Any]:
    """Two documents' `score` in a run, and the `parts` that add up to it; in a `concepts` run, two terms'.

    >>> import textkin
    >>> run = textkin.neighbors(["red apples", "green apples", "red wine"])
    >>> [part["words"] for part in explain(run, "0", "1")["parts"]]
    [['apples']]
    """
    options, *_ = resolve_options(ExplainOptions, keywords)
    stored, first, second = Run(run), str(first), str(second)
    if stored.command == "concepts":
        return resolve_name("textkin.commands.explain.terms:explain_terms")(stored, first, second)
    comparison = stored_comparison(stored)
    if comparison.vector_column:
        raise InputError(
            "This run compared embeddings, whose numbers stand for no words; to see what the texts share, "
            "explain a run made without --vector-column."
        )
    if "vocabulary" not in stored.tables:
        raise InputError(
            f"A run of `{stored.command}` keeps no similarities to explain; "
            "give one of `neighbors`, `cluster`, `vectorize` or `concepts`."
        )

    featurizer = comparison.featurizer(vectorizer := read_vectorizer(stored.folder), read_mix(stored.folder))
    # With --query, a pair is a query and then a document, and the two may use the same ids.
    prefixes = ["query_", ""] if "query_documents" in stored.tables else [""]
    a, b = (
        features_of(featurizer, *_stored(stored, name, order))
        for name, order in ((first, prefixes), (second, prefixes[::-1]))
    )
    measure, only = comparison.measure, np.zeros(1, np.int32)
    score = measure.to_reported(measure.score_pairs(measure.prepare(a), only, measure.prepare(b), only))
    words = vectorizer.vocabulary.words
    columns = np.union1d(a.indices, b.indices).astype(np.int64)
    weights: tuple[Floats, ...] = _values_at(a, columns), _values_at(b, columns)
    is_meaning = (columns >= len(words)) & (not comparison.graphs)
    if getattr(measure, "unit", False):  # what each leaves out is a term that the other lacks
        missing = unindexed_length(np.square(weights).sum(axis=1))
        columns = np.append(columns, [len(words)] * 2)
        is_meaning = np.append(is_meaning, [False] * 2)
        weights = np.append(weights[0], [missing[0], 0]), np.append(weights[1], [0, missing[1]])
    parts = measure.parts(columns, *weights)
    if is_meaning.any():  # an embedding's numbers stand for no words, and so are one part
        columns, parts = (
            np.append(columns[~is_meaning], _MEANING),
            np.append(parts[~is_meaning], parts[is_meaning].sum()),
        )
        weights = tuple(np.append(each[~is_meaning], np.linalg.norm(each[is_meaning])) for each in weights)
    listed = [
        {
            "words": _words_of(columns[place], words),
            "first": float(weights[0][place]),
            "second": float(weights[1][place]),
            "part": float(parts[place]),
        }
        for place in np.argsort(-parts, kind="stable")
        if parts[place]
    ]
    result = {
        "first": first,
        "second": second,
        "similarity": SimilarityConfig.of(stored.settings).similarity,
        "is_distance": measure.is_distance,
        "score": float(score[0]),
        "parts": listed,
    }
    return Explanation(result, options.top, options.json)


def stored_comparison(run: Run) -> Comparison:
    options = ClusterOptions.of(run.settings)  # which has all that `neighbors` and `vectorize` have of this
    return Comparison.of(options, options.counts_rare_terms)


def features_of(featurizer: Featurizer, stored: Tokens, embeddings: Floats | None = None) -> sparse.csr_array:
    """A run stores its tokens with their boilerplate."""
    return sparse.csr_array(
        featurizer.encode(featurizer.tokenizer.boilerplate.strip(stored), embeddings).features
    )


def _stored(run: Run, name: str, prefixes: list[str]) -> tuple[Tokens, Any]:
    """A document's tokens, and its embedding if the run has those."""
    for prefix in prefixes:
        ordinal = pc.index(run.table(f"{prefix}documents", ["id"])["id"], pa.scalar(name)).as_py()
        if ordinal < 0:
            continue
        part, rows = next(parts_with(run, f"{prefix}tokens", np.array([ordinal])))
        return StoredTokens.from_table(part).tokens.take(rows), read_embeddings(
            run, np.array([ordinal]), prefix
        )
    example = run.table("documents", ["id"])["id"][0].as_py()
    raise InputError(f"The run has no document {name!r}; give one of its ids, such as {example!r}.")


def _values_at(row: sparse.csr_array, columns: Ints) -> Floats:
    values = np.zeros(len(columns))
    values[np.searchsorted(columns, row.indices)] = row.data
    return values


def _words_of(column: Any, words: list[str]) -> list[str]:
    if column == _MEANING:
        return ["(meaning)"]
    terms: Any = edge_ends(column) if column >= FIRST_EDGE else [column]
    return [words[term] if term < len(words) else _OTHER_WORDS for term in terms]
