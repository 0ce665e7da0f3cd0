"""The report's section on a run of `terms`."""

from textkin.commands.terms.summary import group_noun
from textkin.reporting.page.content import MOST_CARDS, Content, Group, to_members
from textkin.runs.run import Run

_TERMS_PER_CARD = 15


def describe(run: Run) -> Content:
    table = run.table("terms")
    of_label: dict[str, list[dict[str, object]]] = {}
    for row in table.to_pylist():
        of_label.setdefault(row["label"], []).append(row)
    by_term = table.sort_by([("term", "ascending"), ("score", "descending")])
    counts, best = run.counts, [rows[:_TERMS_PER_CARD] for rows in of_label.values()]
    noun = group_noun(run)
    # Runs of earlier releases have no examples.
    quoted = [row for rows in best[:MOST_CARDS] for row in rows if row.get("example")]
    return Content(
        "Typical terms",
        [(counts["terms"], "terms"), (counts["labels"], f"{noun}s"), (counts["documents"], "documents")],
        by_term["term"].unique(),
        nouns=("term", "terms"),
        group_noun=noun,
        groups=[Group(None, label, len(rows), [], []) for label, rows in of_label.items()],
        members=to_members(by_term["term"], by_term["label"], list(of_label), by_term["score"]),
        quoted=list(dict.fromkeys(str(row["example_id"]) for row in quoted)),
        details={"best": best},
    )
