"""`textkin report` for spark-submit. It takes the same arguments."""

import sys

from textkin.cli import main

sys.exit(main(["report", *sys.argv[1:]]))
