"""The report's section on a run of `neighbors`."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textkin.reporting.page.content import Content, Pair, histogram
from textkin.runs.run import Run

_CLOSEST_PAIRS, _SPREAD_PAIRS = 12, 18


def describe(run: Run) -> Content:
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
        "Similar documents",
        figures,
        ids,
        has_map=len(ids) > 0 and counts.get("terms") != 0,
        pairs=pairs,
        quoted=seconds if has_queries else firsts + seconds,
        quoted_queries=firsts if has_queries else [],
        details={
            "scores": histogram(nearest["score"], highest),
            "is_distance": is_distance,
            "closest": _CLOSEST_PAIRS,
            "measure": f"{run.settings['similarity']} {'distance' if is_distance else 'similarity'}",
        },
    )


def _without_mirrors(nearest: pa.Table) -> pa.Table:
    choice_of_neighbor = nearest["neighbor"].take(pc.index_in(nearest["neighbor"], nearest["id"]))
    is_mutual = pc.equal(choice_of_neighbor, nearest["id"]).fill_null(False)
    return nearest.filter(pc.invert(pc.and_(is_mutual, pc.greater(nearest["id"], nearest["neighbor"]))))
