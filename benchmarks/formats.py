"""Whole commands from each input format, in-process. The quicker of two runs counts."""

import gzip
import shutil
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks import harness
from benchmarks.commands import KINDS
from benchmarks.recombining import write_corpus

LONGEST_CELL = 32_767  # Excel's


def write_folder(rows: pd.DataFrame, path: Path) -> None:
    for label in rows["label"].unique():
        (path / label).mkdir(parents=True)
    for number, row in enumerate(rows.itertuples()):
        (path / row.label / f"{number}.txt").write_text(row.text, "utf-8")


def write_workbook(rows: pd.DataFrame, path: Path) -> None:
    options = {"strings_to_formulas": False, "strings_to_urls": False}
    rows = rows.assign(text=rows["text"].str[:LONGEST_CELL])
    rows.to_excel(path, index=False, engine="xlsxwriter", engine_kwargs={"options": options})


WRITERS: dict[str, Callable[[pd.DataFrame, Path], object]] = {
    "parquet": lambda rows, path: rows.to_parquet(path, row_group_size=10_000),
    "csv": lambda rows, path: rows.to_csv(path, index=False, lineterminator="\r\n"),
    "gb18030.csv": lambda rows, path: rows.to_csv(
        path, index=False, lineterminator="\r\n", encoding="gb18030"
    ),
    "csv.gz": lambda rows, path: path.write_bytes(
        gzip.compress(rows.to_csv(index=False, lineterminator="\r\n").encode(), compresslevel=1)
    ),
    "jsonl": lambda rows, path: rows.to_json(path, orient="records", lines=True, force_ascii=False),
    "json": lambda rows, path: rows.to_json(path, orient="records", force_ascii=False),
    "xlsx": write_workbook,
    "folder": write_folder,
}


def measure(source: Path, scratch: Path, command: str, *flags: object) -> list[float]:
    rows, seconds = pd.read_parquet(source, columns=["id", "text", "label"]), []
    scratch.mkdir()
    for suffix, write in WRITERS.items():
        write(rows, path := scratch / f"corpus.{suffix}")
        seconds.append(min(harness.time_command("textkin", command, path, *flags).seconds for _ in range(2)))
    shutil.rmtree(scratch)
    return seconds


def main() -> None:
    harness.compile_kernels("cluster")
    with TemporaryDirectory() as folder:
        scratch, made = Path(folder, "inputs"), Path(folder, "made.parquet")
        columns = {
            "cluster sogou": measure(harness.corpus_path("sogou"), scratch, "cluster", "--clusters", 9)
        }
        for size, kind in [(200, "long"), (200_000, "short")]:
            corpus = write_corpus(made, size, **KINDS[kind])
            columns[f"vectorize {size:,} {kind}"] = measure(corpus, scratch, "vectorize")
    cells = [[f"{each:.2f} ({each / times[0]:.2f}x)" for each in times] for times in columns.values()]
    harness.print_table("Seconds, and over Parquet's", ["", *columns], zip(WRITERS, *cells, strict=True))
