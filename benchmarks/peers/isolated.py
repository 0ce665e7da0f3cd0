"""Calls to the peers that have no build for textkin's Python, and so have an environment of their own."""

import pickle
import subprocess
import sys
from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_matrix

from benchmarks import harness

PYTHON = harness.ROOT / ".venv-peers" / "bin" / "python"


def call[Result](function: Callable[..., Result], *arguments: object) -> Result:
    """Run one of this module's functions in that environment."""
    request = pickle.dumps((function, arguments))
    return pickle.loads(subprocess.check_output([PYTHON, "-m", __name__], input=request, cwd=harness.ROOT))


def sib_labels(counts: csr_matrix, clusters: int, seed: int) -> np.ndarray:
    from sib import SIB

    return SIB(clusters, random_state=seed, n_jobs=1).fit(counts).labels_


def sp_matmul_seconds(vectors: csr_matrix, neighbors: int, repeats: int) -> float:
    """The search alone: the peer is spared the start of its process, and the transposition."""
    from sp_matmul_rs import sp_matmul_topn

    transposed = vectors.T.tocsr()
    return harness.time_function(
        lambda: sp_matmul_topn(vectors, transposed, neighbors, sort=True), repeats
    ).seconds


if __name__ == "__main__":
    function, arguments = pickle.load(sys.stdin.buffer)
    pickle.dump(function(*arguments), sys.stdout.buffer)
