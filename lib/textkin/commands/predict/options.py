"""The options of `predict`."""

from textkin.commands.common.options import CorpusOptions
from textkin.options import Location, option


class PredictOptions(CorpusOptions):
    model: Location | None = option(
        None, "the run of `train` or `cluster` to apply", metavar="RUN", main=True
    )
    min_score: float = option(0.0, "leave a document unlabelled below this score", "SCORE", 0, 1, main=True)
    show_neighbors: bool = option(False, "with a knn model, also write the neighbours that voted")
    encoder: Location | None = option(
        None, "where the model's own encoder is, if it has moved", "NAME|FOLDER", affects_result=False
    )
    only_unlabelled: bool = option(False, "keep the labels that the input has", main=True)
