"""Filling the templates, and putting the styles and scripts in the page."""

import base64
import hashlib
from collections.abc import Mapping
from importlib.resources import read_text

import pyarrow as pa

from textkin.commands.report.provenance import provenance
from textkin.commands.report.sections import section_template
from textkin.reporting.page.chart import Chart
from textkin.reporting.page.content import MOST_CARDS, QUOTES_PER_CARD, Content
from textkin.reporting.page.explorer import explorer_json
from textkin.reporting.page.subgraph import Subgraph
from textkin.reporting.page.templating import templates
from textkin.runs.run import Run

_BOKEH_SCRIPTS = ("server/static/js/bokeh.min.js", "server/static/js/bokeh-api.min.js")


def render(
    run: Run,
    content: Content,
    ids: pa.Array,
    chart: Chart | None,
    excerpts: Mapping[str, str],
    query_excerpts: Mapping[str, str],
    subgraphs: list[Subgraph],
    missing_texts: int,
) -> str:
    bokeh = [read_text("bokeh", name, encoding="utf-8") for name in _BOKEH_SCRIPTS if chart]
    scripts = [*bokeh, *map(_asset, ("map.js", "explorer.js"))] if ids else []
    keys = (group.name if group.number is None else group.number for group in content.groups)
    page = templates().get_template("page.html")
    return page.render(
        run=run,
        command_section=section_template(run),
        content=content,
        details=content.details,
        about=provenance(run),
        rows={name: row for row, name in enumerate(ids.to_pylist())},
        places={key: place for place, key in enumerate(keys)},
        chart=chart,
        excerpts=excerpts,
        query_excerpts=query_excerpts,
        subgraphs=subgraphs,
        missing_texts=missing_texts,
        most_cards=MOST_CARDS,
        quotes_per_card=QUOTES_PER_CARD,
        data=explorer_json(content, ids, chart, excerpts),
        style=_asset("report.css"),
        scripts=scripts,
        script_hashes=" ".join(map(_hash, scripts)) or "'none'",
    )


def _asset(name: str) -> str:
    return read_text("textkin.reporting.page", "assets", name, encoding="utf-8")


def _hash(script: str) -> str:
    """The page's policy lets only these scripts run, whatever its texts hold."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
