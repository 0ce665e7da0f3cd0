"""The Estimators, and the Models that they fit."""

import math
import os
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar, Self

import pandas as pd
import pyarrow as pa
from pyspark import Broadcast
from pyspark.ml import Estimator, Model
from pyspark.ml.util import (
    DefaultParamsReadable,
    DefaultParamsReader,
    DefaultParamsWritable,
    DefaultParamsWriter,
)
from pyspark.sql import Column, DataFrame, SparkSession, functions, types

from textkin.commands.cluster.command import cluster
from textkin.commands.predict.command import Model as LoadedModel
from textkin.commands.train.command import train
from textkin.engine.archives import ExecutorFolder, send_folder
from textkin.engine.choice import is_connect
from textkin.engine.connect_tasks import ShippedValue
from textkin.engine.executors import is_local_master
from textkin.errors import InputError
from textkin.io.columns import Columns
from textkin.io.encoders import files_of, find_recorded_encoder
from textkin.ml.bundle import ModelBundle
from textkin.ml.params import ClassifierOptions, ClustererOptions, OptionParams
from textkin.runs.run import Run

type _SharedBundle = Broadcast[ModelBundle] | ShippedValue[ModelBundle]


class _Writer(DefaultParamsWriter):
    def _handleOverwrite(self, path: str) -> None:  # noqa: N802 (Spark's name)
        if is_connect(self.sparkSession):
            from pyspark.ml.connect.readwrite import RemoteMLWriter

            RemoteMLWriter.handleOverwrite(path, True)
        else:
            super()._handleOverwrite(path)


class _Stage(OptionParams, DefaultParamsReadable[Any], DefaultParamsWritable):
    def write(self) -> DefaultParamsWriter:
        return _Writer(self)


class _FittedModel(Model, _Stage):
    _result: ClassVar[str]  # the column of `Model.predict` that holds the prediction
    _bundle: ModelBundle
    _prediction_type: str
    _shared: dict[str, _SharedBundle]  # by application or Connect session; copies of a model use the same

    def _holding(self, bundle: ModelBundle, prediction_type: str) -> Self:
        self._bundle, self._prediction_type, self._shared = bundle, prediction_type, {}
        return self

    @property
    def run(self) -> Run:
        """The model's part of its run: `run.clusters` or `run.classes`, and `run.metrics`."""
        return self._bundle.run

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
        found = self._predictor(dataset.sparkSession)(functions.concat_ws("\n\n", *texts))
        prediction = found["prediction"].cast(self._prediction_type)
        if self._prediction_type == "double" and not self._value("min_score"):
            # Spark's evaluators fail on null, and count NaN as a mistake.
            prediction = functions.coalesce(prediction, functions.lit(math.nan))
        return dataset.withColumns(dict(zip(added, (prediction, found["score"]), strict=True)))

    def _share(self, session: SparkSession) -> _SharedBundle:
        key = session.session_id if is_connect(session) else session.sparkContext.applicationId  # type: ignore[attr-defined]
        if key not in self._shared:
            self._shared[key] = (
                ShippedValue.of(self._bundle, session)
                if is_connect(session)
                else session.sparkContext.broadcast(self._bundle)
            )
        return self._shared[key]

    def _predictor(self, session: SparkSession) -> Callable[[Column], Column]:
        """Only the texts go to Python, so the other columns can be of any type."""
        shared, encoder = self._share(session), _send_encoder(session, self.run)
        result, min_score = self._result, self._value("min_score")

        def predict(texts: pd.Series) -> pd.DataFrame:
            found = _model_of(shared, encoder).predict(texts.tolist(), min_score=min_score)
            return pa.table(
                {"prediction": found[result].cast(pa.string()), "score": found["score"]}
            ).to_pandas()

        return functions.pandas_udf(predict, "prediction string, score double")  # type: ignore[attr-defined]

    def write(self) -> DefaultParamsWriter:
        return _ModelWriter(self)

    @classmethod
    def read(cls) -> DefaultParamsReader[Any]:
        return _ModelReader(cls)


@lru_cache(4)
def _model_of(shared: _SharedBundle, encoder: Path | ExecutorFolder | None) -> LoadedModel:
    """So that a Python worker loads a model once."""
    return LoadedModel(shared.value.run, encoder)


def _send_encoder(session: SparkSession, run: Run) -> Path | ExecutorFolder | None:
    """Where the executors find the model's sentence model, if it has one."""
    if not (record := run.metrics.get("encoder")):
        return None
    folder = Path(find_recorded_encoder(record).folder)
    if not is_connect(session) and is_local_master(session.sparkContext.master or ""):
        return folder
    spark = session if is_connect(session) else session.sparkContext
    return send_folder(spark, folder, files_of(folder), record["checksum"])


class _ModelWriter(_Writer):
    instance: _FittedModel

    def saveImpl(self, path: str) -> None:  # noqa: N802 (Spark's name)
        bundle, is_table = self.instance._bundle, is_connect(self.sparkSession)
        extras = {"predictionType": self.instance._prediction_type, "runIsTable": is_table}
        self.saveMetadata(self.instance, path, self.sparkSession, extras)
        (bundle.save_as_table if is_table else bundle.save)(self.sparkSession, os.path.join(path, "run"))


class _ModelReader(DefaultParamsReader[Any]):
    def load(self, path: str) -> Any:
        metadata = self.loadMetadata(path, self.sparkSession)
        bundle = ModelBundle.load(
            self.sparkSession, os.path.join(path, "run"), metadata.get("runIsTable", False)
        )
        return super().load(path)._holding(bundle, metadata["predictionType"])


def _run(command: Callable[..., Run], dataset: DataFrame, options: dict[str, Any]) -> Run:
    """On a copy of the thread's Spark properties.

    A parallel CrossValidator's threads share theirs, so one fit's clean-up would cancel the others' jobs.
    """
    if not is_connect(dataset):
        context = dataset.sparkSession.sparkContext._jsc.sc()
        context.setLocalProperties(context.getLocalProperties().clone())
    return command(dataset, **options)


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


class _ClustererParams(_Stage, options=ClustererOptions):
    pass


class _ClassifierParams(_Stage, options=ClassifierOptions):
    pass


class ClustererModel(_FittedModel, _ClustererParams):
    """Adds each row's cluster, or -1 if it fits none, and its score. Every row and column is kept."""

    _result = "cluster"


class ClassifierModel(_FittedModel, _ClassifierParams):
    """Adds each row's label, and the probability that it is right. Every row and column is kept.

    Numeric labels come back as doubles, which is what Spark's evaluators take.
    """

    _result = "label"


class Clusterer(Estimator[ClustererModel], _ClustererParams):
    """`textkin.cluster` as an Estimator: `Clusterer(clusters=9).fit(frame).transform(frame)`."""

    def _fit(self, dataset: DataFrame) -> ClustererModel:
        _find(dataset, Columns(tuple(self._text_columns())))
        bundle = ModelBundle.of(_run(cluster, dataset, self._command_options()))
        return self._copyValues(ClustererModel()._resetUid(self.uid))._holding(bundle, "int")


class Classifier(Estimator[ClassifierModel], _ClassifierParams):
    """`textkin.train` as an Estimator: `Classifier(classifier="svm").fit(labelled).transform(frame)`."""

    def _fit(self, dataset: DataFrame) -> ClassifierModel:
        named = Columns(tuple(self._text_columns()), label=self._value("label_column") or "label")
        label = _find(dataset, named).label or ""
        run = _run(train, dataset, self._command_options())
        prediction_type = _prediction_type(
            dataset.schema[label].dataType, run.table("classes")["label"].to_pylist()
        )
        return self._copyValues(ClassifierModel()._resetUid(self.uid))._holding(
            ModelBundle.of(run), prediction_type
        )


def _prediction_type(label_type: types.DataType, labels: list[str]) -> str:
    # A double would round the longest codes to others.
    if isinstance(label_type, types.NumericType) and all(abs(float(label)) < 2**53 for label in labels):
        return "double"
    return label_type.simpleString()
