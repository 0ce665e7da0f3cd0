"""From raw text to predictions on sogou, on Spark's local[2] with stock memory settings, against MLlib.

The peer is a jieba UDF, CountVectorizer, IDF, and NaiveBayes or one-against-rest LinearSVC. Each job runs
once, and its time includes starting the JVM. A peer is stopped after 100 seconds.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import textkin
from benchmarks import harness
from benchmarks.classification_job import accuracy, against, write_splits

MASTER = "local[2]"
PEER_SECONDS = 100


def measure(name: str, train: Path, test: Path, scratch: Path) -> list[object]:
    # This run also compiles the kernels, so that the timed one does not.
    model = textkin.train(train, classifier=name, quiet=True)
    expected = textkin.predict(test, model=model, quiet=True).predictions

    submit, env = ("spark-submit", "--master", MASTER), {"PYTHONPATH": str(harness.ROOT)}
    run, peer_output = scratch / name, scratch / f"{name}.parquet"
    ours = harness.time_command(*submit, "benchmarks/classification_job.py", train, test, run, name, MASTER)
    options = "--classifier", name, "--language", "zh", "--seconds", PEER_SECONDS
    peer = harness.time_command(
        *submit, "benchmarks/peers/mllib_classifiers.py", train, test, peer_output, *options, env=env
    )
    times = against(ours.seconds, peer.seconds, peer_output.exists())
    scores = [accuracy(path, test) for path in (run / "predicted" / "predictions.parquet", peer_output)]
    return [name, *times, *scores, textkin.Run(run / "predicted").predictions.equals(expected)]


def main() -> None:
    with TemporaryDirectory() as scratch:
        splits = write_splits("sogou", Path(scratch))
        rows = [measure(name, *splits, Path(scratch)) for name in ("bayes", "svm")]
    header = ["classifier", "textkin s", "MLlib s", "speed-up", "accuracy", "MLlib's", "same as in-process"]
    harness.print_table("Training on 13,000 articles and labelling the rest, on Spark", header, rows)
