"""Filling the templates, and putting the styles and scripts in the page."""

import base64
import hashlib
import re
from collections import Counter
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

import pyarrow as pa

from textkin.commands import COMMANDS
from textkin.reporting.page.chart import Chart
from textkin.reporting.page.content import MOST_CARDS, QUOTES_PER_CARD, Content
from textkin.reporting.page.explorer import explorer_json
from textkin.reporting.page.subgraph import Subgraph
from textkin.reporting.page.templating import templates
from textkin.settings.option import fields_of
from textkin.storage.run import Run

_MOST_REJECTS = 100
_BOKEH_SCRIPTS = ("bokeh.min.js", "bokeh-api.min.js")


def _file_name(path: Any) -> str:
    """The folders on the way to a file are no business of the page's reader."""
    return re.split(r"[/\\]", str(path).rstrip("/"))[-1]


def render(
    run: Run,
    content: Content,
    ids: pa.Array,
    chart: Chart | None,
    excerpts: Mapping[str, str],
    query_excerpts: Mapping[str, str],
    subgraphs: list[Subgraph],
) -> str:
    scripts = [*(_bokeh_scripts() if chart else []), *map(_asset, ("map.js", "explorer.js"))] if ids else []
    return (
        templates()
        .get_template("page.html")
        .render(
            run=run,
            content=content,
            details=content.details,
            inputs=[_file_name(name) for name in run.manifest["inputs"] if not name.startswith("<")],
            options=_options(run),
            rejects=_rejects(run),
            rows={name: row for row, name in enumerate(ids.to_pylist())},
            places={
                group.name if group.number is None else group.number: n
                for n, group in enumerate(content.groups)
            },
            chart=chart,
            excerpts=excerpts,
            query_excerpts=query_excerpts,
            subgraphs=subgraphs,
            most_cards=MOST_CARDS,
            quotes_per_card=QUOTES_PER_CARD,
            data=explorer_json(content, ids, chart, excerpts),
            style=_asset("report.css"),
            scripts=scripts,
            script_hashes=" ".join(map(_hash, scripts)) or "'none'",
        )
    )


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text("utf-8")


def _bokeh_scripts() -> list[str]:
    folder = files("bokeh") / "server" / "static" / "js"
    return [(folder / name).read_text("utf-8") for name in _BOKEH_SCRIPTS]


def _hash(script: str) -> str:
    """The page's policy lets only these scripts run, whatever its texts hold."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"


def _options(run: Run) -> list[tuple[str, str]]:
    """Those that shaped the result and are not at their defaults. Of a path, only its last part."""
    options = []
    for name, field in fields_of(COMMANDS[run.command].options).items():
        value = run.settings.get(name)
        if field.option.affects_result and value not in (None, [], field.check(field.option.default)):
            show = str if field.option.metavar in ("NAME", "SQL") else _file_name
            shown = map(show, value if isinstance(value, list) else [value])
            options.append((name.replace("_", " "), ", ".join(shown)))
    return options


def _rejects(run: Run) -> dict[str, Any] | None:
    if "rejects" not in run.tables or not (rejects := run.table("rejects")):
        return None
    reasons = Counter(rejects["reason"].to_pylist()).most_common(5)
    return {"count": len(rejects), "reasons": reasons, "rows": rejects[:_MOST_REJECTS].to_pylist()}
