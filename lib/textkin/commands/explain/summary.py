"""The printed form of `explain`."""

import json
from typing import Any

from textkin.reporting.layout import aligned, counted, printable


class Explanation(dict[str, Any]):
    """Two documents' score and its parts, largest first. As text, it is what the command prints."""

    def __init__(self, result: dict[str, Any], top: int, as_json: bool) -> None:
        super().__init__(result)
        self._top, self._as_json = top, as_json

    def __str__(self) -> str:
        if self._as_json:
            return json.dumps(self, ensure_ascii=False, indent=2)
        kind = "distance" if self["is_distance"] else "similarity"
        pair = printable(f"{self['first']} and {self['second']}")
        headline = f"The {self['similarity']} {kind} of {pair} is {self['score']:.4f}."
        if not self["parts"]:
            return f"{headline} They {'have the same weights' if self['is_distance'] else 'share no term'}."
        if self["similarity"] != "mcs":
            return f"{headline}\n\n{self._table('term', self['parts'])}"
        nodes, edges = ([part for part in self["parts"] if len(part["words"]) == size] for size in (1, 2))
        tables = [self._table(noun, parts) for noun, parts in (("node", nodes), ("edge", edges)) if parts]
        subgraph = (
            f"Their common subgraph has {counted(len(nodes), 'node')} and {counted(len(edges), 'edge')}."
        )
        return "\n\n".join([f"{headline}\n{subgraph}", *tables])

    def _table(self, noun: str, parts: list[dict[str, Any]]) -> str:
        shown, rest = parts[: self._top], parts[self._top :]
        rows = [
            [" -> ".join(part["words"]), part["first"], part["second"], f"{part['part']:.4f}"]
            for part in shown
        ]
        if rest:
            rows.append([f"({len(rest):,} more)", "", "", f"{sum(part['part'] for part in rest):.4f}"])
        rows.append([f"(all {noun}s)", "", "", f"{sum(part['part'] for part in parts):.4f}"])
        table = [[noun, "in first", "in second", "part"], *rows]
        if noun == "node":  # nodes have no weights
            table = [[row[0], row[3]] for row in table]
        return aligned(table[0], table[1:])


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


def summarize(explanation: dict[str, Any]) -> str:
    return str(explanation)
