"""`train` and `predict` together: each classifier, the paper's forms, both engines and real corpora."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.preprocessing import normalize
from sklearn.svm import SVC

import textkin
from textkin.classifiers.calibration import calibration_error

FORMS = {
    **{name: {"classifier": name} for name in ("auto", "bayes", "rocchio", "svm", "mlp", "knn")},
    "blocks": {"classifier": "knn", "block_size": 20},
    "rbf": {"classifier": "svm", "kernel": "rbf"},
    "deep": {"classifier": "mlp", "hidden": "32,16"},
    "grams": {"classifier": "bayes", "features": "grams"},
    "mcs": {"classifier": "knn", "similarity": "mcs", "window": 2},
    "minkowski": {"classifier": "knn", "similarity": "minkowski", "p": 3, "vote": "majority"},
}


@pytest.fixture(scope="module")
def halves(sample_rows):
    return pa.Table.from_pylist(sample_rows[::2]), pa.Table.from_pylist(sample_rows[1::2])


def accuracy(predictions, truth):
    return pc.mean(pc.equal(predictions["label"], truth["label"])).as_py()


@pytest.mark.parametrize("form", FORMS)
def test_a_saved_model_labels_new_texts_alike_in_a_job_and_from_python(halves, tmp_path, form):
    known, new = halves
    textkin.train(known, output=tmp_path / "model", **FORMS[form])
    predictions = textkin.predict(new, model=tmp_path / "model").predictions
    assert accuracy(predictions, new) > 0.9
    direct = textkin.load(tmp_path / "model").predict(new["text"].to_pylist())
    assert direct.drop_columns("id") == predictions.drop_columns("id")


@pytest.mark.parametrize("form", ["auto", "rocchio", "mlp", "mcs"])
def test_row_order_and_batches_change_nothing(halves, request, form):
    known, new = halves
    whole = textkin.train(known, fit_documents=50, **FORMS[form])
    expected = textkin.predict(new, model=whole).predictions
    request.getfixturevalue("small_batches")
    in_pieces = textkin.train(known[::-1], fit_documents=50, **FORMS[form])
    assert in_pieces.metrics == whole.metrics
    assert in_pieces.classes == whole.classes
    assert textkin.predict(new, model=in_pieces).predictions == expected


@pytest.mark.parametrize("form", ["bayes", "mcs"])
def test_a_model_from_either_engine_runs_on_the_other(halves, spark_master, form):
    known, new = halves
    here, there = (textkin.train(known, master=master, **FORMS[form]) for master in (None, spark_master))
    assert here.metrics == there.metrics
    on_spark = textkin.predict(new, model=here, master=spark_master).predictions
    assert on_spark == textkin.predict(new, model=there).predictions


class TestThePapersForms:
    @pytest.fixture
    def corpus(self):
        """Three classes that overlap enough for different methods to disagree."""
        random = np.random.default_rng(0)
        topics = 0.8 / 300 + 0.2 * random.dirichlet(np.full(300, 0.1), 3)
        labels = random.choice(3, 300, p=[0.5, 0.3, 0.2])
        texts = [" ".join(f"w{n}" for n in random.choice(300, 30, p=topics[label])) for label in labels]
        counts = CountVectorizer().fit(texts[:150]).transform(texts).toarray()
        classic = normalize(counts * np.log(150 / (counts[:150] > 0).sum(axis=0)))
        return texts, labels.astype(str), counts, classic

    @pytest.mark.parametrize(
        ("name", "peer", "agreement"),
        [
            ("bayes", MultinomialNB(alpha=1), 1),
            ("rocchio", NearestCentroid(), 1),
            ("knn", KNeighborsClassifier(15, metric="cosine"), 0.93),  # which breaks ties by the class's name
            ("svm", SVC(kernel="linear", C=1e6), 0.93),  # which sets each class against each other one
            ("mlp", SVC(kernel="linear", C=1e6), 0.85),
        ],
    )
    @pytest.mark.filterwarnings("ignore:self.within_class_std_dev_")
    def test_each_agrees_with_scikit_learn(self, corpus, root, name, peer, agreement):
        texts, labels, counts, classic = corpus
        known = pa.table({"text": texts[:150], "label": labels[:150]})
        run = textkin.train(known, config=root / "conf" / f"paper-{name}.toml", pretokenized=True)
        found = textkin.load(run).predict(texts[150:])["label"].to_numpy()
        vectors = counts if name == "bayes" else classic
        assert (found == peer.fit(vectors[:150], labels[:150]).predict(vectors[150:])).mean() >= agreement

    def test_the_m_estimate_counts_the_words_of_the_class(self, root):
        rows = [{"text": "a a b", "label": "x"}, {"text": "b c c c c", "label": "y"}]
        run = textkin.train(rows, config=root / "conf" / "paper-bayes.toml", pretokenized=True)
        likelihoods = np.sort(np.exp(run.folder.array("model/weights.npy")), axis=0)
        assert pytest.approx(np.array([[1 / 6, 2 / 6, 3 / 6], [1 / 8, 2 / 8, 5 / 8]])) == likelihoods.T


def test_auto_finds_that_word_order_matters_and_prints_what_it_compared(cli, tmp_path):
    orders = {"news": "man bites dog", "routine": "dog bites man"}
    lines = [f"{text} near street{n},{label}" for label, text in orders.items() for n in range(20)]
    (tmp_path / "in.csv").write_text("\n".join(["text,label", *lines]))
    status, output, _ = cli("train", tmp_path / "in.csv", "-o", tmp_path / "model")
    assert status == 0
    assert all(word in output for word in ("words", "pairs", "grams", "svm", "bayes", "blend"))
    assert textkin.load(tmp_path / "model").predict(list(orders.values()))["label"].to_pylist() == list(
        orders
    )


def test_auto_reads_chinese_words_that_it_has_not_seen_by_their_characters():
    words = {"fish": "鲤鱼 鲫鱼 草鱼 带鱼 鲨鱼 金鱼", "vehicle": "汽车 火车 卡车 马车 货车 客车"}
    rows = [{"text": word, "label": label} for label, text in words.items() for word in text.split()]
    assert textkin.load(textkin.train(rows)).predict(["鳕鱼", "轿车"])["label"].to_pylist() == list(words)


def test_copies_of_a_text_do_not_flatter_validation():
    random = np.random.default_rng(0)
    texts = [" ".join(f"w{n}" for n in random.integers(2000, size=20)) for _ in range(100)]
    copies = [copy for text in texts for copy in (text, text, text.upper() + "!")]
    run = textkin.train(pa.table({"text": copies, "label": list("aaabbb" * 50)}), classifier="svm", folds=4)
    assert (len(run.metrics["folds"]), run.counts["validated"]) == (4, 300)
    assert run.metrics["accuracy"] < 0.65
    assert pc.mean(run.predictions["score"]).as_py() < 0.65


def test_the_held_out_predictions_can_be_evaluated(halves):
    run = textkin.train(halves[0], classifier="knn", vote="majority", k=40)
    assert textkin.evaluate(run, truth=halves[0])["accuracy"] == run.metrics["accuracy"] < 1


@pytest.mark.parametrize("classifier", ["auto", "bayes", "knn"])
def test_each_class_lists_its_telling_words(sample, classifier):
    terms = {
        row["label"]: row["terms"] for row in textkin.train(sample, classifier=classifier).classes.to_pylist()
    }
    assert "telescope" in terms["en/astronomy"][:8]
    assert "électeurs" in terms["fr/élections"][:8]
    assert "列车" in terms["zh/铁路"][:8]


@pytest.mark.parametrize(("classifier", "fitted"), [("svm", 30), ("mlp", 30), ("bayes", 72), ("knn", 72)])
def test_fit_documents_bounds_only_what_the_driver_fits(halves, classifier, fitted):
    run = textkin.train(halves[0], classifier=classifier, fit_documents=30)
    assert run.counts["fitted"] == fitted
    assert run.counts["validated"] <= 30
    assert "a sample of 30 of the 72" in run.notes[0]


def test_knn_shows_the_neighbours_that_voted(halves):
    known, new = halves
    model = textkin.train(known, classifier="knn", k=3)
    run = textkin.predict(new, model=model, show_neighbors=True)
    label_of = dict(zip(*known.select(["id", "label"]).to_pydict().values(), strict=True))
    assert all(label_of[row["neighbor"]] == row["label"] for row in run.neighbors.to_pylist())
    votes = run.neighbors.group_by(["id", "label"]).aggregate([("score", "sum")]).sort_by("score_sum")
    winners = {row["id"]: row["label"] for row in votes.to_pylist()}
    assert winners == {row["id"]: row["label"] for row in run.predictions.to_pylist()}
    with pytest.raises(textkin.InputError, match="--classifier knn"):
        textkin.predict(new, model=textkin.train(known, classifier="bayes"), show_neighbors=True)


@pytest.mark.parametrize("classifier", ["auto", "knn", "rocchio", "svm", "mlp"])
def test_learning_from_embeddings(classifier):
    random = np.random.default_rng(0)
    labels = np.arange(120) % 3
    embeddings = 3 * random.normal(size=(3, 16))[labels] + random.normal(size=(120, 16))
    table = pa.table({"vector": embeddings.tolist(), "label": labels.astype(str)})
    model = textkin.load(textkin.train(table[:60], vector_column="vector", classifier=classifier))
    assert accuracy(model.predict(table[60:]), table[60:]) == 1
    with pytest.raises(textkin.InputError, match="of 16 numbers and these have 2"):
        model.predict(pa.table({"vector": [[1.0, 2.0]]}))
    with pytest.raises(textkin.InputError, match="works on embeddings"):
        model.predict(["a text"])


def test_auto_is_accurate_and_calibrated_on_real_headlines(data):
    table = pq.read_table(data / "corpora" / "headlines.parquet")
    known, new = (table.filter(pc.field("split") == split) for split in ("train", "test"))
    predictions = textkin.predict(new, model=textkin.train(known, folds=2, min_df=1)).predictions
    correct = pc.equal(predictions["label"], new["label"]).to_numpy()
    assert correct.mean() > 0.875
    assert calibration_error(predictions["score"].to_numpy(), correct) < 0.05


@pytest.mark.parametrize("classifier", ["bayes", "rocchio"])
def test_the_summing_classifiers_take_pairs_where_order_matters(classifier):
    orders = {"news": "man bites dog", "routine": "dog bites man"}
    rows = [
        {"text": f"{text} street{n}", "label": label} for label, text in orders.items() for n in range(20)
    ]
    model = textkin.load(textkin.train(rows, classifier=classifier))
    assert model.predict(list(orders.values()))["label"].to_pylist() == list(orders)


def test_validating_on_a_part_still_fits_on_everything(halves, monkeypatch):
    known, new = halves
    whole = textkin.train(known, classifier="svm", min_df=1)
    monkeypatch.setattr("textkin.commands.train.sampling._MOST_VALIDATED", 40)
    run = textkin.train(known, classifier="svm", min_df=1)
    assert (run.counts["fitted"], run.counts["validated"]) == (72, 40)
    assert textkin.train(known, classifier="svm", folds=2).counts["validated"] == 72
    ours, expected = (textkin.predict(new, model=model).predictions["label"] for model in (run, whole))
    assert ours == expected
