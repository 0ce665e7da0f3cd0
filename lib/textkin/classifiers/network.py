"""A multilayer network: rectified hidden layers and a softmax, trained by AdaGrad."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from textkin.arrays import Floats, Ints, softmax, take_rows
from textkin.classifiers.examples import Arrays, Examples
from textkin.errors import InputError

_MOST_WEIGHTS = 500_000_000
_BATCH = 64
_FEWEST_STEPS = 300
_FIRST_RATE, _RATE = 0.05, 0.01
_FIRST_DEVIATION = 0.01
_FIRST_SQUARES = 1e-3


@dataclass(frozen=True)
class Layers:
    FORM = "layers"

    weights: list[Floats]
    biases: list[Floats]

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        layers = range(len(arrays) // 2)
        return cls([arrays[f"weights{n}"] for n in layers], [arrays[f"bias{n}"] for n in layers])

    def to_arrays(self) -> Arrays:
        named = ("weights", self.weights), ("bias", self.biases)
        return {f"{name}{n}": array for name, arrays in named for n, array in enumerate(arrays)}

    def scores(self, vectors: sparse.csr_array) -> Floats:
        signal = vectors @ self.weights[0] + self.biases[0]
        for weights, bias in zip(self.weights[1:], self.biases[1:], strict=True):
            # A sparse product, since BLAS rounds a row differently in batches of different sizes.
            signal = sparse.csr_array(np.maximum(signal, 0)) @ weights + bias
        return signal


@dataclass(frozen=True)
class Network:
    hidden: tuple[int, ...] = (100,)
    epochs: int = 6
    seed: int = 0

    def __str__(self) -> str:
        return f"mlp (hidden {','.join(map(str, self.hidden))})"

    def fit(self, examples: Examples) -> Layers:
        random = np.random.default_rng(self.seed)
        sizes = [examples.vectors.shape[1], *self.hidden, examples.classes]
        if sizes[0] * sizes[1] > _MOST_WEIGHTS:
            raise InputError(
                f"{sizes[0]:,} features and {sizes[1]:,} hidden units need over {_MOST_WEIGHTS:,} weights; "
                "lower --hidden, or raise --min-df."
            )
        # A document has unit length and few of the features, so the first layer starts small.
        deviations = [_FIRST_DEVIATION, *(np.sqrt(2 / size) for size in self.hidden)]
        weights = [
            random.standard_normal(shape, np.float32) * np.float32(deviation)
            for shape, deviation in zip(pairwise(sizes), deviations, strict=True)
        ]
        layers = Layers(weights, [np.zeros(size, np.float32) for size in sizes[1:]])
        trainer = _Trainer(layers)
        batches = -(-len(examples) // _BATCH)
        with threadpool_limits(1):  # more threads would round differently, and gain nothing at this size
            for _ in range(max(self.epochs, -(-_FEWEST_STEPS // batches))):
                for rows in np.array_split(random.permutation(len(examples)), batches):
                    trainer.step(*_batch(examples.vectors, rows), examples.labels[rows])
        return layers


def _batch(vectors: sparse.csr_array, rows: Ints) -> tuple[sparse.csr_array, Ints]:
    """The rows, in only the columns that they use; and those columns."""
    positions, offsets = take_rows(vectors.indptr, rows)
    used, columns = np.unique(vectors.indices[positions], return_inverse=True)
    return sparse.csr_array((vectors.data[positions], columns, offsets), shape=(len(rows), len(used))), used


class _Trainer:
    """A step touches only the weights of the features in its batch, which is what makes it quick."""

    def __init__(self, layers: Layers) -> None:
        self._layers = layers
        # AdaGrad's sums of squared gradients: one for each row of weights.
        self._squares = [np.full(len(weights), _FIRST_SQUARES, np.float32) for weights in layers.weights]
        self._bias_squares = np.full(len(layers.biases), _FIRST_SQUARES, np.float32)

    def step(self, batch: sparse.csr_array, used: Ints, labels: Ints) -> None:
        biases = self._layers.biases
        weights = [self._layers.weights[0][used], *self._layers.weights[1:]]
        inputs = [batch]
        for layer in range(len(weights) - 1):
            inputs.append(np.maximum(inputs[-1] @ weights[layer] + biases[layer], 0))
        errors = softmax(inputs[-1] @ weights[-1] + biases[-1])
        errors[np.arange(len(labels)), labels] -= 1

        for layer in reversed(range(len(weights))):
            gradient, bias_gradient = inputs[layer].T @ errors, errors.sum(axis=0)
            if layer:
                errors = errors @ weights[layer].T * (inputs[layer] > 0)
            rows = slice(None) if layer else used
            self._squares[layer][rows] += np.einsum("ij,ij->i", gradient, gradient) / gradient.shape[1]
            gradient *= (_RATE if layer else _FIRST_RATE) / np.sqrt(self._squares[layer][rows, None])
            weights[layer] -= gradient
            self._bias_squares[layer] += (bias_gradient**2).mean()
            biases[layer] -= _RATE * bias_gradient / np.sqrt(self._bias_squares[layer])
        self._layers.weights[0][used] = weights[0]
