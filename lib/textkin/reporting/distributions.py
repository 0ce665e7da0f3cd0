"""How topics are spread over the values of a column, or over time, for tables and charts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textkin.arrays import Floats, Ints

# Smaller topics are in the run's tables, and in no chart.
MOST_CHARTED = 300
_EMPTY = "(empty)"
_COLUMN_WIDTH = 0.8


class Series(NamedTuple):
    """One row of a distribution, as columns in a box that is one unit high and one unit wide for each."""

    path: str  # in SVG's notation
    last_path: str
    peak: float
    peak_at: str
    last: float
    before: float  # its share of all the earlier periods


@dataclass(frozen=True)
class Distribution:
    name: str  # the column, or the unit of time
    values: list[str]
    totals: Ints  # the documents that have each value
    sizes: Ints  # a row for each group, and a column for each value

    @classmethod
    def of(
        cls,
        name: str,
        table: pa.Table,
        column: str,
        clusters: Sequence[int | None],
        listed: Sequence[str] = (),
    ) -> Self:
        """From rows of cluster, `column` and size. `clusters` are the ids of the groups, in their order.

        Its values are the table's, unless they are `listed`.
        """
        values = pa.array(listed) if listed else table[column].unique()
        columns, counts = pc.index_in(table[column], values).to_numpy(), table["size"].to_numpy()
        rows = pc.index_in(table["cluster"], pa.array(clusters, table["cluster"].type)).fill_null(
            len(clusters)
        )
        sizes = np.zeros((len(clusters) + 1, len(values)), np.int64)
        np.add.at(sizes, (rows.to_numpy(), columns), counts)
        return cls(name, values.fill_null(_EMPTY).to_pylist(), sizes.sum(axis=0), sizes[:-1])

    def joined(self, themes: Sequence[Sequence[int]]) -> Self:
        """With a row for each theme, from the places of its groups."""
        return replace(self, sizes=np.array([self.sizes[list(places)].sum(axis=0) for places in themes]))

    def commonest(self, count: int) -> Self:
        """With only this many of the values, in the same order."""
        kept = np.sort(np.argsort(-self.totals, kind="stable")[:count])
        values = [self.values[place] for place in kept]
        return replace(self, values=values, totals=self.totals[kept], sizes=self.sizes[:, kept])

    @cached_property
    def shares(self) -> Floats:
        return self.sizes / np.maximum(self.totals, 1)

    @cached_property
    def overall(self) -> Floats:
        return self.sizes.sum(axis=1) / max(int(self.totals.sum()), 1)

    @cached_property
    def residuals(self) -> Floats:
        """Pearson's: how far each cell is above what it would be if the value made no difference."""
        expected = np.outer(self.overall, self.totals)
        return (self.sizes - expected) / np.sqrt(np.maximum(expected, 1e-9))

    def by_contrast(self, first: int) -> tuple[list[int], list[int]]:
        """The rows that differ most between the values, and the rest; each by the value that it favours."""
        residuals = self.residuals[:MOST_CHARTED]
        ranked = np.argsort(-np.square(residuals).sum(axis=1), kind="stable").tolist()
        favoured = residuals.argmax(axis=1)

        def arranged(rows: list[int]) -> list[int]:
            return sorted(
                rows, key=lambda row: (favoured[row], self.overall[row] - self.shares[row, favoured[row]])
            )

        return arranged(ranked[:first]), arranged(ranked[first:])

    def leading(self, column: int, count: int) -> list[int]:
        """The rows that are most above their usual share in this column, the largest share first."""
        residuals = self.residuals[:, column]
        rows = [row for row in np.argsort(-residuals, kind="stable")[:count].tolist() if residuals[row] > 0]
        return sorted(rows, key=lambda row: -self.shares[row, column])

    def series(self, row: int) -> Series:
        shares = self.shares[row]
        before = self.sizes[row, :-1].sum() / max(int(self.totals[:-1].sum()), 1)
        return self._series(shares, before)

    def volume(self) -> Series:
        """Of the number of documents."""
        return self._series(self.totals.astype(float), 0)

    def _series(self, heights: Floats, before: float) -> Series:
        peak = int(heights.argmax())
        columns = [
            f"M{at + (1 - _COLUMN_WIDTH) / 2:g} 1v-{height / heights[peak]:.2g}h{_COLUMN_WIDTH}V1z"
            if height
            else ""
            for at, height in enumerate(heights)
        ]
        return Series(
            "".join(columns[:-1]),
            columns[-1],
            float(heights[peak]),
            self.values[peak],
            float(heights[-1]),
            float(before),
        )

    def to_json(self) -> dict[str, Any]:
        sizes = self.sizes[:MOST_CHARTED].tolist()
        return {"name": self.name, "values": self.values, "totals": self.totals.tolist(), "sizes": sizes}
