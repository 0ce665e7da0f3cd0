"""The list of commands. It imports none of them, so that `textkin --help` is quick."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from textkin.options import Config


@dataclass(frozen=True)
class Command:
    """Its folder has options.py, command.py with a function of its name, and summary.py."""

    name: str
    summary: str
    arguments: tuple[str, ...] = ("INPUT...",)

    @property
    def options(self) -> type[Config]:
        return resolve_name(f"textkin.commands.{self.name}.options:{self.name.title()}Options")

    @property
    def function(self) -> Any:
        return resolve_name(f"textkin.commands.{self.name}.command:{self.name}")

    def summarize(self, result: Any) -> str:
        summary = resolve_name(f"textkin.commands.{self.name}.summary:summarize")(result)
        has_read = getattr(result, "command", None) == self.name
        inputs = result.metrics.get("input", ()) if has_read else ()
        return "\n".join([*map(resolve_name("textkin.reporting.inputs:describe_input"), inputs), summary])


COMMANDS = {
    command.name: command
    for command in [
        Command("cluster", "sort documents into named topics"),
        Command("edit", "merge, split, rename and drop topics", ("RUN",)),
        Command("train", "learn to label documents from labelled ones"),
        Command("predict", "label or place new documents with a saved model"),
        Command("evaluate", "score a run against true labels", ("RUN",)),
        Command("report", "show a run as one web page", ("RUN",)),
        Command("neighbors", "find each document's nearest documents"),
        Command("explain", "show what makes two documents or terms alike", ("RUN", "ID", "ID")),
        Command("vectorize", "turn documents into TF-IDF vectors"),
        Command("terms", "find the terms that are typical of each label or cluster"),
        Command("concepts", "group terms into domains with a wordnet", ("INPUT",)),
        Command("communities", "find overlapping groups in any graph", ("EDGES",)),
    ]
}
