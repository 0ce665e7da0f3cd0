"""An installed textkin works with no checkout. Building needs the package index, for the build backend."""

import json
import os
import re
import shutil
import site
import subprocess
import sys
import sysconfig
import tomllib
import venv
from pathlib import Path

import pyarrow.parquet as pq
import pytest

ROOT = Path(__file__).resolve().parent.parent
SAMPLE = ROOT / "samples" / "news.jsonl"


def run(*command, cwd):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    result = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def names(parent):
    return {path.relative_to(parent) for path in parent.rglob("[!.]*.*") if "__pycache__" not in path.parts}


def build_wheel(folder):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, ROOT, cwd=folder)
    (wheel,) = folder.glob("textkin-*.whl")
    return wheel


def git_address(folder):
    """This installs the last commit, so it also notices a file that was never added."""
    if not (ROOT / ".git").exists() or not shutil.which("git"):
        pytest.skip("needs git and a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.fixture(scope="module", params=[build_wheel, git_address], ids=["wheel", "git"])
def prefix(request, tmp_path_factory):
    """A new environment that holds textkin alone, and borrows this one's dependencies."""
    folder = tmp_path_factory.mktemp("packaging").resolve()
    source, prefix = request.param(folder), folder / "venv"
    venv.create(prefix, symlinks=True)
    run(sys.executable, "-m", "pip", "--python", prefix, "install", "--no-deps", source, cwd=folder)
    # Python ignores the .pth files of a folder added this way, so the editable checkout stays out of reach.
    packages = Path(sysconfig.get_path("purelib", "venv", vars={"base": prefix}))
    (packages / "dependencies.pth").write_text("\n".join(site.getsitepackages()))
    return prefix


def test_the_installed_copy_clusters_the_sample(prefix, tmp_path):
    shutil.copy(SAMPLE, tmp_path)
    python = prefix / "bin" / "python"
    imported = run(python, "-c", "import textkin; print(textkin.__file__)", cwd=tmp_path)
    assert Path(imported.strip()).is_relative_to(prefix)

    run(prefix / "bin" / "textkin", "cluster", SAMPLE.name, "--clusters", "9", "-o", "run", cwd=tmp_path)

    assignments = pq.read_table(tmp_path / "run" / "assignments.parquet").to_pydict()
    assert sorted(assignments["id"]) == [json.loads(line)["id"] for line in SAMPLE.read_bytes().splitlines()]
    assert set(assignments["cluster"]) == set(range(9))


@pytest.mark.parametrize("prefix", [build_wheel], ids=["wheel"], indirect=True)
@pytest.mark.parametrize("folder", ["jobs", "conf"])
def test_the_wheel_carries_the_spark_jobs_and_their_settings(prefix, folder):
    assert names(prefix / "share" / "textkin" / folder) == names(ROOT / folder) != set()


@pytest.mark.parametrize("prefix", [build_wheel], ids=["wheel"], indirect=True)
def test_the_wheel_carries_the_stop_lists_and_the_reports_files(prefix):
    (installed,) = prefix.glob("lib/*/site-packages/textkin")
    assert names(installed) == names(ROOT / "lib" / "textkin") != set()


def test_every_file_asks_for_the_same_python():
    version = (ROOT / ".python-version").read_text().strip()
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert project["requires-python"] == f"=={version}.*"
    texts = [
        path.read_text("utf-8") for path in [ROOT / "docs" / "spark.md", *ROOT.glob("conf/*.properties")]
    ]
    assert set(re.findall(r"[Pp]ython ?(3\.\d+)", "".join(texts))) == {version}
