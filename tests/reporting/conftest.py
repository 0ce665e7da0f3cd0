"""A real browser, and the reports that several tests open in it."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

import textkin

DESKTOP, PHONE = {"width": 1300, "height": 850}, {"width": 390, "height": 720}


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not program:
        pytest.skip("needs Chromium on PATH")
    # For a module, since Playwright's event loop would be in the way of other tests until it ends.
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])
        context = launched.new_context(offline=True)
        context.set_default_timeout(15_000)
        yield context


@pytest.fixture
def visit(browser):
    """Opens a report, or makes a run's. The test fails if the page logs a problem or asks for anything."""
    problems = []

    def open_report(report, phone=False, **options):
        address = Path(
            textkin.report(report, **options) if isinstance(report, textkin.Run) else report
        ).as_uri()
        page = browser.new_page()
        page.set_viewport_size(PHONE if phone else DESKTOP)
        page.on("console", lambda line: line.type in ("error", "warning") and problems.append(line.text))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("request", lambda request: request.url != address and problems.append(request.url))
        page.goto(address)
        page.wait_for_selector("body.ready")
        return page

    yield open_report
    for page in browser.pages:
        page.close()
    assert not problems


@pytest.fixture(scope="session")
def topics(sample):
    """The report of the bundled sample's topics. Its run is `topics.run`."""
    return textkin.report(textkin.cluster(sample))
