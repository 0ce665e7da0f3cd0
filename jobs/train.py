"""`textkin train` for spark-submit. It takes the same arguments."""

import sys

from textkin.cli import main

sys.exit(main(["train", *sys.argv[1:]]))
