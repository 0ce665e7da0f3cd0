"""The memory that `train` needs in one process. Constants are in bytes, fitted to measured peaks."""

import math
from collections.abc import Sequence

from textkin.classifiers.examples import most_features
from textkin.commands.train.options import TrainOptions
from textkin.engine.memory import MB, Need
from textkin.stages.memory.corpus_size import CorpusSize
from textkin.stages.memory.needs import search_need

# For each term of a document, by the features; and for each weight or held-out score.
_COUNTED_ENTRY, _FITTED_ENTRY, _FITTED_NUMBER = 12, 33, 42
_ENTRIES_PER_TERM = {"words": 1, "pairs": 2.3, "grams": 4}
_WEIGHT, _BLENDED_WEIGHT, _HIDDEN_WEIGHT = 11, 15, 7
_SCORE, _SCORE_BY_ESTIMATOR, _BLENDING = 40, 8, 100 * MB
_KERNEL_VALUE = 5


def estimate(options: TrainOptions, sizes: Sequence[CorpusSize]) -> Need:
    size = sizes[0]
    classifier, folds = options.classifier, options.folds
    is_blend, is_on_driver = classifier == "auto", options.fits_on_driver
    labelled = size.documents * size.labelled_share
    validated = min(labelled, options.fit_documents, math.inf if folds else 50_000)
    fitted = min(labelled, options.fit_documents) if is_on_driver else validated
    if size.width:
        features, examples = float(size.width), _FITTED_NUMBER * fitted * size.width
    else:
        is_small = size.words * size.labelled_share < 1_000_000
        tries_pairs = is_small and classifier in ("bayes", "rocchio")
        kind = options.features or ("grams" if is_blend else "pairs" if tries_pairs else "words")
        features = _features(size, kind, (options.min_df or 2 - is_small) == 1)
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
        weights = max(weights, _HIDDEN_WEIGHT * features * options.layer_sizes[0])
    elif classifier == "knn":
        weights = max(weights, search_need(size, scores / size.classes, options.k or 30))
    elif options.kernel == "rbf":
        weights = max(weights, _KERNEL_VALUE * min(fitted, 20_000) ** 2)
    calibrating = scores * (_SCORE + _SCORE_BY_ESTIMATOR * estimators) + is_blend * min(
        100 * scores, _BLENDING
    )
    work = examples + max(weights + 4 * estimators * scores, calibrating)
    remedy = "raise --min-df" if weights > work / 2 and not size.width else "lower --fit-documents"
    return Need(work, remedy=remedy)


def _features(size: CorpusSize, kind: str, keeps_rare: bool) -> float:
    limit = most_features(size.classes)
    terms = (
        size.vocabulary.distinct * (0.85 + 0.75 * size.han_share) if keeps_rare else size.vocabulary.repeated
    )
    pairs = min(0.8 * size.word_pairs.distinct if keeps_rare else size.word_pairs.repeated, limit)
    others = {"words": 0, "pairs": pairs + min(terms, limit), "grams": 2 * pairs + min(terms, limit)}
    return min(terms, 4 * limit) + others[kind]
