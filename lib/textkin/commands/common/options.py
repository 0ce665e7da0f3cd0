"""The options that most commands share."""

from collections.abc import Sequence
from typing import Annotated, Literal, TypedDict

from textkin.options import Location, Option, parse_size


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


class FileOptions(TypedDict, total=False):
    format: Annotated[
        Literal[
            "csv", "tsv", "txt", "records", "json", "jsonl", "parquet", "orc", "xlsx", "xls", "ods", "mbox"
        ]
        | None,
        Option(
            "read files as csv, jsonl, txt, records or another format, whatever their suffix", metavar="NAME"
        ),
    ]
    header: Annotated[bool, Option("the first row is data; the columns are then 1, 2...", True)]
    encoding: Annotated[
        str | None,
        Option("the encoding of text files, instead of detecting it", metavar="NAME", parse=_encoding),
    ]
    sheet: Annotated[str | None, Option("the sheet to read from a workbook", metavar="NAME")]


class ColumnOptions(FileOptions, total=False):
    id_column: Annotated[str | None, Option("the column of ids (default: id)", metavar="NAME")]
    label_column: Annotated[str | None, Option("the column of labels (default: label)", metavar="NAME")]


class ReadingOptions(ColumnOptions, total=False):
    text_column: Annotated[
        str | Sequence[str] | None,
        Option(
            "the column of texts (default: text); repeat it for a title and a body", metavar="NAME", main=True
        ),
    ]
    where: Annotated[
        str | None, Option("read only the rows of a table that meet this condition", metavar="SQL")
    ]
    min_documents: Annotated[
        int, Option("fail if fewer documents are read", 1, "N", minimum=1, affects_result=False)
    ]
    max_rejects: Annotated[
        float | None,
        Option(
            "fail if a larger share of the rows is rejected (default: fail if most are unreadable, "
            "or if most are rejected and that is new since --previous)",
            None,
            "SHARE",
            0,
            1,
            affects_result=False,
        ),
    ]


class TextOptions(TypedDict, total=False):
    language: Annotated[
        str,
        Option("the language; auto finds each document's own", "auto", "auto|zh|fr|en|...", parse=_language),
    ]
    segmenter: Annotated[
        Literal["builtin", "rjieba", "jieba"],
        Option("what splits Chinese into words; builtin is jieba, compiled", "builtin"),
    ]
    user_dict: Annotated[
        Location | Sequence[Location], Option("words and phrases to keep whole, one a line", (), "FILE")
    ]
    stop_words: Annotated[
        Location | Sequence[Location],
        Option("more words to ignore; none drops the built-in lists", (), "FILE|none"),
    ]
    pretokenized: Annotated[bool, Option("split at white space and change nothing", False)]


class WeightingOptions(TypedDict, total=False):
    weighting: Annotated[Literal["sublinear", "classic", "binary"], Option("the form of TF-IDF", "sublinear")]
    min_df: Annotated[int, Option("ignore terms that are in fewer documents", 2, "N", minimum=1)]
    normalize: Annotated[bool, Option("leave vectors at their own length", True)]


class ConfigOptions(TypedDict, total=False):
    config: Annotated[
        Location | None, Option("a file of options; flags beat it", metavar="FILE.toml", affects_result=False)
    ]
    master: Annotated[
        str | None,
        Option("run on Spark, for example 'local[*]'", metavar="URL", main=True, affects_result=False),
    ]
    quiet: Annotated[bool, Option("show no progress", False, affects_result=False)]


class ReportOptions(ConfigOptions, total=False):
    excerpts: Annotated[
        bool, Option("leave excerpts of the texts out of the report", True, affects_result=False)
    ]


class RunOptions(ReportOptions, total=False):
    """For every command that writes a run."""

    output: Annotated[
        Location | None,
        Option("the folder to save the run in", metavar="RUN", main=True, affects_result=False),
    ]
    previous: Annotated[
        Location | None,
        Option(
            "an earlier run, or a folder of runs, to reuse work from", metavar="RUN", affects_result=False
        ),
    ]
    overwrite: Annotated[
        bool,
        Option("replace a finished run or an export, once the job succeeds", False, affects_result=False),
    ]
    export: Annotated[
        Location | None,
        Option(
            "also write the main result to an .xlsx, .csv or .jsonl file, or to table:NAME",
            metavar="FILE",
            main=True,
            affects_result=False,
        ),
    ]
    report: Annotated[
        bool, Option("also write report.html in the run", False, main=True, affects_result=False)
    ]
    seed: Annotated[int, Option("the seed of every random choice", 0, "N", 0, 2**32 - 1)]
    memory: Annotated[
        int | str | None,
        Option(
            "the memory to stay within, or with --master to give Spark's driver",
            metavar="SIZE",
            parse=parse_size,
            affects_result=False,
        ),
    ]


class CorpusOptions(ReadingOptions, RunOptions, total=False):
    """For every command that reads documents."""

    keep: Annotated[
        str | Sequence[str],
        Option("input columns to carry into the export", (), "COLUMN|all", affects_result=False),
    ]


class VectorizeOptions(CorpusOptions, TextOptions, WeightingOptions, total=False):
    pass


class PredictOptions(CorpusOptions, total=False):
    model: Annotated[Location, Option("the run of `train` or `cluster` to apply", metavar="RUN", main=True)]
    min_score: Annotated[
        float, Option("leave a document unlabelled below this score", 0.0, "SCORE", 0, 1, main=True)
    ]
    show_neighbors: Annotated[bool, Option("with a knn model, also write the neighbours that voted", False)]
    only_unlabelled: Annotated[bool, Option("keep the labels that the input has", False, main=True)]


class EvaluateOptions(ColumnOptions, ConfigOptions, total=False):
    truth: Annotated[Location, Option("a table of ids and their true labels", metavar="FILE", main=True)]
    json: Annotated[bool, Option("print the scores as JSON", False, main=True)]
