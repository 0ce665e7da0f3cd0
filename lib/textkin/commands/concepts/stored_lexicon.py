"""What a `concepts` run keeps of its wordnet, so that `explain` needs nothing but the run."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
from scipy import sparse

from textkin.arrays import offsets_of
from textkin.lexicon.ksim import Ksim
from textkin.lexicon.taxonomy import Taxonomy
from textkin.runs.folder import Folder

_LISTS, _NUMBERS = ("ancestors", "steps"), ("depth", "density", "information")


@dataclass(frozen=True)
class StoredLexicon:
    terms: list[str]
    senses: sparse.csr_array  # terms x synsets
    synsets: pa.Table  # id, gloss
    ksim: Ksim

    def narrowed(self) -> StoredLexicon:
        """Without the synsets that these terms have no use for."""
        ksim, kept = self.ksim.narrowed(np.unique(self.senses.indices))
        return StoredLexicon(
            self.terms, self.senses[:, kept], self.synsets.select(["id", "gloss"]).take(kept), ksim
        )

    def write(self, write: Callable[[str, Any], None]) -> None:
        tree, senses, as_lists = self.ksim.taxonomy, self.senses, pa.LargeListArray.from_arrays
        synsets = {name: self.synsets[name] for name in self.synsets.column_names}
        synsets |= {name: as_lists(tree.offsets, getattr(tree, name)) for name in _LISTS}
        synsets |= {name: getattr(tree, name) for name in _NUMBERS}
        of_terms = as_lists(senses.indptr.astype(int), senses.indices.astype(np.int32))
        constants = {"mean_distance": self.ksim.mean_distance, "weights": self.ksim.weights.tolist()}
        write("model/synsets.parquet", pa.table(synsets))
        write("model/terms.parquet", pa.table({"id": self.terms, "synsets": of_terms}))
        write("model/ksim.json", constants)

    @classmethod
    def read(cls, folder: Folder) -> Self:
        def ragged(column: pa.ChunkedArray) -> tuple[Any, Any]:
            lists = column.combine_chunks()
            return np.array(lists.flatten()), offsets_of(lists.value_lengths().to_numpy())

        synsets, terms = folder.table("model/synsets.parquet"), folder.table("model/terms.parquet")
        (ancestors, offsets), (steps, _) = (ragged(synsets[name]) for name in _LISTS)
        tree = Taxonomy(offsets, ancestors, steps, *(np.array(synsets[name].to_numpy()) for name in _NUMBERS))
        numbers, starts = ragged(terms["synsets"])
        senses = sparse.csr_array((np.ones(len(numbers)), numbers, starts), shape=(len(terms), len(synsets)))
        constants = folder.json("model/ksim.json")
        ksim = Ksim(tree, constants["mean_distance"], np.array(constants["weights"]))
        return cls(terms["id"].to_pylist(), senses, synsets.select(["id", "gloss"]), ksim)
