"""How much memory each command needs in one process, from the size of its corpus and its options.

Every constant is in bytes, and was fitted to the stages' measured peaks with one worker.
`scripts/bench memory` compares the estimates with whole commands.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from textkin.classifiers.examples import most_features
from textkin.commands.cluster.options import count_bounds
from textkin.engine.memory import LEAST_TASK_MEMORY, LIBRARIES, MB, USE_SPARK, Need
from textkin.io.rows import BATCH_BYTES, BATCH_ROWS
from textkin.stages.memory.corpus_size import CorpusSize

type Settings = Mapping[str, Any]

# Kernels and word lists, and about half of what compiling takes on a first run. The tolerance has the rest.
_FIXED = LIBRARIES + 75 * MB
_DICTIONARY, _LOADING_DICTIONARY = 35 * MB, 110 * MB  # of Chinese words
_OTHER_SEGMENTER = 45 * MB  # more for jieba or rjieba, whose workers are processes

# Reading: for each byte of the input, each byte of the piece being parsed, and each row.
_READ_BYTE, _PARSED_BYTE, _READ_ROW = 2, 5, 450
# Held throughout: for each document, word, and number of an embedding.
_DOCUMENT, _WORD, _EMBEDDED = 520, 15, 13
_SHARE_WITHOUT_VECTORS = 0.6
_TOKENIZED_CHARACTER = 25  # of a batch
_TALLIED_WORD = 450  # for each distinct one
_WORD_EDGE = 50
_NEIGHBOR, _EXPORTED_NEIGHBOR = 56, 60
_REPORT, _REPORTED_DOCUMENT, _MOST_REPORTED = 80 * MB, 4_000, 20_000

# Clustering: for each document, term of a document, number of an embedding, and document or term by cluster.
_CLUSTERED_DOCUMENT, _CLUSTERED_ENTRY, _CLUSTERED_NUMBER = 400, 22, 26
_DOCUMENT_BY_CLUSTER, _TERM_BY_CLUSTER, _MOST_TERM_WEIGHTS = 27, 18, 20_000_000
_CLUSTERED_LINK, _AFFINITY, _ASSIGNED = 40, 22, 12

# Training: for each term of a document, by the features; and for each weight or held-out score.
_COUNTED_ENTRY, _FITTED_ENTRY, _FITTED_NUMBER = 12, 33, 42
_ENTRIES_PER_TERM = {"words": 1, "pairs": 2.3, "grams": 4}
_WEIGHT, _BLENDED_WEIGHT, _HIDDEN_WEIGHT = 11, 15, 7
_SCORE, _SCORE_BY_ESTIMATOR, _BLENDING = 40, 8, 100 * MB
_KERNEL_VALUE = 5
_SCORING = 48 * MB

_PHRASE_WORD, _PHRASE = 20, 110
_EDGE, _EDGE_BYTE = 85, 3
_WORDNET, _COMPILED_BYTE, _KEPT_BYTE, _CONCEPT = 90 * MB, 9, 5.5, 14_000


@dataclass(frozen=True)
class ModelSize:
    bytes: int = 0
    clusters: int = 0  # of a model that gives each a weight
    k: int = 0  # of one whose documents vote


def reading_need(size: CorpusSize, largest_piece: float, held: float, model: ModelSize) -> Need:
    stored = size.text_bytes + 4 * size.documents * size.width
    parsing = _PARSED_BYTE * largest_piece
    reading = held + _READ_BYTE * stored + _READ_ROW * size.documents + parsing
    # A model is held twice while it is loaded.
    return Need(LIBRARIES + model.bytes + max(reading, model.bytes), max(parsing, MB))


def held_by(size: CorpusSize, settings: Settings) -> float:
    """Texts, tokens and vectors."""
    kept = size.kept_bytes * (1 + bool(settings["export"]))
    analyzed = _DOCUMENT * size.documents + _WORD * size.words
    if settings.get("model"):
        analyzed *= _SHARE_WITHOUT_VECTORS
    embeddings = _EMBEDDED * size.documents * size.width
    return _READ_BYTE * size.text_bytes + 3 * size.id_bytes + analyzed + embeddings + kept


def corpus_need(command: str, settings: Settings, sizes: Sequence[CorpusSize], model: ModelSize) -> Need:
    """`sizes` has the corpus, and then any queries."""
    size = sizes[0]
    match command:
        case "cluster":
            work, remedy = _clustering(size, settings)
        case "train":
            work, remedy = _training(size, settings)
        case "neighbors":
            work, remedy = _neighbors(size, sizes[-1], settings)
        case "predict":
            work, remedy = _predicting(size, model), USE_SPARK
        case "terms":
            work, remedy = _PHRASE_WORD * size.words + _PHRASE * size.word_pairs.distinct, USE_SPARK
        case _:
            work, remedy = 0, USE_SPARK
    if settings.get("similarity") == "mcs":
        work += sum(_word_graphs(each, settings) for each in sizes)
    if settings["report"]:
        work = max(work, _reporting(size))
    return _with_corpora(Need(work, remedy=remedy), settings, sizes, model.bytes)


def _with_corpora(work: Need, settings: Settings, sizes: Sequence[CorpusSize], other: float = 0) -> Need:
    """The whole job, of which this is the work that follows tokenising."""
    is_chinese = any(size.han_share for size in sizes) and not settings.get("pretokenized")
    segmenter = _OTHER_SEGMENTER * (settings.get("segmenter", "builtin") != "builtin")
    held = sum(held_by(size, settings) for size in sizes) + is_chinese * (_DICTIONARY + segmenter)
    tokenizing = max(map(_tokenizing, sizes), default=0)
    # The words are not all there while a batch is cut, nor while the dictionary loads.
    early = max(tokenizing, is_chinese * _LOADING_DICTIONARY) - _WORD * sum(size.words for size in sizes) / 2
    tallying = _TALLIED_WORD * sizes[0].vocabulary.distinct if sizes and not settings.get("model") else 0
    peak = _FIXED + other + held + max(early - _DICTIONARY, tallying, work.peak)
    processes = bool(segmenter) * (_FIXED + _DICTIONARY + segmenter)
    per_worker = max(1.5 * tokenizing + processes, 2 * LEAST_TASK_MEMORY)
    return Need(peak, per_worker, work.remedy if work.peak > held else USE_SPARK)


def _tokenizing(size: CorpusSize) -> float:
    batch = size.text_bytes * min(BATCH_BYTES / (size.text_bytes + 100 * size.documents), 1)
    return _TOKENIZED_CHARACTER * max(batch, size.longest) * (1 - 0.6 * size.han_share)


def _searching(size: CorpusSize, askers: float, k: int) -> float:
    return _NEIGHBOR * askers * min(k, size.documents) + LEAST_TASK_MEMORY + 8 * size.documents * size.width


def _word_graphs(size: CorpusSize, settings: Settings) -> float:
    # Stop words are no nodes, and a node is in a text about twice.
    uses = min(size.words / 2, 2 * (settings["graph_terms"] or math.inf) * size.documents)
    return _WORD_EDGE * uses * settings["window"]


def _neighbors(size: CorpusSize, asking: CorpusSize, settings: Settings) -> tuple[float, str]:
    pairs = asking.documents * min(settings["k"], size.documents)
    names = size.id_bytes / size.documents + asking.id_bytes / asking.documents
    # A bar leaves few pairs, as a rule.
    listed = pairs if settings["min_score"] is None and settings["max_distance"] is None else 0
    row = _EXPORTED_NEIGHBOR + 2 * names + asking.kept_bytes / asking.documents
    table = listed * (row if settings["export"] else 40 + names)
    return max(_searching(size, asking.documents, settings["k"]), table), "lower --k"


def _reporting(size: CorpusSize) -> float:
    shown = min(size.documents, _MOST_REPORTED)
    return _REPORT + _REPORTED_DOCUMENT * shown + 16 * size.entries * shown / size.documents


def _clustering(size: CorpusSize, settings: Settings) -> tuple[float, str]:
    method, k = settings["method"], settings["k"] or 20
    distinct = size.documents * size.distinct_share
    fitted = min(distinct, settings["fit_documents"]) if method == "hybrid" else distinct
    searching = _searching(size, fitted, k) + 12 * fitted * k
    graph = fitted * (_CLUSTERED_DOCUMENT + _CLUSTERED_LINK * min(k, fitted))
    if method == "entropy":
        return max(searching, graph + _CLUSTERED_ENTRY * size.entries), USE_SPARK
    # Where the count is left to the method, this is a guess, which `admit_clusters` corrects.
    clusters = min(count_bounds(settings["clusters"])[1] or math.sqrt(fitted) / 8, fitted, 1_000)
    fitting = graph + _DOCUMENT_BY_CLUSTER * fitted * clusters
    if method == "spectral":
        if settings["affinity"] == "full":
            return _AFFINITY * min(fitted, 5_000) ** 2, "use --affinity neighbors"
        return max(searching, fitting), "use --method hybrid with a lower --fit-documents"
    if size.width:
        fitting = max(fitting, graph + _CLUSTERED_NUMBER * fitted * size.width)
    else:
        terms = size.vocabulary.distinct if settings["min_df"] == 1 else size.vocabulary.repeated
        # Short Chinese texts have their characters as features too.
        entries = size.entries * (1 + 1.5 * size.han_share * (size.entries < 150 * size.documents))
        fitting += _CLUSTERED_ENTRY * entries * fitted / size.documents
        fitting += _TERM_BY_CLUSTER * min(terms * clusters, _MOST_TERM_WEIGHTS)
    assigning = (fitted < distinct) * _ASSIGNED * _batch_rows(size) * clusters
    return max(searching, fitting, assigning), "lower --fit-documents or --clusters"


def _batch_rows(size: CorpusSize) -> float:
    return min(size.documents, BATCH_ROWS, BATCH_BYTES / (100 + size.text_bytes / size.documents))


def _training(size: CorpusSize, settings: Settings) -> tuple[float, str]:
    classifier, folds = settings["classifier"], settings["folds"]
    is_blend, is_on_driver = classifier == "auto", classifier in ("auto", "svm", "mlp")
    labelled = size.documents * size.labelled_share
    validated = min(labelled, settings["fit_documents"], math.inf if folds else 50_000)
    fitted = min(labelled, settings["fit_documents"]) if is_on_driver else validated
    if size.width:
        features, examples = float(size.width), _FITTED_NUMBER * fitted * size.width
    else:
        is_small = size.words * size.labelled_share < 1_000_000
        tries_pairs = is_small and classifier in ("bayes", "rocchio")
        kind = settings["features"] or ("grams" if is_blend else "pairs" if tries_pairs else "words")
        features = _features(size, kind, (settings["min_df"] or 2 - is_small) == 1)
        entries = size.entries * _ENTRIES_PER_TERM[kind] * (1 + 0.3 * size.han_share * (kind == "grams"))
        counted = fitted if is_on_driver else labelled
        examples = (
            entries
            / size.documents
            * (_COUNTED_ENTRY * counted + _FITTED_ENTRY * fitted * (1 if is_on_driver else 0.4))
        )

    estimators = 5 if is_blend else 1
    scores = (validated if folds else min(validated, max(validated / 5, 3_000))) * size.classes
    weights = (_BLENDED_WEIGHT if is_blend else _WEIGHT) * features * size.classes
    if classifier == "mlp":
        weights = max(weights, _HIDDEN_WEIGHT * features * _first_layer(settings["hidden"]))
    elif classifier == "knn":
        weights = max(weights, _searching(size, scores / size.classes, settings["k"] or 30))
    elif settings["kernel"] == "rbf":
        weights = max(weights, _KERNEL_VALUE * min(fitted, 20_000) ** 2)
    calibrating = scores * (_SCORE + _SCORE_BY_ESTIMATOR * estimators) + is_blend * min(
        100 * scores, _BLENDING
    )
    work = examples + max(weights + 4 * estimators * scores, calibrating)
    return work, "raise --min-df" if weights > work / 2 and not size.width else "lower --fit-documents"


def _first_layer(hidden: int | Sequence[int]) -> int:
    return hidden if isinstance(hidden, int) else hidden[0]


def _features(size: CorpusSize, kind: str, keeps_rare: bool) -> float:
    limit = most_features(size.classes)
    terms = (
        size.vocabulary.distinct * (0.85 + 0.75 * size.han_share) if keeps_rare else size.vocabulary.repeated
    )
    pairs = min(0.8 * size.word_pairs.distinct if keeps_rare else size.word_pairs.repeated, limit)
    others = {"words": 0, "pairs": pairs + min(terms, limit), "grams": 2 * pairs + min(terms, limit)}
    return min(terms, 4 * limit) + others[kind]


def _predicting(size: CorpusSize, model: ModelSize) -> float:
    if model.k:
        return _searching(size, size.documents, model.k) + 2 * model.bytes
    # Counting a batch's features takes about as much as cutting it did. Loading took a second model's room.
    scoring = max(_SCORING, _ASSIGNED * _batch_rows(size) * model.clusters)
    return max(_tokenizing(size), scoring, model.bytes - _FIXED + LIBRARIES)


def communities_need(size: CorpusSize) -> Need:
    """Each document of `size` is an edge."""
    return Need(_FIXED + _EDGE * size.documents + _EDGE_BYTE * size.text_bytes, remedy="give it fewer edges")


def concepts_need(settings: Settings, terms: int, uncompiled: float, sizes: Sequence[CorpusSize]) -> Need:
    """`uncompiled` is the bytes of XML in a wordnet that has not been used before."""
    work = max(_COMPILED_BYTE * uncompiled, _KEPT_BYTE * uncompiled + _WORDNET + _CONCEPT * terms)
    remedy = "compile the wordnet by a first run without a limit" if uncompiled else "give it fewer terms"
    return _with_corpora(Need(work, remedy=remedy), settings, sizes)
