"""The groups of documents whose terms are compared: the input's labels, or else its clusters."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from textkin.arrays import Ints, group_rows
from textkin.commands.cluster.assigning import Assigned
from textkin.commands.cluster.finding import find_topics
from textkin.commands.cluster.options import ClusterOptions
from textkin.engine.protocol import Dataset
from textkin.engine.sums import sum_arrays
from textkin.reporting.layout import counted
from textkin.stages.context import Context
from textkin.stages.read.labels import UNLABELLED, Labels
from textkin.stages.shuffles import cogroup
from textkin.stages.survey import Survey
from textkin.stages.tokenize import TokenBatch, TokenizedCorpus

# A batch, and for each document a place in `Groups.names`, or UNLABELLED.
type Labelled = tuple[TokenBatch, Ints]


class Groups(NamedTuple):
    names: list[str]
    sizes: Ints
    batches: Dataset[Labelled]


def by_label(context: Context, tokenized: TokenizedCorpus, labels: Labels) -> Groups:
    if unlabelled := len(tokenized.corpus) - labels.labelled:
        context.run.notes.append(f"Left out {counted(unlabelled, 'document')} without a label.")
    shared = context.engine.broadcast(labels)
    batches = tokenized.batches.map(lambda batch: (batch, shared.value.codes(batch.metadata)))
    return Groups(labels.names, labels.sizes, batches)


def by_cluster(
    context: Context,
    tokenized: TokenizedCorpus,
    survey: Survey,
    options: ClusterOptions,
    check_count: Callable[[int], None],
) -> Groups:
    """The largest comes first."""
    assigned, names = find_topics(context, tokenized, survey, options, check_count)
    sizes = sum_arrays(assigned.map(lambda batch: np.diff(batch.members.indptr).astype(np.int64)))
    order = sorted(np.flatnonzero(sizes).tolist(), key=lambda cluster: (-sizes[cluster], names[cluster]))
    if unplaced := len(tokenized.corpus) - int(sizes.sum()):
        context.run.notes.append(f"Left out {counted(unplaced, 'document')} that no cluster took.")
    if len(order) == 1:
        context.run.notes.append("There is only one cluster, so its terms are simply the most widespread.")
    offsets = tokenized.corpus.offsets

    def split(batch: Assigned) -> Iterator[tuple[int, tuple[Ints, Ints]]]:
        members = batch.members[order].tocoo()
        ordinals = batch.ordinals[members.col]
        for number, rows in group_rows(np.searchsorted(offsets, ordinals, "right") - 1):
            yield number, (ordinals[rows], members.row[rows])

    def label(sides: tuple[list[TokenBatch], list[tuple[Ints, Ints]]]) -> Labelled:
        (batch,), parts = sides
        labels = np.full(len(batch.ordinals), UNLABELLED, np.int64)
        for ordinals, clusters in parts:
            labels[ordinals - batch.ordinals[0]] = clusters
        return batch, labels

    tokens = tokenized.batches.map(lambda batch: (int(np.searchsorted(offsets, batch.ordinals[0])), batch))
    paired = cogroup(tokens, assigned.flat_map(split), len(offsets) - 1, tokenized.corpus.partitions)
    return Groups([names[cluster] for cluster in order], sizes[order], paired.map(label))
