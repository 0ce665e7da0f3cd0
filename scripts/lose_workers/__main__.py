"""Checks that a `cluster` job survives the loss of a worker in each stage, on a cluster that shares nothing.

It needs root. Status 77 says that the cluster cannot be made here. Other options go to `textkin cluster`.
"""

import argparse
import io
import shutil
import subprocess
import sys
import tempfile
import threading
from contextlib import redirect_stdout
from pathlib import Path, PurePosixPath

from killer import Killer
from nodes import MASTER, SCRATCH, STORE_QUERY, Node, find_obstacle, open_network, run_isolated, start_cluster
from pyarrow import fs

import textkin
from textkin.cli import main as run_in_process

HERE = Path(__file__).absolute().parent
ROOT = HERE.parent.parent
IMAGE = SCRATCH / "image"
SKIPPED = 77
SETTINGS = {
    "spark.pyspark.driver.python": "/opt/textkin/bin/python",
    "spark.python.daemon.module": "gate",
    "spark.executorEnv.PYTHONPATH": "/opt/gate",
    "spark.ui.enabled": "false",
    "spark.files.useFetchCache": "false",  # one copy less of the archive
    "spark.locality.wait": "0",
    "spark.speculation": "true",
    "spark.speculation.quantile": "0.1",
    "spark.speculation.efficiency.enabled": "false",
    "spark.speculation.task.duration.threshold": "2s",  # for a stage of one task
}


def parse_arguments() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser("python scripts/lose_workers", description=__doc__, allow_abbrev=False)
    parser.add_argument("--input", type=Path, help="a file, or a folder of files (default: the sample)")
    parser.add_argument("--archive", type=Path, help="from scripts/pack (default: the code is packed now)")
    parser.add_argument("--quick", action="store_true", help="kill one worker, the first that writes a part")
    parser.add_argument(
        "--image", action="store_true", help="give workers the archive unpacked, so that they restart sooner"
    )
    parser.add_argument("--folder", type=Path, help=argparse.SUPPRESS)
    return parser.parse_known_args()


def in_store(path: str) -> str:
    return f"s3://bucket/{path}?{STORE_QUERY}"


def upload(store: fs.FileSystem, source: Path | None) -> None:
    if source:
        files = [source] if source.is_file() else filter(Path.is_file, source.iterdir())
        contents = ((file.name, file.read_bytes()) for file in files)
    else:
        lines = (ROOT / "samples/news.jsonl").read_bytes().splitlines(keepends=True)
        # Padded, so that there are several batches.
        lines = [line.replace(b'"text": "', b'"text": "' + b" " * 300_000) for line in lines]
        contents = ((f"news-{number}.jsonl", b"".join(lines[number::4])) for number in range(4))
    store.create_dir("bucket")
    for name, content in contents:
        with store.open_output_stream(f"bucket/input/{name}", compression=None) as stream:
            stream.write(content)


def stored_files(store: fs.FileSystem) -> set[PurePosixPath]:
    found = store.get_file_info(fs.FileSelector("bucket/run", recursive=True, allow_not_found=True))
    return {PurePosixPath(file.path).relative_to("bucket/run") for file in found if file.is_file}


def is_attempt(file: PurePosixPath) -> bool:
    """A task writes its part under a hidden name."""
    return file.name.startswith(".") and len(file.parts) > 1


def submit(driver: Node, archive: Path, in_image: bool, arguments: list[str]) -> int:
    """The driver has the archive unpacked and read-only, as in an image. Workers may have too."""
    subprocess.run(["tar", "-xf", archive, "-C", IMAGE], check=True)
    driver.mounts |= {"/opt/textkin": IMAGE, "/opt/environment.tar.gz": archive, "/opt/conf": ROOT / "conf"}
    if in_image:
        environment = ["--conf", "spark.pyspark.python=/opt/textkin/bin/python"]
    else:
        environment = ["--archives", "/opt/environment.tar.gz#environment"]
    driver.start(
        *("spark-submit", "--properties-file", "/opt/conf/standalone.properties", "--master", MASTER),
        *(word for name, value in SETTINGS.items() for word in ("--conf", f"{name}={value}")),
        *(*environment, "/opt/textkin/jobs/cluster.py", *arguments),
    )
    return driver.process.wait()


def find_faults(store: fs.FileSystem) -> list[str]:
    run, expected = textkin.Run(in_store("run")), textkin.Run(in_store("expected"))
    run.verify()
    listed = {*run.manifest["files"], "run.json"}
    # A duplicate that Spark has given up on may still write its hidden file, which nothing reads.
    strays = [file for file in stored_files(store) if str(file) not in listed and not is_attempt(file)]
    faults = [f"{file} is not in run.json." for file in strays]
    for name in sorted({*run.tables, *expected.tables}):
        if name not in run.tables or name not in expected.tables:
            faults.append(f"Only one of the runs has {name}.")
        elif not run.table(name).equals(expected.table(name)):
            faults.append(f"The table {name} differs from the in-process run's.")
    if not faults:
        print(f"The run is whole, and these equal the in-process run's: {', '.join(run.tables)}.")
    return faults


def check(options: argparse.Namespace, job_options: list[str]) -> str | None:
    open_network()
    IMAGE.mkdir()
    nodes = start_cluster(
        options.folder, {"/opt/gate": HERE, **({"/opt/textkin": IMAGE} if options.image else {})}
    )
    store, _ = fs.FileSystem.from_uri(f"{in_store('')}&allow_bucket_creation=true")
    upload(store, options.input)
    job = [in_store("input"), *job_options, "-o"]
    # Before packing, so that the archive holds compiled kernels and a restarted worker need not compile.
    with redirect_stdout(io.StringIO()):
        if run_in_process(["cluster", *job, in_store("expected"), "--quiet"]):
            return "The in-process job failed."
    if not (archive := options.archive):
        archive = SCRATCH / "environment.tar.gz"
        uncompressed = [sys.executable, ROOT / "scripts/pack.py", archive, "0"]
        subprocess.run(uncompressed, stdout=subprocess.DEVNULL, check=True)

    def being_written() -> set[str]:
        return {str(file.parent) for file in stored_files(store) if is_attempt(file)}

    killer = Killer(nodes, being_written, options.quick)
    threading.Thread(target=killer.serve_forever, daemon=True).start()
    if submit(nodes["driver"], archive.absolute(), options.image, [*job, in_store("run")]):
        return "The job failed on the cluster."
    faults = find_faults(store)
    if not killer.duplicates:
        faults.append("No task that writes ran twice, so speculation was not tested.")
    return "\n".join(faults) or None


def main() -> int | str | None:
    options, job_options = parse_arguments()
    if options.folder:
        return check(options, job_options)
    if obstacle := find_obstacle():
        print(f"Skipped: {obstacle}.")
        return SKIPPED
    if not options.archive:  # while there is still a network
        subprocess.run([ROOT / "scripts/fetch-python"], stdout=subprocess.DEVNULL, check=True)
    folder = Path(tempfile.mkdtemp(prefix="textkin-nodes-"))
    if run_isolated(sys.executable, HERE, "--folder", folder, *sys.argv[1:]):
        return f"The nodes' logs are in {folder}."
    shutil.rmtree(folder)
    return None


sys.exit(main())
