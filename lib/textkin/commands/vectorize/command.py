"""The `vectorize` command."""

from typing import Any

from textkin.commands.common.lifecycle import open_job
from textkin.commands.common.signatures import takes
from textkin.commands.vectorize.options import VectorizeOptions
from textkin.io.inputs import Documents
from textkin.runs.run import Run
from textkin.stages.vectorize import weigh_corpus, weighting_of


@takes(VectorizeOptions)
def vectorize(*documents: Documents, **keywords: Any) -> Run:
    """Turns documents into TF-IDF vectors: `run.vectors` and `run.vocabulary`.

    >>> run = vectorize(["red apples", "green apples", "red wine"])
    >>> run.vocabulary["word"].to_pylist()
    ['apples', 'red']
    """
    with open_job("vectorize", VectorizeOptions, documents, keywords) as job:
        corpus = job.read_corpus()
        if job.is_new(corpus.fingerprint):
            weigh_corpus(job.context, *job.tokenize(corpus), weighting_of(job.options))
    return job.result
