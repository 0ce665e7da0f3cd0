"""`textkin communities` for spark-submit. It takes the same arguments."""

import sys

from textkin.cli import main

sys.exit(main(["communities", *sys.argv[1:]]))
