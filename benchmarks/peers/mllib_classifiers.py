"""Classifying as Spark's own library does it: a jieba UDF, CountVectorizer, IDF, and a classifier.

PYTHONPATH=. spark-submit benchmarks/peers/mllib_classifiers.py TRAIN TEST OUTPUT --classifier bayes|svm ...
"""

from pyspark.ml import Pipeline
from pyspark.ml.classification import LinearSVC, NaiveBayes, OneVsRest
from pyspark.ml.feature import IDF, CountVectorizer, IndexToString, Normalizer, StringIndexer
from pyspark.sql import DataFrame, SparkSession

from benchmarks.peers.classifiers import parse_arguments
from benchmarks.peers.mllib import find_words


def read_words(spark: SparkSession, path: str, language: str) -> DataFrame:
    documents = spark.read.parquet(path)
    # A Parquet file with one row group would otherwise keep one core busy.
    words = find_words(documents.repartition(spark.sparkContext.defaultParallelism), language)
    return words.join(documents.select("id", documents["label"].alias("name")), "id")


if __name__ == "__main__":
    job = parse_arguments(__doc__)
    session = SparkSession.builder.getOrCreate()
    # Cached, or each fit below would segment the corpus again.
    train = read_words(session, job.train, job.language).cache()
    indexer = StringIndexer(inputCol="name", outputCol="label").fit(train)
    steps = [
        CountVectorizer(inputCol="words", outputCol="counts", minDF=2),
        IDF(inputCol="counts", outputCol="weights"),
        Normalizer(inputCol="weights", outputCol="features"),
        NaiveBayes(smoothing=0.03) if job.classifier == "bayes" else OneVsRest(classifier=LinearSVC()),
        IndexToString(inputCol="prediction", outputCol="predicted", labels=indexer.labels),
    ]
    model = Pipeline(stages=steps).fit(indexer.transform(train))
    predictions = model.transform(read_words(session, job.test, job.language))
    predictions.select("id", predictions["predicted"].alias("label")).write.parquet(job.output)
