"""The `report` command. It reads a run's files a part at a time, and needs no engine."""

from typing import Unpack

from textkin.errors import InputError
from textkin.pipelines.lifecycle import resolve_settings
from textkin.pipelines.report_documents import chart_documents, common_subgraphs, read_excerpts
from textkin.reporting.page.describe import describe
from textkin.reporting.page.explorer import choose_items
from textkin.reporting.page.render import render
from textkin.reporting.progress import show_progress
from textkin.reporting.report import Report
from textkin.settings.common import ReportOptions
from textkin.settings.option import Location
from textkin.storage.folder import checksum_of
from textkin.storage.manifest import FINISHED, REPORT
from textkin.storage.run import Run


def report(run: Location, **options: Unpack[ReportOptions]) -> Report:
    """Writes report.html in a run: one page that opens offline. `excerpts=False` leaves the texts out.

    >>> import textkin
    >>> run = textkin.cluster("samples/news.jsonl")
    >>> report(run, excerpts=False).address.name
    'report.html'
    """
    settings, _ = resolve_settings("report", options)
    stored = Run(run)
    _check_free(stored)
    with show_progress("report", settings["quiet"]):
        page, has_excerpts = _build(stored, settings["excerpts"])
    _write(stored, page)
    return Report(stored, len(page), has_excerpts)


def _build(run: Run, with_excerpts: bool) -> tuple[bytes, bool]:
    content = describe(run)
    ids = choose_items(content)
    chart = chart_documents(run, content, ids)
    excerpts, query_excerpts, subgraphs = {}, {}, []
    if with_excerpts:
        excerpts = read_excerpts(run, [*ids.to_pylist(), *content.quoted])
        query_excerpts = read_excerpts(run, content.quoted_queries, "query_")
        # A word graph's edges are runs of the text's own words, so they count as excerpts.
        subgraphs = common_subgraphs(run, content, ids, chart)
    page = render(run, content, ids, chart, excerpts, query_excerpts, subgraphs)
    return page.encode("utf-8", "replace"), bool(excerpts or query_excerpts)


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
    run.folder.write(FINISHED, now.manifest | {"files": sorted(checksums), "checksums": checksums})
    run.folder.write_bytes(REPORT, page)
