"""`textkin evaluate` for spark-submit. It takes the same arguments."""

import sys

from textkin.cli import main

sys.exit(main(["evaluate", *sys.argv[1:]]))
