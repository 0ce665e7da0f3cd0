"""A Spark Connect server on 127.0.0.1, which all the tests of a process share."""

import os
import socket
import subprocess
import sys
import time
from functools import cache
from pathlib import Path

import pyspark
import pytest


@pytest.fixture(scope="session")
def connect_address(java, pytestconfig, tmp_path_factory):
    return _start(pytestconfig, tmp_path_factory.getbasetemp() / "connect")


@cache  # pytest takes a fixture that two files import for two fixtures
def _start(config, folder):
    (folder / "without_grpc").mkdir(parents=True)
    (folder / "without_grpc/grpc.py").write_text("raise ImportError('executors have no gRPC')")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = {
        "connect.grpc.binding.address": "127.0.0.1",
        "connect.grpc.binding.port": port,
        "driver.host": "127.0.0.1",
        "ui.enabled": "false",
        "log.level": "ERROR",
    }
    command = [Path(pyspark.__file__).with_name("bin") / "spark-submit", "--master", "local[2]"]
    command += [f"--conf=spark.{key}={value}" for key, value in settings.items()]
    command += ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer"]
    environment = os.environ | {
        "SPARK_HOME": os.path.dirname(pyspark.__file__),
        "PYSPARK_PYTHON": sys.executable,
        "PYTHONPATH": str(folder / "without_grpc"),
    }
    with (folder / "log").open("w") as log:
        server = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
    config.add_cleanup(server.wait)
    config.add_cleanup(server.terminate)
    deadline = time.monotonic() + 180
    while server.poll() is None and time.monotonic() < deadline:
        with socket.socket() as client:
            if client.connect_ex(("127.0.0.1", port)) == 0:
                return f"sc://127.0.0.1:{port}"
        time.sleep(0.2)
    pytest.fail(f"The Spark Connect server did not start:\n{(folder / 'log').read_text()[-3000:]}")
