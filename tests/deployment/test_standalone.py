"""A real master with two workers, and files that only the driver sees."""

import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import textkin
from tests.lexicon.tiny_wordnet import TERMS, write_files
from textkin.commands import COMMANDS

PROGRAMS = Path(sys.executable).parent
# Each process has its own working folder, so executors find nothing at the driver's paths.
DRIVERS_DISK = "/proc/self/cwd"

# One application for all the commands, since each start takes a quarter of a minute.
EVERY_COMMAND = """
import json, sys
from pyspark import SparkContext
from textkin.cli import main

SparkContext().setLogLevel("ERROR")
sys.exit(max(map(main, json.loads(sys.argv[1]))))
"""

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="hides the driver's disk by way of /proc")


@pytest.fixture(scope="module")
def cluster(java, root, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    environment = {**os.environ, "CLUSTER_DIR": str(folder), "CLUSTER_PORT": str(port)}
    script = root / "scripts/cluster"
    address = subprocess.check_output([script, "start"], env=environment, text=True).strip()
    processes = [psutil.Process(int(file.read_text())) for file in folder.glob("*.pid")]
    yield address
    subprocess.run([script, "stop"], env=environment, check=True)
    assert not [p for p in processes if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]
    shutil.rmtree(folder)


@pytest.fixture
def submit(cluster, root, tmp_path):
    def start(*arguments):
        command = [PROGRAMS / "spark-submit", "--properties-file", root / "conf/standalone.properties"]
        environment = {**os.environ, "PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"}
        return subprocess.Popen(
            [*command, "--master", cluster, *arguments],
            cwd=tmp_path,
            env=environment,
            stdout=subprocess.PIPE,
            text=True,
        )

    return start


def test_what_executors_lack_is_named_before_any_work(submit, root, sample, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    bare = f"spark.pyspark.python={tmp_path}/bare/bin/python"
    job = submit("--conf", bare, root / "jobs/vectorize.py", sample, "-o", "run")
    job.communicate()
    assert job.returncode == 2
    assert "numba" in json.loads((tmp_path / "run/error.json").read_text())["message"]
    assert os.listdir(tmp_path / "run") == ["error.json"]


def test_every_command_gives_the_in_process_result(
    submit, cli, sample, sample_rows, tmp_path, monkeypatch, english
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    wordnets = " ".join(f"--wordnet {file.name}" for file in write_files(tmp_path).values())
    (tmp_path / "terms.txt").write_text("\n".join(TERMS), "utf-8")
    shutil.copy(sample, tmp_path)
    (tmp_path / "encoder").symlink_to(english.folder)
    (tmp_path / "words.txt").write_text("central bank\n高铁线路\n", "utf-8")
    # Several megabytes, so that the driver has to upload them.
    padded = [{**row, "text": row["text"] + " " * 100_000} for row in sample_rows]
    (tmp_path / "padded.jsonl").write_text("\n".join(map(json.dumps, padded)))
    news, pair = f"{DRIVERS_DISK}/{sample.name}", " ".join(row["id"] for row in sample_rows[:2])
    runs = {
        "vectorize": f"{DRIVERS_DISK}/padded.jsonl --user-dict words.txt",
        "neighbors": f"{news} --block-size 80",
        "cluster": f"{news} --method spectral --by label",
        "edit": "RUNS/cluster --merge 3,7 --split 2",
        "train": f"{news} --classifier bayes",
        "predict": f"{news} --model RUNS/train",
        "terms": news,
        "concepts": f"terms.txt {wordnets} --corpus {news} --encoder {DRIVERS_DISK}/encoder",
        "communities": "RUNS/neighbors",
    }
    jobs = {name: f"{rest} -o RUNS/{name}" for name, rest in runs.items()}
    jobs |= {
        "evaluate": f"RUNS/cluster --truth {news}",
        "explain": f"RUNS/neighbors {pair}",
        "report": "RUNS/cluster",
    }
    assert jobs.keys() == COMMANDS.keys()

    def lines(folder):
        return [
            [name, *rest.replace("RUNS", f"{DRIVERS_DISK}/{folder}").split()] for name, rest in jobs.items()
        ]

    (tmp_path / "all.py").write_text(EVERY_COMMAND)
    job = submit("--conf", f"spark.pyspark.python={sys.executable}", "all.py", json.dumps(lines("there")))
    output, _ = job.communicate()
    assert job.returncode == 0, output

    monkeypatch.chdir(tmp_path)
    for line in lines("local"):
        assert cli(*line)[1].replace("/local/", "/there/") in output
    for name in runs:
        there, local = textkin.Run(f"there/{name}"), textkin.Run(f"local/{name}")
        assert [there.table(table).to_pylist() for table in there.tables] == [
            local.table(table).to_pylist() for table in local.tables
        ]
