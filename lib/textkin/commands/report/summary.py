"""The result of `report`, and its summary."""

from dataclasses import dataclass
from html import escape

from textkin.io.address import Address
from textkin.reporting.layout import counted
from textkin.runs.manifest import REPORT
from textkin.runs.run import Run


@dataclass(frozen=True)
class Report:
    """A run's report.html. It can be passed wherever its path can, and a notebook shows the page."""

    run: Run
    size: int  # in bytes
    has_excerpts: bool
    missing_texts: int  # of a run that keeps none, those that its input no longer has

    @property
    def address(self) -> Address:
        return self.run.folder.address / REPORT

    def __fspath__(self) -> str:
        return self.address.path if self.address.is_local else str(self.address)

    def __str__(self) -> str:
        return str(self.address)

    def _repr_html_(self) -> str:
        page = escape(self.address.read_bytes().decode())
        frame = 'title="textkin report" sandbox="allow-scripts" style="width: 100%; height: 860px; border: 0"'
        return f'<iframe {frame} srcdoc="{page}"></iframe>'


def summarize(report: Report) -> str:
    sentences = [f"Wrote {report} ({max(report.size / 1e6, 0.1):.1f} MB)."]
    if report.has_excerpts:
        sentences.append("It contains excerpts of the texts; --no-excerpts leaves them out.")
        if "tokens" not in report.run.tables:
            sentences.append("The rest of the run has none, so move the page out before you share the model.")
    if report.missing_texts:
        sentences.append(
            f"It has no excerpt of {counted(report.missing_texts, 'document')}: a model keeps no texts, "
            "and the input is out of reach or has changed."
        )
    return " ".join(sentences)
