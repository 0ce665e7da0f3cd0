"""What people would write in place of `textkin neighbors`. Arguments: JOB INPUT OUTPUT."""

import sys
import time

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.peers import tokenizing

K = 20
PATIENCE = 70
QUERIES_AT_ONCE = 1024


def embeddings(table: pa.Table) -> np.ndarray:
    return np.array(table["vector"].combine_chunks().flatten()).reshape(len(table), -1)


def manhattan(table: pa.Table) -> tuple[np.ndarray, np.ndarray]:
    """It would take minutes, so after PATIENCE seconds it leaves the remaining rows unanswered."""
    from sklearn.neighbors import NearestNeighbors

    vectors = tokenizing.tfidf(table["text"].to_pylist(), "zh")
    search = NearestNeighbors(n_neighbors=K + 1, algorithm="brute", metric="manhattan", n_jobs=-1).fit(
        vectors
    )
    deadline, found = time.monotonic() + PATIENCE, []
    for start in range(0, len(table), QUERIES_AT_ONCE):
        if time.monotonic() < deadline:
            found.append(search.kneighbors(vectors[start : start + QUERIES_AT_ONCE]))
    distances, neighbors = map(np.concatenate, zip(*found, strict=True))
    return distances[:, 1:], neighbors[:, 1:]


def scikit_learn(table: pa.Table) -> tuple[np.ndarray, np.ndarray]:
    """Euclidean on unit vectors ranks as cosine does, and takes scikit-learn's much faster path."""
    from sklearn.neighbors import NearestNeighbors
    from sklearn.preprocessing import normalize

    search = NearestNeighbors(n_neighbors=K, algorithm="brute", n_jobs=-1).fit(normalize(embeddings(table)))
    distances, neighbors = search.kneighbors()
    return 1 - distances**2 / 2, neighbors


def faiss_flat(table: pa.Table) -> tuple[np.ndarray, np.ndarray]:
    import faiss

    vectors = embeddings(table)
    faiss.normalize_L2(vectors)
    index = faiss.IndexFlatIP(vectors.shape[1])
    index.add(vectors)
    scores, neighbors = index.search(vectors, K + 1)
    return scores[:, 1:], neighbors[:, 1:]


if __name__ == "__main__":
    job, source, output = sys.argv[1:]
    table = pq.read_table(source)
    scores, neighbors = {"manhattan": manhattan, "scikit-learn": scikit_learn, "faiss": faiss_flat}[job](
        table
    )
    ids = table["id"].take(np.repeat(np.arange(len(scores)), K))
    pq.write_table(
        pa.table({"id": ids, "neighbor": table["id"].take(neighbors.ravel()), "score": scores.ravel()}),
        output,
    )
