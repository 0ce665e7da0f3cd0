"""How well `--memory` holds: each job is refused, and then run within the figure that it asked for.

But for `predict`, the constants in the commands' memory.py were fitted to other jobs than these.
"""

import csv
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks import harness

# The high-water mark misses no moment, as sampling would. None of these jobs starts another process.
_MEASURED = r"""
import atexit, re
from textkin.cli import run
atexit.register(lambda: print(re.search(r"VmHWM:\s*(\d+)", open("/proc/self/status").read())[1]))
run()
"""


def follow_figures(arguments: Sequence[object]) -> tuple[int, int, int]:
    """The refusals, the last figure and the peak under it, in MB."""
    refusals, limit = 0, 1
    while True:
        with tempfile.TemporaryDirectory() as folder:
            flags = ["--memory", f"{limit}m", "-o", f"{folder}/run", "--overwrite"]
            command = [sys.executable, "-c", _MEASURED, *map(str, arguments), *flags]
            done = subprocess.run(command, capture_output=True, text=True)
        if not done.returncode:
            return refusals, limit, int(done.stdout.split()[-1]) >> 10
        if not (figure := re.search(r"--memory (\d+)m", done.stderr)):
            sys.exit(done.stderr)
        refusals, limit = refusals + 1, int(figure[1])


def write_inputs(folder: Path) -> None:
    random = np.random.default_rng(0)
    words = np.array(["".join(letters) for letters in random.choice(list("bdgklmnprtaeiou"), (30_000, 7))])
    topics = random.integers(0, 1_500, 300_000)
    texts = list(
        map(" ".join, words[(20 * topics[:, None] + random.zipf(1.5, (len(topics), 8))) % len(words)])
    )
    with (folder / "short.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["text"], *zip(texts)])
    pq.write_table(pa.table({"text": texts[:15_000], "label": topics[:15_000]}), folder / "classes.parquet")
    vectors = random.normal(size=(10, 768))[topics[:8_000] % 10] + random.normal(size=(8_000, 768))
    embeddings = pa.FixedSizeListArray.from_arrays(vectors.astype(np.float32).ravel(), 768)
    pq.write_table(pa.table({"text": texts[:8_000], "v": embeddings}), folder / "embeddings.parquet")


def main() -> None:
    corpus = harness.corpus_path
    with tempfile.TemporaryDirectory() as name:
        write_inputs(folder := Path(name))
        model = folder / "model"
        harness.time_command(
            "textkin", "train", folder / "classes.parquet", "--classifier", "rocchio", "-o", model
        )
        jobs = [
            ("cluster", folder / "short.csv", "--clusters 20"),
            ("cluster", corpus("reuters8"), "--clusters 500"),
            ("train", folder / "classes.parquet", "--classifier bayes"),
            ("predict", folder / "short.csv", f"--model {model}"),
            ("cluster", corpus("hotels"), f"--report --keep all --export {folder}/out.xlsx"),
            ("cluster", corpus("sogou10"), "--method spectral --clusters 10"),
            ("cluster", corpus("headlines"), "--method entropy"),
            ("cluster", folder / "embeddings.parquet", "--vector-column v"),
            ("train", corpus("lemonde"), ""),
            ("train", corpus("stackoverflow"), "--classifier mlp --hidden 1000 --epochs 1"),
            ("neighbors", corpus("newswire"), "--k 100"),
            ("terms", corpus("lemonde"), ""),
            ("communities", harness.data_path("graphs/amazon.edges"), ""),
        ]
        rows = []
        for command, source, flags in jobs:
            refusals, limit, peak = follow_figures([command, source, *flags.split()])
            job = f"{command} {source.stem} {flags}".replace(f"{folder}/", "").strip()
            rows.append([f"`{job}`", refusals, limit, peak, f"{peak / limit:.2f}"])
            print(*rows[-1], file=sys.stderr)
    harness.print_table("Within the figure", ["job", "refusals", "figure, MB", "peak, MB", "ratio"], rows)
