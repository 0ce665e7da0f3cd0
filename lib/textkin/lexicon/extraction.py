"""Ranking each label's terms by domain relevance and domain consensus (Navigli and Velardi).

Relevance is P(term | label) over its sum for all labels. Consensus is the entropy of the term's spread over
the label's documents, as a share of the greatest possible. A term's score is their product.
"""

from itertools import combinations
from typing import Any

import numpy as np
import pyarrow as pa

from textkin.arrays import Floats, Ints

# Sums across machines must be integers, so uses * log2(uses) is counted in units of this size.
_UNIT = 2.0**-24
# A phrase with this share of its uses inside one longer phrase is only a part of that.
_NESTED = 0.7
_FORMULAIC, _FEWEST_REPEATS = 0.5, 4


def finalist_count(top: int) -> int:
    """Broken, nested and formulaic terms are dropped after ranking, so more are ranked than are wanted."""
    return 4 * top + 100


def boilerplate_threshold(documents: int) -> int:
    """A clause in this many documents was copied: a disclaimer, a byline or a signature."""
    return 10 if documents >= 500 else 5


def tally_candidates(candidates: pa.Table, labels: Ints) -> pa.Table:
    """A batch's share of (key, label, uses, documents, n_log_n), to be summed by key and label."""
    counted = candidates.group_by(["key", "document"], use_threads=False).aggregate([([], "count_all")])
    uses = counted["count_all"].to_numpy()
    table = pa.table(
        {
            "key": counted["key"],
            "label": labels[counted["document"].to_numpy()],
            "uses": uses,
            "n_log_n": np.rint(uses * np.log2(uses) / _UNIT).astype(np.int64),
        }
    )
    sums = table.group_by(["key", "label"], use_threads=False).aggregate(
        [("uses", "sum"), ([], "count_all"), ("n_log_n", "sum")]
    )
    return sums.rename_columns({"uses_sum": "uses", "count_all": "documents", "n_log_n_sum": "n_log_n"})


def score_candidates(tally: pa.Table, words: Floats, documents: Ints) -> pa.Table:
    """The tally with relevance, consensus and score, given each label's count of words and of documents."""
    tally = tally.sort_by("label")  # fixes the order of the sums
    labels, uses = tally["label"].to_numpy(), tally["uses"].to_numpy()
    keys = tally["key"].combine_chunks().dictionary_encode().indices.to_numpy()
    rates = uses / words[labels]
    relevance = rates / np.bincount(keys, rates)[keys]
    entropy = np.log2(uses) - tally["n_log_n"].to_numpy() * _UNIT / uses
    # A label's only document is all of its documents, and agrees with itself.
    consensus = np.where(documents[labels] > 1, entropy / np.log2(documents.clip(2))[labels], 1).clip(max=1)
    columns = {"relevance": relevance, "consensus": consensus, "score": relevance * consensus}
    counts = {name: tally[name] for name in ("key", "label", "uses", "documents")}
    return pa.table(counts | columns).filter(consensus > 1e-6)


def best_of_each_label(scored: pa.Table, count: int, tie_breaker: str = "key") -> pa.Table:
    order = [
        ("label", "ascending"),
        ("score", "descending"),
        ("uses", "descending"),
        (tie_breaker, "ascending"),
    ]
    return first_of_each(scored.sort_by(order), ["label"], count)


def first_of_each(table: pa.Table, columns: list[str], count: int) -> pa.Table:
    """The first rows of each group, in a table that is sorted by the `columns` that define the groups."""
    places, starts = np.arange(len(table)), np.zeros(len(table), bool)
    for name in columns:
        values = table[name].to_numpy()
        starts[1:] |= values[1:] != values[:-1]
    return table.filter(places - np.maximum.accumulate(places * starts) < count)


def commonest_contexts(contexts: pa.Table) -> pa.Table:
    """(key, label, repeats), from summed contexts."""
    greatest = contexts.group_by(["key", "label"], use_threads=False).aggregate([("uses", "max")])
    return greatest.rename_columns({"uses_max": "repeats"})


def _with_repeats(finalists: pa.Table, commonest: pa.Table) -> tuple[pa.Table, Ints]:
    joined = finalists.join(commonest, ["key", "label"])
    return joined.drop_columns("repeats"), joined["repeats"].fill_null(0).to_numpy()


def drop_incomplete(finalists: pa.Table, neighbors: pa.Table) -> pa.Table:
    """Without the compounds that mostly have one same term on one side of them, or follow a number."""
    joined, repeats = _with_repeats(finalists, neighbors)
    return joined.filter((repeats < 2) | (repeats < _NESTED * joined["uses"].to_numpy()))


def drop_formulaic(finalists: pa.Table, commonest: pa.Table) -> pa.Table:
    """Without the terms that mostly stand beside the same words, as those of bylines and signatures do."""
    joined, repeats = _with_repeats(finalists, commonest)
    labels = joined["label"].to_numpy()
    is_free = (repeats < _FEWEST_REPEATS) | (repeats < _FORMULAIC * joined["uses"].to_numpy())
    # Where a label's texts are all made from templates, the templates are all there is to describe.
    return joined.filter(is_free | ~np.isin(labels, labels[is_free]))


def drop_nested(finalists: pa.Table, spellings: pa.Table) -> pa.Table:
    """The finalists, each in its commonest spelling, without those that are nested in longer ones."""
    order = [("key", "ascending"), ("uses", "descending"), ("words", "ascending")]
    commonest = first_of_each(spellings.sort_by(order), ["key"], 1).drop_columns("uses")
    named = finalists.join(commonest, "key")
    rows = named.select(["label", "uses", "parts"]).to_pylist()
    for row in rows:
        row["parts"] = tuple(row["parts"].split("\t"))
    uses_inside: dict[Any, int] = {}
    for row in rows:
        for start, end in combinations(range(len(row["parts"]) + 1), 2):
            if end - start < len(row["parts"]):
                key = row["label"], row["parts"][start:end]
                uses_inside[key] = max(row["uses"], uses_inside.get(key, 0))
    is_whole = [uses_inside.get((row["label"], row["parts"]), 0) < _NESTED * row["uses"] for row in rows]
    return named.filter(pa.array(is_whole, pa.bool_()))
