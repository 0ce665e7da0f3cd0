"""Starting Spark, and finding out what its executors have."""

import os
import shutil
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

import psutil
from pyspark import SparkConf, SparkContext
from pyspark.errors import PySparkRuntimeError

from textkin.errors import InputError

# The JVM mostly moves bytes, so its optimising compiler pays only for code 100 times as hot as usual.
_LATE_JIT = (
    "-XX:Tier4InvocationThreshold=500000 -XX:Tier4MinInvocationThreshold=60000 "
    "-XX:Tier4CompileThreshold=1500000 -XX:Tier4BackEdgeThreshold=4000000"
)


def find_java() -> str | None:
    """Where Spark looks for it: in JAVA_HOME if that is set, and otherwise on PATH."""
    home = os.environ.get("JAVA_HOME")
    return shutil.which("java", path=os.path.join(home, "bin") if home else None)


@contextmanager
def interruptible() -> Iterator[None]:
    """py4j can fail while it handles Ctrl-C, and then raises its own error in place of the interrupt."""
    try:
        yield
    except Exception as error:
        earlier: BaseException | None = error
        while earlier and not isinstance(earlier, KeyboardInterrupt):
            earlier = earlier.__context__
        if earlier:
            raise earlier from None
        raise


@interruptible()
def open_context(master: str | None, name: str, memory: int | None) -> tuple[SparkContext, bool]:
    """The Spark context, and whether it was started here."""
    if running := SparkContext._active_spark_context:
        return running, False
    if not find_java():
        raise InputError(
            "Spark needs Java 17 or later, and none was found; install it and set JAVA_HOME, "
            "or leave out --master to run without Spark."
        )
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    if (master or "").startswith("local"):
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")  # the network has no business with a local job
        memory = memory or max(2**30, psutil.virtual_memory().total // 4)
    heap = f"--driver-memory {memory >> 20}m" if memory else ""
    os.environ.setdefault("PYSPARK_SUBMIT_ARGS", f"{heap} --driver-java-options '{_LATE_JIT}' pyspark-shell")
    try:
        SparkContext._ensure_initialized()
    except PySparkRuntimeError:
        raise InputError("Spark did not start; check that `java -version` shows 17 or later.") from None
    # Every call to the JVM goes through this method.
    client = SparkContext._gateway._gateway_client  # type: ignore[union-attr]
    client.send_command = interruptible()(partial(type(client).send_command, client))
    conf = SparkConf()  # only now does it hold what spark-submit was given
    if master:
        conf.setMaster(master).setAppName(name)
    if (conf.get("spark.master") or "").startswith("local"):
        conf.setIfMissing("spark.driver.host", "127.0.0.1").setIfMissing("spark.ui.enabled", "false")
        for data in ("rdd", "shuffle", "broadcast"):  # which stay in the system's file cache
            conf.setIfMissing(f"spark.{data}.compress", "false")
    conf.setIfMissing("spark.buffer.size", str(2**20))  # batches are megabytes
    conf.setIfMissing("spark.log.level", "WARN")
    conf.setIfMissing("spark.driver.maxResultSize", "0")  # what is collected is bounded by textkin's options
    conf.setIfMissing("spark.sql.catalogImplementation", "hive")  # started only if a table is named
    conf.set("spark.ui.showConsoleProgress", "false")
    on_interrupt = signal.getsignal(signal.SIGINT)
    try:
        context = SparkContext(conf=conf)
    except Exception as error:
        if "Could not parse Master URL" in str(error):
            raise InputError(f"--master {master} is not a Spark address; try 'local[*]'.") from None
        raise
    # Spark's own handler calls the JVM, which fails if it interrupts another call. Closing cancels the jobs.
    if on_interrupt is not None and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, on_interrupt)
    return context, True


@contextmanager
def submitted_application() -> Iterator[None]:
    """In cluster mode, holds a context open whether or not the job needs one.

    YARN fails an application that has not started one within 100 seconds, or that ends without one.
    """
    with interruptible():
        SparkContext._ensure_initialized()
        conf = SparkConf()
        # On Kubernetes, the driver's pod submits the job again, in client mode.
        in_cluster = conf.get("spark.submit.deployMode") == "cluster" or conf.contains(
            "spark.kubernetes.submitInDriver"
        )
    with ExitStack() as held:
        if in_cluster:
            context, started = open_context(None, "textkin", None)
            if started:
                held.callback(interruptible()(context.stop))
        yield
