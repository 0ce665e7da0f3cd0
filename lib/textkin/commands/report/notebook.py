"""What a notebook shows for a run."""

from functools import partial

from textkin.commands.report.sections import command_of
from textkin.reporting.page.templating import templates
from textkin.reporting.topics import by_theme, has_themes
from textkin.runs.run import Run

_MOST_ROWS = 20
_MOST_WORDS = 8
# A run shows the first of these tables that it has, in these columns.
_SHOWN = {
    "clusters": ["cluster", "name", "size", "keywords"],
    "classes": ["label", "size", "precision", "recall", "terms"],
}


def run_as_html(run: Run) -> str:
    """Its themes, clusters or classes, or else the command's summary; and the names of its tables."""
    summary = command_of(run).summarize(run)
    render = partial(templates().get_template("notebook.html").render, run=run, summary=summary)
    for name, columns in _SHOWN.items():
        # The sizes in a `predict` run's table of clusters are its model's.
        if name in run.tables and run.command != "predict":
            table = run.table(name, columns).sort_by([("size", "descending")])
            rows = [
                [", ".join(cell[:_MOST_WORDS]) if isinstance(cell, list) else cell for cell in row.values()]
                for row in table[:_MOST_ROWS].to_pylist()
            ]
            return render(header=columns, rows=rows, total=len(table), themes=_themes(run))
    return render(rows=[], total=0, themes=[])


def _themes(run: Run) -> list[list[object]]:
    """Each theme's name and size, and the names of its largest topics."""
    if not has_themes(run):
        return []
    rows = []
    for theme, topics in by_theme(run):
        names = [topic["name"] for topic in topics]
        rest = [f"{len(names) - _MOST_WORDS:,} more"] if len(names) > _MOST_WORDS else []
        rows.append([theme["name"], theme["size"], " · ".join(names[:_MOST_WORDS] + rest)])
    return rows
