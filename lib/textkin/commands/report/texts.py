"""All that a page shows of the texts themselves, which is what --no-excerpts leaves out."""

from collections.abc import Iterator, Sequence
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
from textkin.stages.lookup import parts_with
from textkin.stages.read.rows import Source
from textkin.stages.tokenize import EXCERPT_CHARACTERS, excerpts_of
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
        excerpts, parts = _stored_excerpts(run, wanted), _stored_tokens(run, ids)
    else:
        found = texts_from_input(runtime, source, run, wanted)
        excerpts = _on_one_line(found["id"], excerpts_of(found["text"].combine_chunks()))
        parts, missing = _tokenized(run, found, ids), len(set(wanted)) - len(found)
    return Texts(
        excerpts,
        _stored_excerpts(run, content.quoted_queries, "query_"),
        Words.gather(parts) if content.nouns[0] == "document" else None,
        common_subgraphs(run, content, ids, chart),
        pair_terms(run, content),
        missing,
    )


def _stored(run: Run, ids: pa.Array, column: str, prefix: str = "") -> Iterator[tuple[Ints, pa.ChunkedArray]]:
    """A part at a time: places among the ids, and those documents' cells in the table of tokens."""
    if len(ids) and f"{prefix}tokens" in run.tables:
        known = run.table(f"{prefix}documents", ["id"])["id"]
        places = pc.index_in(known, ids.cast(known.type)).fill_null(-1).to_numpy()
        for part, rows in parts_with(
            run, f"{prefix}tokens", np.flatnonzero(places >= 0), ["ordinal", column]
        ):
            yield places[part["ordinal"].to_numpy()[rows]], part[column].take(rows)


def _stored_excerpts(run: Run, names: Sequence[str], prefix: str = "") -> dict[str, str]:
    ids, excerpts = pa.array(names, pa.string()), dict[str, str]()
    for places, cells in _stored(run, ids, "excerpt", prefix):
        excerpts |= _on_one_line(ids.take(places), cells)
    return excerpts


def _stored_tokens(run: Run, ids: pa.Array) -> Iterator[tuple[Ints, Tokens]]:
    for places, cells in _stored(run, ids, "tokens"):
        # Taking them all drops the words that only the part's other documents have.
        yield places, Tokens.from_arrow(cells.combine_chunks()).take(np.arange(len(places)))


def _tokenized(run: Run, found: pa.Table, ids: pa.Array) -> Iterator[tuple[Ints, Tokens]]:
    tokenizer = Tokenizer(pretokenized=TextConfig.of(run.settings).pretokenized)
    shown = pa.table({"place": pc.index_in(found["id"], ids), "text": found["text"]}).drop_null()
    for batch in shown.to_batches(_TEXTS_PER_BATCH):
        if len(batch):
            yield batch["place"].to_numpy(), tokenizer.cut(batch["text"].cast(pa.string()))


def _on_one_line(ids: pa.Array, excerpts: pa.Array) -> dict[str, str]:
    starts = pc.replace_substring_regex(excerpts, r"(?:[\s\p{Cc}\p{Co}\p{Z}]|&nbsp;?)+", " ")
    endings = pc.if_else(pc.less(pc.utf8_length(excerpts), EXCERPT_CHARACTERS), "", "…")
    texts = pc.binary_join_element_wise(pc.utf8_trim(starts, " ").cast(pa.string()), endings, "")
    return {name: text for name, text in zip(ids.to_pylist(), texts.to_pylist(), strict=True) if text}
