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
    from textkin.commands.cluster.command import cluster
    from textkin.commands.communities.command import communities
    from textkin.commands.concepts.command import concepts
    from textkin.commands.edit.command import edit
    from textkin.commands.evaluate.command import evaluate
    from textkin.commands.explain.command import explain
    from textkin.commands.neighbors.command import neighbors
    from textkin.commands.predict.command import Model, load, predict
    from textkin.commands.report.command import report
    from textkin.commands.terms.command import terms
    from textkin.commands.train.command import train
    from textkin.commands.vectorize.command import vectorize
    from textkin.runs.run import Run
    from textkin.similarity.top_k import top_k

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
    "edit",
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
    "load": "commands.predict.command:load",
    "top_k": "similarity.top_k:top_k",
    "Model": "commands.predict.command:Model",
    "Run": "runs.run:Run",
    "ml": "ml:",
}


def __getattr__(name: str) -> Any:
    """Imports a public name on first use, since NumPy, Arrow and numba take a while."""
    if name in COMMANDS:
        return COMMANDS[name].function
    if name in _PLACES:
        return resolve_name(f"textkin.{_PLACES[name]}")
    if name == "__version__":
        from importlib.metadata import version

        return version("textkin")
    raise AttributeError(f"module 'textkin' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
