"""Domain concepts: KSIM against people, the paper's experiment, known terms, second domains, a corpus."""

import tempfile
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from scipy.stats import spearmanr

import textkin
from benchmarks import harness
from textkin.arrays import Floats
from textkin.io.wordnets import WordnetSources
from textkin.lexicon.ksim import Ksim, concept_senses
from textkin.lexicon.matching import match_terms
from textkin.lexicon.meanings import CharacterBackoff, GlossExpander
from textkin.lexicon.spelling import character_grams
from textkin.lexicon.term_vectors import TermVectors
from textkin.lexicon.wordnet import NO_SENSE, Wordnet, spell
from textkin.metrics.scores import overlap_scores

LISTS = ("wordnet-domains", "technical")
SIZES = (800, 1200, 1800, 2200)
SEEDS = (0, 1, 2)  # the defaults were chosen on seeds from 100 up
DOMAINS, KNOWN_FOR_EACH = 12, 10
THRESHOLDS = (0.46, 0.52, 0.58, 0.61, 0.64, 0.67)
PAPER = harness.ROOT / "conf/ksim.toml"

Truth = Mapping[str, list[str]]


def main() -> None:
    word_similarity()
    paper_experiment()
    best_threshold()
    known_terms()
    second_domains()
    with_corpus()


def wordnet_files(*languages: str) -> list[str]:
    return [str(harness.data_path(f"wordnets/omw-{name}.xml.gz")) for name in languages or ("cmn", "en")]


@cache
def load_wordnet(*languages: str) -> Wordnet:
    return WordnetSources.of(wordnet_files(*languages)).load()


def sample(name: str, size: int, seed: int) -> Truth:
    rows = [
        line.split("\t") for line in harness.data_path(f"terms/{name}.tsv").read_text("utf-8").splitlines()
    ]
    chosen = np.random.default_rng(seed).choice(len(rows), size, replace=False)
    return {rows[row][0]: rows[row][1].split(",") for row in chosen}


def memberships(terms: Iterable[str], **options: Any) -> dict[str, list[int]]:
    """Each term's clusters, the surest first."""
    found: dict[str, list[int]] = {}
    for row in textkin.concepts(
        list(terms), wordnet=wordnet_files(), quiet=True, **options
    ).assignments.to_pylist():
        found.setdefault(row["id"], []).extend([row["cluster"]] if row["cluster"] >= 0 else [])
    return found


def as_matrix(sets_of: Mapping[str, list[Any]], terms: Iterable[str]) -> Floats:
    """Sets x terms."""
    names = sorted({name for term in terms for name in sets_of[term]})
    return np.array([[name in sets_of[term] for term in terms] for name in names], float)


def score(truth: Truth, found: Mapping[str, list[int]]) -> list[float]:
    """Precision and recall of each domain's best cluster, F, reverse F, and the count of clusters."""
    groups, clusters = as_matrix(truth, truth), as_matrix(found, truth)
    shared, true, sizes = groups @ clusters.T, groups.sum(axis=1), clusters.sum(axis=1)
    best = (shared / (true[:, None] + sizes)).argmax(axis=1)
    right = shared[np.arange(len(groups)), best]
    both_f = overlap_scores(sparse.csr_array(groups), sparse.csr_array(clusters))
    return [np.mean(right / sizes[best]), np.mean(right / true), *both_f, len(clusters)]


def mean(rows: Iterable[list[float]]) -> list[float]:
    return np.mean(list(rows), axis=0).tolist()


def word_similarity() -> None:
    rows = []
    for name, file, lines, languages in (
        ("RG-65", "EN-RG-65.txt", slice(None), ("en",)),
        ("SimLex-999 nouns", "EN-SIMLEX-999.txt", slice(111, 777), ("en",)),
        ("ZH-297", "ZH-297.txt", slice(None), ()),
        ("French RG-65", "fr-rg.dataset", slice(1, None), ("fr", "en")),
    ):
        text = harness.data_path(f"wordsim/{file}").read_text("utf-8").splitlines()[lines]
        pairs = [line.split(";")[1:4] if ";" in line else line.split("\t") for line in text if line]
        wordnet, words = load_wordnet(*languages), spell([word for pair in pairs for word in pair[:2]])
        senses = concept_senses(match_terms(words, wordnet).exact_senses, wordnet)
        first = np.arange(0, len(words), 2)
        scores, synsets, _ = Ksim.fit(wordnet).best_senses(senses, first, first + 1)
        judged, covered = np.array([float(pair[2]) for pair in pairs]), synsets != NO_SENSE
        rows.append([name, len(pairs), int(covered.sum()), spearmanr(scores[covered], judged[covered])[0]])
    harness.print_table("KSIM against people's scores", ["set", "pairs", "in the wordnet", "Spearman"], rows)


def k_means(terms: Iterable[str], with_glosses: bool) -> dict[str, list[int]]:
    from sklearn.cluster import KMeans
    from sklearn.feature_extraction.text import TfidfVectorizer

    spelled, wordnet = spell(list(terms)), load_wordnet()
    if with_glosses:
        matches = match_terms(spelled, wordnet)
        senses = CharacterBackoff.of(spelled, ~matches.is_exact, wordnet).add_to(matches.senses, slice(None))
        joined = TermVectors.join(
            GlossExpander.of(wordnet).describe(senses), character_grams(spelled)[0], None
        ).vectors
        vectors = sparse.csr_matrix(
            (joined.data, joined.indices.astype(np.int32), joined.indptr.astype(np.int32))
        )
    else:
        vectors = TfidfVectorizer(analyzer="char", ngram_range=(1, 2)).fit_transform(spelled)
    labels = KMeans(DOMAINS, n_init=10, random_state=0).fit_predict(vectors)
    return {term: [label] for term, label in zip(terms, labels, strict=True)}


def paper_experiment() -> None:
    methods = {
        "default, 12 domains": lambda terms: memberships(terms, domains=DOMAINS),
        "default, count estimated": memberships,
        "the paper": lambda terms: memberships(terms, config=PAPER),
        "k-means, characters": lambda terms: k_means(terms, with_glosses=False),
        "k-means, textkin's vectors": lambda terms: k_means(terms, with_glosses=True),
    }
    for name in LISTS:
        rows = [
            [
                size,
                method,
                *mean(score(truth, run(truth)) for truth in (sample(name, size, seed) for seed in SEEDS)),
            ]
            for size in SIZES
            for method, run in methods.items()
        ]
        harness.print_table(
            name, ["terms", "method", "precision", "recall", "F", "reverse F", "clusters"], rows
        )


def best_threshold() -> None:
    """The paper sets its threshold by hand, so here the true labels choose one for each sample."""

    def best(truth: Truth) -> list[float]:
        trials = (score(truth, memberships(truth, config=PAPER, threshold=cut)) for cut in THRESHOLDS)
        return max(trials, key=lambda scores: scores[2])

    rows = [[name, *mean(best(sample(name, SIZES[-1], seed)) for seed in SEEDS)] for name in LISTS]
    header = ["list", "precision", "recall", "F", "reverse F", "clusters"]
    harness.print_table("The paper's method at its best threshold", header, rows)


def known_terms() -> None:
    def guided(truth: Truth) -> list[float]:
        labels = sorted({label for labels in truth.values() for label in labels})
        known = [  # a sample is in random order already
            {"id": term, "label": label}
            for label in labels
            for term in [term for term in truth if label in truth[term]][:KNOWN_FOR_EACH]
        ]
        rest = {term: truth[term] for term in truth.keys() - {row["id"] for row in known}}
        return score(rest, memberships(truth, known=known))[:4]

    rows = [[name, *mean(guided(sample(name, SIZES[-1], seed)) for seed in SEEDS)] for name in LISTS]
    harness.print_table(
        "10 known terms a domain, scored on the rest", ["list", "precision", "recall", "F", "reverse F"], rows
    )


def second_domains() -> None:
    def score_sample(truth: Truth) -> list[float]:
        found = memberships(truth, domains=DOMAINS)
        labels = sorted({label for labels in truth.values() for label in labels})
        label_of = (as_matrix(found, truth) @ as_matrix(truth, truth).T).argmax(axis=1)
        flagged = [term for term in truth if len(found[term]) > 1]
        several = sum(len(labels) > 1 for labels in truth.values())
        right = sum(len(truth[term]) > 1 for term in flagged)
        both = sum(
            len({labels[label_of[cluster]] for cluster in found[term]} & set(truth[term])) > 1
            for term in flagged
        )
        return [
            several / len(truth),
            len(flagged),
            right / len(flagged),
            right / several,
            both / len(flagged),
        ]

    rows = [[name, *mean(score_sample(sample(name, SIZES[-1], seed)) for seed in SEEDS)] for name in LISTS]
    header = ["list", "base rate", "flagged", "precision", "recall", "both domains right"]
    harness.print_table("Terms put in several domains", header, rows)


def with_corpus() -> None:
    """`terms` supplies the terms and their labels. `concepts` sees the terms and the texts, and no labels."""
    rows = []
    for name, languages in (("headlines", ()), ("sogou", ()), ("reuters8", ("en",))):
        path, truth = harness.corpus_path(name), {}
        with tempfile.TemporaryDirectory() as folder:
            found = textkin.terms(path, output=Path(folder, "terms"), quiet=True)
            for row in found.terms.to_pylist():
                truth.setdefault(row["term"], []).append(row["label"])
            pairs = [{"id": term, "label": label} for term, labels in truth.items() for label in labels]
            options = {"wordnet": wordnet_files(*languages), "domains": found.counts["labels"], "quiet": True}
            runs = [textkin.concepts(found, corpus=corpus, **options) for corpus in (None, path)]
            scores = [textkin.evaluate(run, truth=pairs) for run in runs]
        rows.append([name, len(truth), *(result[key] for result in scores for key in ("f", "reverse_f"))])
    header = ["corpus", "terms", "F", "reverse F", "F with --corpus", "reverse F with --corpus"]
    harness.print_table("Each label's 100 terms, sorted again without the labels", header, rows)
