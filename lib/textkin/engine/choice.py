"""Which Spark a job runs on, decided without importing PySpark."""

import os
import re
from collections.abc import Sequence
from typing import Any

from textkin.engine.protocol import Engine
from textkin.errors import InputError

# Any other parameter of an address is a token, or a header that may hold one.
_SECRET = re.compile(r";(?!(?:use_ssl|user_id|user_agent|grpc_\w+)=|$)")


def is_connect(spark_object: Any) -> bool:
    """Whether a DataFrame or a session is Spark Connect's."""
    return any(kind.__module__.startswith("pyspark.sql.connect.") for kind in type(spark_object).__mro__)


def asks_for_spark(master: str | None) -> bool:
    if master and master.startswith("sc://") and _SECRET.search(master):
        raise InputError(
            "--master is stored with the run, so put an address with a token in SPARK_REMOTE instead."
        )
    return bool(master or os.environ.get("SPARK_REMOTE")) or "PYSPARK_GATEWAY_PORT" in os.environ


def start_spark(master: str | None, dataframes: Sequence[Any], name: str, memory: int | None) -> Engine:
    """DataFrames are processed where they are, whatever the master."""
    address = master or os.environ.get("SPARK_REMOTE")
    if is_connect(dataframes[0]) if dataframes else address and (not master or master.startswith("sc://")):
        from textkin.engine.connect import ConnectEngine

        return ConnectEngine(address, dataframes)
    if not dataframes and master and {"SPARK_REMOTE", "SPARK_CONNECT_MODE_ENABLED"} & os.environ.keys():
        raise InputError(
            f"PySpark cannot start --master {master} beside SPARK_REMOTE or a Spark Connect session; "
            "drop one of them."
        )
    from textkin.engine.spark import SparkEngine

    return SparkEngine(master, name, memory)
