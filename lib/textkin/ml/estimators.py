"""The Estimators, and the Models that they fit."""

import os
from collections.abc import Iterable, Iterator
from typing import Any, ClassVar, Self, Unpack

import pyarrow as pa
from pyspark import Broadcast
from pyspark.ml import Estimator, Model
from pyspark.ml.util import (
    DefaultParamsReadable,
    DefaultParamsReader,
    DefaultParamsWritable,
    DefaultParamsWriter,
)
from pyspark.sql import Column, DataFrame, functions, types

from textkin.errors import InputError
from textkin.ml.params import ClassifierOptions, ClustererOptions, OptionParams
from textkin.ml.parcel import Parcel
from textkin.pipelines.cluster import cluster
from textkin.pipelines.train import train
from textkin.storage.columns import Columns
from textkin.storage.run import Run

_TEXT = "textkin_joined_text"


class _FittedModel(Model, OptionParams, DefaultParamsReadable[Any], DefaultParamsWritable):
    _result: ClassVar[str]  # the column of `Model.predict` that holds the prediction
    _parcel: Parcel
    _prediction_type: str
    _shared: dict[str, Broadcast[Parcel]]  # by application; copies of a model use the same

    def _holding(self, parcel: Parcel, prediction_type: str) -> Self:
        self._parcel, self._prediction_type, self._shared = parcel, prediction_type, {}
        return self

    @property
    def run(self) -> Run:
        """The model's part of its run: `run.clusters` or `run.classes`, and `run.metrics`."""
        return self._parcel.model.run

    def _transform(self, dataset: DataFrame) -> DataFrame:
        added = [self._value("prediction_column"), self._value("score_column")]
        taken = [name.lower() for name in dataset.columns]
        for name, param in zip(added, ("prediction_column", "score_column"), strict=True):
            if name.lower() in taken:
                raise InputError(f"There is a column {name!r} already; set {param} to another name.")
            taken.append(name.lower())
        texts = (
            _column(name).cast("string") for name in _find(dataset, Columns(tuple(self._text_columns()))).text
        )
        # A blank line ends a sentence, as it does between text columns in `fit`.
        joined = dataset.withColumn(_TEXT, functions.concat_ws("\n\n", *texts))

        context = dataset.sparkSession.sparkContext
        if context.applicationId not in self._shared:
            self._shared[context.applicationId] = context.broadcast(self._parcel)
        shared, result, min_score = (
            self._shared[context.applicationId],
            self._result,
            self._value("min_score"),
        )

        def add_predictions(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for batch in batches:
                found = shared.value.model.predict(batch[_TEXT].to_pylist(), min_score=min_score)
                rows = batch.drop_columns([_TEXT])
                rows = rows.append_column(added[0], found[result].cast(pa.string()).combine_chunks())
                yield rows.append_column(added[1], found["score"].cast(pa.float64()).combine_chunks())

        new_fields = map(types.StructField, added, (types.StringType(), types.DoubleType()))
        predicted = joined.mapInArrow(add_predictions, types.StructType([*dataset.schema, *new_fields]))
        return predicted.withColumn(added[0], _column(added[0]).cast(self._prediction_type))

    def write(self) -> DefaultParamsWriter:
        return _ModelWriter(self)

    @classmethod
    def read(cls) -> DefaultParamsReader[Any]:
        return _ModelReader(cls)


class _ModelWriter(DefaultParamsWriter):
    instance: _FittedModel

    def saveImpl(self, path: str) -> None:  # noqa: N802 (Spark's name)
        extras = {"predictionType": self.instance._prediction_type}
        self.saveMetadata(self.instance, path, self.sparkSession, extras)
        self.instance._parcel.save(self.sparkSession, os.path.join(path, "run"))


class _ModelReader(DefaultParamsReader[Any]):
    def load(self, path: str) -> Any:
        parcel = Parcel.load(self.sparkSession, os.path.join(path, "run"))
        prediction_type = self.loadMetadata(path, self.sparkSession)["predictionType"]
        return super().load(path)._holding(parcel, prediction_type)


def _column(name: str) -> Column:
    return functions.col(f"`{name.replace('`', '``')}`")


def _find(dataset: Any, columns: Columns) -> Columns:
    """The columns as the DataFrame spells them."""
    if not isinstance(dataset, DataFrame):
        raise InputError(
            f"A Pipeline stage takes a Spark DataFrame, not a {type(dataset).__name__}; "
            "for other input call textkin's functions."
        )
    header = pa.table([pa.nulls(0)] * len(dataset.columns), dataset.columns)
    return columns.find_in(header, "The DataFrame")


class _ClustererParams(OptionParams, options=ClustererOptions):
    pass


class _ClassifierParams(OptionParams, options=ClassifierOptions):
    pass


class ClustererModel(_FittedModel, _ClustererParams):
    """Adds each row's cluster, or -1 if it fits none, and its score. Every row and column is kept."""

    _result = "cluster"


class ClassifierModel(_FittedModel, _ClassifierParams):
    """Adds each row's label, and the chance that it is right. Every row and column is kept.

    Numeric labels come back as doubles, which is what Spark's evaluators take.
    """

    _result = "label"


class Clusterer(
    Estimator[ClustererModel], _ClustererParams, DefaultParamsReadable[Any], DefaultParamsWritable
):
    """`textkin.cluster` as an Estimator: `Clusterer(clusters=9).fit(frame).transform(frame)`."""

    def __init__(self, **options: Unpack[ClustererOptions]) -> None:
        super().__init__(**options)

    def _fit(self, dataset: DataFrame) -> ClustererModel:
        _find(dataset, Columns(tuple(self._text_columns())))
        parcel = Parcel.of(cluster(dataset, **self._command_options()))
        return self._copyValues(ClustererModel()._resetUid(self.uid))._holding(parcel, "int")


class Classifier(
    Estimator[ClassifierModel], _ClassifierParams, DefaultParamsReadable[Any], DefaultParamsWritable
):
    """`textkin.train` as an Estimator: `Classifier(classifier="svm").fit(labelled).transform(frame)`."""

    def __init__(self, **options: Unpack[ClassifierOptions]) -> None:
        super().__init__(**options)

    def _fit(self, dataset: DataFrame) -> ClassifierModel:
        named = Columns(tuple(self._text_columns()), label=self._value("label_column") or "label")
        label = _find(dataset, named).label or ""
        run = train(dataset, **self._command_options())
        prediction_type = _prediction_type(
            dataset.schema[label].dataType, run.table("classes")["label"].to_pylist()
        )
        return self._copyValues(ClassifierModel()._resetUid(self.uid))._holding(
            Parcel.of(run), prediction_type
        )


def _prediction_type(label_type: types.DataType, labels: list[str]) -> str:
    # A double would round the longest codes to others.
    if isinstance(label_type, types.NumericType) and all(abs(float(label)) < 2**53 for label in labels):
        return "double"
    return label_type.simpleString()
