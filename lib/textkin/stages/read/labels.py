"""The classes of a labelled corpus."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textkin.arrays import Ints
from textkin.engine.protocol import Dataset
from textkin.errors import InputError
from textkin.io.columns import listed
from textkin.io.label_cells import label_key
from textkin.runs.writer import RunWriter, storable
from textkin.stages.context import Runtime
from textkin.stages.read.corpus import Corpus
from textkin.stages.read.layouts import check_options, columns_of
from textkin.stages.read.rejects import label_pairs
from textkin.stages.read.rows import Source, read_rows

UNLABELLED = -1
_MOST_SPELLINGS = 1_000_000
_NAMED = 5


@dataclass(frozen=True)
class Labels:
    names: list[str]  # in order
    sizes: Ints
    spellings: pa.Array  # as the input has them
    codes_of_spellings: Ints

    @property
    def labelled(self) -> int:
        return int(self.sizes.sum())

    def codes(self, metadata: pa.Table) -> Ints:
        """For each document a place in `names`, or UNLABELLED."""
        places = pc.index_in(metadata["label"], self.spellings).fill_null(-1).to_numpy()
        return np.append(self.codes_of_spellings, UNLABELLED)[places]


def count_labels(labels: pa.Array | pa.ChunkedArray) -> Counter[str]:
    return Counter({row["values"]: row["counts"] for row in pc.value_counts(labels.drop_null()).to_pylist()})


def merge_spellings(counts: Mapping[str, int]) -> dict[str, str]:
    """Labels that differ only in case, width or spacing are one, under its commonest spelling."""
    commonest: dict[str, str] = {}
    spellings = sorted(counts, key=lambda spelling: (-counts[spelling], spelling))
    return {spelling: commonest.setdefault(label_key(spelling), spelling) for spelling in spellings}


def number_labels(run: RunWriter, corpus: Corpus, others: Iterable[str] = ()) -> Labels:
    """`others` are classes too, even if no document has them."""
    counts = Counter(dict.fromkeys(others, 0))
    for part in corpus.batches.map(lambda batch: count_labels(batch.metadata["label"])).stream():
        counts.update(part)
        if len(counts) > _MOST_SPELLINGS:
            raise InputError(f"There are over {_MOST_SPELLINGS:,} different labels; check --label-column.")
    name_of = merge_spellings(counts)
    if changes := sorted(f"{given!r} as {name!r}" for given, name in name_of.items() if given != name):
        run.notes.append(f"Read the label {some_of(changes)}.")
    names = pa.array(sorted(set(name_of.values())), pa.string())
    codes = pc.index_in(pa.array(name_of.values(), pa.string()), names).to_numpy()
    sizes = np.bincount(codes, [counts[spelling] for spelling in name_of]).astype(np.int64)
    return Labels(names.to_pylist(), sizes, pa.array(list(name_of), pa.string()), codes)


def read_labels(runtime: Runtime, source: Source) -> Dataset[pa.Table]:
    """The (id, label) rows of any input. An id may have several."""
    # Texts are not needed. Where they are there, they tell ids from keywords as they did for the run.
    optional = (*source.columns.optional, *source.columns.text)
    rows = read_rows(runtime, source.with_columns(vector=None, keep=(), optional=optional, needs_text=False))
    found = rows.map(lambda batch: (label_pairs(batch.metadata), batch.layouts)).persist()
    read = found.map(lambda part: (len(part[0]), part[1])).collect()
    layouts = [layout for _, each in read for layout in each]
    check_options(source, layouts)
    if not any(count for count, _ in read):
        raise InputError(
            f"{storable(source.inputs[0])} has no row with an id and a label; give --id-column and "
            f"--label-column two of: {listed(columns_of(layouts))}."
        )
    return found.map(lambda part: part[0])


def some_of(items: list[str]) -> str:
    return ", ".join(items[:_NAMED]) + (f" and {len(items) - _NAMED:,} more" if len(items) > _NAMED else "")
