"""Cluster and classify Chinese, French and English text, on a laptop or on Spark.

>>> import textkin
>>> run = textkin.cluster("samples/news.jsonl")
>>> run.clusters.num_rows
9
"""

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
    from textkin.pipelines.predict import load, predict
    from textkin.pipelines.report import report
    from textkin.pipelines.terms import terms
    from textkin.pipelines.train import train
    from textkin.pipelines.vectorize import vectorize
    from textkin.similarity.top_k import top_k
    from textkin.storage.run import Run

__all__ = [
    "InputError",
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

_MODULES = {
    **{name: f"pipelines.{name}" for name in COMMANDS},
    "load": "pipelines.predict",
    "top_k": "similarity.top_k",
    "Run": "storage.run",
}


def __getattr__(name: str) -> Any:
    """Imports a public name on first use, since NumPy, Arrow and numba take a while."""
    if name not in _MODULES:
        raise AttributeError(f"module 'textkin' has no attribute {name!r}")
    return resolve_name(f"textkin.{_MODULES[name]}:{name}")


def __dir__() -> list[str]:
    return __all__
