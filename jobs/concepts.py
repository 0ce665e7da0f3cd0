"""`textkin concepts` for spark-submit. It takes the same arguments."""

import sys

from textkin.cli import main

sys.exit(main(["concepts", *sys.argv[1:]]))
