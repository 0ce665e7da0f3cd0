"""`textkin terms` for spark-submit. It takes the same arguments."""

import sys

from textkin.cli import main

sys.exit(main(["terms", *sys.argv[1:]]))
