"""What a summary says of the sentence model: how it was used, or that it would help."""

from textkin.reporting.layout import counted, printable
from textkin.runs.run import Run

_MOSTLY = 0.5


def encoder_line(run: Run) -> str:
    if not (encoder := run.metrics.get("encoder")):
        return _suggestion(run)
    name = printable(encoder["name"].removeprefix("sentence-transformers/"))
    line = f"The sentence model {name} read {counted(run.counts.get('embedded', 0), 'new text')}."
    if (share := encoder.get("share")) is None:
        return line
    how = "validation" if run.command == "train" else "the corpus"
    return f"{line} As chosen from {how}, it counts for {share:.0%} and the terms for {1 - share:.0%}."


def _suggestion(run: Run) -> str:
    settings, texts = run.settings, run.metrics.get("texts")
    is_plain = settings.get("similarity") == "cosine" and settings.get("classifier") != "bayes"
    if not texts or not is_plain or settings.get("vector_column"):
        return ""
    if len(texts["languages"]) > 1:
        return "The texts are in several languages; --semantic compares them by meaning, across languages."
    if texts["short"] > _MOSTLY:
        return "The texts are short; --semantic also compares them by meaning, which usually does better."
    return ""
