"""The memory that `predict` needs in one process. Constants are in bytes, fitted to measured peaks."""

from collections.abc import Sequence

from textkin.commands.predict.options import PredictOptions
from textkin.engine.memory import LIBRARIES, MB, Need
from textkin.runs.run import Run
from textkin.stages.knn_model import REFERENCES
from textkin.stages.memory.corpus_size import CorpusSize
from textkin.stages.memory.needs import FIXED, assign_need, search_need, tokenizing_need

_SCORING = 48 * MB


def model_bytes(model: Run) -> int:
    files = model.manifest["checksums"].items()
    return sum(file["size"] for name, file in files if file and name.startswith("model/"))  # none in format 1


def estimate(options: PredictOptions, sizes: Sequence[CorpusSize]) -> Need:
    size, model = sizes[0], Run(options.model or "")
    if REFERENCES in model.folder:
        return Need(search_need(size, size.documents, model.settings.get("k") or 30) + 2 * model_bytes(model))
    # Counting a batch's features takes about as much as cutting it did. Loading took a second model's room.
    scoring = max(_SCORING, assign_need(size, model.counts.get("clusters", 0)))
    return Need(max(tokenizing_need(size), scoring, model_bytes(model) - FIXED + LIBRARIES))
