"""Plain answers to compare the search with."""

from collections import Counter

import numpy as np


def ranked(scores, k, is_distance=False, square=True):
    """From a matrix of all scores: each row's k best (other, score), ties to the lower number."""
    rows = []
    for row, values in enumerate(scores):
        order = np.argsort(values if is_distance else -values, kind="stable")
        best = [other for other in order.tolist() if not square or other != row][:k]
        rows.append([(other, values[other]) for other in best if is_distance or values[other] != 0])
    return rows


def listed(graph):
    return [
        list(zip(graph.indices[start:stop].tolist(), graph.data[start:stop].tolist(), strict=True))
        for start, stop in zip(graph.indptr[:-1], graph.indptr[1:], strict=True)
    ]


def assert_nearest(graph, scores, k, is_distance=False, square=True):
    """For references that round differently, and so may order near ties differently."""
    for row, (found, best) in enumerate(
        zip(listed(graph), ranked(scores, k, is_distance, square), strict=True)
    ):
        others, values = [other for other, _ in found], [score for _, score in found]
        np.testing.assert_allclose(values, [score for _, score in best], rtol=1e-9, atol=1e-14)
        np.testing.assert_allclose(values, scores[row, others], rtol=1e-9, atol=1e-14)
        assert len(set(others)) == len(others)
        assert not square or row not in others


def word_graph(sentences, nodes, window, edge_weight):
    """The nodes, and each edge's weight."""
    sentences = [[word for word in sentence if word in nodes] for sentence in sentences]
    uses = Counter(word for sentence in sentences for word in sentence)
    edges = Counter(
        (word, later)
        for sentence in sentences
        for place, word in enumerate(sentence)
        for later in sentence[place + 1 : place + 1 + window]
        if later != word
    )
    if edge_weight == "association":
        edges = {(a, b): both / max(uses[a] + uses[b] - both, both) for (a, b), both in edges.items()}
    return set(nodes), {edge: float(np.float32(weight)) for edge, weight in edges.items()}


def mcs(first, second, beta):
    (nodes, edges), (other_nodes, other_edges) = first, second
    weights = [(edges[edge], other_edges[edge]) for edge in edges.keys() & other_edges.keys()]
    node_share = len(nodes & other_nodes) / max(len(nodes), len(other_nodes), 1)
    edge_share = sum(min(pair) / max(pair) for pair in weights) / max(len(edges), len(other_edges), 1)
    return beta * node_share + (1 - beta) * edge_share
