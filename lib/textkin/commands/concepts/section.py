"""The report's section on a run of `concepts`."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from textkin.reporting.page.clusters import cluster_content, cluster_figures, overlap_details
from textkin.reporting.page.content import Content
from textkin.runs.run import Run

_MOST_UNMATCHED = 200


def describe(run: Run) -> Content:
    senses = run.table("senses")
    is_partial = pc.equal(senses["matched"], "partial")
    glosses = pc.binary_join_element_wise(
        pc.if_else(is_partial, "From a part of the term: ", ""), senses["gloss"].cast(pa.string()), ""
    )
    content = cluster_content(run, "Domains", run.table("clusters"), run.table("assignments"), glosses)
    unmatched = senses.filter(pc.field("matched") == "none")["id"].unique()
    assert content.members is not None
    typical = content.members.filter(pc.is_in(senses["id"], pa.array(content.quoted, senses["id"].type)))
    details = {
        "senses": {(row["id"], row["group"]): row["note"] for row in typical.to_pylist()},
        "unmatched": unmatched[:_MOST_UNMATCHED].to_pylist(),
    }
    return replace(
        content,
        figures=[*cluster_figures(run, "terms", "domains"), (run.counts["exact"], "in the wordnet")],
        nouns=("term", "terms"),
        group_noun="domain",
        details=content.details | overlap_details(content) | details,
    )
