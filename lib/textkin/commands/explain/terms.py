"""`explain` for two terms of a `concepts` run."""

import numpy as np

from textkin.commands.concepts.stored_lexicon import StoredLexicon
from textkin.commands.explain.summary import TermExplanation
from textkin.errors import InputError
from textkin.lexicon.ksim import PARTS
from textkin.lexicon.wordnet import NO_SENSE, spell
from textkin.options import nearest
from textkin.runs.run import Run


def explain_terms(run: Run, first: str, second: str) -> TermExplanation:
    """Their KSIM and its five parts, for their closest senses, and the domains that each is in."""
    model = StoredLexicon.read(run.folder)
    rows = [_find(term, model.terms) for term in (first, second)]
    (score,), *synsets = model.ksim.best_senses(model.senses, np.array(rows[:1]), np.array(rows[1:]))
    names = {row["cluster"]: row["name"] for row in run.table("clusters", ["cluster", "name"]).to_pylist()}
    senses = run.table("senses")
    terms = []
    for row, (synset,) in zip(rows, synsets, strict=True):
        memberships = senses.filter(senses["id"].to_numpy() == model.terms[row]).to_pylist()
        sense = {} if synset == NO_SENSE else model.synsets.take([synset]).to_pylist()[0]
        terms.append(
            {
                "id": model.terms[row],
                "has_sense": bool(model.senses[[row]].nnz),
                "synset": sense.get("id"),
                "gloss": sense.get("gloss"),
                "domains": [
                    {"cluster": found["cluster"], "name": names[found["cluster"]], "gloss": found["gloss"]}
                    for found in memberships
                    if found["cluster"] in names
                ],
            }
        )
    if synsets[0][0] == NO_SENSE:
        return TermExplanation(terms=terms, score=None, parts=[])
    values, weights = model.ksim.parts(*synsets)[0].tolist(), model.ksim.weights.tolist()
    parts = [
        {"part": part, "measures": measures, "value": value, "weight": weight}
        for (part, measures), value, weight in zip(PARTS.items(), values, weights, strict=True)
    ]
    return TermExplanation(terms=terms, score=float(score), parts=parts)


def _find(term: str, terms: list[str]) -> int:
    if term in terms:
        return terms.index(term)
    wanted, *spelled = spell([term, *terms])
    if wanted not in spelled:
        raise InputError(f"The run has no term {term!r}; the nearest is {nearest(term, terms)!r}.")
    return spelled.index(wanted)
