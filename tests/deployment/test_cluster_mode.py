"""YARN fails a cluster-mode application that starts no Spark context. Here only the mode's name is YARN's."""

import json
import os
import subprocess
import sys
from pathlib import Path

# spark-submit refuses cluster mode on a local master, so the mode is set once it has started.
JOBS = """
import json, os, sys
from pyspark import SparkContext
from textkin.cli import main

SparkContext._ensure_initialized()
outcomes = []
for mode, line in json.loads(sys.argv[1]):
    SparkContext._jvm.System.setProperty("spark.submit.deployMode", mode)
    before = len(os.listdir("events"))
    status = main(line)
    outcomes.append([status, len(os.listdir("events")) - before, bool(SparkContext._active_spark_context)])
print(json.dumps(outcomes))
"""


def test_every_job_starts_one_context_and_stops_it(java, cli, sample, sample_rows, tmp_path):
    assert cli("neighbors", sample, "-o", tmp_path / "run")[0] == 0
    explain = ["explain", "run", *(row["id"] for row in sample_rows[:2])]
    finished = ["neighbors", str(sample), "-o", "run"]
    jobs = [("cluster", line) for line in (explain, ["report", "run"], finished, ["report", "absent"])]
    (tmp_path / "jobs.py").write_text(JOBS)
    (tmp_path / "events").mkdir()
    programs = Path(sys.executable).parent
    output = subprocess.check_output(
        [
            *(programs / "spark-submit", "--master", "local[1]"),
            *("--conf", "spark.eventLog.enabled=true", "--conf", f"spark.eventLog.dir={tmp_path}/events"),
            *("jobs.py", json.dumps([*jobs, ("client", ["report", "absent"])])),
        ],
        cwd=tmp_path,
        env={**os.environ, "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"},
        text=True,
    )
    statuses, contexts, left_running = zip(*json.loads(output.splitlines()[-1]), strict=True)
    assert (statuses, contexts) == ((0, 0, 0, 2, 2), (1, 1, 1, 1, 0))
    assert not any(left_running)
