"""Clustering as Spark's own library does it: a jieba UDF, CountVectorizer, IDF and cosine k-means.

PYTHONPATH=. spark-submit benchmarks/peers/mllib.py CORPUS.parquet OUTPUT --clusters N --language zh|fr|en
"""

from pyspark.ml.clustering import KMeans
from pyspark.ml.feature import IDF, CountVectorizer, RegexTokenizer, StopWordsRemover
from pyspark.sql import DataFrame, SparkSession, functions

from benchmarks.peers import arguments, tokenizing


def segment(text: str) -> list[str]:
    import jieba

    return [word for word in jieba.cut(text.lower()) if len(word) > 1 and word.isalpha()]


def find_words(documents: DataFrame, language: str) -> DataFrame:
    if language == "zh":
        cut = documents.withColumn("tokens", functions.udf(segment, "array<string>")("text"))
    else:  # stays in the JVM
        splitter = RegexTokenizer(inputCol="text", outputCol="tokens", pattern=r"\p{L}{2,}", gaps=False)
        cut = splitter.transform(documents)
    stops = sorted(tokenizing.stop_words(language))
    remover = StopWordsRemover(inputCol="tokens", outputCol="words", stopWords=stops, caseSensitive=True)
    return remover.transform(cut).select("id", "words")


def main() -> None:
    job = arguments.parse(__doc__)
    spark = SparkSession.builder.getOrCreate()
    # A Parquet file with one row group would otherwise keep one core busy.
    documents = spark.read.parquet(job.corpus).select("id", "text")
    documents = documents.repartition(spark.sparkContext.defaultParallelism)

    # Cached, or each fit below would segment the corpus again.
    words = find_words(documents, job.language).cache()
    counts = CountVectorizer(inputCol="words", outputCol="counts", minDF=2).fit(words).transform(words)
    vectors = IDF(inputCol="counts", outputCol="features").fit(counts).transform(counts)
    # Cosine k-means refuses a vector of zeros.
    vectors = vectors.select("id", "features").where(
        functions.array_max(functions.unwrap_udt("features").values) > 0
    )
    vectors = vectors.cache()

    kmeans = KMeans(k=job.clusters, distanceMeasure="cosine", predictionCol="cluster", seed=0)
    kmeans.fit(vectors).transform(vectors).select("id", "cluster").write.parquet(job.output)


if __name__ == "__main__":
    main()
