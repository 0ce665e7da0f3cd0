"""Which rows repeat others, and how many rejects a job may have."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textkin.arrays import Ints
from textkin.errors import InputError
from textkin.io.label_cells import label_key
from textkin.io.rows import EMPTY_TEXT, NO_VECTOR, STRAY_FILE
from textkin.reporting.layout import counted
from textkin.runs.run import Run
from textkin.stages.config import ReadConfig

REPEAT = "it repeats another row's id and text"
# The share of rows that are documents may fall to this part of the previous run's.
_TOLERATED_FALL = 2 / 3


def reject_repeats(metadata: pa.Table) -> tuple[pa.Table, Ints]:
    """The metadata with repeated rows rejected, and a row for each document, in id order.

    A row that gives a document another label is neither.
    """
    candidates = np.flatnonzero(metadata["reason"].is_null())
    # Nulls sort last, so of a row and its repeats a labelled one is kept.
    keys = metadata.select(["id", "label", "position"]).take(candidates)
    order = candidates[pc.sort_indices(keys, [(name, "ascending") for name in keys.column_names])]
    ids, hashes = metadata["id"].take(order), metadata["hash"].to_numpy()[order]
    if has_vectors := "vector_hash" in metadata.column_names:
        hashes ^= metadata["vector_hash"].take(order).to_numpy()
    repeats = np.flatnonzero(pc.equal(ids[1:], ids[: max(len(ids) - 1, 0)])) + 1
    for place in repeats[hashes[repeats] != hashes[repeats - 1]][:1]:
        first, second = metadata["source"].take(order[place - 1 : place + 1]).to_pylist()
        raise InputError(
            f"The id {ids[place].as_py()!r} has two {'vectors or texts' if has_vectors else 'texts'} "
            f"({first} and {second}); give each its own id, or name another --id-column."
        )
    labels, earlier = (metadata["label"].take(order[places]) for places in (repeats, repeats - 1))
    is_repeat = np.zeros(len(metadata), bool)
    is_repeat[order[repeats]] = pc.equal(labels, earlier).fill_null(True)
    reasons = pc.if_else(is_repeat, REPEAT, metadata["reason"])
    return metadata.set_column(metadata.column_names.index("reason"), "reason", reasons), np.delete(
        order, repeats
    )


def label_pairs(metadata: pa.Table) -> pa.Table:
    """(id, label) for each label that these rows give."""
    pairs = [metadata.select(["id", "label"])]
    if "labels" in metadata.column_names:
        lists = metadata["labels"].combine_chunks()
        pairs.append(
            pa.table({"id": metadata["id"].take(lists.value_parent_indices()), "label": lists.flatten()})
        )
    return pa.concat_tables(pairs).drop_null()


def several_labels(pairs: pa.Table) -> dict[Any, list[str]]:
    """From a table of two columns, each key that has more than one label, with those labels in order."""
    key = pairs.column_names[0]
    grouped = pairs.group_by(key, use_threads=False).aggregate([("label", "distinct")])
    grouped = grouped.filter(pc.greater(pc.list_value_length(grouped["label_distinct"]), 1)).sort_by(key)
    found = zip(grouped[key].to_pylist(), grouped["label_distinct"].to_pylist(), strict=True)
    return {name: sorted(labels) for name, labels in found if len(set(map(label_key, labels))) > 1}


class Reason(NamedTuple):
    """Some rows that were rejected for one reason."""

    position: int  # of the first
    source: str  # likewise
    text: str
    rows: int


def tally_reasons(rows: pa.Table) -> list[Reason]:
    rejects = (
        rows.select(["position", "source", "reason"]).filter(rows["reason"].is_valid()).sort_by("position")
    )
    found = rejects.group_by("reason", use_threads=False).aggregate(
        [("position", "first"), ("source", "first"), ([], "count_all")]
    )
    return [
        Reason(*row.values())
        for row in found.select(["position_first", "source_first", "reason", "count_all"]).to_pylist()
    ]


def count_rejects(reasons: Iterable[Reason]) -> int:
    return sum(reason.rows for reason in reasons)


def describe_rejects(reasons: Sequence[Reason], rows: int) -> str:
    counts: Counter[str] = Counter()
    for reason in sorted(reasons):
        counts[reason.text] += reason.rows
    text = counts.most_common(1)[0][0]
    source = min(reason for reason in reasons if reason.text == text).source
    return f"Rejected {counts.total():,} of {counted(rows, 'row')}, such as {source}: {text.rstrip('.')}"


def check_counts(
    config: ReadConfig, documents: int, rows: int, rejects: Sequence[Reason], previous: Run | None
) -> None:
    if not documents:
        raise InputError(f"{describe_rejects(rejects, rows)}; check the input and its columns.")
    if documents < config.min_documents:
        raise InputError(
            f"The input has {counted(documents, 'document')}, fewer than --min-documents "
            f"{config.min_documents}; check that it is fully loaded."
        )
    if config.max_rejects is None:
        _check_delivery(documents, rows, rejects, previous)
    elif count_rejects(rejects) > config.max_rejects * rows:
        raise InputError(
            f"{describe_rejects(rejects, rows)}; that is over --max-rejects, so check the input."
        )


def _check_delivery(documents: int, rows: int, rejects: Sequence[Reason], previous: Run | None) -> None:
    """Most rows may be blank, as in a survey, unless that is new. Most may never be unreadable."""

    def without(*reasons: str) -> list[Reason]:
        return [reason for reason in rejects if reason.text not in reasons]

    advice = "check the input, or allow that with --max-rejects 1"
    unreadable = without(STRAY_FILE, REPEAT, EMPTY_TEXT, NO_VECTOR)
    if count_rejects(unreadable) > rows - count_rejects(rejects):
        raise InputError(f"{describe_rejects(unreadable, rows)}; {advice}.")
    if not previous or not (before := previous.counts["documents"]):
        return
    # Stray files and repeats do no harm, unless they stand where documents were.
    harmful = count_rejects(without(STRAY_FILE, REPEAT))
    lost = harmful + min(count_rejects(rejects) - harmful, max(before - documents, 0))
    share_before = before / (before + previous.counts["rejected"])
    if documents / (documents + lost) < min(0.5, _TOLERATED_FALL * share_before):
        raise InputError(
            f"{describe_rejects(rejects, rows)}; "
            f"the previous run rejected {1 - share_before:.0%}, so {advice}."
        )
