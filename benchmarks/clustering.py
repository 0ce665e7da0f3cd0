"""How well `textkin cluster` recovers known classes, beside sIB and scikit-learn.

Every figure is NMI, the mean of three seeds. A document that is left without a cluster counts as in one more.
"""

from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sib import SIB
from sklearn.cluster import KMeans, SpectralClustering
from sklearn.decomposition import TruncatedSVD
from sklearn.metrics import normalized_mutual_info_score
from sklearn.preprocessing import normalize

import textkin
from benchmarks import harness
from benchmarks.peers import tokenizing
from tests.clustering.planted import planted_texts
from textkin.storage.run import Run

CORPORA = ("sogou", "newsgroups", "sogou10", "lemonde", "reuters8", "headlines")
SEEDS = (0, 1, 2)
PEERS = ("k-means", "SVD, k-means", "SpectralClustering", "sIB")

# For each kind of corpus: its sources, each with the sizes of the classes drawn from it.
Recipe = list[tuple[str, list[int]]]
VARIATIONS: dict[str, list[Recipe]] = {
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
    run = textkin.cluster(table.select(["id", "text"]), quiet=True, **options)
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
        labels[filled] = SIB(count, random_state=seed, n_jobs=1).fit(counts[filled]).labels_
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


def measure(table: pa.Table) -> tuple[list[float], list[object], list[float]]:
    """The corpus's row in the tables for a given count, for `auto` and for `predict`."""
    count = class_count(table)
    first, _ = fit(table, clusters=count)

    def refit(**options: object) -> list[tuple[Run, float]]:
        return [fit(table, seed=seed, previous=first, **options) for seed in SEEDS]

    given = [nmi for _, nmi in refit(clusters=count)]
    spectral = [nmi for _, nmi in refit(clusters=count, method="spectral")]
    # Without `previous`, which would lean towards the count that it has.
    automatic = [fit(table, seed=seed) for seed in SEEDS]
    chosen = ", ".join(str(run.counts["clusters"]) for run, _ in automatic)

    train, test = (table.filter(pc.field("split") == split) for split in ("train", "test"))
    fits = [fit(train, clusters=count, seed=seed) for seed in SEEDS]
    placed = [score(test, textkin.load(run).predict(test["text"].to_pylist())["cluster"]) for run, _ in fits]
    return (
        [np.mean(given), np.ptp(given), np.mean(spectral), *peer_scores(table, SEEDS)],
        [np.mean([nmi for _, nmi in automatic]), count, chosen],
        [np.mean([nmi for _, nmi in fits]), np.mean(placed)],
    )


def measure_growth(table: pa.Table) -> list[float]:
    """The share of documents that keep their cluster id after 5% more come; and NMI when half are fitted."""
    count, table = class_count(table), table.take(np.random.default_rng(0).permutation(len(table)))
    old = table[: round(len(table) / 1.05)]

    def kept(clusters: object) -> float:
        before, _ = fit(old, clusters=clusters)
        after, _ = fit(table, clusters=clusters, previous=before)
        return np.mean(
            pc.equal(before.assignments["cluster"], after.assignments["cluster"][: len(old)]).to_numpy()
        )

    halved = [fit(table, clusters=count, fit_documents=len(table) // 2, seed=seed)[1] for seed in SEEDS]
    return [kept(count), kept("auto"), np.mean(halved)]


def draw(recipe: Recipe, corpora: dict[str, pa.Table], seed: int) -> pa.Table:
    random, parts = np.random.default_rng(seed), []
    for name, sizes in recipe:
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
    for kind, recipes in VARIATIONS.items():
        tables = [draw(recipe, corpora, seed) for recipe in recipes for seed in SEEDS]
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
    given, automatic, placed = zip(*map(measure, corpora.values()), strict=True)
    header = ["corpus", "textkin", "range over seeds", "textkin spectral", *PEERS]
    harness.print_table("Class count given", header, with_mean(given, len(header) - 1))
    harness.print_table(
        "--clusters auto", ["corpus", "NMI", "classes", "counts chosen"], with_mean(automatic, 1)
    )
    harness.print_table(
        "Fitted on the train split", ["corpus", "fit", "predict on test"], with_mean(placed, 2)
    )

    header = ["corpus", "ids kept after 5% more", "the same with auto", "NMI, --fit-documents half"]
    harness.print_table(
        "Growing and sampling", header, with_mean(tuple(map(measure_growth, corpora.values())), 3)
    )

    planted = [
        [
            topics,
            *(
                textkin.cluster(planted_texts([size] * topics)[0], quiet=True).counts["clusters"]
                for size in (10, 200)
            ),
        ]
        for topics in (2, 5, 40)
    ]
    harness.print_table("Counts chosen", ["planted topics", "10 documents each", "200 each"], planted)
    harness.print_table(
        "Drawn from the corpora, three times each",
        ["kind", "textkin", "textkin auto", *PEERS],
        list(variations(corpora)),
    )
