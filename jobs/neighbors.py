"""`textkin neighbors` for spark-submit. It takes the same arguments."""

import sys

from textkin.cli import main

sys.exit(main(["neighbors", *sys.argv[1:]]))
