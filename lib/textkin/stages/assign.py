"""Saved models: what each kind must do, and loading one."""

from abc import ABC, abstractmethod
from pkgutil import resolve_name
from typing import Any

import numpy as np
import pyarrow as pa

from textkin.commands.common.job import Job
from textkin.errors import InputError
from textkin.runs.run import Run
from textkin.stages.tokenize import TokenizedCorpus
from textkin.text.tokenizer import Tokenizer
from textkin.text.tokens import Tokens

_LOADERS = {
    "cluster": "textkin.commands.cluster.model:load_predictor",
    "train": "textkin.commands.train.model:load_predictor",
}


class Predictor(ABC):
    """A fitted model. It is sent to the executors whole, unless it overrides `apply_to_corpus`."""

    table: str  # "predictions" (label, score) or "assignments" (cluster, score)
    tokenizer: Tokenizer

    @abstractmethod
    def apply(self, tokens: Tokens) -> pa.Table:
        """One row for each document, in order, without ids."""

    def apply_to_corpus(self, job: Job[Any], tokenized: TokenizedCorpus) -> pa.Table:
        """One row for each document, by ordinal, without ids."""
        shared = job.engine.broadcast(self)
        results = tokenized.batches.map(
            lambda batch: (batch.ordinals, shared.value.apply(batch.tokens))
        ).collect()
        ordinals, tables = zip(*results, strict=True)
        return pa.concat_tables(tables).take(np.argsort(np.concatenate(ordinals)))


def load_predictor(run: Run) -> Predictor:
    if run.command not in _LOADERS:
        raise InputError(
            f"{run.folder.address} is a run of `{run.command}`, which has no model; "
            "give a run of `train` or `cluster`."
        )
    try:
        return resolve_name(_LOADERS[run.command])(run)
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:  # format 1 has no checksums
        raise InputError(
            f"The model in {run.folder.address} is damaged; restore it, or make the run again."
        ) from error
