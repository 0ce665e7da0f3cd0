"""Putting the rows of any input on the engine."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Self

import pyarrow as pa

from textkin.engine.protocol import Dataset
from textkin.errors import InputError
from textkin.io.columns import Columns
from textkin.io.formats.records import Layout
from textkin.io.inputs import Documents, kind_of, splits_of
from textkin.io.rows import Rows
from textkin.io.splits import InputSplit, MemoryTable, numbered, with_small_files_joined
from textkin.io.tables import Reading
from textkin.options import Config
from textkin.stages.config import CorpusConfig, SimilarityConfig
from textkin.stages.context import Runtime

type Key = tuple[int, int]

NO_ROWS = "The input has no rows; check that it is the right file or folder."


@dataclass(frozen=True)
class Source:
    """Inputs, and how to read them."""

    inputs: Sequence[Documents]
    config: CorpusConfig
    columns: Columns
    may_be_unused: Collection[str] = ()  # options that are no mistake if these inputs have no use for them

    @classmethod
    def of(cls, inputs: Sequence[Documents], options: Config, may_be_unused: Collection[str] = ()) -> Self:
        return cls(inputs, CorpusConfig.of(options), named_columns(options), may_be_unused)

    @property
    def reading(self) -> Reading:
        config = self.config
        return Reading(self.columns, config.encoding, config.sheet, config.format, config.header)

    def with_columns(self, **changes: Any) -> Self:
        return replace(self, columns=replace(self.columns, **changes))

    def with_facets(self, facets: Sequence[tuple[str, str]]) -> Self:
        """These columns, each with the flag that names it, are kept too."""
        return self.with_columns(
            keep=(*self.columns.keep, *(name for name, _ in facets)), flags=tuple(facets)
        )

    def or_remembered(self, remembered: Columns) -> Self:
        return replace(self, columns=self.columns.or_remembered(remembered))


def named_columns(options: Config | Mapping[str, Any]) -> Columns:
    """Those that a command's options name, or a stored run's settings."""
    config, vector = CorpusConfig.of(options), SimilarityConfig.of(options).vector_column
    text, keep = tuple(config.text_column), tuple(config.keep)
    return Columns(text, config.id_column, config.label_column, vector, keep, needs_text=not vector)


def read_rows(
    runtime: Runtime, source: Source, admit: Callable[[Sequence[InputSplit], Reading], None] | None = None
) -> Dataset[Rows]:
    """`admit` may refuse files that will not fit in memory."""
    reading, where = source.reading, source.config.where
    tables = [item for item in source.inputs if kind_of(item) in ("catalogue", "spark")]
    if where and len(tables) < len(source.inputs):
        raise InputError(
            "--where filters table:NAME and Spark DataFrames only; filter other input beforehand."
        )
    datasets = [_read_table(runtime, table, where, reading) for table in tables]
    if splits := splits_of(source.inputs, reading.format):
        if admit:
            admit(splits, reading)
        in_tasks = all(
            not isinstance(split, MemoryTable) and runtime.tasks_reach(split.address) for split in splits
        )
        joined = list(with_small_files_joined(splits))
        datasets.append(runtime.read_each(joined, lambda split: split.read(reading), in_tasks))
    if not datasets:
        raise InputError(NO_ROWS)
    return reduce(lambda first, second: first.union(second), datasets)


def _read_table(runtime: Runtime, table: Documents, where: str | None, reading: Reading) -> Dataset[Rows]:
    name = table if isinstance(table, str) else "The DataFrame"
    source = table.removeprefix("table:") if isinstance(table, str) else table

    def read(part: tuple[Key, pa.Table]) -> Iterator[Rows]:
        (partition, number), rows = part
        ids = numbered(
            f"{name if name.startswith('table:') else 'frame'}:{partition}:{number}:", range(len(rows))
        )
        return (replace(batch, layouts=(layout,)) for batch in MemoryTable(rows, ids, name).read(reading))

    def choose(names: list[str]) -> list[str]:
        offered.extend(names)
        return reading.columns.to_read(names)

    offered: list[str] = []
    parts = runtime.engine.read_table(source, where, choose)
    layout = Layout(columns=tuple(offered))
    return parts.numbered().flat_map(read)
