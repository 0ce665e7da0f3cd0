"""Spark Params, derived from the options that the commands declare."""

from typing import Any, ClassVar, Self

from pyspark.ml.param import Param, Params

from textkin.commands.cluster.options import ClusterOptions
from textkin.commands.common.options import RunOptions
from textkin.commands.predict.options import PredictOptions
from textkin.commands.train.options import TrainOptions
from textkin.errors import InputError
from textkin.options import Config, Field, option
from textkin.stages.config import FileConfig

# A stage reads a DataFrame's texts, on its session, and writes only when it is saved.
_NOT_FOR_STAGES = {*FileConfig.FIELDS, *RunOptions.FIELDS, "keep", "vector_column"} - {
    "seed",
    "quiet",
}


class StageOptions(Config):
    prediction_column: str = option("prediction", "the column to add for the cluster or label")
    score_column: str = option("score", "the column to add for its score")
    min_score: float = option(**vars(PredictOptions.FIELDS["min_score"].option))


class ClustererOptions(ClusterOptions, StageOptions):
    pass


class ClassifierOptions(TrainOptions, StageOptions):
    pass


class OptionParams(Params):
    """A subclass that names its `options` gets a Param for each, of the same name, help and checks."""

    _options: ClassVar[type[Config]]
    _fields: ClassVar[dict[str, Field]]

    def __init_subclass__(cls, options: type[Config] | None = None) -> None:
        super().__init_subclass__()
        if options:
            cls._options = options
            cls._fields = {name: each for name, each in options.FIELDS.items() if name not in _NOT_FOR_STAGES}
            for name, field in cls._fields.items():
                setattr(cls, name, Param(Params._dummy(), name, field.option.help, field.check))

    def __init__(self, **options: Any) -> None:
        super().__init__()
        self._setDefault(**{name: field.option.default for name, field in self._fields.items()})
        self.setParams(**options)

    def setParams(self, **options: Any) -> Self:  # noqa: N802 (Spark's name)
        self._options.checked(options)
        for name in options.keys() - self._fields.keys():
            raise InputError(f"A Pipeline stage has no use for {name}; drop it, or call textkin's function.")
        return self._set(**options)

    def _value(self, name: str) -> Any:
        return self._fields[name].check(self.getOrDefault(name))

    def _command_options(self) -> dict[str, Any]:
        """The text column is always named, since `transform` could not repeat a guess."""
        names = self._fields.keys() - StageOptions.FIELDS.keys()
        given = {name: self.getOrDefault(name) for name in names if self.isSet(name)}
        return given | {"text_column": self._text_columns()}

    def _text_columns(self) -> list[str]:
        return self._value("text_column") or ["text"]
