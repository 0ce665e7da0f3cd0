"""Drawing two documents' common subgraph."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from textkin.arrays import Floats

# Words go in the cells of a grid, so that none covers another.
_COLUMNS, _CELL_WIDTH, _CELL_HEIGHT = 4, 132, 62
_MOST_WORDS, _MOST_EDGES, _LONGEST_WORD = 20, 24, 14
_HALF_HEIGHT, _CLEARANCE, _BEND = 13, 4, 22


class Node(NamedTuple):
    word: str
    x: float
    y: float
    width: float


class Arrow(NamedTuple):
    words: list[str]
    path: str  # in SVG's notation
    agreement: float  # the smaller of its two weights over the larger


@dataclass(frozen=True)
class Subgraph:
    first: str
    second: str
    score: float
    counts: tuple[int, int]  # of nodes and of edges, drawn or not
    nodes: list[Node]
    arrows: list[Arrow]
    other_words: list[str]
    size: tuple[int, int]


def draw_subgraph(explanation: dict[str, Any]) -> Subgraph:
    """From the result of `explain`. The heaviest edges are drawn, and other shared words are listed."""
    shared = [part["words"][0] for part in explanation["parts"] if len(part["words"]) == 1]
    edges = [part for part in explanation["parts"] if len(part["words"]) == 2]
    heaviest = sorted(edges, key=lambda edge: -min(edge["first"], edge["second"]))
    words = list(dict.fromkeys(word for edge in heaviest for word in edge["words"]))[:_MOST_WORDS]
    drawn = [edge for edge in heaviest if set(edge["words"]) <= set(words)][:_MOST_EDGES]
    words = [word for word in words if any(word in edge["words"] for edge in drawn)]
    rows = -(-len(words) * 5 // (_COLUMNS * 4))  # a fifth of the cells stay free
    places = _places([[words.index(word) for word in edge["words"]] for edge in drawn], len(words), rows)
    nodes = {word: _node(word, place) for word, place in zip(words, places, strict=True)}
    return Subgraph(
        explanation["first"],
        explanation["second"],
        explanation["score"],
        (len(shared), len(edges)),
        list(nodes.values()),
        [_arrow(edge, *(nodes[word] for word in edge["words"])) for edge in drawn],
        [word for word in shared if word not in nodes],
        (_COLUMNS * _CELL_WIDTH, rows * _CELL_HEIGHT),
    )


def _places(edges: list[list[int]], count: int, rows: int) -> Floats:
    """Scaling by the length of the paths between words, and then the nearest free cell for each."""
    from scipy.optimize import linear_sum_assignment
    from scipy.sparse.csgraph import shortest_path
    from scipy.spatial.distance import cdist
    from sklearn.manifold import smacof

    if not edges:
        return np.empty((0, 2))
    joined = np.zeros((count, count))
    joined[tuple(np.transpose(edges))] = 1
    steps = shortest_path(joined, directed=False, unweighted=True)
    steps[np.isinf(steps)] = steps[np.isfinite(steps)].max() + 1
    points = smacof(steps, n_init=8, random_state=0)[0]
    cells = np.indices((_COLUMNS, rows)).reshape(2, -1).T + 0.5
    points = (points - points.mean(axis=0)) / (points.std(axis=0) + 1e-9) * cells.std(axis=0)
    chosen = linear_sum_assignment(cdist(points + cells.mean(axis=0), cells, "sqeuclidean"))[1]
    return cells[chosen] * (_CELL_WIDTH, _CELL_HEIGHT)


def _node(word: str, place: Floats) -> Node:
    letter_width = 7.4 if word < "\u2e80" else 14  # Chinese characters are square
    room = int(_LONGEST_WORD * 7.4 / letter_width)
    word = word if len(word) <= room else f"{word[: room - 1]}…"
    return Node(word, float(place[0]), float(place[1]), round(len(word) * letter_width + 16))


def _arrow(edge: dict[str, Any], source: Node, target: Node) -> Arrow:
    """It bends, so that it misses the arrow back and the words in between."""
    start, end = np.array([source.x, source.y]), np.array([target.x, target.y])
    across, down = end - start
    bend = _BEND * max(abs(across) / _CELL_WIDTH, abs(down) / _CELL_HEIGHT) ** 1.3
    control = (start + end) / 2 + np.array([down, -across]) / np.hypot(across, down) * bend

    def at_border(node: Node, centre: Floats) -> Floats:
        half_size = np.array([node.width / 2, _HALF_HEIGHT]) + _CLEARANCE
        return centre + (control - centre) / np.abs((control - centre) / half_size).max()

    corners = (*at_border(source, start), *control, *at_border(target, end))
    weights = edge["first"], edge["second"]
    path = "M{:.0f} {:.0f}Q{:.0f} {:.0f} {:.0f} {:.0f}".format(*corners)
    return Arrow(edge["words"], path, min(weights) / max(weights))
