"""The number of clusters that `auto` chooses."""

import numpy as np
import pyarrow.parquet as pq
import pytest
from scipy import sparse
from sklearn.metrics import normalized_mutual_info_score, silhouette_score

import textkin
from tests.clustering.planted import planted_texts
from textkin.clustering.kmeans import WeightedPoints
from textkin.clustering.partitioning import Coreset


def in_three_languages(texts):
    def chinese(word):
        return "".join(chr(0x4E00 + 30 * place + ord(letter)) for place, letter in enumerate(word))

    return [
        *(f"the {text} and the" for text in texts),
        *("nous " + text.replace(" ", "ou ") + "ou avec les" for text in texts),
        *(" ".join(map(chinese, text.split())) for text in texts),
    ]


@pytest.mark.parametrize("method", ["hybrid", "spectral"])
def test_languages_are_not_taken_for_topics(method):
    texts, topics = planted_texts([60] * 4, length=14, topical=0.25)
    run = textkin.cluster(in_three_languages(texts), method=method, pretokenized=True)
    truth = [language * 4 + topic for language in range(3) for topic in topics]
    assert 10 <= run.counts["clusters"] <= 14
    assert normalized_mutual_info_score(truth, run.assignments["cluster"]) > 0.85


def test_both_engines_choose_alike(spark_master, request):
    mixed = in_three_languages(planted_texts([30] * 3, length=14, topical=0.25)[0])
    expected = textkin.cluster(mixed, pretokenized=True)
    request.getfixturevalue("small_batches")
    run = textkin.cluster(mixed, pretokenized=True, master=spark_master)
    assert run.metrics["candidates"] == expected.metrics["candidates"]


def test_a_small_corpus_without_plain_topics_is_not_just_cut_by_language():
    mixed = in_three_languages(planted_texts([40], length=14)[0])
    assert textkin.cluster(mixed, pretokenized=True).counts["clusters"] > 3


def test_a_large_corpus_without_plain_topics_still_gets_a_handful():
    texts = planted_texts([1000] * 2, length=20, topical=0.05)[0]
    assert 8 <= textkin.cluster(texts).counts["clusters"] <= 16


def test_many_plain_topics_are_counted_exactly():
    assert textkin.cluster(planted_texts([9] * 69)[0]).counts["clusters"] == 69


def test_the_silhouette_is_scikit_learns_for_large_clusters():
    random, labels = np.random.default_rng(0), np.arange(600) % 3
    documents = WeightedPoints.of(3 * np.eye(5)[labels] + random.standard_normal((600, 5)))
    coreset = Coreset.build(documents, sparse.eye_array(600, format="csr"), 3, random)
    partition = documents.lloyd(documents.partition(labels, 3).centres)
    expected = silhouette_score(documents.points, partition.labels, metric="sqeuclidean")
    assert coreset.silhouette(partition, np.zeros(600, int)) == pytest.approx(expected, abs=0.01)


def test_real_reviews_and_news_get_counts_to_act_on(data):
    def count(name, rows):
        table = pq.read_table(data / "corpora" / f"{name}.parquet", columns=["text"])
        return textkin.cluster(table[:rows]).counts["clusters"]

    assert count("hotels", 3000) >= 7
    assert count("reviews3", 5000) >= 10
    assert count("newswire", 6000) >= 10
