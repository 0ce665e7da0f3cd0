"""All that a page shows of the texts themselves, which is what --no-excerpts leaves out."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textkin.arrays import Ints
from textkin.commands.report.documents import common_subgraphs, pair_terms
from textkin.commands.report.input_texts import texts_from_input
from textkin.reporting.page.chart import Chart
from textkin.reporting.page.content import Content, Pair
from textkin.reporting.page.search_index import Words
from textkin.reporting.page.subgraph import Subgraph
from textkin.runs.run import Run
from textkin.stages.config import TextConfig
from textkin.stages.context import Runtime
from textkin.stages.lookup import on_one_line, stored_cells, stored_excerpts
from textkin.stages.read.rows import Source
from textkin.stages.tokenize import excerpts_of
from textkin.text.tokenizer import Tokenizer
from textkin.text.tokens import Tokens

_TEXTS_PER_BATCH = 1_000


@dataclass(frozen=True)
class Texts:
    excerpts: dict[str, str] = field(default_factory=dict)
    query_excerpts: dict[str, str] = field(default_factory=dict)
    words: Words | None = None  # for the search
    subgraphs: list[Subgraph] = field(default_factory=list)
    pair_terms: dict[Pair, list[tuple[str, float]]] = field(default_factory=dict)
    missing: int = 0  # of a run that keeps no texts, those that its input no longer has


def read_texts(
    runtime: Runtime, source: Source, run: Run, content: Content, ids: pa.Array, chart: Chart | None
) -> Texts:
    """`ids` are the items that the page can search."""
    wanted, missing = [*ids.to_pylist(), *content.quoted], 0
    if "tokens" in run.tables or "documents" not in run.tables:
        excerpts, parts = stored_excerpts(run, wanted), _stored_tokens(run, ids)
    else:
        found = texts_from_input(runtime, source, run, wanted)
        excerpts = on_one_line(found["id"], excerpts_of(found["text"].combine_chunks()))
        parts, missing = _tokenized(run, found, ids), len(set(wanted)) - len(found)
    return Texts(
        excerpts,
        stored_excerpts(run, content.quoted_queries, "query_"),
        Words.gather(parts) if content.nouns[0] == "document" else None,
        common_subgraphs(run, content, ids, chart),
        pair_terms(run, content),
        missing,
    )


def _stored_tokens(run: Run, ids: pa.Array) -> Iterator[tuple[Ints, Tokens]]:
    for places, cells in stored_cells(run, ids, "tokens"):
        # Taking them all drops the words that only the part's other documents have.
        yield places, Tokens.from_arrow(cells.combine_chunks()).take(np.arange(len(places)))


def _tokenized(run: Run, found: pa.Table, ids: pa.Array) -> Iterator[tuple[Ints, Tokens]]:
    tokenizer = Tokenizer(pretokenized=TextConfig.of(run.settings).pretokenized)
    shown = pa.table({"place": pc.index_in(found["id"], ids), "text": found["text"]}).drop_null()
    for batch in shown.to_batches(_TEXTS_PER_BATCH):
        if len(batch):
            yield batch["place"].to_numpy(), tokenizer.cut(batch["text"].cast(pa.string()))
