"""From the options of `train` to the classifiers and features that it tries."""

from collections.abc import Mapping
from typing import Any

import numpy as np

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
from textkin.options import fields_of
from textkin.similarity.measures import named_measure
from textkin.vectors.features import KINDS, FeatureConfig, FeatureSet
from textkin.vectors.word_graphs import WordGraphs

# The others learn from every labelled document, on the engine.
FIT_ON_DRIVER = ("auto", "svm", "mlp")

# With fewer in all, the features that only one document has may be much of what there is to learn.
_FEW_TOKENS = 1_000_000

_OWN_OPTIONS = {
    "knn": ("k", "vote", "similarity", "p", "beta", "window", "graph_terms", "edge_weight"),
    "bayes": ("alpha",),
    "rocchio": ("rocchio_t", "similarity"),
    "svm": ("kernel", "cost", "emphasis", "gamma"),
    "mlp": ("hidden", "epochs"),
}


def check_options(settings: Mapping[str, Any]) -> None:
    classifier, similarity = settings["classifier"], settings["similarity"]
    _check_owners(settings, "classifier", _OWN_OPTIONS)
    _check_owners(settings, "kernel", {"linear": ("emphasis",), "rbf": ("gamma",)})
    if classifier == "rocchio" and similarity not in ("cosine", "euclidean"):
        raise InputError(f"Rocchio compares by cosine or euclidean; for {similarity}, use --classifier knn.")
    if similarity == "mcs" and settings["features"] not in (None, "words"):
        raise InputError(
            "Word graphs are made of single words; drop --features, or choose another --similarity."
        )
    if settings["vector_column"] and (
        classifier == "bayes" or similarity not in ("cosine", "euclidean") or settings["features"]
    ):
        raise InputError(
            "Embeddings have no words to count; with --vector-column, leave out --features, "
            "--classifier bayes and any --similarity but cosine and euclidean."
        )


def _check_owners(settings: Mapping[str, Any], choice: str, owned: Mapping[str, tuple[str, ...]]) -> None:
    """An option that only another choice would use is a mistake."""
    fields = fields_of(TrainOptions)
    for owner, names in owned.items():
        for field in (fields[name] for name in names if name not in owned.get(settings[choice], ())):
            if settings[field.name] not in (field.option.default, field.check(field.option.default)):
                raise InputError(f"{field.flag} needs --{choice} {owner}; choose that, or drop it.")


def choose_estimators(settings: Mapping[str, Any], documents: int, threads: int) -> list[Estimator]:
    seed, embeddings = settings["seed"], bool(settings["vector_column"])
    match settings["classifier"], settings["kernel"]:
        case "bayes", _:
            return [Bayes(settings["alpha"])]
        case "rocchio", _:
            return [Rocchio(settings["rocchio_t"], settings["similarity"])]
        case "knn", _:
            measure = named_measure(settings["similarity"], settings["p"], settings["beta"])
            return [Knn(settings["k"] or default_k(documents), settings["vote"], measure, threads)]
        case "mlp", _:
            return [Network(tuple(np.ravel(settings["hidden"]).tolist()), settings["epochs"], seed)]
        case "svm", "linear":
            return [LinearSvm(settings["cost"], 0 if embeddings else settings["emphasis"], seed, threads)]
        case "svm", "rbf":
            if min(documents, settings["fit_documents"]) > MOST_DOCUMENTS:
                raise InputError(
                    f"The RBF kernel takes at most {MOST_DOCUMENTS:,} documents; "
                    f"add --fit-documents {MOST_DOCUMENTS} to fit on a sample, or use --kernel linear."
                )
            return [RbfSvm(settings["cost"], settings["gamma"], seed, threads)]
    return auto.estimators(seed, threads, embeddings)


def embedding_config(settings: Mapping[str, Any]) -> FeatureConfig:
    return FeatureConfig(min_df=0, normalize=settings["normalize"], raw_counts=True)


def text_configs(settings: Mapping[str, Any], tokens: int) -> list[FeatureConfig]:
    """Those worth trying on this much text. The last has every kind of feature that any has."""
    graphs = None
    if settings["similarity"] == "mcs":
        graphs = WordGraphs(settings["graph_terms"], settings["window"], settings["edge_weight"])
    feature_sets: list[FeatureSet] = ["words"]
    if settings["classifier"] == "auto":
        feature_sets = list(KINDS)
    elif settings["classifier"] in ("bayes", "rocchio") and tokens < _FEW_TOKENS:
        feature_sets.append("pairs")  # these two only add up counts, so a second trial costs little
    normalize = settings["normalize"] and not settings["raw_counts"]
    return [
        FeatureConfig(features, min_df, settings["weighting"], normalize, settings["raw_counts"], graphs)
        for features in ([settings["features"]] if settings["features"] else feature_sets)
        for min_df in (
            [settings["min_df"]] if settings["min_df"] else [1, 2] if tokens < _FEW_TOKENS else [2]
        )
    ]
