"""Classifying as a careful user of rjieba and scikit-learn would, from Parquet to Parquet.

python -m benchmarks.peers.classifiers TRAIN TEST OUTPUT --classifier NAME --language zh|fr|en
"""

import argparse
import signal
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.peers import tokenizing


def parse_arguments(description: str) -> argparse.Namespace:
    """Past `--seconds` the program ends with no output: a slow peer's time is then a lower bound."""
    parser = argparse.ArgumentParser(description=description)
    for name in ("train", "test", "output"):
        parser.add_argument(name)
    parser.add_argument("--classifier", required=True)
    parser.add_argument("--language", choices=["zh", "fr", "en"], required=True)
    parser.add_argument("--seconds", type=int, default=0)
    arguments = parser.parse_args()
    signal.signal(signal.SIGALRM, lambda *_: sys.exit())
    signal.alarm(arguments.seconds)
    return arguments


def vectorize(train: Sequence[str], test: Sequence[str], language: str) -> tuple[Any, Any]:
    words = tokenizing.tokenize([*train, *test], language)
    vectorizer = tokenizing.vectorizer()
    return vectorizer.fit_transform(words[: len(train)]), vectorizer.transform(words[len(train) :])


def classify(classifier: str, known: Any, labels: Sequence[str], new: Any) -> np.ndarray:
    """Each branch imports only what it needs, as a script for that classifier would."""
    match classifier:
        case "bayes":
            from sklearn.naive_bayes import MultinomialNB

            model = MultinomialNB(alpha=0.03)
        case "svm":
            from sklearn.svm import LinearSVC

            model = LinearSVC(random_state=0)
        case "knn":
            from sklearn.neighbors import KNeighborsClassifier

            model = KNeighborsClassifier(15, metric="cosine", weights="distance", n_jobs=-1)
        case "mlp":
            from sklearn.neural_network import MLPClassifier

            model = MLPClassifier(random_state=0)
        case "rocchio":
            # NearestCentroid has no cosine, and makes the vectors dense.
            from sklearn.preprocessing import normalize

            names, codes = np.unique(labels, return_inverse=True)
            centroids = normalize(np.stack([known.T @ (codes == code) for code in range(len(names))]))
            return names[(new @ centroids.T).argmax(axis=1)]
    return model.fit(known, labels).predict(new)


if __name__ == "__main__":
    job = parse_arguments(__doc__)
    train, test = pq.read_table(job.train).to_pydict(), pq.read_table(job.test).to_pydict()
    known, new = vectorize(train["text"], test["text"], job.language)
    predicted = classify(job.classifier, known, train["label"], new)
    pq.write_table(pa.table({"id": test["id"], "label": predicted}), job.output)
