"""The memory that `communities` needs in one process. Constants are in bytes, fitted to measured peaks."""

from textkin.engine.memory import Need
from textkin.io.address import Address
from textkin.io.inputs import kind_of, splits_of
from textkin.io.run_markers import is_run
from textkin.runs.run import Run
from textkin.stages.memory.budget import preview_size
from textkin.stages.memory.needs import FIXED
from textkin.stages.read.rows import Source

_EDGE, _EDGE_BYTE = 85, 3
_BYTES_PER_EDGE = 20  # where there is no file to measure


def need(source: Source) -> Need:
    edges = size = 0.0
    for item in source.inputs:
        if kind_of(item) != "location":
            count = len(item) if hasattr(item, "__len__") and kind_of(item) != "catalogue" else 0
        elif is_run(Address.of(item)):
            count = Run(item).counts.get("pairs", 0)
        else:
            count = 0
            if splits := splits_of([item], source.config.format):
                found, _ = preview_size(splits, source.reading)
                edges, size = edges + found.documents, size + found.text_bytes
        edges, size = edges + count, size + _BYTES_PER_EDGE * count
    return Need(FIXED + _EDGE * round(edges) + _EDGE_BYTE * size, remedy="give it fewer edges")
