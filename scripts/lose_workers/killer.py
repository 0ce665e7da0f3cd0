"""Decides, for each task that waits at the gate, whether its worker lives."""

import json
import threading
from collections import defaultdict
from collections.abc import Callable, Mapping
from socketserver import StreamRequestHandler, ThreadingTCPServer

from gate import TESTER
from nodes import HOSTS, Node

_SECONDS_FOR_A_DUPLICATE = 120


class Killer(ThreadingTCPServer):
    """Kills a worker at the first task of each stage, and at the first that writes a part of each table.

    A writer is first held until speculation has run its task on the other worker too.
    If `quick`, only the first writer is killed.
    """

    daemon_threads = True

    def __init__(self, nodes: Mapping[str, Node], being_written: Callable[[], set[str]], quick: bool) -> None:
        super().__init__((HOSTS["tester"], TESTER[1]), _Handler)
        self._nodes, self._being_written, self._quick = nodes, being_written, quick
        self._changed = threading.Condition()
        self._ran_on: defaultdict[str, set[str]] = defaultdict(set)
        self._stages: set[str] = set()
        self._tables: set[str] = set()
        self._holding = False
        self.duplicates = 0

    def judge(self, worker: str, stage: str | None, task: str) -> None:
        stage = (stage or "unnamed").removeprefix("textkin: ")
        life = self._nodes[worker].process
        with self._changed:
            self._ran_on[task].add(worker)
            self._changed.notify_all()
            if self._holding or life is not self._nodes[worker].process or (self._quick and self._tables):
                return
            if tables := self._being_written() - self._tables:
                self._tables |= tables
                self._holding = True
                twice = self._changed.wait_for(lambda: len(self._ran_on[task]) > 1, _SECONDS_FOR_A_DUPLICATE)
                self._holding = False
                self.duplicates += twice
                moment = f"{stage}, writing {', '.join(tables)}{' beside a duplicate' if twice else ''}"
            elif stage not in self._stages and not self._quick:
                moment = stage
            else:
                return
            self._stages.add(stage)
            self._nodes[worker].kill_and_restart()
            print(f"Killed {worker} in: {moment}")


class _Handler(StreamRequestHandler):
    server: Killer

    def handle(self) -> None:
        if line := self.rfile.readline():
            self.server.judge(**json.loads(line))
