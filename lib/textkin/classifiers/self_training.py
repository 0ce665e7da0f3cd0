"""Guessing the classes of unlabelled texts, from the classes' names and any examples.

Each class starts at its name, and moves towards the texts that are nearest to it.
"""

from typing import NamedTuple

import numpy as np

from textkin.arrays import Floats, Ints, softmax
from textkin.classifiers.calibration import NO_CLASS
from textkin.classifiers.meaning import name_directions
from textkin.clustering.algebra import membership, multiply, repeatable, unit_rows
from textkin.clustering.graphs import as_similarities, close_neighbors, random_walk, squared
from textkin.similarity.index import Index
from textkin.similarity.measures import Cosine
from textkin.vectors.joining import centre_of, centred

_ROUNDS, _SMOOTHING_STEPS, _NEIGHBORS = 6, 2, 10
_TEMPERATURE = 0.03
# Large classes are favoured, or one that no text is about would drift into a large one and take half of it.
_PRIOR_POWER = 0.5


class Guesses(NamedTuple):
    labels: Ints
    confidence: Floats
    agreement: float  # the share that are also nearest to their class's name, which is near their accuracy


def guess_labels(embeddings: Floats, labels: Ints, names: Floats, threads: int = 1) -> Guesses:
    """`labels` has NO_CLASS for the texts to guess. `names` has an embedding for each class."""
    classes, is_given = len(names), labels != NO_CLASS
    points = centred(embeddings, centre_of(embeddings))
    with repeatable():
        graph = as_similarities(Index(points, Cosine(), _NEIGHBORS, threads).neighbors(threads), None)
        walk = random_walk(squared(close_neighbors(graph, classes)))
        anchors = centroids = unit_rows(
            name_directions(names) + multiply(membership(labels, classes), points)
        )
        # Among a few texts of each class, the neighbours are mostly of other classes.
        steps = _SMOOTHING_STEPS * (len(points) >= _NEIGHBORS * classes)
        sizes = np.zeros((classes, 1), np.float32)
        for _ in range(_ROUNDS):
            probabilities = softmax(points @ centroids.T / _TEMPERATURE + _PRIOR_POWER * np.log(sizes.T + 1))
            probabilities[is_given] = labels[is_given, None] == np.arange(classes)
            for _ in range(steps):
                probabilities = (probabilities + multiply(walk, probabilities)) / 2
            sizes = probabilities.sum(axis=0)[:, None]
            centroids = unit_rows(anchors + unit_rows(probabilities.T @ points) * sizes / (sizes + 1))
        guessed = probabilities.argmax(axis=1)
        agrees = (guessed == (points @ anchors.T).argmax(axis=1))[~is_given]
    return Guesses(guessed, probabilities.max(axis=1), float(agrees.sum() + 1) / (len(agrees) + 2))
