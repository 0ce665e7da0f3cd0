"""The `cluster` command."""

from dataclasses import replace
from typing import Unpack

from textkin.commands.cluster.methods import METHODS
from textkin.commands.cluster.model import write_model
from textkin.commands.cluster.options import ClusterOptions, count_bounds
from textkin.commands.cluster.tables import write_tables
from textkin.commands.cluster.unique_documents import find_unique_documents
from textkin.commands.common.job import Job
from textkin.commands.common.lifecycle import open_job
from textkin.errors import InputError
from textkin.io.inputs import Documents
from textkin.options import fields_of
from textkin.reporting.layout import counted
from textkin.runs.run import Run
from textkin.stages.knn_graph import choose_comparison, compare
from textkin.stages.read.corpus import read_corpus
from textkin.stages.tokenize import tokenize
from textkin.stages.vectorize import weigh_corpus, weighting_of
from textkin.vectors.vocabulary import WeightingConfig

# Time and memory grow with the square of the count.
_MOST_CLUSTERS = 1_000
# Texts are near when they share rare words, but a topic is held together by its common ones.
_IDF_POWER, _IDF_POWER_IF_SHORT = 0.8, 0.65
_FUNCTION_WEIGHT = 0.4
# Which method each of these options belongs to.
_METHOD_OF = {"laplacian": "spectral", "affinity": "spectral", "fit_documents": "hybrid"}


def cluster(*documents: Documents, **options: Unpack[ClusterOptions]) -> Run:
    """Sorts documents into named clusters: `run.assignments` and `run.clusters`. The run is also a model.

    >>> texts = ["red wine", "white wine", "red and white wine", "fast cars", "old cars", "fast old cars"]
    >>> run = cluster(texts, clusters=2)
    >>> run.assignments["cluster"].to_pylist()
    [0, 0, 0, 1, 1, 1]
    >>> run.clusters["name"].to_pylist()
    ['wine, red, white', 'cars, fast, old']
    """
    with open_job("cluster", documents, options) as job:
        _check_options(job)
        comparison = choose_comparison(job)
        corpus = read_corpus(job)
        _check_count(job, len(corpus))
        if job.is_new(corpus.fingerprint):
            tokenized, survey = tokenize(job, corpus)
            weighted = weigh_corpus(job, tokenized, survey, _weighting(job, survey.short_share))
            subjects = find_unique_documents(job, weighted, compare(job, comparison, weighted))
            found = METHODS[job.settings["method"]](job, subjects)
            write_model(job, subjects, found, write_tables(job, subjects, found))
    return job.run


def _weighting(job: Job[ClusterOptions], short_share: float) -> WeightingConfig:
    """Stories and word graphs are made of rare words, and a weighting that was asked for stays as it is."""
    settings = job.settings
    is_for_topics = settings["method"] != "entropy" and settings["similarity"] != "mcs"
    power = _IDF_POWER_IF_SHORT if short_share > 0.5 else _IDF_POWER
    power = power if is_for_topics and settings["weighting"] == "sublinear" else 1
    return replace(weighting_of(job), idf_power=power, function_weight=_FUNCTION_WEIGHT)


def _check_options(job: Job[ClusterOptions]) -> None:
    settings, fields = dict(job.settings), fields_of(ClusterOptions)
    if settings["method"] == "entropy" and settings["clusters"] != "auto":
        raise InputError("--method entropy finds its own number of clusters; leave out --clusters.")
    for name, method in _METHOD_OF.items():
        if settings["method"] != method and settings[name] != fields[name].option.default:
            job.notes.append(f"{fields[name].flag} had no effect, since it is for --method {method}.")


def _check_count(job: Job[ClusterOptions], documents: int) -> None:
    fewest, most = count_bounds(job.settings["clusters"])
    if fewest > documents:
        raise InputError(
            f"{fewest:,} clusters cannot be made of {counted(documents, 'document')}; lower --clusters."
        )
    if min(most or 0, documents) > _MOST_CLUSTERS:
        raise InputError(
            f"--clusters goes up to {_MOST_CLUSTERS:,}; for more and smaller ones use --method entropy."
        )
