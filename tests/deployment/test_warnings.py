"""Spark's warning about pandas 3 reaches the user from neither the driver nor the workers."""

import os
import subprocess
import sys
from pathlib import Path

EVERY_WAY_IN_AND_OUT = """
import sys, warnings
import textkin
from pyspark.sql import SparkSession
from textkin.cli import main
from textkin.ml import Clusterer

spark = SparkSession.builder.getOrCreate()
frame = spark.read.json(sys.argv[1])
frame.write.saveAsTable("news")
options = {"clusters": 9, "method": "spectral"}

assert main(["cluster", "table:news", "--clusters=9", "--method=spectral", "--export=table:topics"]) == 0
assert spark.table("topics").count() == 144
assert textkin.cluster(frame, **options).assignments.count() == 144
assert len(Clusterer(**options).fit(frame).transform(frame).collect()) == 144
warnings.warn("the user's own", FutureWarning)
"""


def test_only_the_users_own_warning_is_shown(java, sample, tmp_path):
    (tmp_path / "job.py").write_text(EVERY_WAY_IN_AND_OUT)
    programs = Path(sys.executable).parent
    done = subprocess.run(
        [programs / "spark-submit", "--master", "local[1]", "job.py", sample],
        cwd=tmp_path,
        env={**os.environ, "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,  # the workers write there
        text=True,
    )
    assert done.returncode == 0, done.stdout[-3000:]
    warned = [line.partition("Warning: ")[2] for line in done.stdout.splitlines() if "Warning: " in line]
    assert warned == ["the user's own"]
