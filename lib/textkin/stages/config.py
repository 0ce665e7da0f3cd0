"""The configs of the stages. They import no library, so that `--help` is quick."""

from collections.abc import Sequence
from typing import ClassVar, Literal

from textkin.options import Config, Location, OnlyWith, option


def _encoding(name: str) -> str:
    try:
        b" ".decode(name, "replace")
    except LookupError, TypeError:
        raise ValueError("an encoding such as utf-8, gb18030, big5 or cp1252") from None
    return name


def _language(code: str) -> str:
    if (code := str(code).lower()) in ("auto", "zh", "fr", "en"):
        return code
    from textkin.text.languages import other_languages

    if code not in other_languages():
        raise ValueError(f"one of auto, zh, fr, en, {', '.join(other_languages())}")
    return code


class EngineConfig(Config):
    master: str | None = option(
        None, "run on Spark, for example 'local[*]'", metavar="URL", main=True, affects_result=False
    )
    quiet: bool = option(False, "show no progress", affects_result=False)


class FileConfig(Config):
    format: (
        Literal[
            "csv", "tsv", "txt", "records", "json", "jsonl", "parquet", "orc", "xlsx", "xls", "ods", "mbox"
        ]
        | None
    ) = option(
        None,
        "read files as csv, jsonl, txt, records or another format, whatever their suffix",
        metavar="NAME",
    )
    header: bool = option(True, "the first row is data; the columns are then 1, 2...")
    encoding: str | None = option(
        None, "the encoding of text files, instead of detecting it", metavar="NAME", parse=_encoding
    )
    sheet: str | None = option(None, "the sheet to read from a workbook", metavar="NAME")


class ColumnConfig(FileConfig):
    id_column: str | None = option(None, "the column of ids (default: id)", metavar="NAME")
    label_column: str | None = option(None, "the column of labels (default: label)", metavar="NAME")


class ReadConfig(ColumnConfig):
    text_column: Sequence[str] = option(
        (), "the column of texts (default: text); repeat it for a title and a body", metavar="NAME", main=True
    )
    where: str | None = option(None, "read only the rows of a table that meet this condition", metavar="SQL")
    min_documents: int = option(1, "fail if fewer documents are read", "N", minimum=1, affects_result=False)
    max_rejects: float | None = option(
        None,
        "fail if a larger share of the rows is rejected (default: fail if most are unreadable, "
        "or if most are rejected and that is new since --previous)",
        "SHARE",
        0,
        1,
        affects_result=False,
    )


class CorpusConfig(ReadConfig):
    keep: Sequence[str] = option(
        (), "input columns to carry into the export", "COLUMN|all", affects_result=False
    )


class TextConfig(Config):
    language: str = option(
        "auto", "the language; auto finds each document's own", "auto|zh|fr|en|...", parse=_language
    )
    segmenter: Literal["builtin", "rjieba", "jieba"] = option(
        "builtin", "what splits Chinese into words; builtin is jieba, compiled"
    )
    user_dict: Location | Sequence[Location] = option(
        (), "words and phrases to keep whole, one a line", "FILE"
    )
    stop_words: Location | Sequence[Location] = option(
        (), "more words to ignore; none drops the built-in lists", "FILE|none"
    )
    pretokenized: bool = option(False, "split at white space and change nothing")


class ScalingConfig(Config):
    weighting: Literal["sublinear", "classic", "binary"] = option("sublinear", "the form of TF-IDF")
    normalize: bool = option(True, "leave vectors at their own length")


class TfidfConfig(ScalingConfig):
    min_df: int = option(2, "ignore terms that are in fewer documents", "N", minimum=1)


class SimilarityConfig(Config):
    similarity: Literal["cosine", "mcs", "euclidean", "manhattan", "minkowski"] = option(
        "cosine", "how documents are compared; mcs is by their word graphs", main=True
    )
    p: float = option(2.0, "the exponent of the Minkowski distance", "P", 1, 50)
    beta: float = option(0.5, "mcs: the weight of shared words against shared edges", "SHARE", 0, 1)
    window: int = option(1, "mcs: how many places ahead an edge reaches", "N", 1, 50)
    graph_terms: int = option(
        50, "mcs: how many of a document's heaviest terms are nodes; 0 keeps all", "N", minimum=0
    )
    edge_weight: Literal["count", "association"] = option("count", "mcs: what an edge weighs")
    vector_column: str | None = option(
        None, "compare the embeddings in this column, in place of the texts", metavar="NAME"
    )
    block_size: int | None = option(
        None, "documents to search at a time (default: by memory)", "N", 1, affects_result=False
    )

    ONLY_WITH: ClassVar[Sequence[OnlyWith]] = (
        OnlyWith(["p"], "similarity", ["minkowski"]),
        OnlyWith(["beta", "window", "graph_terms", "edge_weight"], "similarity", ["mcs"]),
        OnlyWith(["vector_column"], "similarity", ["cosine", "euclidean"]),
    )


class SemanticConfig(Config):
    semantic: bool = option(False, "also compare by meaning, with a sentence model", main=True)
    encoder: Location | None = option(
        None,
        "the sentence-transformers model, which implies --semantic (default: by language)",
        "NAME|FOLDER",
    )

    @property
    def is_semantic(self) -> bool:
        return self.semantic or self.encoder is not None


# Joined vectors have unit length, and are compared by their cosine.
SEMANTIC_ONLY_WITH = (
    OnlyWith(["semantic", "encoder"], "normalize", [True]),
    OnlyWith(["semantic", "encoder"], "similarity", ["cosine"]),
    OnlyWith(["semantic", "encoder"], "vector_column", [None]),
)


class EntropyConfig(Config):
    min_size: int = option(3, "drop entropy clusters with fewer members", "N", minimum=2)
    seed_order: Literal["degree", "random"] = option(
        "degree", "where entropy clusters start: the best linked first, or at random as in the paper"
    )
