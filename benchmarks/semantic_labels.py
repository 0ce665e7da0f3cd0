"""What a sentence model adds to `train`, with many examples, few or none; and to `concepts`."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import textkin
from benchmarks import concepts, harness
from benchmarks.classification import CORPORA
from textkin.runs.run import Run


def split(name: str) -> tuple[pa.Table, pa.Table]:
    table = harness.load_corpus(name)
    return table.filter(pc.field("split") == "train"), table.filter(pc.field("split") == "test")


def accuracy(model: Run, test: pa.Table) -> float:
    """A text that gets no label counts as a mistake."""
    predicted = textkin.predict(test, model=model, quiet=True).predictions["label"]
    return float(np.mean(predicted.to_numpy(False) == test["label"].to_numpy()))


def compare(train: pa.Table, test: pa.Table) -> list[float]:
    plain, semantic = textkin.train(train, quiet=True), textkin.train(train, semantic=True, quiet=True)
    return [accuracy(plain, test), accuracy(semantic, test), semantic.metrics["encoder"]["share"]]


def banking_rows() -> list[list[object]]:
    train, test = split("banking")
    labels = train["label"].to_numpy()
    first_ten = np.concatenate([np.flatnonzero(labels == label)[:10] for label in np.unique(labels)])
    from_names = textkin.train(train.select(["id", "text"]), classes=np.unique(labels).tolist(), quiet=True)
    return [
        ["banking", *compare(train, test)],
        ["banking, 10 a class", *compare(train.take(first_ten), test)],
        ["banking, names only", None, accuracy(from_names, test), from_names.metrics["encoder"]["share"]],
    ]


def across_languages() -> list[object]:
    table = harness.load_corpus("reviews3")
    is_french = pc.field("lang") == "fr"
    return [
        "reviews3, French to English and Chinese",
        *compare(table.filter(is_french), table.filter(~is_french)),
    ]


def domains(name: str) -> list[object]:
    samples = [concepts.sample(name, 800, seed) for seed in (100, 101)]

    def mean_f(semantic: bool) -> float:
        found = (
            concepts.memberships(truth, domains=concepts.DOMAINS, semantic=semantic) for truth in samples
        )
        return concepts.mean(map(concepts.score, samples, found, strict=True))[2]

    return [name, mean_f(False), mean_f(True)]


def main() -> None:
    rows = [*banking_rows(), across_languages(), *([name, *compare(*split(name))] for name in CORPORA)]
    harness.print_table("Test accuracy", ["corpus", "plain", "--semantic", "model's share"], rows)
    harness.print_table("F of `concepts`", ["terms", "plain", "--semantic"], map(domains, concepts.LISTS))
