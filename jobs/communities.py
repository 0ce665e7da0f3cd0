"""`textkin communities` for spark-submit. It takes the same arguments."""

from textkin.cli import run

run("communities")
