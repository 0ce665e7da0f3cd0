"""The options that commands share, besides the configs of their stages."""

from textkin.options import Location, option, parse_size
from textkin.stages.config import CorpusConfig, EngineConfig


class BaseOptions(EngineConfig):
    """For every command."""

    config: Location | None = option(
        None, "a file of options; flags beat it", metavar="FILE.toml", affects_result=False
    )


class PageOptions(BaseOptions):
    """For every command that can write a report."""

    excerpts: bool = option(True, "leave excerpts of the texts out of the report", affects_result=False)


class RunOptions(PageOptions):
    """For every command that writes a run."""

    output: Location | None = option(
        None, "the folder to save the run in", metavar="RUN", main=True, affects_result=False
    )
    previous: Location | None = option(
        None, "an earlier run, or a folder of runs, to reuse work from", metavar="RUN", affects_result=False
    )
    overwrite: bool = option(
        False, "replace a finished run or an export, once the job succeeds", affects_result=False
    )
    export: Location | None = option(
        None,
        "also write the main result to an .xlsx, .csv, .jsonl or .parquet file, or to table:NAME",
        metavar="FILE",
        main=True,
        affects_result=False,
    )
    report: bool = option(False, "also write report.html in the run", main=True, affects_result=False)
    seed: int = option(0, "the seed of every random choice", "N", 0, 2**32 - 1)
    memory: int | str | None = option(
        None,
        "the memory to stay within, or with --master to give Spark's driver",
        metavar="SIZE",
        parse=parse_size,
        affects_result=False,
    )


class CorpusOptions(RunOptions, CorpusConfig):
    """For every command that reads documents."""
