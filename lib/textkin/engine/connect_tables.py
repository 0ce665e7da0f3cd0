"""Where a Spark Connect server keeps a table's rows. With no JVM to ask, the text of plans tells."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from google.protobuf.message import Message
from pyspark.sql import SparkSession
from pyspark.sql.connect import proto

from textkin.engine.spark_tables import describe, quoted

_NAME_PART = re.compile(r"`((?:[^`]|``)*)`|([^.`\s]+)")
# The analyzed plan gives each table its full name as an alias, within views and subqueries too.
_TABLE = re.compile(r"SubqueryAlias (\S.*\..*)")
_SCANNED = re.compile(r"Location: \w+(?: |\(\d+ paths\))\[(.*?)\](?:, \w+: |$)", re.MULTILINE)


def locations_read_by(frame: Any) -> list[str]:
    """Through any views, joins and subqueries."""
    session = frame.sparkSession
    # One form lists all of a scan's paths, but shortens them behind a cache. The other has the first whole.
    plans = "\n".join(frame._explain_string(mode=mode) for mode in ("extended", "formatted"))
    names = [name for name in set(_TABLE.findall(plans)) if session.catalog.tableExists(name)]
    listed = (path for paths in _SCANNED.findall(plans) for path in re.split(r", (?=\w+:/|\.\.\.)", paths))
    paths = {*listed, *(describe(session, name).get("Location", "") for name in names)}
    roots = {_as_uri(path) for path in paths if ":/" in path}
    # A partition may lie outside its table's folder.
    folders = {posixpath.dirname(file) for file in frame.inputFiles()} if names else set()
    inside = tuple(f"{root}/" for root in roots)
    outside = {
        folder for folder in folders if not f"{re.sub('^file:///', 'file:/', folder)}/".startswith(inside)
    }
    # A table may have no files, so its full name stands for a location too.
    return [*roots, *outside, *(f"table://{quote(name.lower())}" for name in names)]


def paths_named_by(frame: Any) -> list[str]:
    """The paths and patterns as they were given to `spark.read`."""
    return list(_paths_in(frame._plan.plan(frame.sparkSession.client)))


def location_of_new_table(session: SparkSession, name: str) -> list[str]:
    """Nothing where only another catalogue knows. A database that does not exist is an error."""
    *outer, table = (plain or inside.replace("``", "`") for inside, plain in _NAME_PART.findall(name.lower()))
    outer = outer[1:] if outer[:1] == ["spark_catalog"] else outer
    if session.catalog.currentCatalog() != "spark_catalog" or len(outer) > 1:
        return []
    database = session.catalog.getDatabase(quoted(outer[0] if outer else session.catalog.currentDatabase()))
    return [_as_uri(f"{database.locationUri.rstrip('/')}/{table}")]


def _paths_in(message: Message) -> Iterator[str]:
    if isinstance(message, proto.Read.DataSource):
        yield from message.paths
        yield from (value for key, value in message.options.items() if key.lower() == "path")
    for field, value in message.ListFields():
        for child in value if field.is_repeated else [value]:
            if isinstance(child, Message):
                yield from _paths_in(child)


def _as_uri(path: str) -> str:
    return quote(path, safe=":/@=")
