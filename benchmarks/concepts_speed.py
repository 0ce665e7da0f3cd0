"""The time and memory of `textkin concepts` on 2,200 and 100,000 terms, and of `textkin terms`."""

import tempfile
from importlib.resources import files
from pathlib import Path

import numpy as np

from benchmarks import harness
from benchmarks.concepts import DOMAINS, LISTS, SIZES, load_wordnet, sample, wordnet_files

MANY = 100_000


def many_terms() -> list[str]:
    """Nouns from jieba's dictionary. The wordnet lacks most of them, which is the slower case."""
    entries = (line.split() for line in files("jieba").joinpath("dict.txt").read_text("utf-8").splitlines())
    nouns = sorted({word for word, _, tag in entries if tag in ("n", "nz", "vn")})
    return np.random.default_rng(0).choice(nouns, MANY, replace=False).tolist()


def main() -> None:
    load_wordnet()  # compiles it, if this is the first time
    wordnets = [argument for file in wordnet_files() for argument in ("--wordnet", file)]
    lists = {name: list(sample(name, SIZES[-1], 0)) for name in LISTS} | {"jieba's nouns": many_terms()}
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for number, (name, terms) in enumerate(lists.items()):
            (path := Path(folder, f"{number}.txt")).write_text("\n".join(terms), "utf-8")
            command = ("textkin", "concepts", path, *wordnets, "--domains", str(DOMAINS))
            if not number:
                harness.time_command(*command)  # compiles the kernels
            usage = harness.time_command(*command)
            rows.append([f"concepts, {len(terms):,} terms of {name}", usage.seconds, usage.peak_gigabytes])
    usage = harness.time_command("textkin", "terms", harness.corpus_path("sogou"))
    rows.append(["terms, sogou", usage.seconds, usage.peak_gigabytes])
    harness.print_table("Whole commands", ["job", "seconds", "peak GB"], rows)
