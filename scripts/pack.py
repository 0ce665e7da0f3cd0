"""Archives the textkin that this Python imports, with the very versions that it depends on.

The archive holds no link to this machine. Its bin/python starts the node's own Python of the same version,
which then sees the archive's packages and no others.
"""

import io
import sys
import tarfile
from collections.abc import Iterator
from importlib.metadata import Distribution, distribution
from pathlib import Path

from packaging.requirements import Requirement

import textkin

PYTHON = f"python{sys.version_info.major}.{sys.version_info.minor}"
LAUNCHER = f"""#!/bin/sh
command -v {PYTHON} >/dev/null || {{ echo "This archive needs {PYTHON} on the PATH." >&2; exit 1; }}
packages=$(cd "$(dirname "$0")/../packages" && pwd)
PYTHONPATH="$packages${{PYTHONPATH:+:$PYTHONPATH}}" exec {PYTHON} -S "$@"
"""


def needed_distributions() -> list[Distribution]:
    """Spark brings its own pyspark, which must match the cluster's."""
    found, pending = {}, [Requirement("textkin")]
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


def files() -> Iterator[tuple[str, Path]]:
    for installed in needed_distributions():
        for file in installed.files or []:
            yield str(file), Path(str(file.locate()))
    # An editable install lists none of its source.
    package = Path(textkin.__file__).parent
    yield from ((f"textkin/{file.relative_to(package)}", file) for file in package.rglob("*"))


def main(archive: Path) -> None:
    archive.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(archive, "w:gz", compresslevel=1, dereference=True) as packed:
        for name, file in sorted(dict(files()).items()):
            if (
                file.is_file()
                and not name.startswith("..")
                and "/tests/" not in name
                and file.suffix != ".pth"
            ):
                packed.add(file, f"packages/{name}")
        launcher = tarfile.TarInfo("bin/python")
        launcher.size, launcher.mode = len(LAUNCHER), 0o755
        packed.addfile(launcher, io.BytesIO(LAUNCHER.encode()))
    print(archive)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
