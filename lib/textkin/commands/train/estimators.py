"""From the options of `train` to the classifiers and features that it tries."""

from dataclasses import replace

from textkin.arrays import Floats
from textkin.classifiers import auto
from textkin.classifiers.bayes import Bayes
from textkin.classifiers.examples import Estimator
from textkin.classifiers.knn import Knn, default_k
from textkin.classifiers.network import Network
from textkin.classifiers.rbf import MOST_DOCUMENTS, RbfSvm
from textkin.classifiers.rocchio import Rocchio
from textkin.classifiers.svm import LinearSvm
from textkin.commands.train.options import TrainOptions
from textkin.errors import InputError
from textkin.similarity.measures import named_measure
from textkin.stages.featurize import word_graphs_of
from textkin.vectors.features import KINDS, FeatureConfig, FeatureSet

# With fewer in all, the features that only one document has may be much of what there is to learn.
_FEW_TOKENS = 1_000_000
EVEN_WEIGHT = 0.5
_EMBEDDING_WEIGHTS = (0.2, EVEN_WEIGHT, 0.8)


def check_options(options: TrainOptions) -> None:
    classifier, similarity = options.classifier, options.similarity
    for choice in ("classifier", "kernel"):
        for field, rule in options.without_effect(choice):
            if field.name != "vector_column":  # which has a fuller message below
                raise InputError(f"{field.flag} needs --{choice} {rule.values[0]}; choose that, or drop it.")
    if classifier == "rocchio" and similarity not in ("cosine", "euclidean"):
        raise InputError(f"Rocchio compares by cosine or euclidean; for {similarity}, use --classifier knn.")
    if similarity == "mcs" and options.features not in (None, "words"):
        raise InputError(
            "Word graphs are made of single words; drop --features, or choose another --similarity."
        )
    if options.vector_column and (
        classifier == "bayes" or similarity not in ("cosine", "euclidean") or options.features
    ):
        raise InputError(
            "Embeddings have no words to count; with --vector-column, leave out --features, "
            "--classifier bayes and any --similarity but cosine and euclidean."
        )


def choose_estimators(options: TrainOptions, documents: int, threads: int) -> list[Estimator]:
    seed, embeddings = options.seed, bool(options.vector_column)
    match options.classifier, options.kernel:
        case "bayes", _:
            return [Bayes(options.alpha)]
        case "rocchio", _:
            return [Rocchio(options.rocchio_t, "cosine" if options.similarity == "cosine" else "euclidean")]
        case "knn", _:
            measure = named_measure(options.similarity, options.p, options.beta)
            return [Knn(options.k or default_k(documents), options.vote, measure, threads)]
        case "mlp", _:
            return [Network(options.layer_sizes, options.epochs, seed)]
        case "svm", "linear":
            return [LinearSvm(options.cost, 0 if embeddings else options.emphasis, seed, threads)]
        case "svm", "rbf":
            if min(documents, options.fit_documents) > MOST_DOCUMENTS:
                raise InputError(
                    f"The RBF kernel takes at most {MOST_DOCUMENTS:,} documents; "
                    f"add --fit-documents {MOST_DOCUMENTS} to fit on a sample, or use --kernel linear."
                )
            return [RbfSvm(options.cost, options.gamma, seed, threads)]
    return auto.estimators(seed, threads, embeddings)


def joined_trials(
    options: TrainOptions, estimators: list[Estimator], config: FeatureConfig, names: Floats, threads: int
) -> tuple[list[Estimator], list[FeatureConfig]]:
    """What to try with a sentence model, once `config` has proved the best for the terms."""
    if options.classifier == "auto":  # whose blend finds each view's weight
        return auto.joined_estimators(options.seed, threads, names), [
            replace(config, embedding_weight=EVEN_WEIGHT)
        ]
    # Naive Bayes's ratios, which give an SVM its emphasis, need features that are counts.
    plain = [replace(each, emphasis=0) if isinstance(each, LinearSvm) else each for each in estimators]
    return plain, [replace(config, embedding_weight=weight) for weight in _EMBEDDING_WEIGHTS]


def embedding_config(options: TrainOptions) -> FeatureConfig:
    return FeatureConfig(min_df=0, normalize=options.normalize, raw_counts=True)


def text_configs(options: TrainOptions, tokens: int) -> list[FeatureConfig]:
    """Those worth trying on this much text. The last has every kind of feature that any has."""
    feature_sets: list[FeatureSet] = ["words"]
    if options.classifier == "auto":
        feature_sets = list(KINDS)
    elif options.classifier in ("bayes", "rocchio") and tokens < _FEW_TOKENS:
        feature_sets.append("pairs")  # these two only add up counts, so a second trial costs little
    normalize = options.normalize and not options.raw_counts
    return [
        FeatureConfig(
            features, min_df, options.weighting, normalize, options.raw_counts, word_graphs_of(options)
        )
        for features in ([options.features] if options.features else feature_sets)
        for min_df in ([options.min_df] if options.min_df else [1, 2] if tokens < _FEW_TOKENS else [2])
    ]
