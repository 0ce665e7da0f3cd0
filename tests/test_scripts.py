"""scripts/make-venv and scripts/pack.py, on machines that have only the programs that a test gives them."""

import shutil
import subprocess
import sys

import pytest

VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"


class Machine:
    def __init__(self, folder):
        self.programs, self.clone = folder / "bin", folder / "a clone"
        self.programs.mkdir()
        for name in ("bash", "dirname", "grep", "rm"):
            (self.programs / name).symlink_to(shutil.which(name))

    def install(self, name, script):
        (self.programs / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.programs / name).chmod(0o755)

    def make_venv(self):
        command = [self.clone / "scripts/make-venv", ".venv"]
        return subprocess.run(command, env={"PATH": str(self.programs)}, capture_output=True, text=True)

    def venv_version(self):
        command = [self.clone / ".venv/bin/python", "--version"]
        return subprocess.check_output(command, text=True).split()[1]


@pytest.fixture
def machine(root, tmp_path):
    """Its python3 is of another version, and so is the clone's .venv."""
    machine = Machine(tmp_path.resolve())
    machine.install("python3", "exit 1")
    shutil.copytree(root / "scripts", machine.clone / "scripts")
    (machine.clone / ".python-version").write_text(f"{VERSION}\n")
    old = machine.clone / ".venv/bin"
    old.mkdir(parents=True)
    (old / "activate").write_text(f"VIRTUAL_ENV={old.parent}")
    shutil.copy(machine.programs / "python3", old / "python")
    return machine


def test_a_missing_python_is_one_sentence_and_loses_nothing(machine):
    done = machine.make_venv()
    assert done.returncode == 1
    (sentence,) = done.stderr.splitlines()
    assert f"Python {VERSION} is needed" in sentence
    assert (machine.clone / ".venv/bin/activate").exists()


def test_a_venv_of_another_version_is_remade_once(machine):
    machine.install(f"python{VERSION}", f'exec "{sys.executable}" "$@"')
    assert machine.make_venv().returncode == 0
    assert machine.venv_version().startswith(VERSION)

    (machine.clone / ".venv/installed").touch()
    assert machine.make_venv().returncode == 0
    assert (machine.clone / ".venv/installed").exists()


def test_a_failed_fetch_gives_way_to_the_next_program(machine):
    machine.install("micromamba", "exit 1")
    machine.install("uv", f'until [ "$1" = python ]; do shift; done; shift; exec "{sys.executable}" "$@"')
    assert machine.make_venv().returncode == 0
    assert machine.venv_version().startswith(VERSION)


@pytest.mark.parametrize(
    ("name", "advice"), [("a.tar.gz", "needs uv, micromamba"), ("a.tar", "end its name in")]
)
def test_an_archive_that_cannot_be_made_is_one_sentence(machine, name, advice):
    command = [sys.executable, machine.clone / "scripts/pack.py", machine.clone / name]
    done = subprocess.run(command, env={"PATH": str(machine.programs)}, capture_output=True, text=True)
    (sentence,) = done.stderr.splitlines()
    assert (done.returncode, advice in sentence) == (1, True)
    assert not (machine.clone / name).exists()
