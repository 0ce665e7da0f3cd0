"""The `edit` command."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from textkin.arrays import Ints
from textkin.clustering.editing import EditedModel
from textkin.clustering.graphs import UNPLACED
from textkin.commands.cluster.descriptions import Naming, find_themes, write_topics
from textkin.commands.cluster.distributions import stored_facets, write_distributions
from textkin.commands.cluster.edits import Edits, to_members, to_table
from textkin.commands.cluster.model import KnnAssigner, read_rule, write_rule
from textkin.commands.common.lifecycle import open_job
from textkin.commands.common.signatures import takes
from textkin.commands.common.word_lists import STORED_WORD_LISTS
from textkin.commands.edit.assignments import best_scores, edit_assignments
from textkin.commands.edit.options import EditOptions, as_typed
from textkin.commands.edit.plan import Plan
from textkin.commands.edit.splitting import Cut, Splitter
from textkin.commands.edit.stored_sample import StoredSample
from textkin.engine.sums import sum_arrays
from textkin.errors import InputError
from textkin.options import Location
from textkin.runs.manifest import names_in
from textkin.runs.migrations import format_1_word_lists
from textkin.runs.run import Run
from textkin.runs.writer import RunWriter, fingerprint
from textkin.stages.context import Context
from textkin.stages.knn_model import REFERENCES
from textkin.stages.memberships import ClusterSizes, assignment_rows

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
    with open_job("cluster", EditOptions, [run], as_typed(keywords), origin=old) as job:
        naming = Naming.of(old)
        plan = Plan.of(job.options, naming.names)
        key = fingerprint(
            old.manifest["fingerprint"], old.manifest["checksums"], repr(plan), job.options.seed
        )
        if job.is_new_edit(old, key):
            names = [
                name
                for name in names_in(old.manifest)
                if not name.startswith(_REWRITTEN) or name == REFERENCES
            ]
            job.copy_run(old, names)
            if old.manifest["format_version"] < 2 and any(
                (lists := format_1_word_lists(old.folder)).values()
            ):
                job.run.write(STORED_WORD_LISTS, lists)
            for name in _STALE_METRICS:
                job.run.metrics.pop(name, None)
            _apply(job.context, StoredSample(job.context, old), plan, naming, key, job.options.seed)
    return job.result


def _apply(context: Context, sample: StoredSample, plan: Plan, naming: Naming, key: str, seed: int) -> None:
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
    edits = _record(sample, plan, cuts, key)
    edits.write(run)
    _write_model(run, sample, plan, cuts, members, edits)

    with context.stage("assign"):
        assigned = edit_assignments(sample.assignments, sides, plan, cluster_ids)
        sizes = sum_arrays(assigned.map(lambda batch: ClusterSizes.of(batch.members, batch.ordinals)))
        assignments = assigned.map(lambda batch: assignment_rows(batch.members, batch.ids, cluster_ids))
        context.write_table("assignments.parquet", assignments, old.counts["documents"])
        run.counts |= sizes.counts
    facets = stored_facets(context, old)
    rises = write_distributions(context, facets, assignments, cluster_ids) if facets else None
    with context.stage("keywords"):
        topics = _describe(sample, members, plan, cuts, cluster_ids, edits.names)
        inherited = {
            **naming.themes,
            **{cut.new_cluster: naming.themes.get(cut.cluster, UNPLACED) for cut in cuts},
        }
        themes = find_themes(
            cluster_ids, sizes.sizes, inherited, lambda: sample.describer.profiles(members[cluster_ids])
        )
        write_topics(run, topics, sizes.sizes, themes, rises, naming.theme_names)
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


def _record(sample: StoredSample, plan: Plan, cuts: list[Cut], key: str) -> Edits:
    """These edits, on top of any that the run had."""
    members, ids, drops = sample.members, sample.ids, np.array(plan.drops, np.int32)
    dropped = to_table(members[drops], drops, ids)
    before = Edits.of(sample.run) or Edits(
        key, [], [], {}, to_table(members, np.arange(members.shape[0]), ids), dropped[:0]
    )
    topics = [*before.topics, *plan.names, *plan.drops, *(group[0] for group in plan.merges)]
    topics += [cluster for cut in cuts for cluster in (cut.cluster, cut.new_cluster)]
    # A merged topic keeps the first name that the user gave to any of its parts.
    named = sorted(set(before.names) - set(plan.drops), reverse=True)
    names = dict(
        zip(
            plan.merged(np.array(named, np.int32)).tolist(), map(before.names.__getitem__, named), strict=True
        )
    )
    return replace(
        before,
        key=key,
        topics=np.unique(plan.merged(np.array(topics))).tolist(),
        dropped=sorted([*before.dropped, *plan.drops]),
        names={cluster: name for cluster, name in names.items() if name not in plan.names.values()}
        | plan.names,
        dropped_members=pa.concat_tables([before.dropped_members, dropped]),
    )


def _write_model(
    run: RunWriter, sample: StoredSample, plan: Plan, cuts: list[Cut], members: sparse.csr_array, edits: Edits
) -> None:
    rule, cluster_ids, _ = read_rule(sample.run.folder)
    if isinstance(rule, KnnAssigner):
        voters = sparse.csr_array(members + to_members(edits.dropped_members, sample.ids, members.shape[0]))
        cluster_ids = np.flatnonzero(np.diff(voters.indptr))
        write_rule(run, replace(rule, members=voters[cluster_ids]), cluster_ids, edits.dropped)
        return
    model = rule if isinstance(rule, EditedModel) else EditedModel(rule, cluster_ids)
    model = replace(model, topics=plan.merged(model.topics))
    for cut in cuts:
        sources = np.flatnonzero(model.topics == cut.cluster)
        model = model.with_split(sources, cut.model, np.array([cut.cluster, cut.new_cluster]))
    write_rule(run, model, np.arange(members.shape[0]), edits.dropped)


def _describe(
    sample: StoredSample,
    members: sparse.csr_array,
    plan: Plan,
    cuts: list[Cut],
    cluster_ids: Ints,
    users_names: dict[int, str],
) -> pa.Table:
    """Only the topics whose members have changed are described again."""
    changed = [group[0] for group in plan.merges] + [
        each for cut in cuts for each in (cut.cluster, cut.new_cluster)
    ]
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
        *(f"Renamed {cluster} to {name!r}." for cluster, name in plan.names.items()),
        *(f"Dropped {named(cluster)}." for cluster in plan.drops),
    ]
