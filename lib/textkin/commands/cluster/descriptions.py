"""The tables `clusters` and `themes`: what each topic is about, and which belong together."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pyarrow as pa
from scipy import sparse

from textkin.arrays import Floats, Ints, group_rows
from textkin.clustering import themes as grouping
from textkin.clustering.graphs import UNPLACED
from textkin.clustering.names import distinct_name
from textkin.clustering.profiles import cohesion, typical_documents
from textkin.commands.cluster.sample_texts import SampleTexts
from textkin.commands.cluster.wording import Wording
from textkin.runs.run import Run
from textkin.runs.writer import RunWriter


@dataclass(frozen=True)
class Naming:
    """What readers know from an earlier run, by id."""

    names: Mapping[int, str] = field(default_factory=dict)
    themes: Mapping[int, int] = field(default_factory=dict)  # of each topic
    theme_names: Mapping[int, str] = field(default_factory=dict)

    @classmethod
    def of(cls, run: Run) -> Self:
        def by_id(table: pa.Table, column: str) -> dict[int, Any]:
            return dict(zip(table.column(0).to_pylist(), table[column].to_pylist(), strict=True))

        clusters = run.table("clusters")
        if "themes" not in run.tables:
            return cls(by_id(clusters, "name"))
        return cls(by_id(clusters, "name"), by_id(clusters, "theme"), by_id(run.table("themes"), "name"))


@dataclass(frozen=True)
class Describer:
    """`members` is always topics x the sample's documents."""

    texts: SampleTexts
    ids: pa.Array  # of the sample's documents
    graph: sparse.csr_array

    def topics(
        self,
        members: sparse.csr_array,
        cluster_ids: Ints,
        users_names: Mapping[int, str],
        earlier_names: Mapping[int, str],
        taken: Collection[str] = (),
    ) -> pa.Table:
        """cluster, name, keywords, examples and cohesion."""
        wording, numbers = Wording.of(self.texts, members), cluster_ids.tolist()
        names = wording.names(numbers, earlier_names, taken, users_names)
        examples = pa.array(typical_documents(self.graph, members), pa.list_(pa.int32()))
        return pa.table(
            {
                "cluster": cluster_ids.astype(np.int32),
                "name": pa.array(names, pa.string()),
                "keywords": pa.array(wording.keywords, pa.list_(pa.string())),
                "examples": pa.ListArray.from_arrays(examples.offsets, self.ids.take(examples.flatten())),
                "cohesion": cohesion(self.graph, members).astype(np.float64),
            }
        )

    def profiles(self, members: sparse.csr_array) -> sparse.csr_array:
        return grouping.topic_profiles(self.texts.sum_vectors(members), members, self.graph)


def _find_themes(
    cluster_ids: Ints, sizes: Ints, earlier: Mapping[int, int], profiles: Callable[[], sparse.csr_array]
) -> Ints:
    """Each topic's theme, as it was `earlier` while those still suit. One that is its own has its id."""
    themes = np.array([earlier.get(cluster, UNPLACED) for cluster in cluster_ids.tolist()])
    if len(cluster_ids) < grouping.FEWEST_GROUPED:
        return cluster_ids
    if not grouping.are_continued(themes):
        return grouping.group_topics(profiles(), sizes)
    return grouping.join_nearest(profiles(), themes) if UNPLACED in themes else themes


def write_topics(
    run: RunWriter,
    topics: pa.Table,
    sizes: Ints,
    rises: Floats | None,
    earlier: Naming,
    profiles: Callable[[], sparse.csr_array],
) -> None:
    """Everything is in the order of the topics' ids. `profiles` is called only if a topic needs a theme."""
    themes = _find_themes(topics["cluster"].to_numpy(), sizes, earlier.themes, profiles)
    clusters = topics.add_column(2, "size", pa.array(sizes, pa.int64()))
    clusters = clusters.append_column("theme", pa.array(themes, pa.int32()))
    run.write(
        "clusters.parquet", clusters if rises is None else clusters.append_column("rise", pa.array(rises))
    )

    names, taken, rows = topics["name"].to_pylist(), set[str](), []
    for theme, places in group_rows(themes):
        largest_first = [names[place] for place in places[np.argsort(-sizes[places], kind="stable")]]
        name = distinct_name(grouping.name_theme(largest_first, earlier.theme_names.get(theme)), theme, taken)
        rows.append({"theme": theme, "name": name, "size": int(sizes[places].sum())})
    schema = pa.schema({"theme": pa.int32(), "name": pa.string(), "size": pa.int64()})
    run.write("themes.parquet", pa.Table.from_pylist(rows, schema))
    run.counts["themes"] = len(rows)
