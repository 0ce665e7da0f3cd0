"""What a summary says of the sentence model: how it was used, or that it would help."""

from textkin.io.encoders import MULTILINGUAL
from textkin.reporting.layout import counted, printable
from textkin.runs.run import Run

_MOSTLY = 0.5


def encoder_line(run: Run) -> str:
    if not (encoder := run.metrics.get("encoder")):
        return _suggestion(run)
    name = printable(encoder["name"].removeprefix("sentence-transformers/"))
    lines = [f"The sentence model {name} read {counted(run.counts.get('embedded', 0), 'new text')}."]
    if (share := encoder.get("share")) is not None:
        how = "validation" if run.command == "train" else "the corpus"
        lines[0] += f" As chosen from {how}, it counts for {share:.0%} and the terms for {1 - share:.0%}."
    has_others = set(run.metrics.get("texts", {}).get("languages", ())) - {"en"}
    if not encoder["is_multilingual"] and (run.command == "train" or has_others):
        lines.append(f"It reads one language; for more, give --encoder {MULTILINGUAL.partition('/')[2]}.")
    return "\n".join(lines)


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
