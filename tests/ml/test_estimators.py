from datetime import datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.evaluation import MulticlassClassificationEvaluator
from pyspark.ml.linalg import Vectors
from pyspark.ml.tuning import CrossValidator, CrossValidatorModel, ParamGridBuilder
from pyspark.sql import SparkSession, functions

import textkin
from textkin.commands.cluster.options import ClusterOptions
from textkin.ml import Classifier, Clusterer


@pytest.fixture(scope="module")
def frame(spark_master, sample_rows):
    return SparkSession.builder.getOrCreate().createDataFrame(pa.Table.from_pylist(sample_rows)).coalesce(1)


def by_id(frame, column="prediction"):
    return dict(frame.select("id", column).collect())


def test_params_are_the_declared_options():
    clusterer = Clusterer(clusters="5-9")
    assert clusterer.getOrDefault("clusters") == "5..9"
    assert clusterer.getOrDefault(clusterer.method) == "hybrid"
    assert clusterer.laplacian.doc == ClusterOptions.FIELDS["laplacian"].option.help
    assert clusterer.copy({clusterer.k: 7}).getOrDefault("k") == 7
    assert not clusterer.hasParam("output")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"clusers": 9}, "nearest is 'clusters'"),
        ({"k": 0}, "from 1"),
        ({"output": "runs/a"}, "no use for output"),
    ],
)
def test_wrong_params_are_refused_at_once(options, message):
    with pytest.raises(textkin.InputError, match=message):
        Clusterer(**options)


def test_a_saved_spark_pipeline_clusters_as_the_function_does(frame, sample_rows, tmp_path):
    Pipeline(stages=[Clusterer(clusters=9, method="spectral")]).save(str(tmp_path / "pipeline"))
    Pipeline.load(str(tmp_path / "pipeline")).fit(frame).save(str(tmp_path / "model"))
    loaded = PipelineModel.load(str(tmp_path / "model"))

    reference = textkin.load(textkin.cluster(sample_rows, clusters=9, method="spectral"))
    expected = reference.predict([row["text"] for row in sample_rows])["cluster"].to_pylist()
    assert by_id(loaded.transform(frame)) == dict(
        zip((row["id"] for row in sample_rows), expected, strict=True)
    )
    assert loaded.stages[0].run.clusters.num_rows == 9

    (saved,) = (tmp_path / "model").glob("stages/*/run")
    assert textkin.load(saved).predict([sample_rows[0]["text"]])["cluster"].to_pylist() == expected[:1]
    assert not (saved / "tokens.parquet").exists()

    (saved / "model/.members.npy.crc").unlink(missing_ok=True)
    with (saved / "model/members.npy").open("r+b") as file:
        file.seek(-64, 2)
        file.write(bytes(64))
    with pytest.raises(textkin.InputError, match=r"stages/.*members\.npy is missing or damaged"):
        PipelineModel.load(str(tmp_path / "model"))


def test_spark_transform_keeps_every_row_and_column(frame):
    titled = frame.select(
        "label", functions.lit("news").alias("title"), functions.col("text").alias("the.body")
    )
    model = Classifier(classifier="knn", text_column=["title", "the.body"], min_score=0.5).fit(titled)
    others = (Vectors.sparse(3, {1: 2.0}), datetime(2020, 1, 2, 3), Decimal("1.5"), {"a": [1]})
    rows = [
        (None, body, *others) for body in ("The striker scored a goal", "The striker scored a goal", "", None)
    ]
    names = ["title", "the.body", "features", "time", "price", "tags"]
    new = frame.sparkSession.createDataFrame([*rows, ("高铁列车", "旅客", *others)], names)

    found = model.transform(new).collect()
    assert [tuple(row)[:-2] for row in found] == [tuple(row) for row in new.collect()]
    assert [row.prediction for row in found[:4]] == ["en/football", "en/football", None, None]
    assert found[4].prediction.startswith("zh/")
    assert found[0].score > 0.5
    for wrong, message in ((frame, "no column 'title'"), (model.transform(new), "set prediction_column")):
        with pytest.raises(textkin.InputError, match=message):
            model.transform(wrong)


def test_spark_cross_validation_chooses_and_saves_the_better_model(frame, tmp_path):
    indexed = frame.withColumn("code", functions.crc32("label"))
    classifier = Classifier(classifier="bayes", label_column="code")
    grid = ParamGridBuilder().addGrid(classifier.min_df, [7, 1]).build()
    evaluator = MulticlassClassificationEvaluator(labelCol="code", metricName="accuracy")
    validator = CrossValidator(
        estimator=classifier, estimatorParamMaps=grid, evaluator=evaluator, numFolds=2, seed=1, parallelism=2
    )
    validator.fit(indexed).save(str(tmp_path / "best"))

    loaded = CrossValidatorModel.load(str(tmp_path / "best"))
    assert loaded.avgMetrics[0] < 0.9 < loaded.avgMetrics[1]
    assert loaded.bestModel.getOrDefault("min_df") == 1
    assert by_id(loaded.transform(indexed)) == by_id(indexed, "code")
