"""`--memory` holds to within a fifth, or the job is refused before it starts."""

import gzip
import json
import re
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

import textkin
from textkin.clustering.select_k import Candidate
from textkin.commands.train import model as classifier_model
from textkin.engine import memory
from textkin.engine.local import LocalEngine
from textkin.engine.memory import MB, MemoryLimit, Need
from textkin.errors import InputError
from textkin.io import splits
from textkin.io.columns import Columns
from textkin.io.inputs import splits_of
from textkin.io.previews import preview
from textkin.io.tables import Reading

# On sixteen cores, whatever the machine has.
MEASURED = """
import atexit, loky, re
from textkin.cli import run
loky.cpu_count = lambda: 16
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]))
run()
"""


def corpus(documents, classes=10):
    random = np.random.default_rng(0)
    words = np.array(["".join(letters) for letters in random.choice(list("bdgklmnprtaeiou"), (5_000, 7))])
    labels = np.arange(documents) % classes
    chosen = (7 * labels[:, None] + random.zipf(1.5, (documents, 8))) % len(words)
    return pa.table({"text": list(map(" ".join, words[chosen])), "label": labels.astype(str)})


def figure_in(message):
    return int(re.search(r"give --memory (\d+)m", str(message))[1])


def figure_for(command, *inputs, **options):
    with pytest.raises(InputError) as refusal:
        command(*inputs, memory="1m", **options)
    return figure_in(refusal.value)


@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="reads the peak from /proc")
@pytest.mark.parametrize(
    ("classes", "arguments"),
    [
        (1_500, ["train", "--classifier", "bayes", "--features", "pairs", "--min-df", "1"]),
        (10, ["neighbors", "--k", "400"]),
    ],
    ids=["classes", "neighbours"],
)
def test_the_figure_in_a_refusal_holds_and_is_not_much_too_high(tmp_path, classes, arguments):
    pq.write_table(corpus(6_000, classes), source := tmp_path / "in.parquet")

    def run(limit):
        flags = [source, "--memory", f"{limit}m", "-o", tmp_path / "run"]
        done = subprocess.run(
            [sys.executable, "-c", MEASURED, *arguments, *flags], capture_output=True, text=True
        )
        return done, int(done.stdout.split()[-1]) / 1024

    refused, peak = run(250)
    assert refused.returncode == 2
    assert peak < 250
    done, peak = run(figure := figure_in(refused.stderr))
    assert done.returncode == 0, done.stderr
    assert figure / 1.5 <= peak <= 1.2 * figure


def test_the_figure_follows_what_takes_memory():
    texts = corpus(20_000)
    usual = figure_for(textkin.cluster, texts, clusters=10)
    assert figure_for(textkin.cluster, texts, clusters=500) > usual + 200
    assert figure_for(textkin.cluster, texts, clusters=10, k=500) > usual + 200
    assert figure_for(textkin.cluster, texts, clusters=500, fit_documents=2_000) < usual + 200


def test_a_refusal_comes_before_any_work(tmp_path):
    with pytest.raises(InputError, match=r"needs about [\d,]+ MB, and --memory allows 400 MB; give --memory"):
        textkin.cluster(corpus(20_000), clusters=900, memory="400m", output=tmp_path / "run")
    assert not list(tmp_path.rglob("*.parquet"))


def test_a_count_far_above_the_guess_is_refused_once_it_is_known(monkeypatch):
    monkeypatch.setattr("textkin.clustering.hybrid.fit.rank_counts", lambda *_: [Candidate(1_000, 1.0)])
    monkeypatch.delattr("textkin.clustering.hybrid.fit.divide")
    texts = corpus(8_000)
    with pytest.raises(InputError, match="lower --fit-documents or --clusters"):
        textkin.cluster(texts, memory=f"{figure_for(textkin.cluster, texts)}m")


def test_edges_and_terms_are_refused_too(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    (edges := tmp_path / "edges.tsv").write_text("a\tb\n" * 2_000_000)
    with pytest.raises(InputError, match="fewer edges"):
        textkin.communities(edges, memory="300m")
    with pytest.raises(InputError, match="compile the wordnet"):
        textkin.concepts(["bank", "river"], wordnet="en", memory="500m")


def write(table, path):
    if path.suffix == ".parquet":
        pq.write_table(table, path)
    elif path.suffix == ".csv":
        pyarrow.csv.write_csv(table, path)
    else:
        lines = "".join(json.dumps(row) + "\n" for row in table.to_pylist()).encode()
        path.write_bytes(gzip.compress(lines, 1) if path.suffix == ".gz" else lines)


@pytest.mark.parametrize("name", ["in.parquet", "in.csv", "in.jsonl", "in.jsonl.gz"])
def test_a_file_too_large_to_read_is_refused_unread(tmp_path, monkeypatch, name):
    # Copies, which Parquet stores once; and line breaks, which are not the ends of rows.
    table = pa.table({"text": ["some words\nand a few more " * 40] * 20_000})
    write(table, source := tmp_path / name)
    found = preview(splits_of([source])[0], Reading(Columns()))
    assert (found.rows, found.bytes) == pytest.approx((len(table), table.nbytes), rel=0.3)

    monkeypatch.delattr(splits.TableFile, "read")
    with pytest.raises(InputError, match="run on Spark"):
        textkin.vectorize(source, memory="250m")


def test_a_long_first_text_is_not_taken_for_the_usual(tmp_path):
    table = pa.table({"text": ["word " * 200_000, *map(str, range(100))]})
    pq.write_table(table, source := tmp_path / "in.parquet")
    assert preview(splits_of([source])[0], Reading(Columns())).bytes == pytest.approx(table.nbytes, rel=0.1)


def test_what_the_caller_holds_does_not_count():
    held = np.ones(400 * MB, np.uint8)
    assert textkin.vectorize(corpus(100), memory="400m").counts["documents"] == 100
    del held


def test_a_job_that_outgrows_its_estimate_is_stopped():
    with closing(LocalEngine(250 * MB)) as engine, pytest.raises(InputError, match="was stopped"):
        engine.distribute(range(4)).map(lambda _: np.ones(60 * MB, np.uint8)).collect()


def test_results_do_not_depend_on_the_limit():
    texts, pool = corpus(2_000), pa.default_memory_pool().backend_name
    tight = textkin.cluster(texts, memory=f"{figure_for(textkin.cluster, texts)}m")
    assert tight.assignments == textkin.cluster(texts).assignments
    assert pa.default_memory_pool().backend_name == pool


def test_scoring_in_steps_changes_nothing(monkeypatch):
    texts = corpus(300)
    model = textkin.train(texts, classifier="bayes")
    whole = textkin.predict(texts, model=model).predictions
    monkeypatch.setattr(classifier_model, "_SCORES_PER_STEP", 70)
    assert textkin.predict(texts, model=model).predictions == whole


def test_spare_memory_goes_to_workers(monkeypatch):
    monkeypatch.setattr("loky.cpu_count", lambda: 8)
    with closing(LocalEngine(1000 * MB)) as engine:
        for peak, workers in [(1000, 1), (750, 3), (100, 8)]:
            engine.reserve(Need(peak * MB, per_worker=100 * MB))
            assert engine.workers == workers


def test_the_default_is_the_containers_memory_and_gives_the_benefit_of_the_doubt(tmp_path, monkeypatch):
    (tmp_path / "unlimited").write_text("max\n")
    (tmp_path / "limited").write_text(f"{500 * MB}\n")
    monkeypatch.setattr(memory, "_CONTAINER_LIMITS", [*tmp_path.iterdir(), tmp_path / "absent"])
    with closing(MemoryLimit(None)) as limit:
        limit.admit(Need(700 * MB))
        with pytest.raises(InputError, match="this machine has 500 MB"):
            limit.admit(Need(10**9 * MB))
