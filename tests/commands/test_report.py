"""The report as a file. What it does in a browser is in tests/reporting."""

import json
import re
from html import unescape
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import textkin


def page_of(run, **options):
    return Path(textkin.report(run, **options)).read_text("utf-8")


def data_of(page):
    return json.loads(re.search(r'<script id="data" type="application/json">(.*?)</script>', page, re.S)[1])


def words_of(page):
    """What a reader sees without scripts."""
    markup = re.sub(r"<(script|style).*?</\1>", "", page, flags=re.S)
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", markup)).split())


@pytest.fixture(scope="module")
def clustered(sample):
    return textkin.cluster(sample)


@pytest.fixture(scope="module")
def trained(sample_rows):
    """Two cooking texts are labelled as football, so there are mistakes to show."""
    cooking = [row["id"] for row in sample_rows if row["label"] == "fr/cuisine"][:2]
    rows = [row | {"label": "en/football"} if row["id"] in cooking else row for row in sample_rows]
    return textkin.train(rows, classifier="bayes", folds=3), cooking


def test_a_cluster_page_reads_without_scripts(clustered, sample_rows):
    words, texts = words_of(page_of(clustered)), {row["id"]: row["text"] for row in sample_rows}
    assert "contains excerpts of the texts" in words
    for cluster in clustered.clusters.to_pylist():
        assert f"{cluster['name']} Cluster {cluster['cluster']} · {cluster['size']} documents" in words
        assert " ".join(cluster["keywords"]) in words
        assert texts[cluster["examples"][0]][:40] in words


def test_the_map_keeps_topics_together_and_repeats_itself(clustered, sample_rows):
    page = page_of(clustered)
    data, topic_of = data_of(page), {row["id"]: row["label"] for row in sample_rows}
    points = np.column_stack([data["chart"]["x"], data["chart"]["y"]])
    topics = np.array([topic_of[name] for name in data["ids"]])
    distances = cdist(points, points) + np.diag(np.full(len(points), np.inf))
    assert (topics[distances.argmin(axis=1)] == topics).mean() > 0.95
    assert distances.min() > 0.003
    assert page_of(clustered) == page


@pytest.mark.parametrize("similarity", ["cosine", "mcs", "manhattan"])
def test_neighbours_are_those_of_the_runs_measure(sample, similarity):
    run = textkin.neighbors(sample, similarity=similarity, k=5)
    data = data_of(page_of(run))
    shown = [
        (name, data["ids"][other])
        for name, cells in zip(data["ids"], data["chart"]["neighbors"], strict=True)
        for other in cells[::2]
    ]
    assert shown == [(row["id"], row["neighbor"]) for row in run.neighbors.to_pylist()]


def test_the_drawn_subgraph_is_the_one_that_explain_gives(sample):
    run = textkin.cluster(sample, similarity="mcs", method="spectral", clusters=9)
    drawings = re.findall(r'<article class="[^"]*subgraph">.*?</article>', page_of(run), re.S)
    assert any("<svg" in drawing for drawing in drawings)
    for drawing in drawings:
        parts = textkin.explain(run, *re.findall(r">(news-\d+)<", drawing))["parts"]
        edges = {" → ".join(part["words"]) for part in parts if len(part["words"]) == 2}
        assert set(map(unescape, re.findall(r"<title>(.*?)</title>", drawing))) == edges
        places = re.findall(r'<text x="(.*?)" y="(.*?)"', drawing)
        assert len(set(places)) == len(places)


def test_a_classifiers_page_has_its_confusion_and_its_mistakes(trained):
    run, mislabelled = trained
    page, predictions = page_of(run), run.predictions.to_pylist()
    cells = re.findall(r'% of (\S+), predicted as (\S+)">(?:<button[^>]*><span>(\d+))?', page)
    assert len(cells) == 81
    assert "Options classifier: bayes · folds: 3 Finished" in words_of(page)
    for truth, label, count in cells:
        assert int(count or 0) == sum((row["truth"], row["label"]) == (truth, label) for row in predictions)
    mistakes = words_of(page).partition("The most confident mistakes")[2]
    assert all(name in mistakes for name in mislabelled)


def test_a_predict_page_counts_the_new_documents_not_the_models(clustered, sample_rows):
    football = [row["text"] for row in sample_rows if row["label"] == "en/football"][:5]
    words = words_of(page_of(textkin.predict([*football, "zzz qqq"], model=clustered)))
    assert "6 documents 1 cluster 1 fit none" in words
    assert "· 5 documents" in words
    assert football[0][:40] in words or football[1][:40] in words or football[2][:40] in words


@pytest.mark.parametrize(
    ("similarity", "reason"), [("cosine", "The score comes from"), ("manhattan", "They differ most in")]
)
def test_each_pair_is_explained(sample, similarity, reason):
    run = textkin.neighbors(sample, similarity=similarity, k=1)
    pairs = words_of(page_of(run)).partition("The closest pairs")[2]
    best = textkin.explain(run, *re.findall(r"news-\d+", pairs)[:2])["parts"][0]
    assert f"{reason} {best['words'][0]} {best['part']:.2f}" in pairs
    assert pairs.count(reason) == 30


def test_queries_are_not_taken_for_documents_with_the_same_ids():
    run = textkin.neighbors(["red apples", "old wine", "fast cars"], query=["some wine"], min_df=1)
    assert "some wine 0 old wine 1" in words_of(page_of(run))


def test_changes_and_rejects_are_shown(clustered, sample_rows):
    rows = [row for row in sample_rows if row["label"] != "fr/cuisine"] + [{"id": "blank", "text": " "}]
    run = textkin.cluster(rows, clusters=8, previous=clustered)
    (gone,) = (row for row in run.changes.to_pylist() if row["change"] == "gone")
    words = words_of(page_of(run))
    assert f"{gone['name']} no. {gone['cluster']} gone 16 0 -16" in words
    assert re.search(r"1 row could not be used .* blank .* its text is empty", words)


@pytest.mark.parametrize("named", ["inbox", "inbox/", "inbox/news.jsonl", "in*/*.jsonl"])
def test_the_page_names_files_but_not_the_folders_above_them(tmp_path, named):
    home = tmp_path / "private home"
    (home / "inbox").mkdir(parents=True)
    (home / "no runs").mkdir()
    (home / "inbox/news.jsonl").write_text('"red wine"\n"red cars"\n""\n')
    (home / "inbox/broken.txt.gz").write_text("not packed")
    (home / "words.txt").write_text("cars\n")
    run = textkin.vectorize(f"{home}/{named}", stop_words=home / "words.txt", previous=home / "no runs")
    page = page_of(run)
    assert "private" not in re.sub(r"<script>.*?</script>", "", page, flags=re.S)
    assert "news.jsonl:3 its text is empty" in words_of(page)
    assert "Options stop words: words.txt Finished" in words_of(page)


def test_no_excerpts_hides_a_text_that_was_taken_for_an_id(tmp_path):
    (tmp_path / "news.csv").write_text("id,text\n1,red wine\n2,red cars\nthe rest of a secret text,\n")
    run = textkin.vectorize(tmp_path / "news.csv")
    assert "a secret text" in page_of(run)
    assert "a secret text" not in page_of(run, excerpts=False)


def test_vertices_in_several_groups_are_listed():
    run = textkin.communities([*combinations("abcde", 2), *combinations("efghi", 2)])
    assert "Vertices in several groups Vertex Group Score e " in words_of(page_of(run))


MAKERS = {
    "vectorize": textkin.vectorize,
    "neighbors": lambda rows: textkin.neighbors(rows, similarity="mcs"),
    "queries": lambda rows: textkin.neighbors(rows, query=[row["text"] for row in rows[:9]]),
    "cluster": textkin.cluster,
    "entropy": lambda rows: textkin.cluster(rows, method="entropy"),
    "train": lambda rows: textkin.train(rows, classifier="bayes"),
    "predict": lambda rows: textkin.predict(rows, model=textkin.train(rows, classifier="bayes")),
    "terms": textkin.terms,
}


@pytest.mark.parametrize("kind", MAKERS)
def test_no_excerpts_leaves_no_run_of_any_text(kind, sample_rows):
    run = MAKERS[kind](sample_rows)

    def quoted(page):
        page = unescape(re.sub(r"<script>.*?</script>", "", page, flags=re.S))
        return [row for row in sample_rows if any(row["text"][at : at + 30] in page for at in (0, 15, 30))]

    assert len(quoted(page_of(run))) >= (0 if kind == "terms" else 9)
    bare = page_of(run, excerpts=False)
    assert not quoted(bare)
    assert "<svg viewBox" not in bare
    assert '"index":{' not in re.sub(r"<script>.*?</script>", "", bare, flags=re.S)
    assert "The score comes from" not in bare
    assert "contains no excerpts" in words_of(bare)


@pytest.mark.parametrize(
    "make",
    [
        lambda: textkin.vectorize(["alone"]),
        lambda: textkin.vectorize(["red wine", "red cars"]),
        lambda: textkin.neighbors(["red wine", "fast cars"], min_df=1),
        lambda: textkin.cluster(["red wine"], min_df=1),
        lambda: textkin.cluster(["red wine"] * 1200),
        lambda: textkin.cluster(["red wine", "fast cars", "the"], min_df=1, method="entropy"),
        lambda: textkin.train({"text": ["red wine", "fast cars"], "label": ["a", "b"]}, min_df=1),
        lambda: textkin.terms({"text": ["red wine", "fast cars"], "label": ["a", "b"]}),
        lambda: textkin.communities([("a", "b")]),
    ],
)
def test_the_least_of_runs_has_a_page(make):
    page = page_of(make())
    assert "About this run" in words_of(page)
    assert "NaN" not in re.sub(r"<script>.*?</script>", "", page, flags=re.S)


@pytest.mark.parametrize("command", [textkin.cluster, textkin.neighbors])
def test_embeddings_without_texts_have_a_map(command):
    vectors = np.repeat(np.eye(3), 20, axis=0) + np.random.default_rng(0).random((60, 3)) / 10
    run = command({"id": [f"{n:02}" for n in range(60)], "vector": vectors.tolist()}, vector_column="vector")
    neighbors = data_of(page_of(run))["chart"]["neighbors"]
    assert [{other // 20 for other in cells[::2]} for cells in neighbors] == [{n // 20} for n in range(60)]


def test_a_large_run_is_sampled_and_cut_to_size(sample_rows, small_batches, monkeypatch):
    monkeypatch.setattr("textkin.reporting.page.explorer.MOST_ITEMS", 70)
    monkeypatch.setattr("textkin.reporting.page.explorer._DATA_BYTES", 36_000)
    monkeypatch.setattr("textkin.reporting.page.explorer._SMALLEST_INDEX", 1_000)
    run, texts = textkin.cluster(sample_rows), {row["id"]: row["text"] for row in sample_rows}
    page = page_of(run)
    data = data_of(page)
    assert "a sample of 70 of the 144 documents" in words_of(page)
    assert len(json.dumps(data, ensure_ascii=False, separators=(",", ":")).encode()) <= 36_100
    assert {examples[0] for examples in run.clusters["examples"].to_pylist()} <= set(data["ids"])
    for name, excerpt in zip(data["ids"], data["texts"], strict=True):
        assert len(excerpt) >= 30
        assert " ".join(texts[name].split()).startswith(excerpt.removesuffix("…"))


def test_the_run_owns_its_report(cli, sample, tmp_path):
    status, output, _ = cli("vectorize", sample, "-o", tmp_path, "--report")
    assert (status, "report.html" in output, "--no-excerpts" in output) == (0, True, True)
    assert cli("report", tmp_path, "--no-excerpts")[0] == 0
    assert "contains no excerpts" in (tmp_path / "report.html").read_text("utf-8")
    assert textkin.Run(tmp_path).manifest["files"].count("report.html") == 1
    assert cli("vectorize", sample, "-o", tmp_path, "--min-df", 3, "--overwrite")[0] == 0
    assert not (tmp_path / "report.html").exists()


def test_a_report_that_is_not_the_runs_is_left_alone(cli, sample, tmp_path):
    textkin.vectorize(sample, output=tmp_path)
    (tmp_path / "report.html").write_text("mine")
    status, _, errors = cli("report", tmp_path)
    assert (status, "not the run's own" in errors) == (2, True)
    assert (tmp_path / "report.html").read_text() == "mine"
    assert "report.html" not in textkin.Run(tmp_path).manifest["files"]
