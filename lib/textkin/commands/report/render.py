"""Filling the templates, and putting the styles and scripts in the page."""

import base64
import hashlib
from functools import partial
from importlib.resources import read_text

import pyarrow as pa

from textkin.commands.report.provenance import provenance
from textkin.commands.report.sections import section_template
from textkin.commands.report.texts import Texts
from textkin.reporting.page.chart import Chart
from textkin.reporting.page.content import MOST_CARDS, QUOTES_PER_CARD, Content
from textkin.reporting.page.explorer import explorer_json
from textkin.reporting.page.templating import templates
from textkin.runs.run import Run

_BOKEH_SCRIPTS = ("server/static/js/bokeh.min.js", "server/static/js/bokeh-api.min.js")
# In the order in which they need each other.
_SCRIPTS = ("items", "words", "index", "search", "figures", "views", "labels", "map", "trail", "explorer")
_STYLES = ("report", "explorer", "charts")


def render(run: Run, content: Content, ids: pa.Array, chart: Chart | None, texts: Texts) -> str:
    bokeh = [read_text("bokeh", name, encoding="utf-8") for name in _BOKEH_SCRIPTS if chart]
    scripts = [*bokeh, *(_asset(f"{name}.js") for name in _SCRIPTS)] if ids else []
    keys = (group.name if group.number is None else group.number for group in content.groups)
    page = partial(
        templates().get_template("page.html").render,
        run=run,
        command_section=section_template(run),
        content=content,
        details=content.details,
        about=provenance(run),
        rows={name: row for row, name in enumerate(ids.to_pylist())},
        places={key: place for place, key in enumerate(keys)},
        chart=chart,
        excerpts=texts.excerpts,
        query_excerpts=texts.query_excerpts,
        subgraphs=texts.subgraphs,
        pair_terms=texts.pair_terms,
        has_index=texts.words is not None,
        missing_texts=texts.missing,
        most_cards=MOST_CARDS,
        quotes_per_card=QUOTES_PER_CARD,
        style="".join(_asset(f"{name}.css") for name in _STYLES),
        scripts=scripts,
        script_hashes=" ".join(map(_hash, scripts)) or "'none'",
    )
    taken = len(page(data="").encode("utf-8", "replace"))
    return page(data=explorer_json(content, ids, chart, texts.excerpts, texts.words, taken))


def _asset(name: str) -> str:
    return read_text("textkin.reporting.page", "assets", name, encoding="utf-8")


def _hash(script: str) -> str:
    """The page's policy lets only these scripts run, whatever its texts hold."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
