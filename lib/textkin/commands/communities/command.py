"""The `communities` command."""

from typing import Any, Unpack

import numpy as np
import pyarrow as pa
from scipy import sparse

from textkin.clustering.entropy import entropy_clusters, hubs_set_aside, undirected_graph
from textkin.commands.common.job import Job
from textkin.commands.common.lifecycle import open_job
from textkin.commands.concepts.options import CommunitiesOptions
from textkin.io.inputs import Documents
from textkin.reporting.layout import counted
from textkin.runs.run import Run
from textkin.stages.memberships import write_clusters
from textkin.stages.memory.budget import admit_edges
from textkin.stages.read.whole_inputs import read_edges

_NAMED_HUBS = 10


def communities(*edges: Documents, **options: Unpack[CommunitiesOptions]) -> Run:
    """Finds overlapping groups in rows of (source, target[, weight]): `run.assignments`, `run.clusters`.

    >>> from itertools import combinations
    >>> run = communities([*combinations("abcde", 2), *combinations("efghi", 2)])
    >>> [row["cluster"] for row in run.assignments.to_pylist() if row["id"] == "e"]
    [0, 1]
    """
    with open_job("communities", edges, options) as job:
        settings = job.settings
        admit_edges(job)
        with job.stage("read"):
            read = read_edges(job)
            ids, job.rejects = read.ids, read.rejects
            graph = undirected_graph(read.sources, read.targets, read.weights, len(ids))
            rows, loops = len(read.sources), int(np.sum(read.sources == read.targets))
            weightless = int(np.sum((read.weights == 0) & (read.sources != read.targets)))
            is_weighted, possible_header = read.is_weighted, read.possible_header()
            del read
        if job.is_new(ids, graph.indptr, graph.indices, graph.data, len(job.rejects)):
            job.metrics["weighted"] = is_weighted
            job.counts |= {"documents": len(ids), "edges": graph.nnz // 2, "rejected": len(job.rejects)}
            asides = (
                (len(job.rejects), "row", "Rejected {} without a source or a target."),
                (loops, "self-loop", "Ignored {}."),
                (weightless, "edge", "Ignored {} of weight 0."),
                (
                    rows - loops - weightless - graph.nnz // 2,
                    "repeated edge",
                    "Merged {}, keeping the greatest weight.",
                ),
            )
            job.notes += [text.format(counted(count, noun)) for count, noun, text in asides if count]
            if possible_header:
                job.notes.append(
                    f"Read the first row ({', '.join(possible_header)}) as an edge; "
                    "if it is a header, call the columns source and target."
                )
            with job.stage("entropy"):
                found = entropy_clusters(
                    graph, settings["min_size"], settings["seed_order"], settings["seed"]
                )
            note_hubs(job, graph, ids)
            typicality = found.data * np.diff(graph.indptr)[found.indices]
            write_clusters(job, found, typicality, ids)
    return job.run


def note_hubs(job: Job[Any], graph: sparse.csr_array, ids: pa.Array) -> None:
    """Says which of the vertices, if any, graph entropy sets aside."""
    hubs, stranded = hubs_set_aside(graph)
    if not len(hubs):
        return
    job.metrics["hubs"] = names = ids.take(hubs).to_pylist()
    listed = ", ".join(map(str, names[:_NAMED_HUBS]))
    if len(names) > _NAMED_HUBS:
        listed += f" and {len(names) - _NAMED_HUBS:,} more, which run.json lists"
    others = f", with {stranded:,} linked to nothing else" if stranded else ""
    job.notes.append(
        f"Set aside {counted(len(names), 'hub')} with too many links to belong anywhere, "
        f"in cluster -1{others}: {listed}."
    )
