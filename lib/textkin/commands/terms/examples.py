"""Reading a few of each term's texts, to see that it is whole there, and to quote a sentence."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import reduce
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from textkin.arrays import group_rows
from textkin.engine.protocol import Dataset, Engine
from textkin.lexicon.extraction import first_of_each
from textkin.lexicon.quotes import Page, Quote
from textkin.stages.read.corpus import Corpus, TextBatch
from textkin.text.analyzer import Analyzer
from textkin.text.cleaning.steps import clean
from textkin.text.tokenizer import STEPS
from textkin.text.tokens import join_words

TEXTS_READ = 5
# A term is broken unless it is whole in more than this share of them.
_LEAST_WHOLE = 1 / 3

# A row of the sample, the id of its document, and what was found there.
type Quoted = tuple[int, str, Quote | None]


def sample_uses(uses: pa.Table) -> pa.Table:
    """For each key, label and spelling, the distinct texts with the lowest hashes.

    Sampling samples gives the same result, and the sample changes little as a corpus grows.
    """
    groups = ["key", "label", "spelling"]
    texts = uses.group_by([*groups, "hash"], use_threads=False).aggregate([("ordinal", "min")])
    texts = texts.rename_columns({"ordinal_min": "ordinal"})
    return first_of_each(_sorted(texts, *groups, "hash"), groups, TEXTS_READ)


def with_examples(
    engine: Engine,
    corpus: Corpus,
    analyzer: Analyzer,
    terms: pa.Table,
    spellings: pa.Table,
    uses: Dataset[pa.Table],
) -> pa.Table:
    """The terms that are whole, with the columns term, example and example_id."""
    sample = _draw(engine, terms, spellings, uses)
    rows = sample.select(["key", "label", "is_rarer"]).to_pylist()
    quotes: defaultdict[tuple[int, int], list[tuple[str, Quote | None]]] = defaultdict(list)
    written: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for place, name, quote in sorted(_read(engine, corpus, analyzer, sample), key=lambda found: found[0]):
        row = rows[place]
        quotes[row["key"], row["label"]].append((name, quote))
        if quote and not row["is_rarer"]:
            written[row["key"]][quote.term] += 1

    kept, columns = [], list[dict[str, Any]]()
    for place, row in enumerate(terms.select(["key", "label", "words"]).to_pylist()):
        read = quotes[row["key"], row["label"]]
        found = [(name, quote) for name, quote in read if quote]
        whole = [(name, quote) for name, quote in found if quote.is_whole]
        if found and len(whole) <= _LEAST_WHOLE * len(found):
            continue
        counts = written[row["key"]]
        term = max(sorted(counts), key=counts.__getitem__, default=join_words(row["words"].split("\t")))
        name, quote = max(
            whole, key=lambda each: (each[1].term == term, each[1].is_apt), default=(read[0][0], None)
        )
        kept.append(place)
        columns.append({"term": term, "example": quote and quote.sentence, "example_id": name})
    terms = terms.take(pa.array(kept, pa.int64()))
    for column in ("term", "example", "example_id"):
        terms = terms.append_column(column, pa.array([row[column] for row in columns], pa.string()))
    return terms


def _draw(engine: Engine, terms: pa.Table, spellings: pa.Table, uses: Dataset[pa.Table]) -> pa.Table:
    """Each term's texts, those with its commonest spelling first."""
    wanted = engine.broadcast(terms.select(["key", "label"]))
    parts = uses.map(lambda table: table.join(wanted.value, ["key", "label"], join_type="left semi"))
    sample = _merge(parts.map_partitions(lambda tables: [_merge(tables)]).stream())
    words = spellings["words"].take(pc.index_in(sample["spelling"], spellings["spelling"]))
    is_rarer = pc.invert(pc.is_in(sample["spelling"], terms["spelling"].combine_chunks()))
    sample = sample.append_column("words", words).append_column("is_rarer", is_rarer)
    sample = _sorted(sample, "key", "label", "is_rarer", "hash", "words")
    return first_of_each(sample, ["key", "label"], TEXTS_READ)


def _merge(samples: Iterable[pa.Table]) -> pa.Table:
    return reduce(lambda first, second: sample_uses(pa.concat_tables([first, second])), samples)


def _sorted(table: pa.Table, *columns: str) -> pa.Table:
    return table.sort_by([(name, "ascending") for name in columns])


def _read(engine: Engine, corpus: Corpus, analyzer: Analyzer, sample: pa.Table) -> list[Quoted]:
    stop_words = {word for words in analyzer.stop_words.values() for word in words}
    shared = engine.broadcast((sample["ordinal"].to_numpy(), sample["words"], stop_words))

    def read(batch: TextBatch) -> Iterator[Quoted]:
        ordinals, spelled, stop_words = shared.value
        rows = ordinals - batch.ordinals[0]
        places = ((rows >= 0) & (rows < len(batch.ordinals))).nonzero()[0]
        for row, members in group_rows(rows[places]):
            name, page = batch.metadata["id"][row].as_py(), Page(batch.texts[row].as_py(), stop_words)
            cleaned = None
            for place in places[members].tolist():
                words = spelled[place].as_py().split("\t")
                if not (quote := page.quote(words)):  # markup or an escape is in the way
                    cleaned = cleaned or Page(clean(batch.texts[row : row + 1], STEPS)[0].as_py(), stop_words)
                    quote = cleaned.quote(words)
                yield place, name, quote

    return [found for part in corpus.batches.map(lambda batch: list(read(batch))).collect() for found in part]
