"""Jobs that are killed, interrupted, out of space or unable to write anywhere."""

import os
import resource
import shutil
import signal
import subprocess
import sys
import time

import psutil
import pytest

import textkin

KILLED_BEFORE_WRITING = """
import os, signal, sys
from textkin.cli import run

name, replace = sys.argv.pop(1), os.replace
os.replace = lambda old, new: os.kill(os.getpid(), signal.SIGKILL) if name in new else replace(old, new)
run()
"""


@pytest.fixture(scope="module")
def expected(sample):
    return textkin.cluster(sample, clusters=9).assignments


@pytest.mark.parametrize(
    ("file", "recomputed"),
    [
        ("unfinished.json", ["tokens", "vectors", "graph"]),
        ("tokens.parquet", ["tokens", "vectors", "graph"]),
        ("vocabulary.parquet", ["vectors", "graph"]),
        ("graph.parquet", ["graph"]),
        ("clusters.parquet", []),
        ("run.json", []),
    ],
)
def test_a_killed_job_resumes_from_its_last_complete_stage(sample, expected, tmp_path, file, recomputed):
    command = [
        sys.executable,
        "-c",
        KILLED_BEFORE_WRITING,
        file,
        "cluster",
        sample,
        "--clusters",
        "9",
        "-o",
        tmp_path,
    ]
    assert subprocess.run(command).returncode == -signal.SIGKILL
    assert not (tmp_path / "run.json").exists()
    killed_at = time.time_ns()

    run = textkin.cluster(sample, clusters=9, output=tmp_path)
    assert run.assignments == expected
    stages = ["tokens", "vectors", "graph"]
    assert [
        name for name in stages if (tmp_path / f"{name}.parquet").stat().st_mtime_ns > killed_at
    ] == recomputed
    files = {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*") if path.is_file()}
    assert files == {*run.manifest["files"], "run.json"}


def test_a_disk_that_takes_no_more_damages_nothing(sample, expected, tmp_path):
    textkin.cluster(sample, clusters=9, output=tmp_path)
    done = subprocess.run(
        [
            sys.executable,
            "-B",
            "-m",
            "textkin",
            "cluster",
            sample,
            "--clusters",
            "3",
            "-o",
            tmp_path,
            "--overwrite",
        ],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith(f"textkin: Cannot write {tmp_path}")
    assert textkin.Run(tmp_path).assignments == expected


def test_ctrl_c_leaves_no_process_behind(sample, tmp_path, master):
    command = [sys.executable, "-m", "textkin", "cluster", sample, "-o", tmp_path, "--segmenter", "jieba"]
    job = psutil.Popen(
        [*command, *(["--master", master] if master else [])],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # background jobs ignore it
        stderr=subprocess.PIPE,
        text=True,
    )
    while job.poll() is None and not (tmp_path / "unfinished.json").exists():
        time.sleep(0.01)
    family = job.children(recursive=True)
    job.send_signal(signal.SIGINT)
    assert "Interrupted" in job.communicate()[1]
    assert bool(family) == bool(master)
    _, alive = psutil.wait_procs(family, timeout=30)
    assert not [process for process in alive if process.status() != psutil.STATUS_ZOMBIE]
    assert not (tmp_path / "run.json").exists()


@pytest.mark.parametrize("form", ["zip", "read-only folder"])
def test_the_package_runs_where_nothing_is_writable(root, sample, tmp_path, form):
    place = shutil.copytree(root / "lib", tmp_path / "lib", ignore=shutil.ignore_patterns("__pycache__"))
    if form == "zip":
        place = shutil.make_archive(tmp_path / "textkin", "zip", place)
    else:  # permissions do not stop root, but a file where the cache folder belongs does
        for package in list(place.rglob("__init__.py")):
            package.with_name("__pycache__").touch()
    environment = {name: value for name, value in os.environ.items() if "CACHE" not in name}
    script = "import sys, textkin; print(textkin.__file__, textkin.vectorize(sys.argv[1]).counts)"
    output = subprocess.check_output(
        [sys.executable, "-c", script, sample],
        env={**environment, "HOME": os.devnull, "PYTHONPATH": str(place)},
        text=True,
    )
    assert output.startswith(str(place))
    assert output.strip().endswith(str(textkin.vectorize(sample).counts))
