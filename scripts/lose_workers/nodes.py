"""Machines that share nothing but a network, made of Linux namespaces.

A node sees the system's programs without Python, Java and Spark, all read-only, and may write only in /task.
Its programs run as a user who has no home folder. The network has no way out.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import psutil
import pyspark

from textkin.engine.spark_session import find_java

TOOLS = Path(sys.prefix, "tools")
HOSTS = {
    name: f"10.77.0.{number}"
    for number, name in enumerate(("tester", "store", "master", "driver", "worker-1", "worker-2"), 1)
}
MASTER = "spark://master:7077"
# The store exists only inside this network, so its keys are no secret.
AWS = {
    "AWS_ACCESS_KEY_ID": "textkin",
    "AWS_SECRET_ACCESS_KEY": "textkin",
    "AWS_EC2_METADATA_DISABLED": "true",
}
STORE_QUERY = f"scheme=http&region=us-east-1&endpoint_override={HOSTS['store']}:8333"
NOBODY = 65534
# In memory, and seen only by the tester.
SCRATCH = Path("/run")

_ISOLATE = ("unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc")
_SYSTEM = ("/usr", "/etc", "/bin", "/sbin", "/lib", "/lib64", "/sys")
_START_SECONDS = 180
_GIGABYTES = 12


def find_obstacle() -> str | None:
    """Why no nodes can be made here. Fetches the programs that they need."""
    if sys.platform != "linux" or os.geteuid() != 0:
        return "namespaces need root, on Linux"
    if psutil.virtual_memory().available < _GIGABYTES * 10**9:
        return f"the nodes need {_GIGABYTES} GB of free memory"
    if not find_java():
        return "Spark needs Java 17 or later"
    if not all(map(shutil.which, ("ip", "unshare", "nsenter", "setpriv"))):
        return "namespaces need iproute2 and util-linux"
    links = "ip link add type veth && ip link add type bridge"
    if (probe := subprocess.run([*_ISOLATE, "sh", "-c", links], capture_output=True, text=True)).returncode:
        return f"namespaces are not allowed here ({probe.stderr.strip()})"
    if not all((TOOLS / "bin" / name).exists() for name in ("weed", "bwrap")):
        if not (conda := next(filter(shutil.which, ("micromamba", "mamba", "conda")), None)):
            return "seaweedfs and bubblewrap come from conda-forge, which needs micromamba or conda"
        channel = ("--override-channels", "-c", "conda-forge")
        subprocess.run([conda, "create", "-qy", "-p", TOOLS, *channel, "seaweedfs", "bubblewrap"], check=True)
    return None


def run_isolated(*command: str | Path) -> int:
    """Runs a command in an empty network. All that it starts or mounts ends with it, or with this process."""
    kept = {name: value for name, value in os.environ.items() if name in ("PATH", "JAVA_HOME", "TMPDIR")}
    environment = {**kept, **AWS, "HOME": "/nonexistent", "PYTHONUNBUFFERED": "1"}
    return subprocess.run(["setpriv", "--pdeathsig", "KILL", *_ISOLATE, *command], env=environment).returncode


def _run(line: str) -> None:
    subprocess.run(line.split(), check=True)


class Node:
    def __init__(self, name: str, folder: Path, mounts: Mapping[str, Path]) -> None:
        self.name, self.log, self.mounts = name, folder / f"{name}.log", dict(mounts)
        _run(f"ip netns add {name}")
        _run(f"ip link add name {name} up master switch type veth peer name eth0 netns {name}")
        _run(f"ip -n {name} address add {HOSTS[name]}/24 dev eth0")
        for link in ("lo", "eth0"):
            _run(f"ip -n {name} link set {link} up")

    def start(self, *command: str | Path) -> None:
        """With an empty /task, which is held in memory."""
        sandbox: list[str | Path] = [
            "--unshare-pid",
            "--unshare-ipc",
            "--unshare-uts",
            "--hostname",
            self.name,
        ]
        for folder in _SYSTEM:
            sandbox += ["--ro-bind-try", folder, folder]
        for inside, outside in self.mounts.items():
            sandbox += ["--perms", "755", "--dir", os.path.dirname(inside), "--ro-bind", outside, inside]
        sandbox += [
            "--proc",
            "/proc",
            "--dev",
            "/dev",
            "--remount-ro",
            "/dev",
            "--perms",
            "777",
            "--tmpfs",
            "/task",
        ]
        if self.name == "store":  # seaweedfs keeps its sockets there
            sandbox += ["--perms", "777", "--tmpfs", "/tmp"]
        sandbox += ["--remount-ro", "/", "--chdir", "/task"]
        user = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
        environment = {
            **AWS,
            "PATH": "/opt/spark/bin:/usr/bin:/bin",
            "HOME": "/nonexistent",
            "JAVA_HOME": "/opt/java",
            "SPARK_HOME": "/opt/spark",
            "SPARK_LOCAL_IP": HOSTS[self.name],
            "SPARK_MASTER_OPTS": "-Dspark.master.rest.enabled=false",
            # Only the quick compiler, since these JVMs are short-lived.
            "JAVA_TOOL_OPTIONS": "-Djava.io.tmpdir=/task -XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        }
        network = ["nsenter", f"--net=/run/netns/{self.name}"]
        with self.log.open("a") as log:
            self.process = psutil.Popen(
                [*network, TOOLS / "bin/bwrap", *sandbox, *user, *command],
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        self._command = command

    def kill_and_restart(self) -> None:
        # A namespace's first process takes all the others with it.
        for first in self.process.children():
            first.send_signal(signal.SIGKILL)
        self.process.wait()
        self.start(*self._command)

    def wait_until(self, is_ready: Callable[[], object]) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while not is_ready():
            if self.process.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"The {self.name} did not start: see {self.log}.")
            time.sleep(0.1)

    def listens_on(self, port: int) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex((HOSTS[self.name], port)) == 0


def open_network() -> None:
    """Call it only under `run_isolated`."""
    if os.getpid() != 1:
        sys.exit("This would change the machine's own network; run it in namespaces of its own.")
    _run(f"mount -t tmpfs tmpfs {SCRATCH}")  # `ip` names its namespaces there too
    _run("ip link set lo up")
    _run("ip link add switch up type bridge")
    _run(f"ip address add {HOSTS['tester']}/24 dev switch")


def start_cluster(folder: Path, mounts: Mapping[str, Path]) -> dict[str, Node]:
    """Starts all but the driver, in the network that `open_network` made."""
    (folder / "hosts").write_text(
        "".join(f"{ip} {name}\n" for name, ip in HOSTS.items()) + "127.0.0.1 localhost\n"
    )
    (folder / "empty").touch()
    pythons = {file.resolve() for bin in ("/usr/bin", "/usr/local/bin") for file in Path(bin).glob("python*")}
    mounts = {
        **mounts,
        "/opt/java": Path(find_java() or "").resolve().parent.parent,
        "/opt/spark": Path(pyspark.__file__).parent,
        "/etc/hosts": folder / "hosts",
        **{str(file): folder / "empty" for file in pythons if file.is_relative_to("/usr") and file.is_file()},
    }
    nodes = {name: Node(name, folder, mounts) for name in HOSTS if name != "tester"}

    nodes["store"].mounts["/opt/tools"] = TOOLS
    nodes["store"].start(
        *("/opt/tools/bin/weed", "-logtostderr", "server", "-dir=/task", f"-ip={HOSTS['store']}"),
        *(
            "-master.telemetry=false",
            "-master.peers=none",
            "-master.volumeSizeLimitMB=1024",
            "-volume.max=64",
        ),
        *("-s3", "-s3.port.iceberg=0"),
    )
    nodes["master"].start("spark-class", "org.apache.spark.deploy.master.Master", "--host", "master")
    nodes["master"].wait_until(lambda: nodes["master"].listens_on(7077))
    for name in ("worker-1", "worker-2"):
        resources = ("--cores", "1", "--memory", "2g", "--work-dir", "/task/work")
        nodes[name].start("spark-class", "org.apache.spark.deploy.worker.Worker", *resources, MASTER)
    nodes["store"].wait_until(lambda: nodes["store"].listens_on(8333))
    return nodes
