"""What an edited run keeps for `predict` and for later runs: its model, and the record of all edits."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
from scipy import sparse

from textkin.clustering.editing import EditedModel
from textkin.commands.cluster.edits import Edits, to_members, to_table
from textkin.commands.cluster.model import KnnAssigner, read_rule, write_rule
from textkin.commands.edit.plan import Plan
from textkin.commands.edit.splitting import Cut
from textkin.commands.edit.stored_sample import StoredSample
from textkin.runs.writer import RunWriter


def record_edits(
    sample: StoredSample, before: Edits | None, plan: Plan, cuts: list[Cut], topics: pa.Table, key: str
) -> Edits:
    """These edits, on top of those `before`. `topics` describes the result."""
    members, ids, drops = sample.members, sample.ids, np.array(plan.drops, np.int32)
    dropped = to_table(members[drops], drops, ids)
    before = before or Edits(
        key, [], [], {}, {}, to_table(members, np.arange(members.shape[0]), ids), dropped[:0]
    )
    edited = np.unique(
        plan.merged(np.array([*before.topics, *plan.names, *plan.drops, *changed_by(plan, cuts)]))
    ).tolist()
    described = (row for table in (sample.run.table("clusters"), topics) for row in table.to_pylist())
    keywords = before.keywords | {row["cluster"]: row["keywords"] for row in described}
    return Edits(
        key,
        edited,
        sorted([*before.dropped, *plan.drops]),
        plan.names,
        {cluster: keywords[cluster] for cluster in edited},
        before.unedited,
        pa.concat_tables([before.dropped_members, dropped]),
    )


def changed_by(plan: Plan, cuts: list[Cut]) -> list[int]:
    """The topics whose members are not what they were."""
    return [group[0] for group in plan.merges] + [
        each for cut in cuts for each in (cut.cluster, cut.new_cluster)
    ]


def write_edited_model(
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
