"""The options of `train`."""

import re
from collections.abc import Sequence
from typing import Annotated, Literal

from textkin.commands.common.options import VectorizeOptions
from textkin.commands.neighbors.options import SimilarityOptions
from textkin.options import Option

_MOST_LAYERS, _MOST_UNITS = 8, 4096


def _layer_sizes(sizes: int | str | Sequence[int]) -> list[int]:
    parts = sizes if isinstance(sizes, list | tuple) else re.split(r"[\s,]+", str(sizes).strip())
    if 0 < len(parts) <= _MOST_LAYERS and all(str(part).isdecimal() for part in parts):
        numbers = [int(part) for part in parts]
        if all(0 < number <= _MOST_UNITS for number in numbers):
            return numbers
    raise ValueError(f"up to {_MOST_LAYERS} sizes from 1 to {_MOST_UNITS}, such as 100 or 256,64")


class TrainOptions(SimilarityOptions, VectorizeOptions, total=False):
    classifier: Annotated[
        Literal["auto", "knn", "bayes", "rocchio", "svm", "mlp"],
        Option("auto compares features and classifiers, and blends the best", "auto", main=True),
    ]
    folds: Annotated[int | None, Option("cross-validate in this many folds", None, "N", 2, 100, main=True)]
    features: Annotated[
        Literal["words", "pairs", "grams"] | None,
        Option(
            "pairs adds word pairs; grams also Chinese character grams (default: words, or by validation)"
        ),
    ]
    min_df: Annotated[
        int,
        Option("ignore features in fewer documents (default: 2, or 1 if better)", metavar="N", minimum=1),
    ]
    raw_counts: Annotated[bool, Option("learn from plain counts in place of TF-IDF", False)]
    fit_documents: Annotated[
        int, Option("the most documents to fit auto, svm and mlp on, or to validate on", 200_000, "N", 2)
    ]
    k: Annotated[
        int | None,
        Option("knn: how many neighbours vote (default: 30, or fewer on small data)", None, "N", 1, 10_000),
    ]
    vote: Annotated[
        Literal["weighted", "majority"], Option("knn: whether nearer votes weigh more", "weighted")
    ]
    alpha: Annotated[float, Option("bayes: what is added to each count", 0.03, "A", 1e-9, 1e6)]
    rocchio_t: Annotated[float, Option("rocchio: the weight of a class against the others", 0.6, "T", 0, 1)]
    kernel: Annotated[Literal["linear", "rbf"], Option("svm: the kernel", "linear")]
    cost: Annotated[float, Option("svm: the price of a mistake, often called C", 1.0, "C", 1e-6, 1e6)]
    emphasis: Annotated[
        float,
        Option("linear svm: how much to favour telling features; 0 is the plain SVM", 1.0, "POWER", 0, 4),
    ]
    gamma: Annotated[
        float | None,
        Option("rbf svm: the kernel's narrowness (default: from the data)", None, "G", 1e-9, 1e6),
    ]
    hidden: Annotated[
        int | str | tuple[int, ...],
        Option("mlp: the size of each hidden layer, such as 256,64", 100, "SIZES", parse=_layer_sizes),
    ]
    epochs: Annotated[int, Option("mlp: the fewest passes over the documents", 6, "N", 1, 10_000)]
