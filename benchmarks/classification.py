"""Test accuracy and calibration of each classifier with its defaults, beside scikit-learn's.

The peers are MultinomialNB (alpha 0.03), LinearSVC, 15 distance-weighted cosine neighbours, the nearest
centroid by cosine and MLPClassifier, on sublinear TF-IDF. MLPClassifier takes most of the time.
"""

import numpy as np
import pyarrow.compute as pc

import textkin
from benchmarks import harness
from benchmarks.peers import classifiers as peers
from textkin.classifiers.calibration import calibration_error

CORPORA = ("newsgroups", "sogou", "headlines", "reuters8", "lemonde")
CLASSIFIERS = ("svm", "bayes", "knn", "rocchio", "mlp")


def measure(corpus: str) -> tuple[dict[str, str], dict[str, float]]:
    """Accuracy by row of the table, and textkin's calibration error by classifier."""
    table = harness.load_corpus(corpus)
    train, test = (table.filter(pc.field("split") == split) for split in ("train", "test"))
    truth = test["label"].to_numpy()
    known, new = peers.vectorize(
        train["text"].to_pylist(), test["text"].to_pylist(), harness.LANGUAGES[corpus]
    )
    accuracies, errors = {}, {}
    for name in ("auto", *CLASSIFIERS):
        model = textkin.train(train, classifier=name, quiet=True)
        predictions = textkin.predict(test, model=model, quiet=True).predictions
        correct = predictions["label"].to_numpy() == truth
        accuracies[name] = f"{correct.mean():.4f}"
        errors[name] = calibration_error(predictions["score"].to_numpy(), correct)
        if name in CLASSIFIERS:
            predicted = peers.classify(name, known, train["label"].to_pylist(), new)
            accuracies[f"{name}, scikit-learn"] = f"{np.mean(predicted == truth):.4f}"
    return accuracies, errors


def main() -> None:
    tables = zip(*map(measure, CORPORA), strict=True)
    for title, columns in zip(("Test accuracy", "Expected calibration error"), tables, strict=True):
        rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
        harness.print_table(title, ["classifier", *CORPORA], rows)
