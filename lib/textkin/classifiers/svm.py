"""The linear support vector machine, each class against the rest.

It minimises |w|² / 2 + cost * sum(max(0, 1 - y (w·x + b))²) by coordinate descent on the dual (Hsieh and
others, 2008). liblinear does the same on a float64 copy of the vectors, one class at a time; this solver
shares the float32 vectors between threads, and lets each class scale the features in its own way.
"""

from dataclasses import dataclass

import numpy as np

from textkin.arrays import Floats, Ints
from textkin.classifiers.bayes import log_ratios
from textkin.classifiers.examples import Examples
from textkin.classifiers.linear import Linear
from textkin.compiling import kernel
from textkin.similarity.threads import in_threads

# The square of the constant feature whose weight is the bias. A larger one slows the descent.
_BIAS_SQUARE = 0.1
_MOST_PASSES = 1000


@dataclass(frozen=True)
class LinearSvm:
    cost: float = 1.0
    # A feature's square is scaled by its naive Bayes log ratio to this power (Wang and Manning, 2012), so
    # that the margin is cheap to gain on features that tell the class apart. 0 is the plain SVM.
    emphasis: float = 1.0
    seed: int = 0
    threads: int = 1
    # Of the gradients' root mean square; a finer one labels no better. The worst gradient, which liblinear
    # watches, takes ever more passes to converge as the documents grow in number.
    tolerance: float = 0.15

    def __str__(self) -> str:
        return f"svm (cost {self.cost:g}, emphasis {self.emphasis:g})"

    def fit(self, examples: Examples) -> Linear:
        vectors, sums = examples.vectors, examples.sums
        inside, total, squares = sums.inside, sums.total, examples.squares
        # Unsigned indices spare numba a check for negative ones in the innermost loops.
        rows = vectors.indptr.astype(np.uint64), vectors.indices.astype(np.int32, copy=False).view(np.uint32)
        order = np.random.default_rng(self.seed).permutation(len(examples))
        weights, bias = np.zeros_like(inside), np.zeros(examples.classes)

        def separate(label: int) -> None:
            scales = self._scales(inside[label], total - inside[label], squares)
            signs = np.where(examples.labels == label, 1.0, -1.0)
            problem = (*rows, vectors.data, scales, signs, 0.5 / self.cost)
            bias[label] = _descend(*problem, order.copy(), self.tolerance, weights[label])

        if examples.classes == 2:
            separate(1)
            weights[0], bias[0] = -weights[1], -bias[1]
        else:
            in_threads(separate, range(examples.classes), self.threads)
        return Linear.of_classes(weights, bias)

    def _scales(self, inside: Floats, outside: Floats, squares: Floats) -> Floats:
        """Each feature's scale, such that the vectors keep their mean square length."""
        if not self.emphasis:
            return np.ones_like(inside)
        scales = np.abs(log_ratios(inside, outside)) ** np.float32(self.emphasis)
        scaled = (scales * squares).sum()
        return scales * np.float32(squares.sum() / scaled) if scaled else np.ones_like(scales)


@kernel(fastmath={"reassoc", "contract"})
def _descend(
    offsets: Ints,
    columns: Ints,
    values: Floats,
    scales: Floats,
    signs: Floats,
    ridge: float,
    active: Ints,
    tolerance: float,
    weights: Floats,
) -> float:
    """Fills `weights`, for the unscaled features, and returns the bias."""
    count = rows = len(signs)
    duals, curvatures = np.zeros(rows), np.zeros(rows)
    bias, shrink_above, state = 0.0, np.inf, 1
    for _ in range(_MOST_PASSES):
        highest = squared_gradients = 0.0
        kept = moved = 0
        for place in range(count):
            row = active[place]
            start, end = offsets[row], offsets[row + 1]
            margin = np.float32(0)
            for at in range(start, end):
                margin += values[at] * weights[columns[at]]
            gradient = signs[row] * (margin + bias) - 1 + ridge * duals[row]
            if duals[row] == 0 and gradient > shrink_above:
                continue  # well outside the margin: left out until the others have converged

            # The rows that stay are shuffled as they are kept: a fixed order converges far more slowly.
            state = state * 48271 % 2147483647
            other = state % (kept + 1)
            active[place] = active[kept]
            active[kept] = active[other]
            active[other] = row
            kept += 1
            if duals[row] == 0 and gradient >= 0:
                continue

            highest, moved = max(highest, gradient), moved + 1
            squared_gradients += gradient * gradient
            if curvatures[row] == 0:
                square = np.float32(0)
                for at in range(start, end):
                    square += values[at] * values[at] * scales[columns[at]]
                curvatures[row] = square + _BIAS_SQUARE + ridge
            change = max(-gradient / curvatures[row], -duals[row])
            duals[row] += change
            step = np.float32(change * signs[row])
            bias += change * signs[row] * _BIAS_SQUARE
            for at in range(start, end):
                weights[columns[at]] += step * values[at] * scales[columns[at]]

        if squared_gradients > moved * tolerance**2:
            count, shrink_above = kept, highest if highest > 0 else np.inf
        elif count < rows:
            count, shrink_above = rows, np.inf
        else:
            break
    return bias
