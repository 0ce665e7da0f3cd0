"""The default classifier: a blend of linear ones, with the features and weights that validate best.

SVMs and naive Bayes make different mistakes, and which is better depends on the texts' length and number.
Their blend is itself linear, so it costs no more to store or apply than one of them.
"""

from collections.abc import Mapping

from textkin.arrays import Floats
from textkin.classifiers.bayes import Bayes
from textkin.classifiers.examples import Estimator
from textkin.classifiers.meaning import ClassNames, Logistic, OnTerms
from textkin.classifiers.rocchio import Rocchio
from textkin.classifiers.svm import LinearSvm


def estimators(seed: int, threads: int, embeddings: bool = False) -> list[Estimator]:
    if embeddings:  # whatever counts words has no meaning for them
        return [LinearSvm(1, 0, seed, threads), LinearSvm(10, 0, seed, threads), Rocchio()]
    strengths = (1, 0), (1, 1), (3, 2)
    svms = [LinearSvm(cost, emphasis, seed, threads) for cost, emphasis in strengths]
    return [*svms, Bayes(0.01), Bayes(0.1, complement=True)]


def joined_estimators(seed: int, threads: int, names: Floats) -> list[Estimator]:
    """For terms joined with a sentence model's embeddings. `names` has the classes' own embeddings."""
    return [
        *map(OnTerms, estimators(seed, threads)),
        Logistic(names),
        ClassNames(names),
        JoinedSvm(1, 0, seed, threads),
    ]


class JoinedSvm(LinearSvm):
    def __str__(self) -> str:
        return "svm (terms and meaning)"


def meaning_share(influences: Mapping[Estimator, float]) -> float:
    """The part of a blend's scores that comes from the embeddings."""
    shares = {OnTerms: 0, JoinedSvm: 0.5}
    total = sum(shares.get(type(member), 1) * influence for member, influence in influences.items())
    return total / (sum(influences.values()) or 1)
