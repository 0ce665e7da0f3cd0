from contextlib import closing

import pytest

from tests.engine.connect_server import connect_address  # noqa: F401 (a fixture)
from textkin.engine.connect import ConnectEngine
from textkin.engine.local import LocalEngine
from textkin.engine.spark import SparkEngine


@pytest.fixture(scope="module")
def connect_engine(request):
    """Shared, since each engine's Python workers start afresh."""
    with closing(ConnectEngine(request.getfixturevalue("connect_address"))) as engine:
        yield engine


@pytest.fixture(params=["local", "spark", "connect"])
def engine(request):
    if request.param == "connect":
        yield request.getfixturevalue("connect_engine")
        return
    master = request.getfixturevalue("spark_master") if request.param == "spark" else None
    with closing(SparkEngine(master, "test") if master else LocalEngine()) as engine:
        yield engine
