"""`pyspark.ml` Estimators: `cluster` and `train` as stages of a Pipeline."""

from textkin.ml.estimators import Classifier, ClassifierModel, Clusterer, ClustererModel

__all__ = ["Classifier", "ClassifierModel", "Clusterer", "ClustererModel"]
