"""Building report.html and opening it in Chromium, and how long textkin takes to start.

Times are wall seconds. The page is usable once its map is drawn and a click on a cluster has been answered.
"""

import shutil
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import harness

CORPORA = ("sogou", "lemonde")
REPEATS = 3
PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def time_page(report: Path) -> tuple[float, float]:
    """Seconds until the page is usable, and for its first search. Each visit has a cache of its own."""
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or sys.exit("This section needs chromium on PATH.")
    visits = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])
        for _ in range(REPEATS):
            page = browser.new_page(viewport={"width": 1400, "height": 860}, offline=True)
            start = time.perf_counter()
            page.goto(report.as_uri())
            page.wait_for_selector("body.ready")
            page.click("#view [data-group]")
            page.wait_for_selector("#view [data-item]")
            page.evaluate(PAINTED)
            usable = time.perf_counter()
            page.fill("#search", "20")
            page.wait_for_selector("#view [data-item]")
            page.evaluate(PAINTED)
            visits.append((usable - start, time.perf_counter() - usable))
            page.close()
    return min(visits)


def measure(corpus: str, run: Path) -> list[object]:
    harness.time_command("textkin", "cluster", harness.corpus_path(corpus), "-o", run)
    built = harness.time_command("textkin", "report", run)
    report = run / "report.html"
    return [corpus, built.seconds, built.peak_gigabytes, report.stat().st_size / 1e6, *time_page(report)]


def main() -> None:
    with TemporaryDirectory() as scratch:
        harness.print_table(
            f"The report of a cluster run: built once, and the best of {REPEATS} visits",
            ["corpus", "build", "peak GB", "MB", "usable after", "first search"],
            [measure(corpus, Path(scratch, corpus)) for corpus in CORPORA],
        )
    starts = {"import textkin": ("python", "-c", "import textkin"), "textkin --help": ("textkin", "--help")}
    harness.print_table(
        f"Starting, Python's own start included: best of {REPEATS}",
        ["command", "seconds"],
        [
            [name, min(harness.time_command(*command).seconds for _ in range(REPEATS))]
            for name, command in starts.items()
        ],
    )
