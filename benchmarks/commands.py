"""Every command through the command line, Python and spark-submit, on recombined corpora of three sizes.

Long texts are Chinese, of 2 kB; short ones English, of 150 bytes. Each job runs once, with its defaults.
Python is a call in a process that has made such a call before. Spark is local[2] with a 4 GB driver.
"""

import shutil
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.parquet as pq

import textkin
from benchmarks import harness
from benchmarks.recombining import write_corpus

CORPORA = [(200, "long"), (20_000, "short"), (20_000, "long"), (200_000, "short"), (200_000, "long")]
KINDS = {"long": {"source": "sogou", "size": 2000}, "short": {"source": "newsgroups", "size": 150}}

Job = tuple[list[object], dict[str, object]]


def jobs(corpus: Path, runs: Path) -> dict[str, Job]:
    """Each command's arguments and options, in an order where later ones read the runs of earlier ones."""
    wordnets = [harness.data_path(f"wordnets/omw-{name}.xml.gz") for name in ("cmn", "en")]
    writing: dict[str, Job] = {
        **{name: ([corpus], {}) for name in ("vectorize", "neighbors", "cluster", "train", "terms")},
        "edit": ([runs / "cluster"], {"split": 0, "rename": "0=Renamed"}),
        "predict": ([corpus], {"model": runs / "train"}),
        "concepts": ([runs / "terms"], {"wordnet": wordnets}),
        "communities": ([runs / "neighbors"], {}),
    }
    return {
        **{name: (inputs, options | {"output": runs / name}) for name, (inputs, options) in writing.items()},
        "evaluate": ([runs / "cluster"], {"truth": corpus}),
        "explain": ([runs / "neighbors", *pq.read_table(corpus, columns=["id"])["id"][:2].to_pylist()], {}),
        "report": ([runs / "cluster"], {}),
    }


def arguments(job: Job) -> list[object]:
    inputs, options = job
    lists = {name: value if isinstance(value, list) else [value] for name, value in options.items()}
    return [*inputs, *(f"--{name}={value}" for name, values in lists.items() for value in values)]


def by_command(name: str, job: Job) -> float:
    return harness.time_command("textkin", name, *arguments(job)).seconds


def by_python(name: str, job: Job) -> float:
    return harness.time_function(lambda: getattr(textkin, name)(*job[0], **job[1], quiet=True), 1).seconds


def by_spark(name: str, job: Job) -> float:
    submit = ("spark-submit", "--master", "local[2]", "--driver-memory", "4g")
    return harness.time_command(*submit, f"jobs/{name}.py", *arguments(job)).seconds


def measure(interface: Callable[[str, Job], float], corpus: Path) -> dict[str, float]:
    runs = corpus.with_name("runs")
    seconds = {name: interface(name, job) for name, job in jobs(corpus, runs).items()}
    shutil.rmtree(runs)
    return seconds


def main() -> None:
    with TemporaryDirectory() as scratch:
        corpora = [
            write_corpus(Path(scratch, f"{n}-{kind}.parquet"), n, **KINDS[kind]) for n, kind in CORPORA
        ]
        for kind in KINDS:  # compiles the kernels and the wordnet
            measure(by_python, write_corpus(Path(scratch, "warm.parquet"), 1000, **KINDS[kind]))
        header = ["", *(f"{n:,} {kind}" for n, kind in CORPORA)]
        for title, interface in {
            "Command": by_command,
            "Python": by_python,
            "spark-submit": by_spark,
        }.items():
            # The `scale` section times Spark on more than the largest of these.
            columns = [
                measure(interface, corpus) for corpus in corpora[: -1 if interface is by_spark else None]
            ]
            rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
            harness.print_table(f"{title}, seconds", header[: len(rows[0])], rows)
