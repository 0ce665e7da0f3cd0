"""The `evaluate` command."""

from contextlib import closing
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from textkin.commands.common.lifecycle import pop_data, resolve_options
from textkin.commands.common.signatures import takes
from textkin.commands.evaluate.options import EvaluateOptions
from textkin.commands.evaluate.summary import Evaluation
from textkin.errors import InputError
from textkin.io.terms.reader import LABELLED_TERMS
from textkin.metrics.summaries import cover_metrics, label_metrics, partition_metrics
from textkin.options import Location
from textkin.runs.run import Run
from textkin.stages.context import Runtime
from textkin.stages.read.labels import merge_spellings, read_labels
from textkin.stages.read.rows import Source, named_columns

# A graph's smaller groups are single edges, which no method can tell from any other edge.
_SMALLEST_COMMUNITY = 3


@takes(EvaluateOptions)
def evaluate(run: Location, **keywords: Any) -> Evaluation:
    """Scores a run's clusters or labels against `truth`, a table of id and label. The result is a dict.

    >>> import textkin
    >>> run = textkin.cluster("samples/news.jsonl", clusters=9)
    >>> evaluate(run, truth="samples/news.jsonl")["nmi"] > 0.9
    True
    """
    truth = pop_data(keywords, "truth")
    options, *_ = resolve_options(EvaluateOptions, keywords)
    if (truth := options.truth if truth is None else truth) is None:
        raise InputError("Name the true labels with --truth FILE.")
    stored = Run(run)
    column = "label" if "predictions" in stored.tables else "cluster"
    results = stored.table("predictions" if column == "label" else "assignments", ["id", column, "score"])
    usual = LABELLED_TERMS if stored.command == "concepts" else named_columns(stored.settings)
    with closing(Runtime("evaluate", [truth], options)) as runtime:
        labels = read_labels(runtime, Source.of([truth], options).or_remembered(usual))
    labels, results = _spelled_alike(labels, results)

    known = labels.filter(pc.is_in(labels["id"], results["id"]))
    if not known:
        raise InputError(
            f"No id with a true label is in the run, whose ids look like {results['id'][0].as_py()!r}; "
            "check --id-column."
        )
    in_run = _distinct(known["id"])
    if column == "label":
        known = _without_given(known, results)
    decided = results.filter(results["label"].is_valid() if column == "label" else pc.field("cluster") >= 0)
    scored = decided.filter(pc.is_in(decided["id"], known["id"]))
    scores: dict[str, Any] = {
        "documents": _distinct(results["id"]),
        "labelled": _distinct(known["id"]),
        "scored": _distinct(scored["id"]),
        "given": in_run - _distinct(known["id"]),
        "not_in_run": _distinct(labels["id"]) - in_run,
        "coverage": _distinct(scored["id"]) / _distinct(known["id"]),
    }
    if column == "label":
        unfamiliar = results.filter(pc.field("label").is_null() & (pc.field("score") == 0))
        scores["unfamiliar"] = _distinct(known.filter(pc.is_in(known["id"], unfamiliar["id"]))["id"])
    one_each = len(known) == scores["labelled"] and len(scored) == scores["scored"]
    if column == "label" and not one_each:
        raise InputError(
            "The truth gives some ids several labels, and a classifier gives one; keep one for each id."
        )
    if one_each and scored:
        true = known["label"].take(pc.index_in(scored["id"], known["id"])).to_pylist()
        scores |= (label_metrics if column == "label" else partition_metrics)(
            true, scored[column].to_pylist()
        )
    if column == "cluster":
        # In a graph, a vertex without a label is one that belongs to no group; elsewhere it is unknown.
        cover = (decided, _SMALLEST_COMMUNITY) if stored.command == "communities" else (scored, 1)
        scores |= {"clusters": _distinct(decided["cluster"]), **cover_metrics(known, *cover)}
    return Evaluation(scores, as_json=options.json)


def _spelled_alike(truth: pa.Table, results: pa.Table) -> tuple[pa.Table, pa.Table]:
    """Both, with one spelling for the labels that `train` takes for one."""
    predicted = results["label"].chunks if "label" in results.column_names else []
    merged = merge_spellings(pa.concat_arrays([*truth["label"].chunks, *predicted]))
    if predicted:
        results = results.set_column(1, "label", merged[len(truth) :])
    truth = pa.table({"id": truth["id"], "label": merged[: len(truth)]})
    return truth.group_by(["id", "label"], use_threads=False).aggregate([]), results


def _without_given(truth: pa.Table, predictions: pa.Table) -> pa.Table:
    """`predict --only-unlabelled` copies the input's labels, with no score. The model earned none of them."""
    given = predictions.filter(pc.field("label").is_valid() & pc.field("score").is_null())
    truth = truth.filter(pc.invert(pc.is_in(truth["id"], given["id"])))
    if not truth:
        raise InputError(
            "The run was given all of these labels; score it on others, or predict without --only-unlabelled."
        )
    return truth


def _distinct(column: pa.ChunkedArray) -> int:
    return pc.count_distinct(column).as_py()
