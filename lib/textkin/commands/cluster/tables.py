"""Writing the tables of a `cluster` run."""

import numpy as np
from scipy import sparse

from textkin.arrays import Ints, find_in
from textkin.clustering.graphs import UNPLACED
from textkin.commands.cluster.assigning import Assigned, assign_corpus
from textkin.commands.cluster.continuing import Continuation
from textkin.commands.cluster.descriptions import Describer, Naming, write_topics
from textkin.commands.cluster.distributions import write_distributions, write_facets
from textkin.commands.cluster.facets import Facets
from textkin.commands.cluster.model import Clustering
from textkin.commands.cluster.sample import FitSample
from textkin.engine.protocol import Dataset, Engine
from textkin.engine.sums import sum_arrays
from textkin.stages.context import Context
from textkin.stages.memberships import ClusterSizes, assignment_rows, number_clusters


def write_tables(
    context: Context,
    sample: FitSample,
    found: Clustering,
    previous: Continuation | None,
    facets: Facets | None,
) -> Ints:
    """Returns the id that each of the found clusters was given."""
    run, engine = context.run, context.engine
    all_ids = np.append(
        np.full(found.members.shape[0] - len(found.edited_ids), UNPLACED), np.array(found.edited_ids, int)
    )
    shown = np.flatnonzero(~np.isin(all_ids, found.dropped))
    with context.stage("assign"):
        assigned = assign_corpus(engine, sample, found)
        assigned = assigned.map(lambda batch: batch._replace(members=batch.members[shown])).persist()
        sizes = sum_arrays(assigned.map(lambda batch: ClusterSizes.of(batch.members, batch.ordinals)))
        members = _members_among(engine, assigned, previous.tracked) if previous else found.members
        all_ids[shown] = cluster_ids = number_clusters(
            run, sizes, members, previous.earlier if previous else None, all_ids[shown]
        )
        assignments = assigned.map(lambda batch: assignment_rows(batch.members, batch.ids, cluster_ids))
        context.write_table("assignments.parquet", assignments, len(sample.weighted.tokenized.corpus))

    order = np.argsort(cluster_ids)
    members, numbers, rises = found.members[shown[order]], cluster_ids[order], None
    if facets:
        write_facets(context, facets)
        rises = write_distributions(context, facets, assignments, numbers)
    with context.stage("keywords"):
        naming, edits = (previous.naming, previous.edits) if previous else (Naming(), None)
        describer = Describer(sample.texts, sample.ids, found.graph)
        topics = describer.topics(members, numbers, edits.names if edits else {}, naming.names)
        write_topics(run, topics, sizes.sizes[order], rises, naming, lambda: describer.profiles(members))
    return all_ids.astype(np.int32)


def _members_among(engine: Engine, assigned: Dataset[Assigned], ordinals: Ints) -> sparse.csr_array:
    wanted = engine.broadcast(ordinals)
    return sparse.hstack(
        assigned.map(lambda batch: batch.members[:, find_in(wanted.value, batch.ordinals)[0]]).collect(),
        "csr",
    )
