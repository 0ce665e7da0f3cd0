"""The list of commands. It imports none of them, so that `textkin --help` is quick."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any


@dataclass(frozen=True)
class Command:
    """Its function is in `textkin.pipelines.NAME`, and its summary in `textkin.reporting.NAME`."""

    name: str
    summary: str
    options_class: str
    arguments: tuple[str, ...] = ("INPUT...",)

    @property
    def options(self) -> type:
        return resolve_name(f"textkin.commands.{self.options_class}")

    @property
    def function(self) -> Any:
        return resolve_name(f"textkin.commands.{self.name}.command:{self.name}")

    def summarize(self, result: Any) -> str:
        summary = resolve_name(f"textkin.commands.{self.name}.summary:summarize")(result)
        inputs = getattr(result, "metrics", {}).get("input", ())
        return "\n".join([*map(resolve_name("textkin.reporting.inputs:describe_input"), inputs), summary])


COMMANDS = {
    command.name: command
    for command in [
        Command("cluster", "sort documents into named topics", "cluster.options:ClusterOptions"),
        Command("train", "learn to label documents from labelled ones", "train.options:TrainOptions"),
        Command(
            "predict", "label or place new documents with a saved model", "common.options:PredictOptions"
        ),
        Command("evaluate", "score a run against true labels", "common.options:EvaluateOptions", ("RUN",)),
        Command("report", "show a run as one web page", "common.options:ReportOptions", ("RUN",)),
        Command("neighbors", "find each document's nearest documents", "neighbors.options:NeighborsOptions"),
        Command(
            "explain",
            "show what makes two documents or terms alike",
            "neighbors.options:ExplainOptions",
            ("RUN", "ID", "ID"),
        ),
        Command("vectorize", "turn documents into TF-IDF vectors", "common.options:VectorizeOptions"),
        Command("terms", "find the terms that are typical of each label", "concepts.options:TermsOptions"),
        Command(
            "concepts",
            "group terms into domains with a wordnet",
            "concepts.options:ConceptsOptions",
            ("INPUT",),
        ),
        Command(
            "communities",
            "find overlapping groups in any graph",
            "concepts.options:CommunitiesOptions",
            ("EDGES",),
        ),
    ]
}
