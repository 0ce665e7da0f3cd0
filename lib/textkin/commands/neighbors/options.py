"""The options of similarity measures, `neighbors` and `explain`."""

from typing import Annotated, Any, Literal, TypedDict

from textkin.commands.common.options import ConfigOptions, VectorizeOptions
from textkin.options import Location, Option


class SimilarityOptions(TypedDict, total=False):
    similarity: Annotated[
        Literal["cosine", "mcs", "euclidean", "manhattan", "minkowski"],
        Option("how documents are compared; mcs is by their word graphs", "cosine", main=True),
    ]
    p: Annotated[float, Option("the exponent of the Minkowski distance", 2.0, "P", 1, 50)]
    beta: Annotated[float, Option("mcs: the weight of shared words against shared edges", 0.5, "SHARE", 0, 1)]
    window: Annotated[int, Option("mcs: how many places ahead an edge reaches", 1, "N", 1, 50)]
    graph_terms: Annotated[
        int, Option("mcs: how many of a document's heaviest terms are nodes; 0 keeps all", 50, "N", minimum=0)
    ]
    edge_weight: Annotated[Literal["count", "association"], Option("mcs: what an edge weighs", "count")]
    vector_column: Annotated[
        str | None, Option("compare the embeddings in this column, in place of the texts", metavar="NAME")
    ]
    block_size: Annotated[
        int | None,
        Option("documents to search at a time (default: by memory)", None, "N", 1, affects_result=False),
    ]


class NeighborsOptions(SimilarityOptions, VectorizeOptions, total=False):
    k: Annotated[
        int, Option("how many neighbours each document gets, at most", 20, "N", minimum=1, main=True)
    ]
    min_score: Annotated[
        float | None,
        Option(
            "leave out less similar pairs; for near-duplicates, 0.9",
            None,
            "SCORE",
            -1,
            1,
            main=True,
        ),
    ]
    max_distance: Annotated[
        float | None, Option("with a distance: leave out pairs that are further apart", None, "DISTANCE", 0)
    ]
    query: Annotated[
        Location | Any | None,  # from Python, also a list or a table
        Option("find the neighbours of these other documents in INPUT", metavar="OTHER", main=True),
    ]


class ExplainOptions(ConfigOptions, total=False):
    top: Annotated[
        int, Option("how many parts to list before summing the rest", 20, "N", minimum=1, main=True)
    ]
    json: Annotated[bool, Option("print every part as JSON", False, main=True)]
