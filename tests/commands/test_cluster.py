import json
import random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.cluster import KMeans, SpectralClustering
from sklearn.decomposition import TruncatedSVD
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score
from sklearn.preprocessing import normalize

import textkin
from benchmarks.peers import tokenizing
from tests.clustering.planted import planted_texts
from textkin.errors import InputError

METHODS = ["hybrid", "spectral", "entropy"]


def clusters_of(run):
    return run.assignments["cluster"].to_numpy()


def fit(texts, method, count, **options):
    return textkin.cluster(texts, method=method, clusters=None if method == "entropy" else count, **options)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"clusters": "4..20"},
        {"method": "entropy"},
        {"method": "spectral"},
        {"method": "spectral", "clusters": 9, "laplacian": "rw"},
        {"method": "spectral", "clusters": 9, "laplacian": "unnormalized"},
        {"method": "spectral", "clusters": 9, "affinity": "full"},
        {"method": "spectral", "clusters": 9, "affinity": "full", "similarity": "euclidean"},
        {"similarity": "mcs"},
        {"similarity": "euclidean"},
        {"similarity": "manhattan"},
        {"weighting": "classic", "normalize": False},
    ],
    ids=str,
)
def test_finds_the_samples_nine_topics(sample_rows, options):
    run = textkin.cluster(sample_rows, **options)
    assert run.counts["clusters"] == 9
    assert adjusted_rand_score([row["label"] for row in sample_rows], clusters_of(run)) > 0.98


@pytest.mark.parametrize(("name", "method"), [("topics", "hybrid"), ("stories", "entropy")])
def test_the_job_files_work(root, sample, name, method):
    run = textkin.cluster(sample, config=root / "conf" / f"cluster-{name}.toml")
    assert (run.settings["method"], run.counts["clusters"]) == (method, 9)


def test_a_document_on_two_stories_is_in_both():
    texts, topics = planted_texts([6] * 4, topical=1)
    first, second = (" ".join(np.array(texts)[topics == topic]) for topic in (0, 1))
    run = textkin.cluster([*texts, f"{first} {second}"], method="entropy", k=12)
    rows = run.assignments.to_pydict()
    expected = {rows["cluster"][list(topics).index(topic)] for topic in (0, 1)}
    assert rows["id"][-2:] == ["24", "24"]
    assert set(rows["cluster"][-2:]) == expected
    assert sum(run.clusters["size"].to_pylist()) == 26


def test_the_tables_agree_with_each_other(sample_rows):
    run = textkin.cluster(sample_rows[:120], clusters=6)
    cluster_of = {row["id"]: row["cluster"] for row in run.assignments.to_pylist()}
    text_of = {row["id"]: row["text"].lower() for row in sample_rows}
    clusters = run.clusters.to_pylist()
    assert [row["cluster"] for row in clusters] == list(range(6))
    assert [row["size"] for row in clusters] == sorted(np.bincount(clusters_of(run)), reverse=True)
    for row in clusters:
        texts = " ".join(text_of[name] for name in cluster_of if cluster_of[name] == row["cluster"])
        assert all(keyword in texts for keyword in row["keywords"])
        assert row["name"].lower() in texts
        assert [cluster_of[name] for name in row["examples"]] == [row["cluster"]] * 5
        assert 0.5 < row["cohesion"] <= 1


@pytest.mark.parametrize("method", METHODS)
def test_engine_batches_and_row_order_change_nothing(method, spark_master, request):
    texts, _ = planted_texts([60, 50, 40], topical=0.15)
    rows = [{"id": f"d{number}", "text": text} for number, text in enumerate([*texts, texts[0], "the"])]
    expected = fit(rows, method, 4)
    request.getfixturevalue("small_batches")
    run = fit(random.Random(0).sample(rows, len(rows)), method, 4, master=spark_master)
    assert run.table("assignments") == expected.table("assignments")
    assert run.table("clusters") == expected.table("clusters")


def test_labels_are_never_read(sample_rows):
    misled = [row | {"label": str(number % 2)} for number, row in enumerate(sample_rows)]
    assert textkin.cluster(misled).assignments == textkin.cluster(sample_rows).assignments


@pytest.mark.parametrize("method", METHODS)
def test_thousands_of_identical_texts_share_a_cluster_and_spoil_no_other(method):
    texts, topics = planted_texts([30] * 3, topical=0.8)
    labels = clusters_of(fit([*texts, *["This page was not found."] * 3000], method, 4))
    assert len(set(labels[-3000:])) == 1
    assert labels[-1] not in [-1, *labels[:-3000]]
    if method != "entropy":
        assert adjusted_rand_score(topics, labels[:90]) == 1


@pytest.mark.parametrize("method", METHODS[:2])
def test_a_corpus_of_nothing_but_copies_is_clustered_by_content(method):
    texts, topics = planted_texts([12] * 3, topical=0.7)
    assert adjusted_rand_score(np.tile(topics, 40), clusters_of(fit(texts * 40, method, 3))) == 1


@pytest.mark.parametrize("method", METHODS[:2])
def test_more_components_than_clusters_split_none_of_them(method):
    texts, topics = planted_texts([12] * 10, topical=1)
    labels = clusters_of(fit(texts, method, 4))
    assert set(labels) == {0, 1, 2, 3}
    assert len(set(zip(topics, labels, strict=True))) == 10


@pytest.mark.parametrize("method", METHODS[:2])
def test_documents_without_terms_or_neighbours_are_in_no_cluster(method):
    texts, topics = planted_texts([30] * 3)
    run = fit([*texts, "the of and", "😀 !", "zebra quagga", "lonely hermit"], method, 3, min_df=1)
    assert adjusted_rand_score(topics, clusters_of(run)[:90]) == 1
    assert run.assignments[90:].select(["cluster", "score"]).to_pylist() == [{"cluster": -1, "score": 0}] * 4
    assert (run.counts["unassigned"], run.counts["empty"]) == (4, 2)


@pytest.mark.parametrize("method", METHODS[:2])
@pytest.mark.parametrize("count", [3, "auto"])
def test_many_unrelated_texts_do_not_make_a_cluster(method, count):
    texts, topics = planted_texts([30] * 3)
    loners = [f"zz{first}{second}x" for first in "bcdfgh" for second in "bcdfghjklm"]
    labels = clusters_of(fit([*texts, *loners], method, count, min_df=1))
    assert adjusted_rand_score(topics, labels[:90]) == 1
    assert set(labels[90:]) == {-1}


@pytest.mark.parametrize("method", METHODS[:2])
@pytest.mark.parametrize("size", [3, 4])
def test_a_handful_of_texts_that_all_share_a_word(method, size):
    texts = ["red wine shop", "fast car shop", "white wine shop", "old car shop"][:size]
    for turn in range(size):
        labels = clusters_of(fit(texts[turn:] + texts[:turn], method, 2, min_df=1))
        assert np.roll(labels == labels[-turn], turn).tolist() == [True, False, True, False][:size]


@settings(max_examples=40)
@given(
    st.lists(
        st.lists(
            st.sampled_from(["red", "wine", "car", "road", "the", "火车", "汽车"]), min_size=1, max_size=4
        ),
        min_size=1,
        max_size=9,
    ),
    st.sampled_from(METHODS),
    st.sampled_from(["auto", 1, 2, 3, "1..4"]),
    st.sampled_from(["cosine", "mcs", "euclidean"]),
)
def test_any_tiny_corpus_is_clustered_or_refused_clearly(words, method, count, similarity):
    texts = [" ".join(document) for document in words]
    # A word graph has one node for a word, however often the word comes.
    bag = set if similarity == "mcs" else list
    distinct = len({tuple(sorted(bag(word for word in text if word != "the"))) for text in words} - {()})
    try:
        run = fit(
            texts, method, count, similarity=similarity, min_df=1, weighting="sublinear", normalize=False
        )
    except InputError:
        assert distinct < (count if isinstance(count, int) else 1)
        return
    rows = run.assignments.to_pylist()
    assert {row["id"] for row in rows} == set(map(str, range(len(texts))))
    assert all(0 <= row["score"] <= 1 for row in rows)
    assert {row["cluster"] for row in rows} - {-1} == set(range(len(run.clusters)))
    if method != "entropy":
        assert len(set(zip(texts, clusters_of(run), strict=True))) == len(set(texts))
        assert len(run.clusters) == count or isinstance(count, str)
    assert len(textkin.load(run).predict([*texts, ""])) == len(texts) + 1


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        (["red wine", "red car"], {"clusters": 3}, "3 clusters cannot be made of 2 documents"),
        (["red wine"] * 5 + ["red car"] * 5, {"clusters": "3..5"}, "2 distinct documents"),
        (["red wine", "fast car"], {}, "No two texts share a word"),
        (["the of", "and the"], {"min_df": 1}, "only stop words"),
        (["red wine"], {"clusters": "9..3"}, "--clusters must be auto"),
        (["red wine"], {"clusters": 0}, "--clusters must be auto"),
        (["red wine"], {"clusters": 2.5}, "--clusters must be auto"),
        (["red wine"], {"clusters": 3, "method": "entropy"}, "leave out --clusters"),
        (planted_texts([9] * 3)[0], {"clusters": 5, "fit_documents": 4}, "--fit-documents 4 is too few"),
    ],
)
def test_impossible_requests_say_what_to_do(texts, options, message):
    with pytest.raises(InputError, match=message):
        textkin.cluster(texts, **options)


def test_sizes_past_the_limits_are_refused():
    texts = planted_texts([5100], length=8)[0]
    with pytest.raises(InputError, match="use --affinity neighbors"):
        textkin.cluster(texts, method="spectral", affinity="full")
    with pytest.raises(InputError, match="use --method entropy"):
        textkin.cluster(texts, clusters=1001)


def test_past_fit_documents_the_model_assigns_the_rest(master):
    texts, topics = planted_texts([150] * 4)
    run = textkin.cluster([*texts, *texts[:20]], fit_documents=200, master=master)
    assert adjusted_rand_score([*topics, *topics[:20]], clusters_of(run)) == 1
    assert run.counts["fitted"] == 200
    assert "a sample of 200 of the 600" in " ".join(run.notes)


@pytest.mark.parametrize("options", [{}, {"fit_documents": 60}, {"method": "spectral"}], ids=str)
def test_embeddings_decide_the_clusters_and_texts_the_keywords(options):
    topics = np.arange(120) % 3
    vectors = np.eye(8)[topics] + np.random.default_rng(0).normal(0, 0.1, (120, 8))
    noise = planted_texts([60, 60])[0]
    texts = [
        f"{text} {('apples', 'bridges', 'comets')[topic] * (number % 2)}"
        for number, (text, topic) in enumerate(zip(noise, topics, strict=True))
    ]
    table = pa.table({"text": texts, "embedding": vectors.tolist()})
    run = textkin.cluster(table, vector_column="embedding", **options)
    assert clusters_of(run).tolist() == topics.tolist()
    assert [keywords[0] for keywords in run.clusters["keywords"].to_pylist()] == [
        "apples",
        "bridges",
        "comets",
    ]
    assert textkin.load(run).predict(table[:9])["cluster"].to_pylist() == topics[:9].tolist()


@pytest.mark.parametrize("scale", [1, 1e-25, 1e25])
def test_by_distance_embeddings_in_one_direction_are_told_apart(scale):
    topics = np.arange(150) % 3
    vectors = 1 + 10 * topics[:, None] + np.random.default_rng(0).normal(0, 0.5, (150, 5))
    table = pa.table({"embedding": (vectors * scale).tolist()})
    run = textkin.cluster(table, vector_column="embedding", similarity="euclidean")
    assert clusters_of(run).tolist() == topics.tolist()


def test_embeddings_need_no_text():
    vectors = np.eye(4)[np.arange(40) % 2] + np.random.default_rng(0).normal(0, 0.05, (40, 4))
    run = textkin.cluster(pa.table({"embedding": vectors.tolist()}), vector_column="embedding")
    assert clusters_of(run).tolist() == [0, 1] * 20
    assert run.clusters["name"].to_pylist() == ["cluster 0", "cluster 1"]


def test_another_count_reuses_the_vectors_and_the_graph(sample, monkeypatch):
    first, fresh = textkin.cluster(sample, clusters=9), textkin.cluster(sample, clusters=5)
    monkeypatch.delattr("textkin.stages.knn_graph.block_search")
    monkeypatch.delattr("textkin.stages.vectorize.count_terms")
    second = textkin.cluster(sample, clusters=5, previous=first)
    assert adjusted_rand_score(clusters_of(fresh), clusters_of(second)) == 1
    assert second.counts["tokenized"] == 0


def test_surviving_clusters_keep_their_ids_and_none_is_used_again():
    texts, topics = planted_texts([50, 40, 30, 60, 70])

    def night(kept, previous=None):
        rows = [
            {"id": f"{number:03}", "text": texts[number]} for number in np.flatnonzero(np.isin(topics, kept))
        ]
        run = textkin.cluster(rows, previous=previous)
        return run, dict(zip(topics[np.isin(topics, kept)], clusters_of(run), strict=True))

    first, ids = night([0, 1, 2])
    assert ids == {0: 0, 1: 1, 2: 2}
    second, ids = night([0, 1, 3], first)
    assert ids == {0: 0, 1: 1, 3: 3}
    assert [(row["cluster"], row["change"]) for row in second.changes.to_pylist()] == [
        (2, "gone"),
        (3, "new"),
    ]
    third, ids = night([1, 3, 4], second)
    assert ids == {1: 1, 3: 3, 4: 4}
    assert textkin.load(third).predict([texts[list(topics).index(4)]])["cluster"].to_pylist() == [4]


def test_five_percent_more_documents_leave_arbitrary_clusters_as_they_were():
    """Twelve like topics make four clusters in many equally good ways."""
    rows = [{"id": f"{number:03}", "text": text} for number, text in enumerate(planted_texts([50] * 12)[0])]
    first = textkin.cluster(rows[:570], clusters=4)
    fresh, continued = (textkin.cluster(rows, clusters=4, previous=previous) for previous in (None, first))
    assert adjusted_rand_score(clusters_of(first), clusters_of(fresh)[:570]) < 0.9
    assert np.mean(clusters_of(first) == clusters_of(continued)[:570]) > 0.99


def test_the_summary_shows_keywords_and_runners_up(cli, sample):
    status, output, _ = cli("cluster", sample)
    assert status == 0
    assert "144 documents in 9 clusters." in output
    assert all(word in output for word in ("telescope", "beurre", "患者", "Runners-up: 10"))


def test_many_stories_make_a_short_summary(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("textkin.commands.cluster.summary._MOST_ROWS", 60)
    path = tmp_path / "texts.jsonl"
    path.write_text("\n".join(json.dumps({"text": text}) for text in planted_texts([5] * 70, topical=1)[0]))
    _, output, _ = cli("cluster", path, "--method", "entropy")
    assert "350 documents in 70 clusters and 8 themes" in output
    assert "more, in clusters.parquet" in output
    assert len(output.splitlines()) < 75


@pytest.mark.parametrize(("name", "language"), [("sogou10", "zh"), ("lemonde", "fr")])
def test_real_corpora_beat_scikit_learn(data, name, language):
    """The peers are the two that do best on these corpora in docs/clustering.md."""
    table = pq.read_table(data / "corpora" / f"{name}.parquet")
    truth = table["label"].to_pylist()
    count = len(set(truth))
    words = [tokenizing.content_words(text, language) for text in table["text"].to_pylist()]
    vectors = tokenizing.vectorizer().fit_transform(words)
    reduced = normalize(TruncatedSVD(100, random_state=0).fit_transform(vectors))
    graph = textkin.top_k(vectors, 30).sign()
    spectral = SpectralClustering(count, affinity="precomputed", eigen_solver="lobpcg", random_state=0)
    peers = (
        KMeans(count, n_init=10, random_state=0).fit_predict(reduced),
        spectral.fit_predict(graph + graph.T),
    )
    score = normalized_mutual_info_score(truth, clusters_of(textkin.cluster(table, clusters=count)))
    assert score > max(normalized_mutual_info_score(truth, labels) for labels in peers) + 0.02
