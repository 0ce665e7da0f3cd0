import json
import os
import pty
import subprocess
import sys

import pytest

import textkin
from textkin.commands import COMMANDS


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    contents = {
        "good.csv": "id,text\n1,red apples\n2,green apples\n3,red wine\n",
        "twice.csv": "id,text\n1,red apples\n1,green apples\n",
        "empty.csv": "id,text\n",
        "blank.csv": "id,text\n1,\n",
        "typo.toml": "cluster = 3",
        "job.toml": 'inputs = ["good.csv"]\nmin-df = 1\nweighting = "binary"',
    }
    for name, content in contents.items():
        (tmp_path / name).write_text(content)
    return tmp_path


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("cluster absent.csv", "absent.csv does not exist"),
        ("cluster good.csv --text-column body", "no column 'body'; give --text-column one of: 'id', 'text'"),
        ("cluster twice.csv", "'1' has two texts (twice.csv:2 and twice.csv:3)"),
        ("cluster empty.csv", "has no rows"),
        ("cluster blank.csv", "its text is empty"),
        ("cluster good.csv --clusters 4", "--clusters"),
        ("cluster good.csv -o .", "new or empty folder"),
        ("cluster good.csv --config typo.toml", "the nearest is 'clusters'"),
        ("cluster good.csv --clustres 3", "the nearest is --clusters"),
        ("cluster good.csv --min-df zero", "--min-df must be a whole number of at least 1, not 'zero'"),
        ("cluster good.csv --language xx", "one of auto, zh, fr, en"),
        ("cluster good.csv --min-df", "expected one argument"),
        ("cluster table:news", "needs Spark"),
        ("cluster good.csv --master sc://127.0.0.1:port", "write it as sc://HOST:PORT"),
        ("cluster", "Name the input"),
        ("clustre good.csv", "the nearest is 'cluster'"),
        ("evaluate . --truth good.csv", "not a textkin run"),
        ("predict good.csv", "--model"),
    ],
)
def test_a_mistake_gets_one_line_and_status_2(files, cli, command, message):
    status, output, errors = cli(*command.split())
    assert (status, output) == (2, "")
    assert message in errors.splitlines()[-1]
    assert "Traceback" not in errors


def test_spark_without_java_says_so(files):
    command = [sys.executable, "-m", "textkin", "vectorize", "good.csv", "--master", "local", "-o", "run"]
    done = subprocess.run(
        command, env={**os.environ, "JAVA_HOME": str(files)}, capture_output=True, text=True
    )
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert "needs Java 17" in json.loads((files / "run/error.json").read_text())["message"]


def test_a_flag_beats_the_config_file(files, cli):
    assert (
        cli("vectorize", "--config", "job.toml", "--weighting", "classic", "--no-normalize", "-o", "run")[0]
        == 0
    )
    settings = textkin.Run("run").settings
    assert (settings["min_df"], settings["weighting"], settings["normalize"]) == (1, "classic", False)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help_a_function_and_a_job(name, root, cli, capsys):
    with pytest.raises(SystemExit, match="0"):
        cli(name, "--help")
    assert capsys.readouterr().out.startswith(f"usage: textkin {name}")
    assert getattr(textkin, name).__name__ == name
    assert f'run("{name}")' in (root / "jobs" / f"{name}.py").read_text()


def test_help_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "textkin", "cluster", "--help"],
        capture_output=True,
        text=True,
    )
    assert "--clusters" in done.stdout
    assert "numpy" not in done.stderr


def test_a_terminal_gets_a_progress_bar(files):
    ours, theirs = pty.openpty()
    subprocess.run(
        [sys.executable, "-m", "textkin", "vectorize", "good.csv"],
        stderr=theirs,
        env={**os.environ, "TERM": "xterm"},
        check=True,
    )
    assert "━" in os.read(ours, 2**16).decode(errors="ignore")


def test_spark_submit_and_the_command_write_the_same_assignments(java, root, sample, tmp_path, cli):
    arguments = [sample, "--clusters", "9", "--method", "spectral", "-o"]
    programs = os.path.dirname(sys.executable)
    environment = {
        **os.environ,
        "PATH": programs + os.pathsep + os.environ["PATH"],
        "PYSPARK_PYTHON": sys.executable,
    }
    submit = [
        f"{programs}/spark-submit",
        "--master",
        "local[2]",
        root / "jobs/cluster.py",
        *arguments,
        tmp_path / "b",
    ]
    done = subprocess.run(submit, env=environment, cwd=tmp_path, capture_output=True, text=True, check=True)
    status, output, _ = cli("cluster", *arguments, tmp_path / "a")
    assert status == 0
    assert "Running Spark" in done.stderr
    assert output.rpartition("Saved in")[0] in done.stdout
    assert textkin.Run(tmp_path / "a").assignments == textkin.Run(tmp_path / "b").assignments
