"""Telling the user, in the run's notes, that an iteration stopped early."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from textkin.clustering.eigenvectors import ConvergenceWarning
from textkin.runs.writer import RunWriter


@contextmanager
def noting_convergence(run: RunWriter, advice: str) -> Iterator[None]:
    with warnings.catch_warnings(record=True, action="always", category=ConvergenceWarning) as caught:
        yield
    if failures := [warning.message for warning in caught if warning.category is ConvergenceWarning]:
        run.notes.append(f"{failures[0]}, so the clusters may be poor; {advice}.")
