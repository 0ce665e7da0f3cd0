"""textkin.top_k against sp-matmul-rs: exact 20 nearest neighbours of textkin's own TF-IDF vectors."""

import numpy as np
from scipy import sparse

import textkin
from benchmarks import harness
from benchmarks.peers import isolated

K = 20
REPEATS = {"sogou": 5, "newsgroups": 5, "weibo": 1}
CHECKED_ROWS = 200


def vectors_of(run: textkin.Run) -> sparse.csr_matrix:
    table = run.vectors.sort_by("id")
    indices, values = (table[column].combine_chunks() for column in ("indices", "values"))
    cells = (values.flatten(), indices.flatten(), indices.offsets)
    return sparse.csr_matrix(tuple(map(np.array, cells)), shape=(len(table), run.counts["terms"]))


def equals_brute_force(vectors: sparse.csr_matrix, graph: sparse.csr_matrix) -> bool:
    """The same neighbours in the same order, for a sample of rows."""
    rows = np.random.default_rng(0).choice(vectors.shape[0], CHECKED_ROWS, replace=False)
    for row, scores in zip(rows, vectors[rows].astype(np.float64) @ vectors.T, strict=True):
        ranked = scores.indices[np.lexsort((scores.indices, -scores.data))]
        if not np.array_equal(ranked[ranked != row][:K], graph[row].indices):
            return False
    return True


def compare(name: str, repeats: int) -> list[object]:
    vectors = vectors_of(textkin.vectorize(harness.corpus_path(name), quiet=True))
    textkin.top_k(vectors[:100])  # compiles, or loads what was compiled
    # The peer is asked for one more, since a row finds itself.
    peer_seconds = isolated.call(isolated.sp_matmul_seconds, vectors, K + 1, min(repeats, 3))
    one = harness.time_function(lambda: textkin.top_k(vectors, K), repeats)
    two = harness.time_function(lambda: textkin.top_k(vectors, K, threads=2), repeats)
    return [
        name,
        vectors.shape[0],
        peer_seconds,
        one.seconds,
        harness.speedup(peer_seconds, one.seconds),
        two.seconds,
        harness.speedup(one.seconds, two.seconds),
        all(equals_brute_force(vectors, timing.result) for timing in (one, two)),
    ]


def main() -> None:
    header = [
        "",
        "rows",
        "sp-matmul-rs",
        "top_k",
        "faster by",
        "two threads",
        "against one",
        "equals brute force",
    ]
    harness.print_table("Seconds, one thread", header, [compare(*corpus) for corpus in REPEATS.items()])
