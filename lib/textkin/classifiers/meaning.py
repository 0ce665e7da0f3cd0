"""Classifiers for joined vectors that read only one of the two views, and so can be blended."""

from dataclasses import dataclass, field

import numpy as np

from textkin.arrays import Floats, softmax
from textkin.classifiers.examples import Estimator, Examples
from textkin.classifiers.linear import Linear
from textkin.clustering.algebra import repeatable, unit_rows

_MOST_STEPS = 60


@dataclass(frozen=True)
class OnTerms:
    estimator: Estimator  # a linear one

    def __str__(self) -> str:
        return str(self.estimator)

    def fit(self, examples: Examples) -> Linear:
        model = self.estimator.fit(examples.of_terms)
        assert isinstance(model, Linear)
        weights = model.weights / np.float32(np.sqrt(1 - examples.embedding_weight))
        return Linear(np.pad(weights, ((0, examples.dimensions), (0, 0))), model.bias)


@dataclass(frozen=True)
class ClassNames:
    """The cosine between a text and each class's name. Validation drops it where names say nothing."""

    names: Floats = field(compare=False)  # their embeddings

    def __str__(self) -> str:
        return "nearest name (meaning)"

    def fit(self, examples: Examples) -> Linear:
        directions = name_directions(self.names).T
        return _on_embeddings(examples, directions, -examples.embeddings.mean(axis=0) @ directions)


@dataclass(frozen=True)
class Logistic:
    """Softmax regression on the embeddings. With few examples it is well ahead of one SVM for each class.

    Each class's name is one more example of it.
    """

    names: Floats = field(compare=False)
    cost: float = 30
    is_balanced: bool = False  # each class counts alike, however many examples it has

    def __str__(self) -> str:
        return "logistic (meaning)"

    def fit(self, examples: Examples) -> Linear:
        from scipy.optimize import minimize

        named = np.flatnonzero(self.names.any(axis=1))
        points, labels = (
            np.vstack([examples.embeddings, self.names[named]]),
            np.append(examples.labels, named),
        )
        mean = points.mean(axis=0)
        # Centring, and a bias that is as cheap to move as the weights, halve the steps that are needed.
        points = np.column_stack([points - mean, np.full(len(points), 0.3, np.float32)])
        shape, rows = (points.shape[1], examples.classes), np.arange(len(points))
        weights_of_rows = (
            1 / np.bincount(labels)[labels, None] if self.is_balanced else np.ones((len(rows), 1))
        ).astype(np.float32)

        def loss(flat: Floats) -> tuple[float, Floats]:
            errors = softmax(points @ flat.reshape(shape).astype(np.float32))
            total = -np.log(errors[rows, labels].clip(1e-30)) @ weights_of_rows[:, 0].astype(np.float64)
            errors[rows, labels] -= 1
            errors *= weights_of_rows
            return total + flat @ flat / (2 * self.cost), (points.T @ errors).ravel() + flat / self.cost

        with repeatable():
            options = {"maxiter": _MOST_STEPS, "ftol": 1e-4}
            found = minimize(loss, np.zeros(shape).ravel(), jac=True, method="L-BFGS-B", options=options)
            weights, bias = found.x.reshape(shape)[:-1], points[0, -1] * found.x.reshape(shape)[-1]
            return _on_embeddings(examples, weights, bias - mean @ weights)


def name_directions(names: Floats) -> Floats:
    """Unit vectors without what all the names have in common, which is mostly that they are names."""
    is_named = names.any(axis=1, keepdims=True)
    return unit_rows(names - names.sum(axis=0) / np.float32(is_named.sum() + 1)) * is_named


def _on_embeddings(examples: Examples, weights: Floats, bias: Floats) -> Linear:
    terms = examples.vectors.shape[1] - examples.dimensions
    padded = np.pad((weights / np.sqrt(examples.embedding_weight)).astype(np.float32), ((terms, 0), (0, 0)))
    return Linear(padded, bias.astype(np.float32))
