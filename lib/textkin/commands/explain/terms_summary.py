"""What `explain` prints for two terms."""

from typing import Any

from textkin.reporting.layout import aligned, printable


class TermExplanation(dict[str, Any]):
    """`terms`, their KSIM as `score` (None if one has no sense), and its `parts`."""

    def __str__(self) -> str:
        first, second = (printable(term["id"]) for term in self["terms"])
        if self["score"] is None:
            lacking = " or ".join(printable(term["id"]) for term in self["terms"] if not term["has_sense"])
            paragraphs = [
                f"{first} and {second} have no KSIM: the wordnet has no noun or verb for {lacking}."
            ]
        else:
            parts = [(*part.values(), part["value"] * part["weight"]) for part in self["parts"]]
            senses = [(term["id"], term["synset"], term["gloss"]) for term in self["terms"]]
            paragraphs = [
                f"{first} and {second} have a KSIM of {self['score']:.3f}.",
                aligned(["part", "measures", "value", "weight", "adds"], parts),
                aligned(["term", "closest sense", "gloss"], senses),
            ]
        domains = [(term["id"], *domain.values()) for term in self["terms"] for domain in term["domains"]]
        table = aligned(["term", "domain", "name", "as"], domains) if domains else "Neither is in a domain."
        return "\n\n".join([*paragraphs, table])
