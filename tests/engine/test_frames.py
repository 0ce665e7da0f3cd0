"""DataFrames into and out of the engines."""

from datetime import datetime

import pyarrow as pa
import pytest

from textkin.engine.connect import ConnectEngine
from textkin.engine.frames import lazy_frame
from textkin.errors import InputError

ROWS = pa.table(
    {
        "the.text": pa.array(["a", None, "c", "d"], pa.large_string()),
        "terms": pa.array([["x"], [], None, ["y", "z"]], pa.large_list(pa.large_string())),
        "time": [datetime(2027, 1, day) for day in range(1, 5)],
    }
)


pytestmark = pytest.mark.parametrize("engine", ["spark", "connect"], indirect=True)


@pytest.fixture
def session(engine):
    return engine._workspace.caller if isinstance(engine, ConnectEngine) else engine._session()


def test_a_lazy_frame_is_what_spark_makes_of_the_same_rows(session):
    rows, expected = ROWS, session.createDataFrame(ROWS)
    frame = lazy_frame(session, [(0, 1), (1, 0), (1, 3)], lambda span: rows.slice(*span), rows.schema)
    assert (frame.schema, frame.collect()) == (expected.schema, expected.collect())
    assert lazy_frame(session, [], rows.slice, rows.schema).collect() == []


@pytest.mark.parametrize("column", ["day", "part"])
def test_a_filter_that_fails_on_a_value_is_one_sentence(session, engine, tmp_path, column):
    days = session.sql("SELECT '2027-01-01' AS day, 'x' AS part")
    days.write.partitionBy("part").parquet(folder := str(tmp_path / "days"))
    with pytest.raises(
        InputError, match=r"^Spark cannot [^\n]*because it is malformed\); correct --where.*\.$"
    ):
        engine.read_table(session.read.parquet(folder), f"{column} >= 20270101", list).collect()


def test_a_cluster_keeps_two_copies_of_the_rows_of_a_query_only(session, engine):
    def copies(dataset):
        is_connect = isinstance(engine, ConnectEngine)
        return (dataset.source.storageLevel if is_connect else dataset._rdd.getStorageLevel()).replication

    engine.shares_disk = False
    rows = engine.read_table(session.range(3), None, list).map(len).persist()
    assert (copies(rows), copies(rows.map(str).persist())) == (2, 1)
