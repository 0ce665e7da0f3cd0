"""Spectral clustering from the fastest library for each step, on every core.

python -m benchmarks.peers.fastest_parts CORPUS.parquet OUTPUT.parquet --clusters N --language zh|fr|en
"""

import os

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.peers import arguments, tokenizing

NEIGHBORS = 20


def main() -> None:
    job = arguments.parse(__doc__)
    corpus = pq.read_table(job.corpus, columns=["id", "text"])
    vectors = tokenizing.tfidf(corpus["text"].to_pylist(), job.language)

    # Imported once the tokenising processes have ended, so that they do not count its memory too.
    from sklearn.cluster import SpectralClustering
    from sp_matmul_rs import sp_matmul_topn

    # One more, since each document is its own best match.
    graph = sp_matmul_topn(vectors, vectors.T.tocsr(), top_n=NEIGHBORS + 1, n_threads=os.cpu_count())
    spectral = SpectralClustering(job.clusters, affinity="precomputed", eigen_solver="lobpcg", random_state=0)
    clusters = spectral.fit_predict(graph.maximum(graph.T).astype(float))
    pq.write_table(pa.table({"id": corpus["id"], "cluster": clusters}), job.output)


if __name__ == "__main__":
    main()
