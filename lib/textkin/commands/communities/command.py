"""The `communities` command."""

from typing import Any

import numpy as np

from textkin.clustering.entropy import entropy_clusters, undirected_graph
from textkin.commands.common.lifecycle import open_job
from textkin.commands.common.signatures import takes
from textkin.commands.communities import memory
from textkin.commands.communities.options import CommunitiesOptions
from textkin.io.inputs import Documents
from textkin.reporting.layout import counted
from textkin.runs.run import Run
from textkin.stages.memberships import note_hubs, write_clusters
from textkin.stages.read.corpus import InputRows
from textkin.stages.read.whole_inputs import read_edges


@takes(CommunitiesOptions)
def communities(*edges: Documents, **keywords: Any) -> Run:
    """Finds overlapping groups in rows of (source, target[, weight]): `run.assignments`, `run.clusters`.

    >>> from itertools import combinations
    >>> run = communities([*combinations("abcde", 2), *combinations("efghi", 2)])
    >>> [row["cluster"] for row in run.assignments.to_pylist() if row["id"] == "e"]
    [0, 1]
    """
    with open_job("communities", CommunitiesOptions, edges, keywords) as job:
        options, context, run, source = job.options, job.context, job.run, job.source()
        if engine := context.local_engine:
            engine.reserve(memory.need(source))
        with context.stage("read"):
            read = read_edges(context, source)
            ids, rejected, job.rows = (
                read.ids,
                len(read.rejects),
                InputRows.held(context.engine, read.rejects),
            )
            graph = undirected_graph(read.sources, read.targets, read.weights, len(ids))
            rows, loops = len(read.sources), int(np.sum(read.sources == read.targets))
            weightless = int(np.sum((read.weights == 0) & (read.sources != read.targets)))
            is_weighted, possible_header = read.is_weighted, read.possible_header()
            del read
        if job.is_new(ids, graph.indptr, graph.indices, graph.data, rejected):
            run.metrics["weighted"] = is_weighted
            run.counts |= {"documents": len(ids), "edges": graph.nnz // 2, "rejected": rejected}
            repeats = rows - loops - weightless - graph.nnz // 2
            asides = (
                (rejected, "row", "Rejected {} without a source or a target."),
                (loops, "self-loop", "Ignored {}."),
                (weightless, "edge", "Ignored {} of weight 0."),
                (repeats, "repeated edge", "Merged {}, keeping the greatest weight."),
            )
            run.notes += [text.format(counted(count, noun)) for count, noun, text in asides if count]
            if possible_header:
                run.notes.append(
                    f"Read the first row ({', '.join(possible_header)}) as an edge; "
                    "if it is a header, call the columns source and target."
                )
            with context.stage("entropy"):
                found = entropy_clusters(graph, options.min_size, options.seed_order, options.seed)
            note_hubs(run, graph, ids)
            typicality = found.data * np.diff(graph.indptr)[found.indices]
            write_clusters(run, found, typicality, ids, job.history())
    return job.result
