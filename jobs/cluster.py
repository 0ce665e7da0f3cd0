"""`textkin cluster` for spark-submit. It takes the same arguments."""

import sys

from textkin.cli import main

sys.exit(main(["cluster", *sys.argv[1:]]))
