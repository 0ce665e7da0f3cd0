"""From raw text to predictions on sogou, against rjieba on every core, TfidfVectorizer and scikit-learn.

Each side is one process, start-up included; the quicker of two runs counts. textkin also validates,
calibrates and stores its model and tokens, which the peers do not. MLPClassifier is stopped after a minute.
"""

import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.parquet as pq

import textkin
from benchmarks import harness
from benchmarks.classification_job import accuracy, against, write_splits

CLASSIFIERS = ("auto", "svm", "bayes", "knn", "rocchio", "mlp")
PEER_SECONDS = 60
ARTICLES = 300


def milliseconds_for_one(model: Path, test: Path) -> float:
    """The median over the first articles, after one that loads the segmenter."""
    loaded, seconds = textkin.load(model), []
    for text in pq.read_table(test)["text"][: ARTICLES + 1].to_pylist():
        start = time.perf_counter()
        loaded.predict([text])
        seconds.append(time.perf_counter() - start)
    return 1000 * statistics.median(seconds[1:])


def time_twice(module: str, splits: tuple[Path, Path], output: Path, *options: object) -> harness.Usage:
    first = harness.time_command("python", "-m", module, *splits, output, *options)
    if not output.exists():
        return first
    second = harness.time_command("python", "-m", module, *splits, f"{output}-again", *options)
    return min(first, second, key=lambda usage: usage.seconds)


def measure(name: str, train: Path, test: Path, scratch: Path) -> list[object]:
    # This compiles the kernels, so that the timed run does not.
    textkin.predict(
        harness.SAMPLE, model=textkin.train(harness.SAMPLE, classifier=name, quiet=True), quiet=True
    )
    run, peer_output = scratch / name, scratch / f"{name}.parquet"
    ours = time_twice("benchmarks.classification_job", (train, test), run, name)
    times: list[object] = [ours.seconds, None, None]
    if name != "auto":
        options = "--classifier", name, "--language", "zh", "--seconds", PEER_SECONDS
        peer = time_twice("benchmarks.peers.classifiers", (train, test), peer_output, *options)
        times = against(ours.seconds, peer.seconds, peer_output.exists())
    scores = [accuracy(path, test) for path in (run / "predicted" / "predictions.parquet", peer_output)]
    return [name, *times, *scores, ours.peak_gigabytes, milliseconds_for_one(run / "model", test)]


def main() -> None:
    with TemporaryDirectory() as scratch:
        splits = write_splits("sogou", Path(scratch))
        rows = [measure(name, *splits, Path(scratch)) for name in CLASSIFIERS]
    header = ["textkin s", "peer s", "speed-up", "accuracy", "peer's", "peak GB", "ms for one article"]
    harness.print_table("Training on 13,000 articles and labelling the rest", ["classifier", *header], rows)
