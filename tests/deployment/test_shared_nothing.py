"""The packed environment on nodes that have no Python and share no files, with a real S3 server."""

import subprocess
import sys

import pytest

SKIPPED = 77


def test_a_job_that_loses_a_worker_as_it_writes_gives_the_in_process_result(root):
    command = [sys.executable, root / "scripts/lose_workers", "--quick"]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, timeout=900)
    if done.returncode == SKIPPED:
        pytest.skip(done.stdout.strip())
    assert done.returncode == 0, done.stdout
    assert "beside a duplicate" in done.stdout
    assert "assignments" in done.stdout.splitlines()[-1]
