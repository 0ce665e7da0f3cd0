"""Counting how a run's results and the true labels agree, one partition of the ids at a time."""

from collections import Counter
from dataclasses import dataclass
from operator import add
from typing import Any, Self

import pyarrow as pa
import pyarrow.compute as pc

from textkin.io.label_cells import label_key
from textkin.stages.read.labels import count_labels

_NO_LABELS = pa.schema({"id": pa.string(), "label": pa.string()}).empty_table()


@dataclass(frozen=True)
class Tally:
    """Labels are under their `label_key`, so that those that `train` takes for one are one here."""

    ids: Counter[str]  # how many there are of each kind
    spellings: Counter[str]
    pairs: Counter[tuple[str, Any]]  # the ids that each true label shares with each result
    groups: Counter[str]  # the ids of each true label
    clusters: Counter[Any]  # the ids of each result that count for or against it
    all_clusters: Counter[Any]

    def __add__(self, other: Tally) -> Tally:
        return Tally(*map(add, vars(self).values(), vars(other).values(), strict=True))

    @classmethod
    def of(
        cls, schema: pa.Schema, counts_unlabelled: bool, sides: tuple[list[pa.Table], list[pa.Table]]
    ) -> Self:
        """From (id, label) rows of the truth, and rows of the results, which have this schema."""
        truth = pa.concat_tables(sides[0] or [_NO_LABELS])
        results, column = pa.concat_tables(sides[1] or [schema.empty_table()]), schema.names[1]
        spellings = count_labels(_distinct_rows(truth)["label"])
        truth = _distinct_rows(_keyed(truth))
        known = in_run = _among(truth, results)
        if column == "label":
            spellings += count_labels(results["label"])
            results, has_label = _keyed(results), pc.field("label").is_valid()
            # `predict --only-unlabelled` copies the input's labels, with no score. They are not judged.
            given = results.filter(has_label & pc.field("score").is_null())
            known = known.filter(pc.invert(pc.is_in(known["id"], given["id"])))
            decided, unfamiliar = (
                results.filter(has_label),
                results.filter(~has_label & (pc.field("score") == 0)),
            )
        else:
            decided, unfamiliar = results.filter(pc.field("cluster") >= 0), results[:0]
        scored = _among(decided, known)
        kinds = {
            "documents": results,
            "in_truth": truth,
            "in_run": in_run,
            "labelled": known,
            "scored": scored,
            "unfamiliar": _among(known, unfamiliar),
        }
        found = pa.table({"id": scored["id"], "found": scored[column]})
        pairs = known.join(found, "id", join_type="inner", use_threads=False).group_by(
            ["label", "found"], use_threads=False
        )
        return cls(
            Counter({kind: pc.count_distinct(rows["id"]).as_py() for kind, rows in kinds.items()}),
            spellings,
            Counter(
                {
                    (row["label"], row["found"]): row["count_all"]
                    for row in pairs.aggregate([([], "count_all")]).to_pylist()
                }
            ),
            count_labels(known["label"]),
            count_labels((decided if counts_unlabelled else scored)[column]),
            count_labels(decided[column]),
        )


def _keyed(table: pa.Table) -> pa.Table:
    labels = table["label"].combine_chunks().dictionary_encode()
    keys = pa.array(map(label_key, labels.dictionary.to_pylist()), pa.string())
    return table.set_column(1, "label", keys.take(labels.indices))


def _distinct_rows(table: pa.Table) -> pa.Table:
    return table.group_by(table.column_names, use_threads=False).aggregate([])


def _among(table: pa.Table, other: pa.Table) -> pa.Table:
    return table.filter(pc.is_in(table["id"], other["id"]))
