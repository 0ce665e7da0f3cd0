"""The `report` command. It reads a run's files a part at a time."""

from contextlib import closing
from typing import Any

from textkin.commands.common.lifecycle import resolve_options
from textkin.commands.common.options import PageOptions
from textkin.commands.common.signatures import takes
from textkin.commands.report.documents import chart_documents
from textkin.commands.report.options import ReportOptions
from textkin.commands.report.render import render
from textkin.commands.report.sections import describe
from textkin.commands.report.summary import Report
from textkin.commands.report.texts import Texts, read_texts
from textkin.errors import InputError
from textkin.io.run_markers import FINISHED
from textkin.options import Location
from textkin.reporting.page.explorer import choose_items
from textkin.reporting.progress import show_progress
from textkin.runs.folder import checksum_of
from textkin.runs.manifest import REPORT, with_checksum
from textkin.runs.run import Run
from textkin.runs.run_folder import RunFolder
from textkin.stages.config import CorpusConfig
from textkin.stages.context import Runtime
from textkin.stages.read.rows import Source, named_columns


@takes(ReportOptions)
def report(run: Location, **keywords: Any) -> Report:
    """Writes report.html in a run: one page that opens offline. `excerpts=False` leaves the texts out.

    >>> import textkin
    >>> run = textkin.cluster("samples/news.jsonl")
    >>> report(run, excerpts=False).address.name
    'report.html'
    """
    options, *_ = resolve_options(ReportOptions, keywords)
    stored = Run(run)
    if stored.folder.staging:  # the page goes in the run's own folder, so the run must be there first
        RunFolder(stored.folder.address, overwrite=False).close()
        stored = Run(run)
    inputs = run.inputs if isinstance(run, Run) else stored.inputs
    source = Source(inputs, CorpusConfig.of(stored.settings), named_columns(stored.settings))
    with closing(Runtime("report", inputs, options)) as runtime:
        return write_report(runtime, stored, source, options)


def write_report(runtime: Runtime, run: Run, source: Source, options: PageOptions) -> Report:
    """`source` is the run's input, for a run that keeps no excerpts."""
    _check_free(run)
    with show_progress("report", options.quiet):
        content = describe(run)
        ids = choose_items(content)
        chart = chart_documents(run, content, ids)
        texts = read_texts(runtime, source, run, content, ids, chart) if options.excerpts else Texts()
        html = render(run, content, ids, chart, texts)
    _write(run, page := html.encode("utf-8", "replace"))
    return Report(run, len(page), bool(texts.excerpts or texts.query_excerpts), texts.missing)


def _check_free(run: Run) -> None:
    if (run.folder.address / REPORT).exists() and REPORT not in run.folder:
        raise InputError(f"{run.folder.address / REPORT} is not the run's own; move it, and run again.")


def _write(run: Run, page: bytes) -> None:
    """The name is recorded as the run's first, so that no crash can leave the page unowned."""
    now = Run(run)
    if now.manifest["finished"] != run.manifest["finished"]:
        raise InputError(f"{run.folder.address} was replaced while its report was built; run again.")
    _check_free(now)
    checksums = now.manifest["checksums"] | {REPORT: checksum_of(page)}
    run.folder.write(
        FINISHED, with_checksum(now.manifest | {"files": sorted(checksums), "checksums": checksums})
    )
    run.folder.write_bytes(REPORT, page)
