"""A run's section is found by the name of its command."""

import json
import shutil

import pytest

import textkin
from textkin.errors import InputError
from textkin.runs.manifest import with_checksum


def test_a_run_of_a_later_versions_command_asks_for_an_upgrade(sample, tmp_path):
    manifest = textkin.vectorize(sample, output=tmp_path).manifest
    (tmp_path / "run.json").write_text(json.dumps(with_checksum(manifest | {"command": "later"})))
    with pytest.raises(InputError, match="cannot show a run of `later`; upgrade textkin"):
        textkin.report(tmp_path)


def test_an_unknown_command_in_format_1_is_damage(root, tmp_path):
    run = shutil.copytree(root / "tests/released/format-1/hybrid", tmp_path / "run")
    manifest = json.loads((run / "run.json").read_text("utf-8"))
    (run / "run.json").write_text(json.dumps(manifest | {"command": "later"}))
    with pytest.raises(InputError, match=r"run\.json is missing or damaged"):
        textkin.report(run)
