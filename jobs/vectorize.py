"""`textkin vectorize` for spark-submit. It takes the same arguments."""

import sys

from textkin.cli import main

sys.exit(main(["vectorize", *sys.argv[1:]]))
