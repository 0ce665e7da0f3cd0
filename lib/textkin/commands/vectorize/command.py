"""The `vectorize` command."""

from typing import Unpack

from textkin.commands.common.lifecycle import open_job
from textkin.commands.common.options import VectorizeOptions
from textkin.io.inputs import Documents
from textkin.runs.run import Run
from textkin.stages.read.corpus import read_corpus
from textkin.stages.tokenize import tokenize
from textkin.stages.vectorize import weigh_corpus, weighting_of


def vectorize(*documents: Documents, **options: Unpack[VectorizeOptions]) -> Run:
    """Turns documents into TF-IDF vectors: `run.vectors` and `run.vocabulary`.

    >>> run = vectorize(["red apples", "green apples", "red wine"])
    >>> run.vocabulary["word"].to_pylist()
    ['apples', 'red']
    """
    with open_job("vectorize", documents, options) as job:
        corpus = read_corpus(job)
        if job.is_new(corpus.fingerprint):
            weigh_corpus(job, *tokenize(job, corpus), weighting_of(job))
    return job.run
