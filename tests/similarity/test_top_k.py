import os
import platform
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from tests.similarity.references import assert_nearest, listed, ranked
from textkin import InputError, top_k


def texts(count, width=300, length=12, seed=0):
    """Like text, a few columns are in most rows and most are in few."""
    random = np.random.default_rng(seed)
    rows = np.repeat(np.arange(count), random.integers(0, 2 * length, count))
    columns = (random.zipf(1.3, len(rows)) - 1) % width
    return sparse.csr_array((random.random(len(rows), np.float32), (rows, columns)), shape=(count, width))


def products(matrix):
    rows = sparse.csr_array(matrix, dtype=np.float64).sorted_indices()
    return (rows @ rows.T).toarray()


@given(
    count=st.integers(1, 330),
    k=st.sampled_from([1, 3, 20, 64, 70, 400]),
    threads=st.integers(1, 3),
    length=st.sampled_from([1, 3, 30]),
    values=st.sampled_from([[1], [1, 2, 3], [-1, 1], [-3, -2, 1], [2**20, 2**20 + 1, -(2**20), 1]]),
    seed=st.integers(0, 99),
)
def test_whole_numbers_equal_brute_force_with_all_their_ties(
    small_tiles, count, k, threads, length, values, seed
):
    matrix = texts(count, length=length, seed=seed)
    matrix.data = np.random.default_rng(seed).choice(values, matrix.nnz).astype(np.float32)
    assert listed(top_k(matrix, k, threads)) == ranked(products(matrix), k)


def test_several_full_tiles_equal_brute_force_on_any_number_of_threads():
    matrix = texts(9000, width=5000, length=40)
    graph = top_k(matrix, 10)
    assert listed(top_k(matrix, 10, threads=4)) == listed(graph)
    sample = np.arange(0, 9000, 41)
    scores = (matrix[sample].astype(np.float64) @ matrix.T).toarray()
    scores[np.arange(len(sample)), sample] = 0
    assert listed(graph[sample]) == ranked(scores, 10, square=False)


def test_differences_too_small_for_float32_still_decide():
    values = 1 + np.random.default_rng(0).permutation(200)[:, None] * 1e-13
    assert listed(top_k(sparse.csr_array(values), 3)) == ranked(values @ values.T, 3)


@pytest.mark.parametrize("scale", [1e-60, 1e-25, 1e25, 1e60])
def test_values_beyond_the_range_of_float32(scale):
    matrix = texts(150).astype(np.float64)
    matrix.data[::2] *= scale
    assert_nearest(top_k(matrix, 5), products(matrix), 5)


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint64, np.float32, np.float64, np.longdouble])
@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csr_array, sparse.csc_array, sparse.coo_matrix])
def test_any_real_sparse_matrix(kind, dtype):
    matrix = kind((texts(40) * 20).astype(dtype))
    graph = top_k(matrix, 4)
    assert graph.format == "csr"
    assert sparse.isspmatrix(graph) == sparse.isspmatrix(matrix)
    assert_nearest(graph, products(matrix), 4)


def test_unsorted_and_repeated_indices_are_read_and_left_alone():
    arrays = np.array([1.0, 2, 3, 4, 5, 6]), np.array([2, 0, 2, 1, 0, 2]), np.array([0, 3, 5, 6])
    matrix = sparse.csr_array(tuple(array.copy() for array in arrays), shape=(3, 3))
    assert listed(top_k(matrix, 2)) == [[(2, 24), (1, 10)], [(0, 10)], [(0, 24)]]
    assert matrix.indices.tolist() == arrays[1].tolist()


def test_hashed_columns_cost_no_memory():
    matrix = texts(50)
    wide = sparse.csr_array((matrix.data, matrix.indices.astype(np.int64) << 40, matrix.indptr), (50, 2**50))
    assert listed(top_k(wide, 3)) == listed(top_k(matrix, 3))


@pytest.mark.parametrize("shape", [(0, 5), (1, 5), (4, 0), (4, 5)])
def test_matrices_with_nothing_in_them(shape):
    graph = top_k(sparse.csr_array(shape))
    assert (graph.shape, graph.nnz) == ((shape[0], shape[0]), 0)


def test_a_row_that_shares_little_has_few_neighbours():
    matrix = sparse.csr_array([[1, 0, 0], [0, 1, 0], [0, 2, 0], [0, 0, 0]])
    assert listed(top_k(matrix, 3)) == [[], [(2, 2)], [(1, 2)], []]


def test_thousands_of_identical_rows_take_the_first_ones_and_are_not_all_compared(monkeypatch):
    from textkin.similarity.measures import Dot

    scored, score_pairs = [], Dot.score_pairs
    monkeypatch.setattr(
        Dot, "score_pairs", lambda *pairs: scored.append(len(pairs[2])) or score_pairs(*pairs)
    )
    graph = top_k(sparse.csr_array(np.ones((20_000, 30))), 3)
    assert graph.indices.reshape(-1, 3).tolist() == [[1, 2, 3], [0, 2, 3], [0, 1, 3]] + [[0, 1, 2]] * 19_997
    assert sum(scored) < 100


def test_memory_grows_with_the_rows_and_not_their_square():
    def peak(count):
        matrix = texts(count, width=2000)
        tracemalloc.start()
        try:
            top_k(matrix, 10)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    top_k(texts(10))
    assert peak(24_000) < 4.5 * peak(6000)


@pytest.mark.parametrize(
    ("matrix", "options", "message"),
    [
        (np.eye(3), {}, "scipy sparse matrix"),
        (sparse.csr_array(np.eye(3) * 1j), {}, "real numbers"),
        (sparse.csr_array([[1, 0], [1, np.nan]]), {}, "Row 1 of the matrix holds nan"),
        (sparse.csr_array([[-np.inf, 0], [1, 1]]), {}, "Row 0 of the matrix holds -inf"),
        (sparse.csr_array(([1.0], [7], [0, 1]), (1, 2)), {}, "malformed"),
        (sparse.eye_array(3), {"k": 0}, "k must be"),
        (sparse.eye_array(3), {"k": 2.5}, "k must be"),
        (sparse.eye_array(100_000), {"k": 99_999}, "lower k to"),
        (sparse.eye_array(3), {"threads": -1}, "threads must be"),
    ],
)
def test_bad_input_is_named(matrix, options, message):
    with pytest.raises(InputError, match=message):
        top_k(matrix, **options)


_SEARCH = """
from numba.core import event
from scipy import sparse
import textkin
with event.install_recorder("numba:compile") as compiled:
    graph = textkin.top_k(sparse.random_array((300, 80), density=0.1, rng=0, dtype="f4"), 5)
print(len(compiled.buffer), hash((*graph.indices.tolist(), *graph.data.tolist())))
"""


def search_in_new_process(**environment):
    command = [sys.executable, "-c", _SEARCH]
    return subprocess.check_output(command, env=os.environ | environment, text=True).split()


def test_a_second_process_compiles_nothing():
    top_k(texts(300), 5)
    assert search_in_new_process()[0] == "0"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names an x86 processor")
def test_a_processor_with_narrow_vectors_and_no_fused_multiply_gives_the_same_bits(tmp_path):
    old = search_in_new_process(NUMBA_CPU_NAME="x86-64", NUMBA_CPU_FEATURES="", NUMBA_CACHE_DIR=str(tmp_path))
    assert old[0] != "0"
    assert old[1] == search_in_new_process()[1]
