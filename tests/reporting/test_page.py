"""The report in a real browser."""

import shutil
from itertools import combinations
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

import textkin

MARKUP = [
    "</script><script>window.broken = true</script>",
    '<img src="x" onerror="window.broken = true">',
    "<!--<script> $$x^2$$ {{ 7 * 7 }} &amp; \\u003c",
]


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not program:
        pytest.skip("needs Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])


@pytest.fixture
def visit(browser):
    """Opens a run's report. The test fails if the page logs a problem or asks for anything."""
    problems, context = [], browser.new_context(offline=True)

    def open_report(run, width=1300, **options):
        address = Path(textkin.report(run, **options)).as_uri()
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 850})
        page.on("console", lambda line: line.type in ("error", "warning") and problems.append(line.text))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("request", lambda request: request.url != address and problems.append(request.url))
        page.goto(address)
        page.wait_for_selector("body.ready")
        return page

    yield open_report
    context.close()
    assert not problems


@pytest.fixture(scope="module")
def clustered(sample):
    return textkin.cluster(sample)


def place_of(page, name):
    """Where a document's dot is in the window."""
    left, top = page.evaluate(
        "(id) => map.toPixels(data.chart.x[data.ids.indexOf(id)], data.chart.y[data.ids.indexOf(id)])", name
    )
    corner = page.locator("#map").bounding_box()
    return corner["x"] + left, corner["y"] + top


def test_a_click_on_a_dot_shows_its_text_and_neighbours(visit, clustered, sample, sample_rows):
    page, chosen = visit(clustered), sample_rows[1]
    page.mouse.move(*place_of(page, chosen["id"]))
    expect(page.locator("#tip")).to_contain_text(chosen["text"][:50])
    page.mouse.click(*place_of(page, chosen["id"]))
    expect(page.locator("#view .lead")).to_contain_text(chosen["text"][:200])

    pairs = textkin.neighbors(sample, k=5).neighbors.to_pylist()
    nearest = [pair["neighbor"] for pair in pairs if pair["id"] == chosen["id"]]
    expect(page.locator("#view .row small:first-child")).to_have_text(nearest)
    page.click("#view .row")
    expect(page.locator("#view h3")).to_have_text(nearest[0])
    page.click("#back")
    expect(page.locator("#view h3")).to_have_text(chosen["id"])


def test_a_dot_is_drawn_where_it_is_clicked_in_its_clusters_colour(visit, clustered):
    page = visit(clustered)
    page.mouse.move(*place_of(page, "news-001"))
    before = page.evaluate("map.scale")
    page.mouse.wheel(0, -240)
    page.wait_for_function("(before) => map.scale > 1.3 * before", arg=before)
    page.wait_for_function(
        """() => {
          const row = data.ids.indexOf("news-001");
          const canvas = Bokeh.index.get_one(Bokeh.index.roots[0].model).canvas_view.primary.canvas;
          const place = map.toPixels(data.chart.x[row], data.chart.y[row]);
          const drawn = canvas.getContext("2d").getImageData(...place, 1, 1).data;
          const wanted = groupOf(mainGroup(row)).colour.match(/\\w\\w/g).map((hex) => parseInt(hex, 16));
          return wanted.every((value, channel) => Math.abs(value - drawn[channel]) < 6);
        }"""
    )
    page.click("#zoom-reset")
    names = clustered.clusters["name"].to_pylist()
    expect(page.locator("#labels span")).to_have_count(len(names))
    assert all(
        any(name.startswith(label) for name in names)
        for label in page.locator("#labels span").all_inner_texts()
    )


@pytest.mark.parametrize(("typed", "word"), [("ELECTEURS", "électeurs"), ("高铁", "高铁")])
def test_search_finds_every_excerpt_with_the_word(visit, clustered, sample_rows, typed, word):
    page = visit(clustered)
    page.fill("#search", typed)
    expected = [row["id"] for row in sample_rows if word in row["text"][:240].lower()]
    assert expected
    expect(page.locator("#view [data-item] small")).to_have_text(expected)
    expect(page.locator("#view mark").first).to_have_text(word)
    page.click("#view [data-group]")
    expect(page.locator("#view [data-item]")).to_have_count(16)
    page.keyboard.press("Escape")
    expect(page.locator("#view [data-group]")).to_have_count(9)


@pytest.mark.parametrize("command", ["cluster", "train"])
def test_markup_in_texts_ids_and_labels_stays_text(visit, command):
    rows = [
        {"id": f"{markup}{n}", "text": f"{markup} {topic} {topic}{n % 3}", "label": markup}
        for markup, topic in zip(MARKUP, ("wine", "cars", "stars"), strict=True)
        for n in range(6)
    ]
    run = getattr(textkin, command)([*rows, {"id": MARKUP[1], "text": ""}], pretokenized=True)
    page = visit(run)
    for row in rows[::6]:
        page.fill("#search", row["id"])
        page.click("#view [data-item]")
        expect(page.locator("#view h3")).to_have_text(row["id"])
        expect(page.locator("#view .lead > p")).to_have_text(row["text"])
    expect(page.locator("details td").first).to_have_text(MARKUP[1])
    assert page.evaluate("[window.broken, document.images.length]") == [None, 0]


MAKERS = {
    "vectorize": textkin.vectorize,
    "neighbors": lambda sample: textkin.neighbors(sample, similarity="mcs"),
    "entropy": lambda sample: textkin.cluster(sample, method="entropy"),
    "train": lambda sample: textkin.train(sample, classifier="bayes"),
    "predict": lambda sample: textkin.predict(sample, model=textkin.train(sample, classifier="bayes")),
    "terms": textkin.terms,
    "communities": lambda _: textkin.communities([*combinations("abcde", 2), *combinations("efghi", 2)]),
    "one document": lambda _: textkin.cluster(["red wine"], min_df=1),
}


@pytest.mark.parametrize("kind", MAKERS)
def test_every_page_works_on_a_phone(visit, sample, kind):
    run = MAKERS[kind](sample)
    page = visit(run, width=375)
    page.click("#view .row")
    expect(page.locator("#view .lead h3")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    assert page.evaluate(
        "[...document.querySelectorAll('.wide')].every((e) => e.scrollWidth == e.clientWidth)"
    )
