"""Exports to Hive tables. test_tables.py runs this file in a process and a working folder of its own."""

import os
from pathlib import Path

import pyarrow as pa
import pytest
from pyspark.sql import SparkSession

import textkin
from textkin.engine import spark_tables
from textkin.engine.spark_session import open_context

ROWS = pa.table(
    {
        "id": list("abcd"),
        "text": ["printer jam", "printer toner jam", "invoice late", "invoice refund late"],
        "day": list("1122"),
    }
)


@pytest.fixture(scope="module")
def spark():
    context, _ = open_context("local[2]", "tables", None)
    session = SparkSession.builder.getOrCreate()
    frame = session.createDataFrame(ROWS).coalesce(1)
    frame.write.saveAsTable("news")
    frame.write.format("hive").saveAsTable("serde")
    frame.write.partitionBy("day").saveAsTable("daily")
    frame.write.bucketBy(2, "id").saveAsTable("buckets")
    frame.write.format("orc").saveAsTable("orcs")
    frame.write.option("path", os.path.abspath("数 据/outside")).saveAsTable("outside")
    frame.write.option("header", True).csv(os.path.abspath("数 据/loose"))
    session.sql(f"ALTER TABLE daily ADD PARTITION (day = '3') LOCATION '{Path('far away').absolute()}'")
    session.sql("CREATE VIEW recent AS SELECT * FROM news")
    frame.createTempView("passing")
    yield session
    context.stop()


def export(documents, target, **options):
    return textkin.cluster(documents, clusters=2, export=target, overwrite=True, master="local[2]", **options)


def tables(spark):
    return {row.tableName for row in spark.sql("SHOW TABLES").collect()}


def test_a_table_that_is_read_is_not_replaced(spark):
    os.symlink("spark-warehouse/news", "link")
    spark.table("news").select("id", "text").createTempView("narrow")
    for documents, target, options in [
        ("table:news", "table:default.news", {}),
        ("table:`News`", "table:spark_catalog.DEFAULT.`news`", {}),
        ("table:serde", "table:default.serde", {}),
        ("table:recent", "table:news", {}),
        ("table:narrow", "table:news", {}),
        ("table:orcs", "table:news", {"where": "id in (select id from recent)"}),
        (spark.table("orcs").join(spark.table("news").select("id").cache(), "id"), "table:news", {}),
        (spark.read.parquet("link"), "table:news", {}),
        ("link", "table:news", {}),
        ("spark-warehouse/news/*.parquet", "table:news", {}),
        ("spark-warehouse", "table:unborn", {}),
        ("table:outside", "数 据/outside/out.csv", {}),
        ("table:daily", "far away/out.csv", {}),
        (spark.read.csv("数 据/loose", header=True), "数 据/loose/out.csv", {}),
        (spark.read.csv("数 据/loose/*.csv", header=True), "数 据/loose/out.csv", {}),
        (ROWS, "table:news", {"output": "spark-warehouse/news/_run"}),
    ]:
        with pytest.raises(textkin.InputError, match="is part of"):
            export(documents, target, **options)
    with pytest.raises(textkin.InputError, match="is part of"):
        textkin.neighbors(
            ROWS, query=spark.table("news"), export="table:news", overwrite=True, master="local"
        )
    assert spark.table("news").toArrow() == ROWS


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("outside", "external"),
        ("daily", "partitioned"),
        ("buckets", "bucketed"),
        ("orcs", "format 'orc'"),
        ("serde", "format 'hive'"),
        ("recent", "a view"),
        ("passing", "a view"),
    ],
)
def test_a_table_that_would_become_another_kind_is_refused(spark, name, kind):
    with pytest.raises(textkin.InputError, match=kind):
        export(ROWS, f"table:{name}")
    assert spark.table(name).toArrow().sort_by("id").to_pylist() == ROWS.to_pylist()


def test_a_missing_database_is_found_before_any_work(spark):
    with pytest.raises(textkin.InputError, match="absent"):
        export(ROWS, "table:absent.topics", output="early")
    assert not Path("early/run.json").exists()


def test_a_nightly_table_keeps_what_was_said_of_it(spark):
    spark.sql("CREATE DATABASE shop")
    # As the first release made it.
    spark.createDataFrame(ROWS).write.saveAsTable("shop.topics", mode="overwrite")
    spark.sql("ALTER TABLE shop.topics SET TBLPROPERTIES ('team' = 'support', 'comment' = 'By night')")
    spark.sql("ALTER TABLE shop.topics ALTER COLUMN id COMMENT 'The ticket'")
    kept = {"n": pa.array([2**32 - 1] * 4, pa.uint32()), "wait, s": pa.array([1] * 4, pa.duration("s"))}
    for night in (pa.table(ROWS.to_pydict() | kept), ROWS):
        export(night, "table:shop.`Topics`", keep="all")
        assert spark.table("shop.topics").columns == [
            *night.column_names,
            "cluster",
            "name",
            "score",
            "theme",
        ]
    assert spark.catalog.getTable("shop.topics").description == "By night"
    assert spark.table("shop.topics").schema["id"].metadata["comment"] == "The ticket"
    assert spark.sql("SHOW TBLPROPERTIES shop.topics ('team')").first().value == "support"
    assert (spark.table("shop.topics").count(), os.listdir("spark-warehouse/shop.db")) == (4, ["topics"])


@pytest.mark.parametrize("step", ["writing", "renaming"])
def test_a_failed_export_leaves_the_old_table(spark, monkeypatch, step):
    create, sql, before = spark_tables._create, spark.sql, tables(spark)

    def fail_to_write(frame, *rest):
        create(frame.selectExpr("raise_error('The disk is full')::string as id"), *rest)

    def fail_to_rename(statement, *rest):
        return sql(
            "SELECT absent" if "textkin_new" in statement and "RENAME" in statement else statement, *rest
        )

    if step == "writing":
        monkeypatch.setattr(spark_tables, "_create", fail_to_write)
    else:
        monkeypatch.setattr(spark, "sql", fail_to_rename)
    with pytest.raises(textkin.TextkinError, match="Cannot write table:news"):
        export(ROWS, "table:news")
    assert (spark.table("news").toArrow(), tables(spark)) == (ROWS, before)
