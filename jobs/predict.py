"""`textkin predict` for spark-submit. It takes the same arguments."""

import sys

from textkin.cli import main

sys.exit(main(["predict", *sys.argv[1:]]))
