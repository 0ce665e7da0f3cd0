"""The report's section on a run of `vectorize`."""

import numpy as np

from textkin.reporting.page.content import Content
from textkin.runs.run import Run

_COMMONEST_TERMS = 30


def describe(run: Run) -> Content:
    vocabulary = run.table("vocabulary", ["word", "df"])
    commonest = vocabulary.sort_by([("df", "descending"), ("word", "ascending")])[:_COMMONEST_TERMS]
    doublings = np.bincount(np.log2(vocabulary["df"].to_numpy()).astype(int))
    return Content(
        "Documents and terms",
        [(run.counts["documents"], "documents"), (run.counts["terms"], "terms")],
        run.table("documents", ["id"])["id"].combine_chunks(),
        has_map=len(vocabulary) > 0,
        details={
            "commonest": commonest.to_pylist(),
            "spread": [(2**n, 2 ** (n + 1) - 1, int(terms)) for n, terms in enumerate(doublings) if terms],
        },
    )
