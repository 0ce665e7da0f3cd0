"""The summary of `evaluate`."""

import json
from typing import Any

from textkin.reporting.layout import aligned

_HEADLINE = {
    "nmi": "NMI",
    "ari": "ARI",
    "accuracy": "accuracy",
    "macro_precision": "macro precision",
    "macro_recall": "macro recall",
    "macro_f": "macro F",
    "clusters": "clusters",
    "f": "F",
    "reverse_f": "reverse F",
}
_MOST_CLASSES = 40


class Evaluation(dict[str, Any]):
    """Scores by name. As text, it is what the command prints."""

    def __init__(self, scores: dict[str, Any], as_json: bool = False) -> None:
        super().__init__(scores)
        self._as_json = as_json

    def __str__(self) -> str:
        if self._as_json:
            return json.dumps(self, ensure_ascii=False, indent=2)
        names = _HEADLINE | ({"accuracy": "matched accuracy"} if "nmi" in self else {})
        headline = aligned(
            ["score", "value"], [(name, self[key]) for key, name in names.items() if key in self]
        )
        return "\n\n".join(filter(None, [self._coverage(), headline, self._classes(), self._confusion()]))

    def _coverage(self) -> str:
        text = (
            f"{self['labelled']:,} of the run's {self['documents']:,} ids have a true label. "
            f"It placed {self['scored']:,} of those (coverage {self['coverage']:.1%})."
        )
        if self["coverage"] < 1 and "accuracy" in self:
            text += " The rest count only in F and reverse F." if "f" in self else " The rest are not scored."
        if self.get("unfamiliar"):
            text += f" {self['unfamiliar']:,} got no label, since the model knew too few of their words."
        if self["given"]:
            text += f" It was given the labels of {self['given']:,} more, which are not scored."
        return text + (f" It lacks {self['not_in_run']:,} of the labelled ids." if self["not_in_run"] else "")

    def _classes(self) -> str:
        if not (classes := self.get("classes")):
            return ""
        shown = sorted(classes, key=lambda row: -row["size"])[:_MOST_CLASSES]
        table = aligned(list(classes[0]), [list(row.values()) for row in classes if row in shown])
        rest = len(classes) - len(shown)
        return f"{table}\nand {rest:,} smaller classes (see --json)" if rest else table

    def _confusion(self) -> str:
        confusion = self.get("confusion")
        if not confusion or len(confusion["labels"]) > _MOST_CLASSES:
            return ""
        rows = [
            (number, label, *counts)
            for number, (label, counts) in enumerate(zip(*confusion.values(), strict=True), 1)
        ]
        return aligned(["", "true \\ predicted", *(str(row[0]) for row in rows)], rows)


def summarize(evaluation: Evaluation) -> str:
    return str(evaluation)
