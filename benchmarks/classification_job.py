"""What the classification sections share. As a program, it trains and predicts in one process, as peers do.

python -m benchmarks.classification_job TRAIN TEST OUTPUT CLASSIFIER [MASTER]
"""

import sys
from pathlib import Path


def write_splits(corpus: str, folder: Path) -> tuple[Path, Path]:
    import pyarrow.compute as pc
    import pyarrow.parquet as pq

    from benchmarks import harness

    table = harness.load_corpus(corpus)
    for split in ("train", "test"):
        pq.write_table(table.filter(pc.field("split") == split), folder / f"{split}.parquet")
    return folder / "train.parquet", folder / "test.parquet"


def accuracy(predictions: Path, test: Path) -> float | None:
    """None for a peer that was stopped."""
    import pyarrow.parquet as pq

    if not predictions.exists():
        return None
    found, true = (pq.read_table(path).sort_by("id")["label"].to_numpy() for path in (predictions, test))
    return float((found == true).mean())


def against(ours: float, peer: float, finished: bool) -> list[object]:
    """Cells for the two times and their ratio."""
    from benchmarks import harness

    ratio = harness.speedup(peer, ours)
    return [ours, peer, ratio] if finished else [ours, f"over {peer:.0f}", f"over {ratio}"]


if __name__ == "__main__":
    import textkin

    train, test, output, classifier, *on_spark = sys.argv[1:]
    master = next(iter(on_spark), None)
    if master:
        from pyspark import SparkContext

        SparkContext.getOrCreate()  # one for both steps
    model = textkin.train(train, classifier=classifier, master=master, output=f"{output}/model")
    textkin.predict(test, model=model, master=master, output=f"{output}/predicted")
