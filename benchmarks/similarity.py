"""The whole `neighbors` command with each measure, against scikit-learn and faiss."""

import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks import harness

EMBEDDINGS, WIDTH, TOPICS = 100_000, 384, 200
MEASURES = {"cosine": [], "mcs": [], "euclidean": [], "manhattan": [], "minkowski": ["--p", 3]}


def neighbors(source: Path, output: Path, *flags: object, repeats: int = 1) -> harness.Usage:
    def run(number: int) -> harness.Usage:
        return harness.time_command("textkin", "neighbors", source, *flags, "-o", output / str(number))

    return min(map(run, range(repeats)), key=lambda usage: usage.seconds)


def peer(job: str, source: Path, folder: Path) -> harness.Usage:
    return harness.time_command(
        "python", "-m", "benchmarks.peers.neighbors", job, source, folder / f"{job}.parquet"
    )


def write_embeddings(path: Path, count: int) -> Path:
    """Random points around random centres. Brute force takes as long whatever they are."""
    random = np.random.default_rng(0)
    centres = random.standard_normal((TOPICS, WIDTH), np.float32)[random.integers(0, TOPICS, count)]
    vectors = centres + 1.5 * random.standard_normal((count, WIDTH), np.float32)
    columns = {
        "id": [f"{row:06}" for row in range(count)],
        "vector": pa.FixedSizeListArray.from_arrays(vectors.ravel(), WIDTH),
    }
    pq.write_table(pa.table(columns), path, use_dictionary=False)
    return path


def compare_measures(folder: Path) -> None:
    sogou, usages = harness.corpus_path("sogou"), {}
    for name, extra in MEASURES.items():
        flags = ["--similarity", name, *extra]
        harness.compile_kernels("neighbors", *flags)
        usages[name] = neighbors(sogou, folder / name, *flags, repeats=2 if name in ("cosine", "mcs") else 1)
    usage = peer("manhattan", sogou, folder)
    done = (
        len(pc.unique(pq.read_table(folder / "manhattan.parquet")["id"])) / pq.read_metadata(sogou).num_rows
    )
    usages[f"scikit-learn's manhattan, for {done:.0%} of the rows"] = usage
    rows = [
        [name, usage.seconds, usage.peak_gigabytes]
        + [harness.speedup(usage.seconds, usages[base].seconds) for base in ("cosine", "manhattan")]
        for name, usage in usages.items()
    ]
    harness.print_table("sogou, 20 neighbours", ["", "seconds", "GB", "over cosine", "over manhattan"], rows)


def compare_embeddings(folder: Path) -> None:
    flags = ["--vector-column", "vector"]
    neighbors(write_embeddings(folder / "warm.parquet", 100), folder / "warm", *flags)
    source = write_embeddings(folder / "embeddings.parquet", EMBEDDINGS)
    ours = neighbors(source, folder / "embeddings", *flags)

    def pairs(path: Path) -> pa.ChunkedArray:
        return pc.binary_join_element_wise(*pq.read_table(path, columns=["id", "neighbor"]).columns, " ")

    found = pairs(folder / "embeddings" / "0" / "neighbors.parquet")
    rows: list[list[object]] = [["textkin", ours.seconds, ours.peak_gigabytes, None, None]]
    for job in ("faiss", "scikit-learn"):
        usage = peer(job, source, folder)
        shared = pc.mean(pc.is_in(pairs(folder / f"{job}.parquet"), found)).as_py()
        rows.append(
            [
                job,
                usage.seconds,
                usage.peak_gigabytes,
                harness.speedup(usage.seconds, ours.seconds),
                f"{shared:.4%}",
            ]
        )
    header = ["", "seconds", "GB", "over textkin", "same pairs"]
    harness.print_table(f"{EMBEDDINGS:,} x {WIDTH} embeddings, 20 neighbours by cosine", header, rows)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        compare_measures(Path(folder))
        compare_embeddings(Path(folder))
