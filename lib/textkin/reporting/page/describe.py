"""Reading a run's tables into what its report shows."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textkin.errors import InputError
from textkin.reporting.page.content import Content, Group, Pair, histogram, to_members
from textkin.reporting.page.describe_clusters import (
    describe_clusters,
    describe_communities,
    describe_concepts,
    describe_placements,
)
from textkin.reporting.page.describe_labels import describe_model, describe_predictions
from textkin.runs.run import Run

_CLOSEST_PAIRS, _SPREAD_PAIRS = 12, 18
_COMMONEST_TERMS = 30
_TERMS_PER_CARD = 15


def describe(run: Run) -> Content:
    if run.command not in _KINDS:
        raise InputError(f"This textkin cannot show a run of `{run.command}`; upgrade textkin.")
    return _KINDS[run.command](run)


def _vectors(run: Run) -> Content:
    vocabulary = run.table("vocabulary", ["word", "df"])
    commonest = vocabulary.sort_by([("df", "descending"), ("word", "ascending")])[:_COMMONEST_TERMS]
    doublings = np.bincount(np.log2(vocabulary["df"].to_numpy()).astype(int))
    return Content(
        "vectorize",
        "Documents and terms",
        [(run.counts["documents"], "documents"), (run.counts["terms"], "terms")],
        run.table("documents", ["id"])["id"].combine_chunks(),
        has_map=len(vocabulary) > 0,
        details={
            "commonest": commonest.to_pylist(),
            "spread": [(2**n, 2 ** (n + 1) - 1, int(terms)) for n, terms in enumerate(doublings) if terms],
        },
    )


def _neighbors(run: Run) -> Content:
    counts, table = run.counts, run.table("neighbors")
    has_queries, is_distance = "queries" in counts, run.settings["similarity"] not in ("cosine", "mcs")
    nearest = table.filter(pc.field("rank") == 1).select(["id", "neighbor", "score"])
    ranked = nearest.sort_by([("score", "ascending" if is_distance else "descending"), ("id", "ascending")])
    if not has_queries:  # two documents that choose each other are one pair
        ranked = _without_mirrors(ranked)
    spread = np.linspace(_CLOSEST_PAIRS, len(ranked) - 1, _SPREAD_PAIRS).astype(int)
    rows = np.union1d(np.arange(_CLOSEST_PAIRS), spread if len(ranked) > _CLOSEST_PAIRS else spread[:0])
    pairs = [Pair(*row.values()) for row in ranked.take(rows[rows < len(ranked)]).to_pylist()]
    firsts, seconds = [pair.first for pair in pairs], [pair.second for pair in pairs]
    figures = [
        (counts["documents"], "documents"),
        (counts.get("queries"), "new documents"),
        (counts["with_neighbors"], "have a neighbour"),
        (run.metrics.get("median_nearest_score"), "median score of the nearest"),
    ]
    if has_queries:
        ids = pa.array([], pa.string())
    elif "documents" in run.tables:
        ids = run.table("documents", ["id"])["id"].combine_chunks()
    else:  # a search among embeddings stores only its pairs
        ids = pa.chunked_array(table["id"].chunks + table["neighbor"].chunks, pa.string()).unique().sort()
    highest = (pc.max(nearest["score"]).as_py() or 1.0) if is_distance else 1.0
    return Content(
        "neighbors",
        "Similar documents",
        figures,
        ids,
        has_map=len(ids) > 0 and counts.get("terms") != 0,
        pairs=pairs,
        quoted=seconds if has_queries else firsts + seconds,
        quoted_queries=firsts if has_queries else [],
        details={
            "scores": histogram(nearest["score"], highest),
            "closest": _CLOSEST_PAIRS,
            "measure": f"{run.settings['similarity']} {'distance' if is_distance else 'similarity'}",
        },
    )


def _without_mirrors(nearest: pa.Table) -> pa.Table:
    choice_of_neighbor = nearest["neighbor"].take(pc.index_in(nearest["neighbor"], nearest["id"]))
    is_mutual = pc.equal(choice_of_neighbor, nearest["id"]).fill_null(False)
    return nearest.filter(pc.invert(pc.and_(is_mutual, pc.greater(nearest["id"], nearest["neighbor"]))))


def _terms(run: Run) -> Content:
    table = run.table("terms")
    of_label: dict[str, list[dict[str, object]]] = {}
    for row in table.to_pylist():
        of_label.setdefault(row["label"], []).append(row)
    by_term = table.sort_by([("term", "ascending"), ("score", "descending")])
    counts = run.counts
    return Content(
        "terms",
        "Typical terms",
        [(counts["terms"], "terms"), (counts["labels"], "labels"), (counts["documents"], "documents")],
        by_term["term"].unique(),
        nouns=("term", "terms"),
        group_noun="label",
        groups=[Group(None, label, len(rows), [], []) for label, rows in of_label.items()],
        members=to_members(by_term["term"], by_term["label"], list(of_label), by_term["score"]),
        details={"best": [rows[:_TERMS_PER_CARD] for rows in of_label.values()]},
    )


_KINDS: dict[str, Callable[[Run], Content]] = {
    "cluster": describe_clusters,
    "communities": describe_communities,
    "concepts": describe_concepts,
    "neighbors": _neighbors,
    "predict": lambda run: (describe_predictions if "predictions" in run.tables else describe_placements)(
        run
    ),
    "terms": _terms,
    "train": describe_model,
    "vectorize": _vectors,
}
