"""The columns of `--by` and `--date-column`: which value or period each document has."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from typing import NamedTuple, TypedDict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textkin.arrays import MIXER, Ints
from textkin.commands.cluster.options import ClusterOptions
from textkin.engine.protocol import Dataset
from textkin.engine.sums import sum_arrays, sum_by_key
from textkin.errors import InputError
from textkin.io.categories import MOST_VALUES, Categories
from textkin.io.columns import listed
from textkin.io.dates import cut_times, find_order, read_days
from textkin.io.formats.cells import as_text
from textkin.io.formats.records import column_key
from textkin.io.label_cells import as_lists
from textkin.io.rows import trimmed
from textkin.metrics.periods import Periods, are_strays
from textkin.reporting.layout import counted
from textkin.runs.writer import fingerprint
from textkin.stages.context import Context
from textkin.stages.read.corpus import Corpus
from textkin.stages.read.sorting import KEPT
from textkin.text.hashing import hash_words

# The driver sees at most this many of a column's values, the commonest, to decide how to read it.
_SEEN_VALUES = 20_000


class Facet(TypedDict):
    """As facets.json has it."""

    column: str
    unit: str | None  # of time, if the values are periods
    values: list[str | None]
    documents: list[int]  # that have each


class Facets(NamedTuple):
    facets: list[Facet]
    # id and code. Codes number the facets' values, from one facet on into the next.
    codes: Dataset[pa.Table]
    key: str


@dataclass(frozen=True)
class _Coding:
    unit: str | None
    values: list[str | None]
    cells: Dataset[pa.Table]  # id and value
    places: Callable[[pa.Array], Ints]  # of some of those among the values


def read_facets(context: Context, corpus: Corpus, options: ClusterOptions) -> Facets | None:
    if not options.facet_columns:
        return None
    with context.stage("columns"):
        kept = corpus.kept.map(lambda table: table.column_names[1:]).collect()[0]
        spelled = {name: _find(name, flag, kept) for name, flag in options.facet_columns}
        codings = {
            (name, False): _categories(context, corpus, name)
            for name in dict.fromkeys(map(spelled.__getitem__, options.by))
        }
        if options.date_column:
            codings[spelled[options.date_column], True] = _periods(
                context, corpus, spelled[options.date_column], options
            )
        firsts = np.cumsum([0, *(len(coding.values) for coding in codings.values())]).tolist()
        coded = (
            coding.cells.map(partial(_encode, coding.places, first))
            for coding, first in zip(codings.values(), firsts, strict=False)
        )
        codes = reduce(lambda first, second: first.union(second), coded).persist()
        totals = sum_arrays(codes.map(partial(_tally, firsts[-1])))
    facets = [
        Facet(column=name, unit=coding.unit, values=coding.values, documents=totals[first:end].tolist())
        for ((name, _), coding), first, end in zip(codings.items(), firsts, firsts[1:], strict=False)
    ]
    for facet in facets:
        if not facet["unit"] and (others := facet["documents"][-2]):
            context.run.notes.append(
                f"The column {facet['column']!r} has over {MOST_VALUES} values, so the rarest, "
                f"which {counted(others, 'document')} have, count as one."
            )
    return Facets(facets, codes, fingerprint(facets, int(totals[-1])))


def _find(name: str, flag: str, kept: list[str]) -> str:
    """As the input spells it. Reading finds a missing column, except under `--keep all`."""
    names = [each.removeprefix(KEPT) for each in kept]
    if found := [each for each in names if each == name] or [
        each for each in names if column_key(each) == column_key(name)
    ]:
        return found[0]
    raise InputError(f"The input has no column {name!r}; give {flag} one of: {listed(names)}.")


def _cells(name: str, table: pa.Table) -> pa.Table:
    """id and value, as text. A list gives a row for each of its values."""
    ids, column = table["id"], table[KEPT + name]
    if (lists := as_lists(column)) is not None:
        lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
        # An empty list is an empty cell.
        rows = np.append(np.repeat(np.arange(len(ids)), lengths), np.flatnonzero(lengths == 0))
        items = lists.flatten()
        ids, column = ids.take(rows), pa.chunked_array([items, pa.nulls(len(rows) - len(items), items.type)])
    try:
        values = trimmed(as_text(column).combine_chunks())
    except pa.ArrowException:
        raise InputError(
            f"The column {name!r} holds {column.type}, not values to count by; name another."
        ) from None
    return pa.table({"id": ids, "value": values.cast(pa.large_string())})


def _counts(context: Context, values: Dataset[pa.Array]) -> Dataset[pa.Table]:
    """value and documents, for each distinct value."""

    def count(cells: pa.Array) -> pa.Table:
        return pa.table(pc.value_counts(cells.drop_null()).flatten(), ["value", "documents"])

    return sum_by_key(values.map(count), ["value"], context.engine.workers)


def _commonest(context: Context, values: Dataset[pa.Array]) -> dict[str, int]:
    def leading(table: pa.Table) -> pa.Table:
        # Ties go by a hash, so that values which are each there once give a fair sample.
        order = np.lexsort((hash_words(table["value"].combine_chunks()), -table["documents"].to_numpy()))
        return table.take(order[:_SEEN_VALUES])

    table = leading(pa.concat_tables(_counts(context, values).map(leading).collect()))
    return dict(zip(table["value"].to_pylist(), table["documents"].to_pylist(), strict=True))


def _values(table: pa.Table) -> pa.Array:
    return table["value"].combine_chunks()


def _categories(context: Context, corpus: Corpus, name: str) -> _Coding:
    cells = corpus.kept.map(partial(_cells, name))
    if not (commonest := _commonest(context, cells.map(_values))):
        raise InputError(f"The column {name!r} is empty in every row; give --by another.")
    categories = Categories.of(commonest)
    return _Coding(None, categories.names, cells, categories.places)


def _periods(context: Context, corpus: Corpus, name: str, options: ClusterOptions) -> _Coding:
    def cut(table: pa.Table) -> pa.Table:
        cells = _cells(name, table)
        days, hours = cut_times(_values(cells))
        return cells.append_column("day", days).append_column("hour", hours)

    parts = corpus.kept.map(cut).persist()
    days = _commonest(context, parts.map(lambda part: part["day"].combine_chunks()))
    order = find_order(days, name, options.date_order)

    def timed(part: pa.Table) -> pa.Table:
        times = pc.add(pc.multiply(read_days(part["day"].combine_chunks(), order), 24), part["hour"])
        return pa.table({"id": part["id"], "value": times, "written": part["value"]})

    cells = parts.map(timed).persist()
    counts = pa.concat_tables(_counts(context, cells.map(_values)).collect()).sort_by("value")
    times, documents = counts["value"].to_numpy(), counts["documents"].to_numpy()
    unread = cells.map(lambda part: part["written"].filter(part["value"].is_null()).drop_null())
    sizes, examples = zip(*unread.map(lambda part: (len(part), pc.min(part).as_py())).collect(), strict=True)
    example = min(filter(None, examples), default="")[:40]
    if sum(sizes) >= documents.sum():
        problem = (
            f"has mostly cells that are no dates, such as {example!r}" if example else "is empty in every row"
        )
        raise InputError(
            f"The column {name!r} {problem}; give --date-column one with dates such as 2027-01-05."
        )

    is_stray = are_strays(times, documents)
    stray = np.datetime64(int(times[is_stray.argmax()]) // 24, "D")
    omissions = {
        f"whose date cannot be read, such as {example!r}": sum(sizes),
        "with no date": len(corpus) - sum(sizes) - int(documents.sum()),
        f"dated far from the rest, such as {stray}": int(documents[is_stray].sum()),
    }
    if left_out := [f"{counted(count, 'document')} {why}" for why, count in omissions.items() if count > 0]:
        context.run.notes.append(f"The trends leave out {'; and '.join(left_out)}.")
    times, documents = times[~is_stray], documents[~is_stray]
    periods = Periods.covering(times, documents)
    is_usual = (pc.field("value") >= times[0]) & (pc.field("value") <= times[-1])
    return _Coding(
        periods.unit,
        [*periods.names],
        cells.map(lambda part: part.filter(is_usual)),
        lambda times: periods.places(times.to_numpy()),
    )


def _encode(places: Callable[[pa.Array], Ints], first: int, cells: pa.Table) -> pa.Table:
    table = pa.table({"id": cells["id"], "code": (first + places(_values(cells))).astype(np.int32)})
    return table.group_by(["id", "code"], use_threads=False).aggregate([])  # a list may repeat a value


def _tally(count: int, codes: pa.Table) -> Ints:
    """The documents that have each code, and after them a digest of who has which."""
    numbers = codes["code"].to_numpy().astype(np.uint64)
    digests = (hash_words(codes["id"].combine_chunks()) + numbers) * MIXER
    digest = ((digests ^ digests >> np.uint64(29)) * MIXER).sum()
    return np.append(np.bincount(numbers.astype(np.int64), minlength=count).astype(np.uint64), digest)
