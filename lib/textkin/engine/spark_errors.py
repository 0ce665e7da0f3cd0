"""Spark's errors as textkin's. They are known by their text, which is all that comes back from a task."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from py4j.protocol import Py4JJavaError
from pyspark.errors import AnalysisException, PySparkException

from textkin import errors
from textkin.errors import InputError, TextkinError

SPARK_ERRORS = (Py4JJavaError, PySparkException)

_OUT_OF_MEMORY = (
    "Spark ran out of memory; raise spark.driver.memory, spark.driver.maxResultSize or spark.executor.memory."
)
# SQL's class 22 is for wrong values: a cast that fails, an overflow, a division by zero.
_WRONG_VALUE = re.compile(r"\[[A-Z_.]+\] (.+?)(?:\. .*|\.)? ?SQLSTATE: 22")


@contextmanager
def task_errors() -> Iterator[None]:
    try:
        yield
    except SPARK_ERRORS as error:
        text = str(error)
        # The last, since a traceback begins with the errors that led to it.
        if raised := re.findall(r"textkin\.errors\.(\w+): (.*)", text):
            name, message = raised[-1]
            raise getattr(errors, name, TextkinError)(message) from None
        if re.search("OutOfMemoryError|maxResultSize", text):
            raise TextkinError(_OUT_OF_MEMORY) from error
        if "StatusCode.UNAVAILABLE" in text:
            raise TextkinError(
                "The Spark Connect server stopped answering; run again when it is back."
            ) from error
        if wrong := _WRONG_VALUE.search(text):
            raise InputError(
                f"Spark cannot compute the input's rows ({wrong[1]}); "
                "correct --where, or the query behind the view or DataFrame."
            ) from None
        raise


@contextmanager
def query_errors(failure: str) -> Iterator[None]:
    try:
        yield
    except AnalysisException as error:
        raise InputError(f"{failure}: {first_line(error)}") from None


def first_line(error: Exception) -> str:
    return str(getattr(error, "java_exception", error)).strip().splitlines()[0]
