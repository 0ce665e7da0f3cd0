"""The report in a real browser."""

from itertools import combinations

import pytest
from playwright.sync_api import expect

import textkin

MARKUP = [
    "</script><script>window.broken = true</script>",
    '<img src="x" onerror="window.broken = true">',
    "<!--<script> $$x^2$$ {{ 7 * 7 }} &amp; \\u003c",
]


def place_of(page, name):
    """Where a document's dot is in the window."""
    left, top = page.evaluate(
        "(id) => map.toPixels(data.chart.x[data.ids.indexOf(id)], data.chart.y[data.ids.indexOf(id)])", name
    )
    corner = page.locator("#map").bounding_box()
    return corner["x"] + left, corner["y"] + top


def test_a_click_on_a_dot_shows_its_text_and_neighbours(visit, topics, sample, sample_rows):
    page, chosen = visit(topics), sample_rows[1]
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


def test_a_dot_is_drawn_where_it_is_clicked_in_its_clusters_colour(visit, topics):
    page = visit(topics)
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


def test_a_label_lies_among_its_own_dots_and_opens_its_topic(visit, topics):
    page = visit(topics)
    expect(page.locator("#labels button")).to_have_count(len(topics.run.clusters))
    # A third of each topic is moved into another, as happens when the layout tears one in two.
    nearest = page.evaluate(
        """() => {
          const { x, y, labels } = data.chart;
          for (const row of everyRow.filter((row) => row % 3 === 0)) {
            const [across, up] = labels[(mainGroup(row) + 1) % labels.length];
            [x[row], y[row]] = [across + (row % 7) / 500, up + (row % 5) / 500];
          }
          map.refresh();
          const corner = map.element.getBoundingClientRect();
          return [...map.labels.layer.children].map((label) => {
            const box = label.getBoundingClientRect();
            const near = everyRow.filter((row) => {
              const [across, down] = map.toPixels(x[row], y[row]);
              const [left, top] = [across + corner.x - box.x, down + corner.y - box.y];
              return left > -11 && left < box.width + 11 && top > -11 && top < box.height + 11;
            });
            return near.filter((row) => mainGroup(row) == label.dataset.group).length / near.length;
          });
        }"""
    )
    assert len(nearest) >= 5
    assert min(nearest) > 0.5
    label = page.locator("#labels button").last
    name = label.get_attribute("title")
    label.click()
    expect(page.locator("#view h3")).to_have_text(name)
    scores = list(map(float, page.locator("#view [data-item] div > small:last-child").all_inner_texts()))
    assert len(set(scores)) > 1
    assert scores == sorted(scores, reverse=True)


def test_the_map_cannot_be_lost(visit, topics):
    page = visit(topics)
    whole = page.evaluate("map.scale")
    page.mouse.move(*place_of(page, "news-001"))
    page.mouse.wheel(0, -200)
    for _ in range(3):
        page.mouse.wheel(0, 300)
    page.wait_for_function("scrollY > 0")  # the wheel has gone on to scroll the page
    assert page.evaluate("map.scale") == pytest.approx(whole)
    page.evaluate("map.look(50, 50, 0.01)")  # where a pinch and a drag could take it
    page.wait_for_function("(whole) => Math.abs(map.scale - whole) < 1 && map.centre[0] < 2", arg=whole)


@pytest.mark.parametrize("phone", [False, True])
def test_back_and_forward_retrace_each_step(visit, topics, phone):
    page = visit(topics, phone)
    heading, hits = page.locator("#view h3"), page.locator("#view [data-item]")
    page.locator("#search").press_sequentially("news")
    page.click("#view .more")
    shown, last = hits.count(), hits.last
    name = last.locator("small").first.inner_text()
    last.scroll_into_view_if_needed()
    place = last.bounding_box()["y"]
    last.click()
    expect(heading).to_have_text(name)
    expect(heading).to_be_in_viewport()
    page.click("#view .lead [data-group]")
    topic = heading.inner_text()

    page.go_back()
    expect(heading).to_have_text(name)
    page.click("#back")
    expect(hits).to_have_count(shown)
    expect(last).to_be_focused()
    assert last.bounding_box()["y"] == pytest.approx(place, abs=2)
    page.go_back()
    expect(page.locator("#search")).to_have_value("")
    page.go_forward()
    expect(page.locator("#search")).to_have_value("news")
    page.go_forward()
    page.go_forward()
    expect(heading).to_have_text(topic)
    page.reload()
    expect(heading).to_have_text(topic)
    page.go_back()
    expect(heading).to_have_text(name)


def test_a_click_on_nothing_changes_nothing_and_the_keyboard_keeps_its_place(visit, topics):
    page = visit(topics)
    page.fill("#search", "goal")
    corner = page.locator("#map").bounding_box()
    page.mouse.click(corner["x"] + corner["width"] - 3, corner["y"] + 3)
    expect(page.locator("#search")).to_have_value("goal")
    first = page.locator("#view [data-item]").first
    first.press("Enter")
    expect(page.locator("#view h3")).to_be_focused()
    page.keyboard.press("Tab")
    expect(page.locator("#view .lead [data-group]")).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.locator("#view h4").first).to_be_focused()
    expect(page.locator("#search")).to_have_value("")
    page.click("nav >> text=About")
    page.go_back()
    expect(page.locator("#search")).to_be_in_viewport()


def test_a_notebooks_frame_keeps_its_steps_to_itself(browser, topics):
    page = browser.new_page()
    page.set_content(topics._repr_html_())
    frame, steps = page.frame_locator("iframe"), page.evaluate("history.length")
    frame.locator("body.ready #search").fill("goal")
    frame.locator("#view [data-item]").first.click()
    frame.locator("#back").click()
    expect(frame.locator("#view mark").first).to_contain_text("goal")
    assert page.evaluate("history.length") == steps
    page.close()


def test_hits_fill_a_phones_screen(visit, topics):
    page = visit(topics, phone=True)
    page.fill("#search", "the")
    expect(page.locator("#search")).to_be_in_viewport()
    expect(page.locator("#view [data-item]").nth(2)).to_be_in_viewport(ratio=1)
    page.locator("#view .more").last.scroll_into_view_if_needed()
    expect(page.locator("#search")).to_be_in_viewport()


def test_every_cell_of_the_confusion_can_be_read_and_lists_its_documents(visit, sample_rows):
    swapped = [row["id"] for row in sample_rows if row["label"] == "fr/cuisine"][:2]
    rows = [row | {"label": "en/football"} if row["id"] in swapped else row for row in sample_rows]
    page = visit(textkin.train(rows, classifier="bayes", folds=3))
    for width in (1300, 600, 500, 390):
        page.set_viewport_size({"width": width, "height": 720})
        assert page.evaluate(
            """[...document.querySelectorAll("#confusion button")].every((cell) =>
              cell.scrollWidth <= cell.clientWidth && cell.getBoundingClientRect().right < innerWidth - 12)"""
        )
    cell = page.locator('#confusion [title$="of en/football, predicted as fr/cuisine"] button')
    cell.click()
    expect(page.locator("#view h3")).to_have_text("en/football, predicted as fr/cuisine")
    assert sorted(page.locator("#view [data-item] small:first-child").all_inner_texts()) == swapped
    page.go_back()
    expect(cell).to_be_in_viewport()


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
    page = visit(run, phone=True)
    page.click("#view .row")
    expect(page.locator("#view .lead h3")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.evaluate(
        "[...document.querySelectorAll('.wide')].every((e) => e.scrollWidth == e.clientWidth)"
    )
