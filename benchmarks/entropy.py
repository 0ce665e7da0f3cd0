"""Graph entropy: quality and speed beside cdlib and Leiden, a large skewed graph, and stories."""

import tempfile
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from scipy import sparse

import textkin
from benchmarks import harness
from textkin.arrays import offsets_of
from textkin.clustering.entropy import entropy_clusters, undirected_graph
from textkin.io.address import Address
from textkin.io.columns import Columns
from textkin.io.edges.reader import EdgeList, edges_in_file
from textkin.io.tables import Reading
from textkin.metrics.scores import overlap_scores

SMALLEST_GROUP = 3
VERTICES, EDGES, DEGREE_EXPONENT = 1_000_000, 10_000_000, 2.5


def main() -> None:
    rows = [row for name in ("yeast", "amazon") for row in compare(name)]
    harness.print_table(
        "Known groups", ["graph", "method", "F", "reverse F", "clusters", "ms", "against cdlib"], rows
    )
    time_large_graph()
    stories()


def compare(name: str) -> list[list[object]]:
    import igraph
    import networkx
    from cdlib import algorithms

    parts, _ = edges_in_file(Address.of(harness.data_path(f"graphs/{name}.edges")), Reading(Columns()))
    edges = EdgeList.join(parts)
    count, numbers = len(edges.ids), {vertex: number for number, vertex in enumerate(edges.ids.to_pylist())}
    lines = harness.data_path(f"graphs/{name}.communities").read_text().splitlines()
    groups = as_matrix(
        ([numbers[vertex] for vertex in line.split() if vertex in numbers] for line in lines), count
    )
    graph = undirected_graph(edges.sources, edges.targets, edges.weights, count)
    for_cdlib = networkx.from_scipy_sparse_array(graph)
    for_leiden = igraph.Graph.from_networkx(for_cdlib)

    timings = {
        "textkin": harness.time_function(partial(entropy_clusters, graph), 10),
        "textkin, random seeds": harness.time_function(
            partial(entropy_clusters, graph, seed_order="random"), 10
        ),
        "the published algorithm": harness.time_function(
            partial(entropy_clusters, graph, seed_order="random", plain=True), 10
        ),
        "cdlib graph_entropy": harness.time_function(
            lambda: algorithms.graph_entropy(for_cdlib).communities, 2
        ),
        "igraph Leiden, CPM 0.3": harness.time_function(
            lambda: list(for_leiden.community_leiden(weights="weight", resolution=0.3)), 10
        ),
    }
    rows: list[list[object]] = []
    for method, timing in timings.items():
        found = timing.result.sign() if sparse.issparse(timing.result) else as_matrix(timing.result, count)
        ratio = harness.speedup(timings["cdlib graph_entropy"].seconds, timing.seconds)
        rows.append(
            [name, method, *overlap_scores(groups, found), found.shape[0], 1000 * timing.seconds, ratio]
        )
    return rows


def as_matrix(groups: Iterable[Sequence[int]], vertices: int) -> sparse.csr_array:
    kept = [members for members in map(set, groups) if len(members) >= SMALLEST_GROUP]
    members, offsets = list(chain(*kept)), offsets_of(np.array([len(members) for members in kept]))
    return sparse.csr_array((np.ones(len(members)), members, offsets), shape=(len(kept), vertices))


def skewed_edges() -> pa.Table:
    """Degrees follow a power law. Half of the edges stay within groups of 25, and half go anywhere."""
    random = np.random.default_rng(0)
    appeal = random.permutation(np.arange(1.0, VERTICES + 1) ** (-1 / (DEGREE_EXPONENT - 1)))
    sources, targets = random.choice(VERTICES, (2, EDGES), p=appeal / appeal.sum())
    local = EDGES // 2
    sources[:local] = np.arange(local) % VERTICES
    targets[:local] = sources[:local] // 25 * 25 + (sources[:local] + random.integers(1, 25, local)) % 25
    return pa.table({"source": sources, "target": targets})


def time_large_graph() -> None:
    with tempfile.TemporaryDirectory() as folder:
        pyarrow.csv.write_csv(
            skewed_edges(), path := Path(folder, "edges.csv"), pyarrow.csv.WriteOptions(quoting_header="none")
        )
        usage = harness.time_command("textkin", "communities", path, "-o", Path(folder, "run"))
    row = [usage.stdout.partition(":")[0], usage.seconds, usage.peak_gigabytes]
    harness.print_table("`textkin communities`, from CSV to a run", ["result", "seconds", "peak GB"], [row])


def stories() -> None:
    rows = []
    for name in ("sogou", "newsgroups", "headlines"):
        run = textkin.cluster(harness.corpus_path(name), method="entropy", quiet=True)
        labels = harness.load_corpus(name).select(["id", "label"]).to_pandas()
        members = run.assignments.to_pandas().query("cluster >= 0").merge(labels)
        purity = members.groupby(["cluster", "label"]).size().groupby("cluster").max().sum() / len(members)
        counts, median = run.counts, int(np.median(run.clusters["size"]))
        shares = [1 - counts["unassigned"] / counts["documents"], counts["overlapping"] / counts["documents"]]
        rows.append([name, counts["clusters"], median, purity, *shares])
    header = ["corpus", "stories", "median size", "purity", "covered", "in several"]
    harness.print_table("`cluster --method entropy`", header, rows)
