"""The `evaluate` command."""

from contextlib import closing
from functools import partial
from typing import Any

from textkin.commands.common.lifecycle import pop_data, resolve_options
from textkin.commands.common.signatures import takes
from textkin.commands.evaluate.options import EvaluateOptions
from textkin.commands.evaluate.summary import Evaluation
from textkin.commands.evaluate.tally import Tally
from textkin.engine.sums import sum_arrays
from textkin.errors import InputError
from textkin.io.label_cells import label_key
from textkin.io.terms.reader import LABELLED_TERMS
from textkin.metrics.summaries import cover_metrics, label_metrics, partition_metrics
from textkin.options import Location
from textkin.runs.run import Run
from textkin.stages.context import Runtime
from textkin.stages.read.labels import merge_spellings, read_labels
from textkin.stages.read.rows import Source, named_columns
from textkin.stages.shuffles import join_partitions, partitions_for

# A graph's smaller groups are single edges, which no method can tell from any other edge.
_SMALLEST_COMMUNITY = 3
_BYTES_PER_DOCUMENT = 200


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
    table, column = ("predictions", "label") if "predictions" in stored.tables else ("assignments", "cluster")
    first = next(stored.parts(table, ["id", column, "score"]))
    usual = LABELLED_TERMS if stored.command == "concepts" else named_columns(stored.settings)
    # In a graph, a vertex without a label is one that belongs to no group; elsewhere it is unknown.
    is_graph = stored.command == "communities"
    with closing(Runtime("evaluate", [truth], options)) as runtime:
        labels = read_labels(runtime, Source.of([truth], options).or_remembered(usual))
        results = runtime.read_parts(stored.folder, f"{table}.parquet", ["id", column, "score"])
        partitions = partitions_for(runtime.engine, _BYTES_PER_DOCUMENT * stored.counts["documents"])
        sides = join_partitions(labels, results, "id", partitions)
        tally = sum_arrays(sides.map(partial(Tally.of, first.schema, is_graph)))
    if not tally.ids["in_run"]:
        raise InputError(
            f"No id with a true label is in the run, whose ids look like {first['id'][0].as_py()!r}; "
            "check --id-column."
        )
    return Evaluation(_scores(tally, column, _SMALLEST_COMMUNITY if is_graph else 1), as_json=options.json)


def _scores(tally: Tally, column: str, smallest_group: int) -> dict[str, Any]:
    ids = tally.ids
    if not ids["labelled"]:
        raise InputError(
            "The run was given all of these labels; score it on others, or predict without --only-unlabelled."
        )
    scores: dict[str, Any] = {name: ids[name] for name in ("documents", "labelled", "scored")} | {
        "given": ids["in_run"] - ids["labelled"],
        "not_in_run": ids["in_truth"] - ids["in_run"],
        "coverage": ids["scored"] / ids["labelled"],
    }
    one_each = tally.groups.total() == ids["labelled"] and tally.pairs.total() == ids["scored"]
    if column == "label":
        scores["unfamiliar"] = ids["unfamiliar"]
        if not one_each:
            raise InputError(
                "The truth gives some ids several labels, and a classifier gives one; keep one for each id."
            )
    if one_each and tally.pairs:
        name_of = {label_key(name): name for name in merge_spellings(tally.spellings).values()}
        pairs: dict[Any, int] = {
            (name_of[true], name_of[found] if column == "label" else found): count
            for (true, found), count in tally.pairs.items()
        }
        scores |= (label_metrics if column == "label" else partition_metrics)(pairs)
    if column == "cluster":
        scores |= {
            "clusters": len(tally.all_clusters),
            **cover_metrics(tally.pairs, tally.groups, tally.clusters, smallest_group),
        }
    return scores
