"""A session of textkin's own on a Spark Connect server, so that the caller's stays as it was."""

import re
import uuid
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import grpc
from pyspark.errors import PySparkException
from pyspark.sql.connect.client import DefaultChannelBuilder
from pyspark.sql.connect.client.retries import DefaultPolicy
from pyspark.sql.connect.dataframe import DataFrame
from pyspark.sql.connect.session import SparkSession

from textkin.engine.spark_errors import first_line, query_errors
from textkin.errors import InputError

_SETTINGS = {
    # A union must keep its datasets' partitions apart, and in order.
    "spark.sql.unionOutputPartitioning": "false",
    # Or the rows of a query with a join would stay in 200 partitions, however few they are.
    "spark.sql.optimizer.canChangeCachedPlanOutputPartitioning": "true",
    # It would keep uploaded data in the server's memory.
    "spark.connect.session.planCache.enabled": "false",
    # The paths that a query reads are found in its plan's text.
    "spark.sql.maxMetadataStringLength": str(2**30),
}
# PySpark otherwise tries for ten minutes.
_BRIEF_RETRIES = DefaultPolicy(max_retries=3)


class Workspace:
    """A clone of the caller's session. Its settings, views and artifacts never reach that one."""

    def __init__(self, address: str | None, frames: Sequence[Any]) -> None:
        with ExitStack() as cleanups:
            self.caller: Any = frames[0].sparkSession if frames else _open(address or "", cleanups)
            catalog = (
                self.caller.catalog.currentCatalog()
            )  # a first call also opens the session on the server
            self._views = {id(frame): f"textkin_input_{uuid.uuid4().hex}" for frame in frames}
            with ExitStack() as views, query_errors("Cannot read the DataFrame"):
                # A clone inherits views, but not the checkpoints and ML models that a plan may refer to.
                for frame in {id(frame): frame for frame in map(self._own, frames)}.values():
                    # Filtered, since dropping a view of the DataFrame itself would drop its cache too.
                    frame.where("true").createTempView(self._views[id(frame)])
                    views.callback(self.caller.catalog.dropTempView, self._views[id(frame)])
                self.session: Any = _clone(self.caller)
                cleanups.callback(_release, self.session)
                self.session.catalog.currentDatabase()  # the views are copied on the catalogue's first use
            for key, value in _SETTINGS.items():
                self.session.conf.set(key, value)
            if catalog != self.session.catalog.currentCatalog():
                self.session.catalog.setCurrentCatalog(catalog)
                self.session.catalog.setCurrentDatabase(self.caller.catalog.currentDatabase())
            self.close = cleanups.pop_all().close

    def adopt(self, frame: Any) -> Any:
        """The caller's DataFrame, as one of this session."""
        if view := self._views.get(id(frame)):
            return self.session.table(view)
        return DataFrame(self._own(frame)._plan, self.session)

    @contextmanager
    def activated(self) -> Iterator[None]:
        """For calls whose result PySpark ties to the thread's active session, and not to their own."""
        thread = SparkSession._active_session
        before, thread.session = getattr(thread, "session", None), self.session
        try:
            yield
        finally:
            thread.session = before

    def give_up_soon(self) -> None:
        """For cleaning up, which must not wait for a server that is gone."""
        self.session.client.set_retry_policies([_BRIEF_RETRIES])

    def _own(self, frame: Any) -> Any:
        if not isinstance(frame, DataFrame) or frame.sparkSession.session_id != self.caller.session_id:
            raise InputError("The DataFrame belongs to another Spark session than the job; use one for all.")
        return frame


def _open(address: str, cleanups: ExitStack) -> SparkSession:
    """The running session, if it is on that server."""
    active = SparkSession.getActiveSession()
    if active and not address.startswith("sc://"):  # as under `pyspark --remote local`
        return active
    try:
        channel = DefaultChannelBuilder(address)
    except ValueError:
        raise InputError("That is not a Spark Connect address; write it as sc://HOST:PORT.") from None
    if active and getattr(active.client._builder, "endpoint", None) == channel.endpoint:
        return active
    session = SparkSession(channel)  # not by the builder, which puts the whole process in Connect's mode
    cleanups.callback(session.client.close if channel.session_id else lambda: _release(session))
    try:
        with _brief_retries(session):
            session.conf.get("spark.sql.session.timeZone")
    except PySparkException as error:
        reason = re.search(r'details = "(.*)"', str(error))
        raise InputError(
            f"Cannot use the Spark Connect server at {channel.endpoint} "
            f"({reason[1] if reason else first_line(error)}); check the address, and that the server runs."
        ) from None
    return session


def _clone(session: SparkSession) -> SparkSession:
    try:
        return session.cloneSession()
    except grpc.RpcError as error:
        raise InputError(
            f"The Spark Connect server cannot clone the session ({error.details()}); use Spark 4.1 or later."
        ) from None


def _release(session: SparkSession) -> None:
    """Also cancels its jobs. `stop` would end a server that PySpark started for the caller."""
    with suppress(PySparkException), _brief_retries(session):
        session.client.release_session()
    session.client.close()


@contextmanager
def _brief_retries(session: SparkSession) -> Iterator[None]:
    usual = session.client.get_retry_policies()
    session.client.set_retry_policies([_BRIEF_RETRIES])
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", r"\[RETRIES_EXCEEDED")
            yield
    finally:
        session.client.set_retry_policies(usual)
