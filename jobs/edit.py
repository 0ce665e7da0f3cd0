"""`textkin edit` for spark-submit. It takes the same arguments."""

from textkin.cli import run

run("edit")
