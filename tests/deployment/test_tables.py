"""Hive tables. The jobs run in a process of their own, whose working folder holds the metastore."""

import subprocess
import sys
from pathlib import Path

SCRIPT = """
import sys
import pytest
import textkin
from pyspark.sql import SparkSession
from textkin.engine.spark_session import open_context

open_context("local[2]", "tables", None)
spark = SparkSession.builder.getOrCreate()
spark.read.json(sys.argv[1]).write.format("hive").saveAsTable("news")
options = {"master": "local[2]", "clusters": 3}

run = textkin.cluster("table:news", where="label like 'fr/%'", export="table:topics", keep="label", **options)
assert run.counts["documents"] == 48
assert spark.sql("select distinct label, cluster, name from topics").count() == 3
for mistake, message in [
    ({"export": "table:topics"}, "exists"),
    ({"export": "table:NEWS", "overwrite": True}, "part of the input"),
    ({"where": "absent > 1"}, "absent"),
    ({"text_column": "body"}, "no column 'body'"),
]:
    with pytest.raises(textkin.InputError, match=message):
        textkin.cluster("table:news", **mistake, **options)
with pytest.raises(textkin.InputError, match="Cannot read table:absent"):
    textkin.cluster("table:absent", **options)
assert textkin.evaluate(run, truth="table:news", master="local[2]")["nmi"] > 0.9
"""


def test_hive_tables_in_and_out(java, sample, tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT, sample], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-3000:]


def test_exports_lose_no_table(java, tmp_path):
    tests = Path(__file__).with_name("hive_exports.py")
    command = [sys.executable, "-m", "pytest", "--tb=short", "-p", "no:cacheprovider", tests]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-6000:]
