"""Cluster and classify Chinese, French and English text, on a laptop or on Spark.

>>> import textkin
>>> run = textkin.cluster("samples/news.jsonl")
>>> run.clusters.num_rows
9
"""

import warnings
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from textkin.commands import COMMANDS
from textkin.errors import InputError, TextkinError

if TYPE_CHECKING:
    from textkin.pipelines.cluster import cluster
    from textkin.pipelines.communities import communities
    from textkin.pipelines.concepts import concepts
    from textkin.pipelines.evaluate import evaluate
    from textkin.pipelines.explain import explain
    from textkin.pipelines.neighbors import neighbors
    from textkin.pipelines.predict import Model, load, predict
    from textkin.pipelines.report import report
    from textkin.pipelines.terms import terms
    from textkin.pipelines.train import train
    from textkin.pipelines.vectorize import vectorize
    from textkin.similarity.top_k import top_k
    from textkin.storage.run import Run

# Spark says this as soon as a session starts, and for every mapInArrow; the parts that textkin uses work.
warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas", FutureWarning)

__all__ = [
    "InputError",
    "Model",
    "Run",
    "TextkinError",
    "cluster",
    "communities",
    "concepts",
    "evaluate",
    "explain",
    "load",
    "neighbors",
    "predict",
    "report",
    "terms",
    "top_k",
    "train",
    "vectorize",
]

_PLACES = {
    "load": "pipelines.predict:load",
    "top_k": "similarity.top_k:top_k",
    "Model": "pipelines.predict:Model",
    "Run": "storage.run:Run",
    "ml": "ml:",
}


def __getattr__(name: str) -> Any:
    """Imports a public name on first use, since NumPy, Arrow and numba take a while."""
    if name in COMMANDS:
        from textkin.signatures import with_keywords

        return with_keywords(COMMANDS[name])
    if name in _PLACES:
        return resolve_name(f"textkin.{_PLACES[name]}")
    if name == "__version__":
        from importlib.metadata import version

        return version("textkin")
    raise AttributeError(f"module 'textkin' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
