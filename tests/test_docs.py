"""Every example in the README, the docs and the docstrings runs, and prints what it shows.

A page's `python` and `console` blocks run in order, in a folder that holds only samples/, conf/ and jobs/.
Where a `$ ` command or a `>>> ` line shows output, that must be its standard output, with any white space
for any other and `...` for any text.
"""

import doctest
import os
import re
import shlex
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
from pyspark import SparkContext

ROOT = Path(__file__).parent.parent
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
BLOCK = re.compile(r"^( *)```(python|console)\n(.*?)^\1```", re.M | re.S)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.M)
NEEDS_SPARK = re.compile(r"pyspark|spark-submit|textkin\.ml|--master|master=")


def blocks_of(page):
    """Each example's language, its code, and how many lines are above that."""
    text = (ROOT / page).read_text("utf-8")
    return [
        (found[2], re.sub(f"(?m)^{found[1]}", "", found[3]), text.count("\n", 0, found.start(3)))
        for found in BLOCK.finditer(text)
    ]


PAGES = [
    page
    for page in ("README.md", *(f"docs/{path.name}" for path in sorted(ROOT.glob("docs/*.md"))))
    if blocks_of(page)
]
MODULES = [
    ".".join(path.relative_to(ROOT / "lib").with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(ROOT.glob("lib/**/*.py"))
    if ">>> " in path.read_text("utf-8")
]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name in ("samples", "conf", "jobs"):
        shutil.copytree(ROOT / name, tmp_path / name)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def spark_in_folder(spark_master, folder):
    """The shared JVM has a working directory of its own."""
    context = SparkContext.getOrCreate()
    hadoop = context._jvm.org.apache.hadoop.fs
    disk = hadoop.FileSystem.getLocal(context._jsc.hadoopConfiguration())
    before = disk.getWorkingDirectory()
    disk.setWorkingDirectory(hadoop.Path(str(folder)))
    yield
    disk.setWorkingDirectory(before)


def run_command(command, cli):
    """Plain `textkin` commands run in this process, which saves starting one for each."""
    unquoted = re.sub(r"'[^']*'|\"[^\"$`]*\"|\\\n", "", command)
    if command.startswith("textkin ") and not re.search(r"[|&;<>$`*?~({]", unquoted):
        return cli(*shlex.split(command.replace("\\\n", ""), comments=True)[1:])
    done = subprocess.run(["bash", "-c", command], capture_output=True, encoding="utf-8")
    return done.returncode, done.stdout, done.stderr


def check_console(block, cli):
    commands = COMMAND.findall(block)
    assert commands, f"No line starts with '$ ' in:\n{block}"
    for command, shown in commands:
        status, output, errors = run_command(command, cli)
        assert status == 0, f"$ {command}\n{errors}"
        matches = not shown.strip() or doctest.OutputChecker().check_output(shown, output, FLAGS)
        assert matches, f"$ {command}\nThe page shows:\n{shown}\nIt printed:\n{output}"


def check_python(block, names, page, line):
    if not block.startswith(">>> "):
        exec(compile("\n" * line + block, ROOT / page, "exec"), names)
        return
    session, failures = doctest.DocTestParser().get_doctest(block, names, page, page, line), []
    doctest.DocTestRunner(optionflags=FLAGS).run(session, out=failures.append, clear_globs=False)
    assert not failures, "".join(failures)
    names.update(session.globs)


def test_examples_are_found():
    assert {language for page in PAGES for language, _, _ in blocks_of(page)} == {"python", "console"}
    assert "textkin" in MODULES


@pytest.mark.parametrize("block", ["$ false\n", "$ echo red wine\nwhite ...\n", "textkin --help\n"])
def test_a_wrong_example_fails(block, cli):
    check_console("$ echo red \\\n  wine\nred ...\n$ textkin --help\n...\n", cli)
    with pytest.raises(AssertionError):
        check_console(block, cli)


@pytest.mark.parametrize("page", PAGES)
def test_page(page, request, cli, capsys):
    blocks = blocks_of(page)
    # Before the change of folder, or the JVM would stay in this one.
    if any(NEEDS_SPARK.search(block) for _, block, _ in blocks):
        request.getfixturevalue("spark_in_folder")
    request.getfixturevalue("folder")
    names = {"__name__": "__main__"}
    for language, block, line in blocks:
        if language == "console":
            capsys.readouterr()  # drops what earlier blocks printed
            check_console(block, cli)
        else:
            check_python(block, names, page, line)


@pytest.mark.parametrize("module", MODULES)
def test_docstrings(module, folder):
    failed, tried = doctest.testmod(import_module(module), optionflags=FLAGS)
    assert tried
    assert not failed
