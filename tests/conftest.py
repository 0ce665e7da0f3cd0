import csv
import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from textkin.cli import main
from textkin.engine.spark_session import find_java, open_context
from textkin.errors import InputError
from textkin.io.encoders import ENGLISH, MULTILINGUAL, find_encoder

ROOT = Path(__file__).parent.parent

settings.register_profile(
    "textkin", derandomize=True, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("textkin")
os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
# A test's JVM ends before its optimising compiler would have paid for itself.
os.environ.setdefault("SPARK_SUBMIT_OPTS", "-XX:TieredStopAtLevel=1")


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def sample():
    """The bundled sample: 144 model-written texts (id, text, label) on nine topics."""
    return ROOT / "samples" / "news.jsonl"


@pytest.fixture(scope="session")
def reviews():
    """120 model-written hotel reviews (id, date, sentiment, text) on eight topics."""
    with (ROOT / "samples" / "reviews.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="session")
def sample_rows(sample):
    return [json.loads(line) for line in sample.read_text("utf-8").splitlines()]


class RealData(os.PathLike):
    """A folder of real corpora. Naming something that it lacks skips the test, or in CI fails it."""

    def __init__(self, path):
        self.path = path

    def __fspath__(self):
        return str(self.path)

    def __truediv__(self, name):
        if not (path := self.path / name).exists():
            stop = pytest.fail if os.environ.get("CI") else pytest.skip
            stop(f"needs the real corpora, and {path} is missing; set TEXTKIN_DATA to their folder")
        return RealData(path) if path.is_dir() else path


@pytest.fixture(scope="session")
def data():
    return RealData(ROOT) / os.environ.get("TEXTKIN_DATA", "../shared/data")


def _encoder(name):
    try:
        return find_encoder(name, quiet=True)
    except InputError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs a sentence model: {error}")


@pytest.fixture(scope="session")
def english():
    return _encoder(ENGLISH)


@pytest.fixture(scope="session")
def multilingual():
    return _encoder(MULTILINGUAL)


@pytest.fixture(scope="session")
def java():
    program = find_java()
    banner = subprocess.run([program, "-version"], capture_output=True, text=True).stderr if program else ""
    if int(next(iter(re.findall(r'version "(\d+)', banner)), 0)) < 17:
        pytest.skip("Spark needs Java 17 or later")


@pytest.fixture(scope="session")
def spark_master(java):
    """Jobs given this master share one Spark context, and so its Python workers."""
    context, _ = open_context("local[2]", "tests", None)
    yield "local[2]"
    context.stop()


@pytest.fixture(params=["local", "spark"])
def master(request):
    """Pass it as `master=` to run a test on each engine."""
    return request.getfixturevalue("spark_master") if request.param == "spark" else None


@pytest.fixture
def small_batches(monkeypatch):
    """Splits even a tiny table that is passed from Python into many batches."""
    monkeypatch.setattr("textkin.io.rows.BATCH_BYTES", 4000)


@pytest.fixture
def cli(capsys):
    """Runs a command line in this process: `status, output, errors = cli("cluster", path)`."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run
