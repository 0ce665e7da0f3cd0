"""`textkin report` for spark-submit. It takes the same arguments."""

from textkin.cli import run

run("report")
