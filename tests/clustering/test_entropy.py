from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy

from textkin.clustering.entropy import entropy_clusters, kernel_graph, story_graph, undirected_graph
from textkin.clustering.entropy_kernels import membership_cost, move

PAPER = [(1, 2), (1, 3), (1, 4), (2, 4), (3, 4), (4, 5), (5, 6), (6, 7), (6, 8), (7, 8)]

VERTICES = 12
vertices = st.integers(0, VERTICES - 1)
weighted_edges = st.lists(st.tuples(vertices, vertices, st.floats(0.1, 10)), min_size=1, max_size=40)


def graph_of(edges, count=None):
    sources, targets, *weights = map(np.array, zip(*edges, strict=True))
    count = count or max(sources.max(), targets.max()) + 1
    return undirected_graph(sources, targets, weights[0] if weights else np.ones(len(edges)), count)


def recomputed(graph, members):
    """The graph's entropy, straight from its definition."""
    dense = graph.toarray()
    dense = dense[dense.any(axis=1)]
    is_member = np.isin(np.arange(dense.shape[1]), list(members))
    return entropy([dense @ is_member, dense @ ~is_member], base=2).sum()


def sets_of(graph, **options):
    return [set(np.flatnonzero(row).tolist()) for row in entropy_clusters(graph, **options).toarray()]


def cliques(*groups):
    return [edge for group in groups for edge in combinations(group, 2)]


def test_the_papers_worked_example():
    arrays, inside, totals = kernel_graph(graph_of(PAPER)), np.zeros(9), [0]
    for vertex in (1, 2, 3, 4, 5):
        totals.append(totals[-1] + membership_cost(arrays, inside, vertex, 0.0))
        move(arrays, inside, vertex, 1.0)
    assert totals[3:] == pytest.approx([3.7296, 1.8113, 1.9183], abs=1e-4)
    assert {1, 2, 3, 4} in sets_of(graph_of(PAPER), plain=True)
    assert {1, 2, 3, 4} in sets_of(graph_of(PAPER))


@given(weighted_edges, st.lists(vertices, max_size=30))
def test_incremental_entropy_equals_recomputation(edges, moves):
    graph = graph_of(edges, VERTICES)
    arrays, inside, members, total = kernel_graph(graph), np.zeros(VERTICES), set(), 0
    for vertex in moves:
        direction = -1.0 if vertex in members else 1.0
        total += direction * membership_cost(arrays, inside, vertex, float(vertex in members))
        move(arrays, inside, vertex, direction)
        members ^= {vertex}
        assert total == pytest.approx(recomputed(graph, members), abs=1e-6)


@given(weighted_edges, st.integers(0, 9))
def test_no_boundary_vertex_would_lower_a_finished_clusters_entropy(edges, seed):
    graph = graph_of(edges, VERTICES)
    for members in sets_of(graph, min_size=2, seed_order="random", seed=seed, plain=True):
        for vertex in set(graph[sorted(members)].indices) - members:
            assert recomputed(graph, members | {vertex}) >= recomputed(graph, members) - 1e-6


@given(weighted_edges, st.integers(2, 5), st.sampled_from([2.0**-400, 2.0**600]))
def test_clusters_are_large_enough_and_ignore_the_weights_unit(edges, min_size, unit):
    graph = graph_of(edges, VERTICES)
    found = entropy_clusters(graph, min_size)
    assert all(np.diff(found.indptr) >= min_size)
    assert all((found.data > 0) & (found.data <= 1))
    assert sets_of(graph * unit, min_size=min_size) == sets_of(graph, min_size=min_size)


def test_loops_and_zeros_go_and_a_repeat_keeps_its_greatest_weight():
    graph = graph_of([(0, 0, 5.0), (0, 1, 1.0), (1, 0, 3.0), (0, 1, 2.0), (1, 2, 0.0)])
    assert graph.toarray().tolist() == [[0, 3, 0], [3, 0, 0], [0, 0, 0]]
    assert sets_of(graph_of([(0, 0)])) == []


def test_a_vertex_can_be_in_three_clusters():
    groups = [{0, *range(start, start + 6)} for start in (1, 7, 13)]
    assert sorted(sets_of(graph_of(cliques(*groups))), key=max) == groups


@pytest.mark.parametrize("count", [8, 100])
def test_a_vertex_linked_to_everything_merges_nothing(count):
    groups = [set(range(start, start + 6)) for start in range(1, 6 * count, 6)]
    edges = cliques(*groups) + [(0, vertex) for vertex in range(1, 6 * count + 1)]
    assert sorted((found - {0} for found in sets_of(graph_of(edges))), key=min) == groups


def test_neither_a_star_nor_a_large_clique_among_pairs_is_lost():
    pairs = [(vertex, vertex + 1) for vertex in range(100, 600, 2)]
    star = [(70, leaf) for leaf in range(71, 80)]
    assert sets_of(graph_of(cliques(range(70)) + pairs + star)) == [set(range(70)), set(range(70, 80))]


def test_weights_decide_where_structure_cannot():
    edges = [(a, b, 1.0 if a // 4 == b // 4 else 0.3) for a, b in combinations(range(8), 2)]
    assert sorted(sets_of(graph_of(edges)), key=min) == [{0, 1, 2, 3}, {4, 5, 6, 7}]


def test_random_seed_order_follows_the_seed():
    graph = graph_of([(vertex, (vertex + step) % 60) for vertex in range(60) for step in (1, 2, 3)])
    first, again, other = (sets_of(graph, seed_order="random", seed=seed) for seed in (1, 1, 2))
    assert first == again != other


def test_stories_use_close_neighbours_only():
    neighbors = np.array([[1, 2], [0, -1], [3, 0], [2, -1]])
    graph = story_graph(neighbors, np.array([[0.9, 0.05], [0.9, 0], [0.5, 0.05], [0.5, 0]]))
    assert graph.toarray().tolist() == [[0, 0.9, 0, 0], [0.9, 0, 0, 0], [0, 0, 0, 0.5], [0, 0, 0.5, 0]]
