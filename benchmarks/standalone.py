"""A Spark standalone cluster of one-core workers with 2 GB each, for the sections that need one."""

import os
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

import textkin
from benchmarks import harness

SAMPLING_SECONDS = 0.5


@dataclass(frozen=True)
class Submission:
    usage: harness.Usage  # its memory is the driver's: the JVM and Python
    run: textkin.Run
    task_gigabytes: list[float]  # the largest Python worker, sampled through the job


@dataclass(frozen=True)
class Cluster:
    address: str
    workers: list[psutil.Process]

    def submit(self, command: str, *arguments: object, output: Path, cores: int = 2) -> Submission:
        """With a 4 GB driver. Local files go through the driver, as if the executors had other disks."""
        spark = ["--properties-file", "conf/standalone.properties", "--master", self.address]
        spark += ["--conf", f"spark.pyspark.python={sys.executable}", "--total-executor-cores", cores]
        finished = threading.Event()
        with ThreadPoolExecutor(1) as watcher:
            samples = watcher.submit(self._watch_tasks, finished)
            try:
                usage = harness.time_command(
                    "spark-submit", *spark, f"jobs/{command}.py", *arguments, "--output", output
                )
            finally:
                finished.set()
        return Submission(usage, textkin.Run(output), samples.result())

    def _watch_tasks(self, finished: threading.Event) -> list[float]:
        samples = []
        while not finished.wait(SAMPLING_SECONDS):
            with suppress(psutil.NoSuchProcess):
                family = [child for worker in self.workers for child in worker.children(recursive=True)]
                sizes = [process.memory_info().rss for process in family if "python" in process.name()]
                samples.append(max(sizes, default=0) / 1e9)
        return samples


@contextmanager
def start_cluster() -> Iterator[Cluster]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with TemporaryDirectory() as folder:
        script = harness.ROOT / "scripts" / "cluster"
        environment = {**os.environ, "CLUSTER_DIR": folder, "CLUSTER_PORT": str(port)}
        address = subprocess.check_output([script, "start"], env=environment, text=True).strip()
        try:
            ids = (int(file.read_text()) for file in Path(folder).glob("worker-*.pid"))
            workers = list(map(psutil.Process, ids))
            # Or a lone worker's JVM would use the other's core. Executors inherit this.
            for worker, core in zip(workers, cycle(os.sched_getaffinity(0))):
                for thread in worker.threads():
                    os.sched_setaffinity(thread.id, {core})
            yield Cluster(address, workers)
        finally:
            subprocess.run([script, "stop"], env=environment, check=True)
