"""The names that mark a folder as a run. They are below `runs`, since reading an input folder skips runs."""

from textkin.io.address import Address

FINISHED, UNFINISHED, FAILURE = "run.json", "unfinished.json", "error.json"
REPLACEMENT = ".replacement"


def is_run(address: Address) -> bool:
    return any((address / name).exists() for name in (FINISHED, UNFINISHED, FAILURE, REPLACEMENT))
