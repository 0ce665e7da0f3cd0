"""The options of `train`."""

import re
from collections.abc import Sequence
from typing import Any, Literal

from textkin.commands.common.options import CorpusOptions
from textkin.options import Location, OnlyWith, option
from textkin.stages.config import (
    SEMANTIC_ONLY_WITH,
    ScalingConfig,
    SemanticConfig,
    SimilarityConfig,
    TextConfig,
)

_MOST_LAYERS, _MOST_UNITS = 8, 4096


def _layer_sizes(sizes: int | str | Sequence[int]) -> list[int]:
    parts = sizes if isinstance(sizes, list | tuple) else re.split(r"[\s,]+", str(sizes).strip())
    if 0 < len(parts) <= _MOST_LAYERS and all(str(part).isdecimal() for part in parts):
        numbers = [int(part) for part in parts]
        if all(0 < number <= _MOST_UNITS for number in numbers):
            return numbers
    raise ValueError(f"up to {_MOST_LAYERS} sizes from 1 to {_MOST_UNITS}, such as 100 or 256,64")


class TrainOptions(ScalingConfig, TextConfig, CorpusOptions, SimilarityConfig, SemanticConfig):
    classifier: Literal["auto", "knn", "bayes", "rocchio", "svm", "mlp"] = option(
        "auto", "auto compares features and classifiers, and blends the best", main=True
    )
    # From Python, also a list of labels, a dict of their descriptions, or a table.
    classes: Location | Any | None = option(
        None,
        "a table of label and description, to learn from without examples; implies --semantic",
        metavar="FILE",
        main=True,
    )
    folds: int | None = option(None, "cross-validate in this many folds", "N", 2, 100, main=True)
    features: Literal["words", "pairs", "grams"] | None = option(
        None, "pairs adds word pairs; grams also Chinese character grams (default: words, or by validation)"
    )
    min_df: int | None = option(
        None, "ignore features in fewer documents (default: 2, or 1 if better)", metavar="N", minimum=1
    )
    raw_counts: bool = option(False, "learn from plain counts in place of TF-IDF")
    fit_documents: int = option(
        200_000, "the most documents to fit auto, svm and mlp on, or to validate on", "N", 2
    )
    k: int | None = option(
        None, "knn: how many neighbours vote (default: 30, or fewer on small data)", "N", 1, 10_000
    )
    vote: Literal["weighted", "majority"] = option("weighted", "knn: whether nearer votes weigh more")
    alpha: float = option(0.03, "bayes: what is added to each count", "A", 1e-9, 1e6)
    rocchio_t: float = option(0.6, "rocchio: the weight of a class against the others", "T", 0, 1)
    kernel: Literal["linear", "rbf"] = option("linear", "svm: the kernel")
    cost: float = option(1.0, "svm: the price of a mistake, often called C", "C", 1e-6, 1e6)
    emphasis: float = option(
        1.0, "linear svm: how much to favour discriminative features; 0 is the plain SVM", "POWER", 0, 4
    )
    gamma: float | None = option(
        None, "rbf svm: the kernel's narrowness (default: from the data)", "G", 1e-9, 1e6
    )
    hidden: int | str | tuple[int, ...] = option(
        100, "mlp: the size of each hidden layer, such as 256,64", "SIZES", parse=_layer_sizes
    )
    epochs: int = option(6, "mlp: the fewest passes over the documents", "N", 1, 10_000)

    ONLY_WITH = (
        OnlyWith(["k", "vote"], "classifier", ["knn"]),
        OnlyWith(["similarity"], "classifier", ["knn", "rocchio"]),
        OnlyWith(["p", "beta", "window", "graph_terms", "edge_weight"], "classifier", ["knn"]),
        OnlyWith(["alpha"], "classifier", ["bayes"]),
        OnlyWith(["rocchio_t"], "classifier", ["rocchio"]),
        OnlyWith(["kernel", "cost", "emphasis", "gamma"], "classifier", ["svm"]),
        OnlyWith(["hidden", "epochs"], "classifier", ["mlp"]),
        OnlyWith(["emphasis"], "kernel", ["linear"]),
        OnlyWith(["gamma"], "kernel", ["rbf"]),
        OnlyWith(["features"], "vector_column", [None]),
        OnlyWith(["vector_column"], "classifier", ["auto", "knn", "rocchio", "svm", "mlp"]),
        OnlyWith(["classes"], "classifier", ["auto"]),
        OnlyWith(["semantic", "encoder"], "classifier", ["auto", "knn", "rocchio", "svm", "mlp"]),
        OnlyWith(["semantic", "encoder", "classes"], "raw_counts", [False]),
        *SimilarityConfig.ONLY_WITH,
        *(rule._replace(names=[*rule.names, "classes"]) for rule in SEMANTIC_ONLY_WITH),
    )
    CLASHES = (
        {"classifier": ["rocchio"], "similarity": ["mcs", "manhattan", "minkowski"]},
        {"features": ["pairs", "grams"], "similarity": ["mcs"]},
    )

    @property
    def is_semantic(self) -> bool:
        return super().is_semantic or self.classes is not None

    @property
    def layer_sizes(self) -> tuple[int, ...]:
        return tuple(_layer_sizes(self.hidden))

    @property
    def fits_on_driver(self) -> bool:
        """The other classifiers learn from every labelled document, on the engine."""
        return self.classifier in ("auto", "svm", "mlp")
