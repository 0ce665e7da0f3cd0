"""Where Spark keeps a table's rows, and replacing a table without risking it.

PySpark says neither what a view or a DataFrame reads nor where a new table would go, so the JVM is asked.
"""

import re
import uuid
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from pyspark.errors import ParseException
from pyspark.sql import DataFrame, SparkSession

from textkin.errors import InputError

_EXPORTED = "textkin.export"  # a property of the tables that textkin makes


def locations_read_by(frame: DataFrame) -> list[str]:
    """Through any views, joins and subqueries."""
    plan = frame._jdf.queryExecution().analyzed()
    leaves = (leaf for each in (plan, *_items(plan.subqueriesAll())) for leaf in _items(each.collectLeaves()))
    return [location for leaf in leaves for location in _locations(frame.sparkSession, leaf)]


def location_of_new_table(session: SparkSession, name: str) -> list[str]:
    """Nothing where only another catalogue knows. A database that does not exist is an error."""
    if session.catalog.currentCatalog() != "spark_catalog":
        return []
    state, name = session._jsparkSession.sessionState(), re.sub(r"(?i)^spark_catalog\.(?=.*\.)", "", name)
    with suppress(ParseException):  # a name in three parts
        return [state.catalog().defaultTablePath(state.sqlParser().parseTableIdentifier(name)).toString()]
    return []


def _locations(session: SparkSession, leaf: Any) -> Iterator[str]:
    match leaf.getClass().getSimpleName():
        case "LogicalRelation":
            if leaf.relation().getClass().getSimpleName() == "HadoopFsRelation":
                roots = leaf.relation().location().rootPaths()
                yield from (path.toUri().toString() for path in _items(roots))
                # The pattern, if there was one.
                yield from _items(leaf.relation().options().get("path"))
            if leaf.catalogTable().isDefined():
                yield from _partition_locations(session, leaf.catalogTable().get())
        case "HiveTableRelation":
            yield leaf.tableMeta().location().toString()
            yield from _partition_locations(session, leaf.tableMeta())
        case "DataSourceV2Relation":
            # Such a table may have no files, so its full name stands for a location too.
            yield f"table://{quote(leaf.table().name().lower())}"
            properties = leaf.table().properties()
            yield from (properties[key] for key in ("location", "path") if key in properties)


def _partition_locations(session: SparkSession, table: Any) -> list[str]:
    """A partition may lie outside its table's folder."""
    if table.partitionColumnNames().isEmpty() or not table.tracksPartitionsInCatalog():
        return []
    catalog = session._jsparkSession.sessionState().catalog()
    # As one string, since each call to the JVM takes a round trip.
    partitions = catalog.listPartitions(table.identifier(), _scala_none(session)).mkString("\n")
    inside = f"{table.location().toString()}/"
    return [found for found in re.findall(r"Location: (.*)", partitions) if not found.startswith(inside)]


def _scala_none(session: Any) -> Any:
    return session._jvm.scala.Option.empty()


def _items(sequence: Any) -> Iterator[Any]:
    items = sequence.iterator()
    while items.hasNext():
        yield items.next()


def check_replaceable(session: SparkSession, name: str) -> None:
    """Only a table such as textkin makes can be made again as it was."""
    if session.catalog.getTable(name).tableType in ("VIEW", "TEMPORARY"):
        kind = "a view"
    else:
        metadata = describe(session, name)
        is_usual = metadata.get("Provider", "").lower() in ("parquet", _default_format(session))
        if metadata.get("Type") != "MANAGED":
            kind = "an external table"
        elif any(key.startswith(("# Partition", "# Clustering", "Num Buckets")) for key in metadata):
            kind = "a partitioned or bucketed table"
        elif not is_usual and _EXPORTED not in _properties(session, name):
            kind = f"a table in the format {metadata.get('Provider')!r}"
        else:
            return
    raise InputError(
        f"table:{name} is {kind}, which an export would not leave as it is; "
        "export to a new table, and INSERT from that."
    )


def write_table(frame: DataFrame, name: str) -> None:
    """A replacement is written whole under another name. It inherits the comments and properties."""
    session = frame.sparkSession
    if not session.catalog.tableExists(name):
        return _create(frame, name, _default_format(session), {})
    check_replaceable(session, name)
    table, metadata = session.catalog.getTable(name), describe(session, name)
    for column in session.table(name).schema:
        if column.name in frame.columns and "comment" in column.metadata:
            frame = frame.withMetadata(column.name, {"comment": column.metadata["comment"]})
    properties = _properties(session, name)

    def full(short: str) -> str:
        return ".".join(map(quoted, filter(None, [table.catalog, *(table.namespace or ()), short])))

    def rename(short: str, to: str) -> None:
        session.sql(f"ALTER TABLE {full(short)} RENAME TO {quoted(to)}")

    new, old = (f"textkin_{role}_{uuid.uuid4().hex[:12]}" for role in ("new", "old"))
    try:
        _create(frame, full(new), metadata["Provider"], properties)
        if table.description:
            session.sql(f"COMMENT ON TABLE {full(new)} IS ?", [table.description])
        rename(table.name, old)
        rename(new, table.name)
    finally:
        if not session.catalog.tableExists(full(table.name)):
            rename(old, table.name)
        for leftover in (new, old):
            session.sql(f"DROP TABLE IF EXISTS {full(leftover)}")


def _create(frame: DataFrame, name: str, provider: str, properties: dict[str, str]) -> None:
    writer = frame.writeTo(name).using(provider)
    for key, value in (properties | {_EXPORTED: "true"}).items():
        writer = writer.tableProperty(key, value)
    writer.create()


def describe(session: SparkSession, name: str) -> dict[str, str]:
    """The headings and details that follow the columns."""
    rows = session.sql("DESCRIBE TABLE EXTENDED IDENTIFIER(?)", [name]).collect()
    return {row[0]: row[1] for row in rows[len(session.table(name).columns) :]}


def _properties(session: SparkSession, name: str) -> dict[str, str]:
    rows = session.sql("SHOW TBLPROPERTIES IDENTIFIER(?)", [name]).collect()
    return {row["key"]: row["value"] for row in rows}


def _default_format(session: SparkSession) -> str:
    return (session.conf.get("spark.sql.sources.default") or "parquet").lower()


def quoted(name: str) -> str:
    return f"`{name.replace('`', '``')}`"
