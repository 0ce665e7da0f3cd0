"""Archives the textkin that this Python imports, the very versions that it depends on, and an interpreter.

The archive holds no link to this machine, and needs no Python on the node. Its bin/python starts its own.
Usage: pack.py [--semantic | --torch] ARCHIVE [GZIP_LEVEL].
"""

import subprocess
import sys
import tarfile
from collections.abc import Iterator
from importlib.metadata import Distribution, distribution
from pathlib import Path

from packaging.requirements import Requirement

import textkin

SCRIPTS = Path(__file__).absolute().parent
VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"
INTERPRETER_FILES = (
    f"bin/python{VERSION}",
    f"lib/python{VERSION}/**/*",
    "lib/*.dylib",
    "share/zoneinfo/**/*",
)
NOT_NEEDED = {"site-packages", "test", "idlelib", "ensurepip"}
RUNTIMES = {
    "--semantic": ["huggingface-hub", "onnx", "onnxruntime", "tokenizers"],
    "--torch": ["textkin[semantic]"],
}


def needed_distributions(others: list[str]) -> list[Distribution]:
    """Spark brings its own pyspark, which must match the cluster's."""
    found, pending = {}, list(map(Requirement, ["textkin", *others]))
    while pending:
        wanted = pending.pop()
        installed = distribution(wanted.name)
        if installed.name != "pyspark" and (installed.name not in found or wanted.extras):
            found[installed.name] = installed
            for needed in map(Requirement, installed.requires or []):
                if not needed.marker or any(
                    needed.marker.evaluate({"extra": e}) for e in ("", *wanted.extras)
                ):
                    pending.append(needed)
    return list(found.values())


def package_files(others: list[str]) -> Iterator[tuple[str, Path]]:
    for installed in needed_distributions(others):
        for file in installed.files or []:
            if ".." not in file.parts and "tests" not in file.parts and file.suffix != ".pth":
                yield str(file), Path(str(file.locate()))
    # An editable install lists none of its source.
    package = Path(textkin.__file__).parent
    yield from ((f"textkin/{file.relative_to(package)}", file) for file in package.rglob("*"))


def interpreter_files() -> Iterator[tuple[str, Path]]:
    """Not this process's interpreter, which may be tied to its path and to this machine's libraries."""
    fetch = subprocess.run([SCRIPTS / "fetch-python", VERSION], stdout=subprocess.PIPE, text=True)
    if fetch.returncode:
        sys.exit(fetch.returncode)
    prefix = Path(fetch.stdout.strip()).parent.parent
    for pattern in INTERPRETER_FILES:
        for file in prefix.glob(pattern):
            if NOT_NEEDED.isdisjoint((name := file.relative_to(prefix)).parts):
                yield str(name), file
    # A library has several names, and programs load the shortest that has a version.
    longest_first = sorted(prefix.glob("lib/*.so.*"), key=lambda file: -len(file.name))
    yield from ((f"lib/{file.name}", file) for file in {f.resolve(): f for f in longest_first}.values())


def for_any_user(member: tarfile.TarInfo) -> tarfile.TarInfo:
    mode = 0o755 if member.mode & 0o100 else 0o644
    return member.replace(mode=mode, uid=0, gid=0, uname="root", gname="root", deep=False)


def main(others: list[str], archive: Path, compression: int = 1) -> None:
    if not archive.name.endswith((".tar.gz", ".tgz")):  # from any other kind, Spark unpacks no programs
        sys.exit(f"Spark could not use {archive}: end its name in .tar.gz.")
    files = {f"python/{name}": file for name, file in interpreter_files()}
    files |= {
        f"python/lib/python{VERSION}/site-packages/{name}": file for name, file in package_files(others)
    }
    files |= {f"jobs/{file.name}": file for file in SCRIPTS.parent.glob("jobs/*.py")}
    files["bin/python"] = SCRIPTS / "packed-python"
    archive.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(archive, "w:gz", compresslevel=compression, dereference=True) as packed:
        for name, file in sorted(files.items()):
            if file.is_file():
                packed.add(file, name, filter=for_any_user)
    print(archive)


if __name__ == "__main__":
    runtime = RUNTIMES[sys.argv.pop(1)] if sys.argv[1] in RUNTIMES else []
    main(runtime, Path(sys.argv[1]), *map(int, sys.argv[2:]))
