"""PySpark's daemon, except that a task whose work is done waits for the tester before it reports to Spark.

That is the worst moment to lose a worker, and waiting lets the tester hit even the shortest stage.
"""

import json
import socket

from pyspark import TaskContext, daemon

TESTER = ("tester", 7000)

_set_context = TaskContext._setTaskContext


def _wait_at_the_end(context: TaskContext | None) -> None:
    if context is None and (task := TaskContext.get()):
        report = {
            "worker": socket.gethostname(),
            "stage": task.getLocalProperty("spark.job.description"),
            "task": f"{task.stageId()}.{task.partitionId()}",
        }
        with socket.create_connection(TESTER) as tester:
            tester.sendall(json.dumps(report).encode() + b"\n")
            tester.recv(1)
    _set_context(context)


if __name__ == "__main__":
    TaskContext._setTaskContext = _wait_at_the_end
    daemon.manager()
