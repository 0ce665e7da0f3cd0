"""What a `cluster` run takes from `--previous`, beyond cached stages: where to start."""

import pyarrow as pa
import pyarrow.compute as pc

from textkin.arrays import Ints
from textkin.clustering.graphs import UNPLACED
from textkin.pipelines.job import Job, storable
from textkin.settings.clustering import ClusterOptions
from textkin.settings.option import fields_of
from textkin.storage.run import Run


def predecessor(job: Job[ClusterOptions]) -> Run | None:
    """The previous run, if it made clusters by the same method."""
    previous = job.previous
    if not previous or previous.command != "cluster":
        return None
    return previous if previous.settings["method"] == job.settings["method"] else None


def earlier_labels(job: Job[ClusterOptions], ids: pa.Array) -> Ints | None:
    """Each document's previous cluster, if only the corpus has changed. Other settings get a fresh answer."""
    previous, settings = predecessor(job), storable(job.settings)
    telling = [name for name, field in fields_of(ClusterOptions).items() if field.option.affects_result]
    if not previous or any(previous.settings.get(name) != settings[name] for name in telling):
        return None
    old = previous.table("assignments")
    rows = pc.index_in(ids, old["id"].combine_chunks())
    return old["cluster"].take(rows).fill_null(UNPLACED).to_numpy()
