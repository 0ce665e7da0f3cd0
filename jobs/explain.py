"""`textkin explain` for spark-submit. It takes the same arguments."""

import sys

from textkin.cli import main

sys.exit(main(["explain", *sys.argv[1:]]))
