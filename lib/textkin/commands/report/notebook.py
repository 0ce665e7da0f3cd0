"""What a notebook shows for a run."""

from textkin.commands.report.sections import command_of
from textkin.reporting.page.templating import templates
from textkin.runs.run import Run

_MOST_ROWS = 20
_MOST_WORDS = 8
# A run shows the first of these that it has: the table, its order and its columns.
_SHOWN = (
    ("clusters", "size", ["cluster", "size", "keywords"]),
    ("classes", "size", ["label", "size", "precision", "recall", "terms"]),
)


def run_as_html(run: Run) -> str:
    """Its clusters or classes as a table, or else the command's summary; and the names of its tables."""
    # The sizes in a `predict` run's table of clusters are its model's.
    shown = next((each for each in _SHOWN if each[0] in run.tables and run.command != "predict"), None)
    header: list[str] = []
    summary, rows, total = command_of(run).summarize(run), [], 0
    if shown:
        name, order, header = shown
        table = run.table(name, header).sort_by([(order, "descending")])
        rows = [
            [", ".join(cell[:_MOST_WORDS]) if isinstance(cell, list) else cell for cell in row.values()]
            for row in table[:_MOST_ROWS].to_pylist()
        ]
        total = len(table)
    return (
        templates()
        .get_template("notebook.html")
        .render(run=run, summary=summary, header=header, rows=rows, total=total)
    )
