"""Commands and ML stages on a Spark Connect server, whose executors have no gRPC."""

import os
import socket
from contextlib import closing

import pyarrow as pa
import pytest
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.feature import StringIndexer
from pyspark.sql import SparkSession as ClassicSession
from pyspark.sql.connect.session import SparkSession

import textkin
from tests.engine.connect_server import connect_address  # noqa: F401 (a fixture)
from textkin.engine.connect import ConnectEngine
from textkin.io.overlap import overlaps, path_of
from textkin.ml import Classifier, ClassifierModel
from textkin.ml.bundle import ModelBundle


@pytest.fixture(scope="module")
def news(sample_rows):
    return pa.Table.from_pylist(sample_rows)


@pytest.fixture
def spark(request, monkeypatch, news):
    """As `SparkSession.builder.remote` leaves things, but only for one test."""
    session = SparkSession.builder.remote(request.getfixturevalue("connect_address")).create()
    monkeypatch.setenv("SPARK_CONNECT_MODE_ENABLED", "1")
    session.createDataFrame(news).coalesce(2).write.saveAsTable("news", mode="ignore")
    yield session
    session.stop()


def by_id(table):
    return table.sort_by(
        [(name, "ascending") for name in ("id", "rank") if name in table.column_names]
    ).to_pylist()


def state_of(spark):
    return spark.conf.getAll, spark.getTags(), spark.sql("SHOW TABLES").collect()


def test_a_dataframe_clusters_as_in_process_and_its_session_is_left_alone(spark, news):
    frame = spark.table("news").repartition(3).localCheckpoint().cache()
    before = state_of(spark)
    run = textkin.cluster(frame, by="label")
    assert (state_of(spark), frame.storageLevel.useMemory) == (before, True)
    assert run.assignments.sparkSession is spark
    assert run.rejects.count() == 0
    assert by_id(run.assignments.toArrow()) == by_id((local := textkin.cluster(news, by="label")).assignments)
    assert (run.table("clusters"), run.table("breakdown")) == (local.clusters, local.breakdown)


def test_the_command_line_sends_local_files_and_fetches_the_run(
    request, cli, sample, tmp_path, monkeypatch, english
):
    monkeypatch.chdir(tmp_path)
    address = request.getfixturevalue("connect_address")
    assert (
        cli(
            "neighbors", os.path.relpath(sample), "--master", address, "--encoder", english.name, "-o", "run"
        )[0]
        == 0
    )
    assert by_id(textkin.Run("run").neighbors) == by_id(
        textkin.neighbors(sample, encoder=english.name).neighbors
    )
    assert "SPARK_CONNECT_MODE_ENABLED" not in os.environ


def test_spark_remote_reads_and_replaces_tables(request, spark, news, monkeypatch):
    model = textkin.train(news, classifier="bayes")
    spark.sql("CREATE TABLE labels COMMENT 'By night' AS SELECT 'old' AS id")
    assert spark.table("labels").count() == 1
    monkeypatch.setenv("SPARK_REMOTE", request.getfixturevalue("connect_address"))

    textkin.predict(
        "table:news", model=model, where="label like 'fr/%'", export="table:labels", overwrite=True
    )
    french = spark.table("news").where("label like 'fr/%'")
    assert sorted(spark.table("labels").select("id", "label").collect()) == sorted(
        french.select("id", "label").collect()
    )
    assert spark.catalog.getTable("labels").description == "By night"
    with pytest.raises(textkin.InputError, match="is part of the input"):
        textkin.cluster("table:news", export="table:default.`NEWS`", overwrite=True)
    with pytest.raises(textkin.InputError, match="beside SPARK_REMOTE"):
        textkin.cluster(news, master="local")


def test_all_that_a_query_reads_is_found(spark, tmp_path):
    def folder(name):
        return str(tmp_path / "数 据, 100%" / name)

    rows = spark.sql("SELECT 'a' AS id, '1' AS day")
    for name in ("one", "two", "far"):
        rows.write.parquet(folder(name))
    rows.write.partitionBy("day").saveAsTable("daily")
    spark.sql(f"ALTER TABLE daily ADD PARTITION (day = '3') LOCATION '{folder('far')}'")
    spark.sql("CREATE VIEW recent AS SELECT * FROM news")
    spark.read.parquet(folder("one"), folder("two")).createTempView("both")
    cached = spark.read.parquet(folder("t*"), folder("one")).drop("day").cache()
    joined = rows.join(spark.table("news").select("id").cache(), "id")

    with closing(ConnectEngine(None, [joined])) as engine:
        news, unborn = (
            engine.locate_table(name, None) for name in ("spark_catalog.DEFAULT.`news`", "unborn")
        )
        for table, where, written, is_read in [
            ("recent", None, news, True),
            ("daily", "id in (select id from recent)", news, True),
            ("daily", None, news, False),
            ("daily", None, [folder("far/out.csv")], True),
            ("both", None, [folder("two/out.csv")], True),
            ("both", None, [folder("out.csv")], False),
            (cached, None, [folder("one/out.csv")], True),
            (cached, None, [folder("three")], True),
            (joined, None, news, True),
            ("news", None, unborn, False),
        ]:
            read = engine.locate_table(table, where)
            assert any(overlaps(path_of(a), path_of(b)) for a in written for b in read) == is_read, read
        rows.write.saveAsTable("unborn")
        assert set(unborn) < set(engine.locate_table("unborn", None))
        with pytest.raises(textkin.InputError, match="absent"):
            engine.locate_table("absent.topics", None)
        with pytest.raises(textkin.InputError, match="partitioned"):
            engine.check_replaceable("daily")
        stranger = SparkSession(spark.client._builder).range(1)
        with pytest.raises(textkin.InputError, match="another Spark session"):
            engine.read_table(stranger, None, list)


def test_a_pipeline_is_fitted_saved_and_loaded(spark, tmp_path, monkeypatch):
    monkeypatch.setattr("textkin.engine.connect_tasks._LARGEST_INLINE", 2**14)
    frame = spark.table("news")
    stages = [
        StringIndexer(inputCol="label", outputCol="code"),
        Classifier(classifier="bayes", label_column="code"),
    ]
    fitted = Pipeline(stages=stages).fit(frame)
    fitted.save(str(tmp_path / "pipeline"))
    found = (
        PipelineModel.load(str(tmp_path / "pipeline")).transform(frame).select("code", "prediction").collect()
    )
    assert len(found) == 144
    assert all(row.code == row.prediction for row in found)


def test_a_stage_moves_between_classic_spark_and_connect(spark_master, spark, news, tmp_path, monkeypatch):
    model = ClassifierModel()._holding(ModelBundle.of(textkin.train(news, classifier="bayes")), "string")
    with monkeypatch.context() as classic_mode:
        classic_mode.delenv("SPARK_CONNECT_MODE_ENABLED")
        ClassicSession.builder.getOrCreate()
        model.save(path := str(tmp_path / "stage"))
    ClassifierModel.load(path).write().overwrite().save(path)
    monkeypatch.delenv("SPARK_CONNECT_MODE_ENABLED")
    assert ClassifierModel.load(path)._bundle._files == model._bundle._files


def test_a_server_that_does_not_answer_is_one_sentence(cli, sample):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"sc://127.0.0.1:{silent.getsockname()[1]}"
        status, _, errors = cli("cluster", sample, "--master", address)
        assert (status, errors.count("\n")) == (2, 1)
        assert "Cannot use the Spark Connect server at 127.0.0.1" in errors


def test_a_token_is_neither_stored_nor_shown(cli, sample, tmp_path):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"sc://127.0.0.1:{silent.getsockname()[1]}/;token=hush"
        status, _, errors = cli("cluster", sample, "--master", address, "-o", tmp_path / "run")
    assert status == 2
    assert "SPARK_REMOTE" in errors
    assert "hush" not in errors + "".join(path.read_text() for path in tmp_path.rglob("*.json"))
