"""The `edit` command."""

import os
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from textkin.arrays import Ints
from textkin.clustering.graphs import UNPLACED
from textkin.commands.cluster.descriptions import Naming, write_topics
from textkin.commands.cluster.distributions import stored_facets, write_distributions
from textkin.commands.cluster.edits import Edits
from textkin.commands.cluster.options import ClusterOptions
from textkin.commands.common.job import Job
from textkin.commands.common.lifecycle import open_job
from textkin.commands.common.signatures import takes
from textkin.commands.common.word_lists import STORED_WORD_LISTS
from textkin.commands.edit.assignments import best_scores, edit_assignments
from textkin.commands.edit.options import EditOptions, as_typed
from textkin.commands.edit.plan import Plan
from textkin.commands.edit.remembering import changed_by, record_edits, write_edited_model
from textkin.commands.edit.splitting import Cut, Splitter
from textkin.commands.edit.stored_sample import StoredSample
from textkin.engine.sums import sum_arrays
from textkin.errors import InputError
from textkin.io.overlap import lies_in, path_of
from textkin.options import Location
from textkin.runs.manifest import names_in
from textkin.runs.migrations import format_1_word_lists
from textkin.runs.run import Run
from textkin.runs.writer import fingerprint
from textkin.stages.context import Context
from textkin.stages.knn_model import REFERENCES
from textkin.stages.memberships import ClusterSizes, assignment_rows
from textkin.stages.read.rows import Source

_REWRITTEN = (
    "assignments.parquet",
    "clusters.parquet",
    "themes.parquet",
    "breakdown.parquet",
    "trends.parquet",
    "model/",
)
# These tell of the fit, or of the run before it.
_STALE_METRICS = ("candidates", "new_clusters", "vanished_clusters")


@takes(EditOptions)
def edit(run: Location, **keywords: Any) -> Run:
    """Merges, splits, renames and drops the topics of a `cluster` run. The result is a new run of that kind.

    >>> import textkin
    >>> run = textkin.cluster("samples/news.jsonl")
    >>> edited = edit(run, merge=[3, 7], rename={3: "Farms and hospitals"}, drop=0)
    >>> edited.clusters["cluster"].to_pylist()
    [1, 2, 3, 4, 5, 6, 8]
    """
    old = Run(run)
    if old.command != "cluster":
        raise InputError(f"{old.folder.address} is a run of `{old.command}`; give `edit` a run of `cluster`.")
    _check_output(old, keywords.get("output"))
    with open_job("cluster", EditOptions, [run], as_typed(keywords), origin=old) as job:
        naming, before = Naming.of(old), Edits.of(old)
        plan = Plan.of(job.options, naming.names, before.names if before else {})
        if job.options.keep:
            _read_input(job, old)
        key = fingerprint(
            old.manifest["fingerprint"], old.manifest["checksums"], repr(plan), job.options.seed
        )
        if job.is_new_edit(old, key):
            _copy_unchanged(job, old)
            _apply(job.context, StoredSample(job.context, old), before, plan, naming, key, job.options.seed)
    return job.result


def _check_output(old: Run, output: Any) -> None:
    if isinstance(output, str | os.PathLike) and lies_in(path_of(output), path_of(old)):
        raise InputError("`edit` leaves the old run as it is; give -o a folder outside it.")


def _read_input(job: Job[EditOptions], old: Run) -> None:
    """Only the input has the columns to keep."""
    advice = "run `cluster` on it with --previous and the edited run, and give --keep there"
    if not old.inputs:
        raise InputError(f"--keep needs the input, and the run does not say where that is; {advice}.")
    options = ClusterOptions.of(old.settings | {"keep": job.options.keep})
    corpus = job.read_corpus(Source.of(old.inputs, options).with_facets(options.facet_columns))
    if corpus.content_key not in old.manifest["stages"].get("tokens", {}).get("key", ""):
        raise InputError(f"--keep needs the input, which has changed since the run; {advice}.")


def _copy_unchanged(job: Job[EditOptions], old: Run) -> None:
    job.copy_run(
        old,
        [name for name in names_in(old.manifest) if not name.startswith(_REWRITTEN) or name == REFERENCES],
    )
    if not job.rows:
        job.run.output.copy(old, ["rejects.parquet"])
    if old.manifest["format_version"] < 2 and any((lists := format_1_word_lists(old.folder)).values()):
        job.run.write(STORED_WORD_LISTS, lists)
    for name in _STALE_METRICS:
        job.run.metrics.pop(name, None)


def _apply(
    context: Context,
    sample: StoredSample,
    before: Edits | None,
    plan: Plan,
    naming: Naming,
    key: str,
    seed: int,
) -> None:
    run, old, next_id = context.run, sample.run, sample.members.shape[0]
    cuts, sides = [], None
    if plan.splits:
        with context.stage("split"):
            splitter = Splitter(context, sample, seed)
            cuts = [splitter.cut(cluster, next_id + place) for place, cluster in enumerate(plan.splits)]
            sides = splitter.sides(cuts)
    run.metrics["next_cluster_id"] = next_id + len(cuts)
    members = _edit_members(sample.members, plan, cuts)
    cluster_ids = np.setdiff1d(np.flatnonzero(np.diff(members.indptr)), plan.drops).astype(np.int32)

    with context.stage("assign"):
        assigned = edit_assignments(sample.assignments, sides, plan, cluster_ids)
        sizes = sum_arrays(assigned.map(lambda batch: ClusterSizes.of(batch.members, batch.ordinals)))
        assignments = assigned.map(lambda batch: assignment_rows(batch.members, batch.ids, cluster_ids))
        context.write_table("assignments.parquet", assignments, old.counts["documents"])
        run.counts |= sizes.counts
    facets = stored_facets(context, old)
    rises = write_distributions(context, facets, assignments, cluster_ids) if facets else None
    with context.stage("keywords"):
        topics = _describe(sample, members, changed_by(plan, cuts), cluster_ids, plan.names)
        inherited = {cut.new_cluster: naming.themes.get(cut.cluster, UNPLACED) for cut in cuts}
        naming = replace(naming, themes={**naming.themes, **inherited})
        write_topics(
            run, topics, sizes.sizes, rises, naming, lambda: sample.describer.profiles(members[cluster_ids])
        )

    edits = record_edits(sample, before, plan, cuts, topics, key)
    edits.write(run)
    write_edited_model(run, sample, plan, cuts, members, edits)
    run.notes += _report(plan, cuts, naming)


def _edit_members(members: sparse.csr_array, plan: Plan, cuts: list[Cut]) -> sparse.csr_array:
    """Topics by id x the sample's documents. The dropped ones stay."""
    cells = members.tocoo()
    clusters = plan.merged(cells.row)
    for cut in cuts:
        clusters = np.where(
            (clusters == cut.cluster) & np.isin(cells.col, cut.moved), cut.new_cluster, clusters
        )
    return best_scores(clusters, cells.col, cells.data, (members.shape[0] + len(cuts), members.shape[1]))


def _describe(
    sample: StoredSample,
    members: sparse.csr_array,
    changed: list[int],
    cluster_ids: Ints,
    users_names: dict[int, str],
) -> pa.Table:
    """Only the `changed` topics are described again."""
    topics = sample.run.table("clusters", ["cluster", "name", "keywords", "examples", "cohesion"])
    topics = topics.filter(np.isin(topics["cluster"], np.setdiff1d(cluster_ids, changed)))
    names = [users_names.get(row["cluster"], row["name"]) for row in topics.select([0, 1]).to_pylist()]
    topics = topics.set_column(1, "name", pa.array(names, pa.string()))
    if not changed:
        return topics
    fresh = sample.describer.topics(
        members[changed], np.array(changed), users_names, {}, topics["name"].to_pylist()
    )
    return pa.concat_tables([topics, fresh.cast(topics.schema)]).sort_by("cluster")


def _report(plan: Plan, cuts: list[Cut], naming: Naming) -> list[str]:
    def named(cluster: int) -> str:
        return f"{cluster} ({naming.names[cluster]})"

    return [
        *(f"Merged {', '.join(map(named, group))} into {group[0]}." for group in plan.merges),
        *(f"Split {named(cut.cluster)} into {cut.cluster} and {cut.new_cluster}." for cut in cuts),
        *(
            f"Renamed {cluster} to {name!r}."
            for cluster, name in plan.names.items()
            if name != naming.names.get(cluster, name)
        ),
        *(f"Dropped {named(cluster)}." for cluster in plan.drops),
    ]
