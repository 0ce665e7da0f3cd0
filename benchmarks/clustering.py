"""How well `textkin cluster` recovers known classes, beside sIB and scikit-learn.

Every figure is NMI, the mean of three seeds. A document that is left without a cluster counts as in one more.
"""

from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sklearn.cluster import KMeans, SpectralClustering
from sklearn.decomposition import TruncatedSVD
from sklearn.metrics import normalized_mutual_info_score
from sklearn.preprocessing import normalize

import textkin
from benchmarks import harness
from benchmarks.peers import isolated, tokenizing
from tests.clustering.planted import planted_texts
from textkin.runs.run import Run

CORPORA = ("sogou", "newsgroups", "sogou10", "lemonde", "reuters8", "headlines")
SEEDS = (0, 1, 2)
PEERS = ("k-means", "SVD, k-means", "SpectralClustering", "sIB")

# For each kind of corpus: its sources, each with the sizes of the classes drawn from it.
FeatureConfig = list[tuple[str, list[int]]]
VARIATIONS: dict[str, list[FeatureConfig]] = {
    "unequal classes": [
        [(name, [900, 400, 200, 100, 60, 30])] for name in ("sogou", "newsgroups", "headlines")
    ],
    "30 documents": [[(name, [10] * 3)] for name in ("sogou", "newsgroups", "lemonde")],
    "100 documents": [[(name, [20] * 5)] for name in ("sogou", "newsgroups", "lemonde", "reuters8")],
    "500 documents": [[(name, [62] * 8)] for name in ("sogou", "newsgroups", "lemonde", "reuters8")],
    "two classes": [[(name, [600] * 2)] for name in ("sogou", "newsgroups", "headlines")],
    "three languages": [[(name, [120] * 4) for name in ("sogou", "newsgroups", "lemonde")]],
}


def score(table: pa.Table, clusters: object) -> float:
    return normalized_mutual_info_score(table["label"].to_pylist(), np.asarray(clusters))


def class_count(table: pa.Table) -> int:
    return len(pc.unique(table["label"]))


def fit(table: pa.Table, **options: object) -> tuple[Run, float]:
    # Named, since `previous` would carry its own on.
    defaults = {"method": "hybrid", "clusters": "auto", "seed": 0}
    run = textkin.cluster(table.select(["id", "text"]), quiet=True, **defaults | options)
    return run, score(table, run.assignments["cluster"])


def peer_scores(table: pa.Table, seeds: tuple[int, ...]) -> list[float]:
    """Peers are given the number of classes, and each document's language."""
    words = np.empty(len(table), object)
    for language in pc.unique(table["language"]).to_pylist():
        rows = np.flatnonzero(pc.equal(table["language"], language))
        words[rows] = tokenizing.tokenize(table["text"].take(rows).to_pylist(), language)
    vectors, count = tokenizing.vectorizer().fit_transform(words), class_count(table)
    counts = (
        tokenizing.vectorizer(max_features=10_000, use_idf=False, sublinear_tf=False, norm=None)
        .fit_transform(words)
        .astype(np.int64)
    )
    filled = counts.getnnz(axis=1) > 0

    def reduced(seed: int) -> object:
        return normalize(TruncatedSVD(min(100, len(table) // 2), random_state=seed).fit_transform(vectors))

    def spectral(seed: int) -> object:
        graph = textkin.top_k(vectors, min(30, len(table) // count)).sign()
        method = SpectralClustering(count, affinity="precomputed", eigen_solver="lobpcg", random_state=seed)
        return method.fit_predict(graph + graph.T)

    def sib(seed: int) -> object:
        labels = np.full(len(table), -1)
        labels[filled] = isolated.call(isolated.sib_labels, counts[filled], count, seed)
        return labels

    methods: list[Callable[[int], object]] = [
        lambda seed: KMeans(count, n_init=3, random_state=seed).fit_predict(vectors),
        lambda seed: KMeans(count, n_init=10, random_state=seed).fit_predict(reduced(seed)),
        spectral,
        sib,
    ]
    return [float(np.mean([score(table, method(seed)) for seed in seeds])) for method in methods]


def load(name: str) -> pa.Table:
    table = harness.load_corpus(name)
    return table.append_column("language", pa.repeat(harness.LANGUAGES[name], len(table)))


def measure(table: pa.Table) -> tuple[list, list, list, list]:
    """The corpus's row in the tables for a given count, for `auto`, for `predict`, and for growth."""
    count = class_count(table)
    # A run of another method lends its tokens, vectors and graph, but neither its clusters nor their count.
    lender, _ = fit(table, clusters=count, method="spectral")

    def fits(documents: pa.Table = table, **options: object) -> tuple[list[Run], list[float]]:
        results = [fit(documents, seed=seed, previous=lender, **options) for seed in SEEDS]
        return [run for run, _ in results], [nmi for _, nmi in results]

    def kept(clusters: object) -> float:
        """The share of documents that keep their cluster's id when 5% more come."""
        is_old = np.random.default_rng(0).random(len(table)) < 1 / 1.05
        before, _ = fit(table.filter(is_old), clusters=clusters, previous=lender)
        after, _ = fit(table, clusters=clusters, previous=before)
        return np.mean(
            before.assignments["cluster"].to_numpy() == after.assignments["cluster"].to_numpy()[is_old]
        )

    given, spectral = (fits(clusters=count, method=method)[1] for method in ("hybrid", "spectral"))
    automatic_runs, automatic = fits()
    train, test = (table.filter(pc.field("split") == split) for split in ("train", "test"))
    models, fitted = fits(train, clusters=count)
    placed = [score(test, textkin.load(run).predict(test["text"].to_pylist())["cluster"]) for run in models]
    sampled = fits(clusters=count, fit_documents=len(table) * 2 // 3)[1]
    return (
        [np.mean(given), np.ptp(given), np.mean(spectral), *peer_scores(table, SEEDS)],
        [np.mean(automatic), count, ", ".join(str(run.counts["clusters"]) for run in automatic_runs)],
        [np.mean(fitted), np.mean(placed), np.mean(sampled)],
        [kept(count), kept("auto")],
    )


def draw(config: FeatureConfig, corpora: dict[str, pa.Table], seed: int) -> pa.Table:
    random, parts = np.random.default_rng(seed), []
    for name, sizes in config:
        labels = np.array(corpora[name]["label"].to_pylist())
        for label, size in zip(random.permutation(np.unique(labels)), sizes, strict=False):
            part = corpora[name].take(random.permutation(np.flatnonzero(labels == label))[:size])
            parts.append(
                part.select(["text", "language"]).append_column(
                    "label", pa.repeat(f"{name}/{label}", len(part))
                )
            )
    table = pa.concat_tables(parts, promote_options="permissive")
    return table.append_column("id", pa.array(map(str, random.permutation(len(table)))))


def variations(corpora: dict[str, pa.Table]) -> Iterator[list[object]]:
    for kind, configs in VARIATIONS.items():
        tables = [draw(config, corpora, seed) for config in configs for seed in SEEDS]
        rows = [
            [fit(table, clusters=class_count(table))[1], fit(table)[1], *peer_scores(table, (0,))]
            for table in tables
        ]
        yield [kind, *np.mean(rows, axis=0).tolist()]


def with_mean(rows: tuple[list, ...], columns: int) -> list[list[object]]:
    means = np.mean([row[:columns] for row in rows], axis=0).tolist()
    last = ["mean", *means, *[None] * (len(rows[0]) - columns)]
    return [*([name, *row] for name, row in zip(CORPORA, rows, strict=True)), last]


def main() -> None:
    corpora = {name: load(name) for name in CORPORA}
    given, automatic, placed, kept = zip(*map(measure, corpora.values()), strict=True)
    for title, rows, averaged, others in [
        ("Class count given", given, ["textkin", "range over seeds", "textkin spectral", *PEERS], []),
        ("--clusters auto", automatic, ["NMI"], ["classes", "counts chosen"]),
        ("Fitted on a part", placed, ["fit on train", "predict on test", "--fit-documents two thirds"], []),
        ("Ids kept after 5% more documents", kept, ["count given", "auto"], []),
    ]:
        harness.print_table(title, ["corpus", *averaged, *others], with_mean(rows, len(averaged)))

    def count_found(sizes: list[int]) -> int:
        return textkin.cluster(planted_texts(sizes)[0], quiet=True).counts["clusters"]

    planted = [[topics, count_found([10] * topics), count_found([200] * topics)] for topics in (2, 5, 40)]
    harness.print_table("Counts chosen", ["planted topics", "10 documents each", "200 each"], planted)
    header = ["kind", "textkin", "textkin auto", *PEERS]
    harness.print_table("Drawn from the corpora, three times each", header, list(variations(corpora)))
