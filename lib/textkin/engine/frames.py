"""Spark DataFrames to and from Arrow tables, in the tasks of a classic session or a Spark Connect one.

A *packed* DataFrame has a row for each Python object, pickled in the column `batch`. The JVM only moves it.
"""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa
from pyspark import cloudpickle
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import (
    _check_arrow_table_timestamps_localize,
    from_arrow_schema,
    to_arrow_schema,
)
from pyspark.sql.types import StructType

PACKED = StructType().add("batch", "binary")
GROUPED = StructType().add("batch", "binary").add("group", "integer")


def lazy_frame[Item](
    session: SparkSession, items: Sequence[Item], read: Callable[[Item], pa.Table], schema: pa.Schema
) -> DataFrame:
    """The rows that its tasks `read` from each item, in order. It needs only the session to stay open."""
    # As rows and not in the function, so that a task is sent only its own items.
    cells = pa.chunked_array([[pack(item)] for item in items], pa.binary())
    return unpack_rows(session.createDataFrame(pa.table({"batch": cells}), PACKED), schema, read)


def pack(batch: object) -> bytes:
    return cloudpickle.dumps(batch, pickle.HIGHEST_PROTOCOL)


def unpack(packed: Iterable[pa.RecordBatch]) -> Iterator[Any]:
    return (pickle.loads(cell.as_buffer()) for rows in packed for cell in rows["batch"])


def pack_rows(frame: DataFrame) -> DataFrame:
    """Packs a DataFrame's rows as Arrow tables."""
    names = frame.columns

    def pack_each(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            yield pa.record_batch({"batch": [pack(pa.Table.from_batches([batch]).rename_columns(names))]})

    # By number, since mapInArrow reads a dot in a name as a field of a struct.
    return frame.toDF(*map(str, range(len(names)))).mapInArrow(pack_each, PACKED)


def unpack_rows(
    packed: DataFrame, schema: pa.Schema, read: Callable[[Any], pa.Table] = lambda table: table
) -> DataFrame:
    """The rows of packed Arrow tables, with the types that `createDataFrame` would give them."""
    conf = packed.sparkSession.conf
    zone = conf.get("spark.sql.session.timeZone")
    columns = from_arrow_schema(schema, conf.get("spark.sql.timestampType") == "TIMESTAMP_NTZ")
    is_large = conf.get("spark.sql.execution.arrow.useLargeVarTypes") == "true"
    sent = to_arrow_schema(columns, timezone="UTC", prefers_large_types=is_large)

    def unpack_each(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for item in unpack(batches):
            table = _check_arrow_table_timestamps_localize(read(item), columns, True, zone)
            yield from table.cast(sent).to_batches()

    return packed.mapInArrow(unpack_each, columns)
