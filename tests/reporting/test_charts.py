"""The charts of themes, breakdowns and trends, from tables whose every figure is known."""

import io
import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from playwright.sync_api import expect

import textkin
from textkin.reporting.page.colours import group_colours
from textkin.runs.folder import checksum_of
from textkin.runs.manifest import with_checksum

MARKUP = '<img src="x"> & "so"'
MONTHS = [f"{2020 + month // 12}-{month % 12 + 1:02}" for month in range(60)]
CLUSTERS = [-1, *range(9)]


def spread(column, values, size_of):
    sizes = np.array([[size_of(cluster, at) for at in range(len(values))] for cluster in CLUSTERS])
    shares = sizes / sizes.sum(axis=0).clip(1)
    clusters = np.repeat(CLUSTERS, len(values))
    return pa.table(
        {"cluster": clusters, column: values * len(CLUSTERS), "size": sizes.ravel(), "share": shares.ravel()}
    )


def breakdown(name, values, size_of):
    table = spread("value", values, size_of)
    return table.append_column("column", pa.repeat(name, len(table)))


@pytest.fixture(scope="module")
def charted(sample, tmp_path_factory):
    """Topic 4 is half of the bad reviews, leads in shop 7, and rises in the last month."""
    folder = tmp_path_factory.mktemp("charted")
    run = textkin.cluster(sample, clusters=9, output=folder)
    clusters = run.table("clusters", ["cluster", "size", "keywords", "examples", "cohesion"]).to_pydict()
    clusters |= {
        "name": [f"topic {n}" for n in range(9)],
        "theme": [0] * 6 + [1] * 3,
        "rise": 9.0 * np.eye(9)[4],
    }
    sizes = [sum(clusters["size"][:6]), sum(clusters["size"][6:])]
    tables = {
        "clusters": pa.table(clusters),
        "themes": pa.table({"theme": [0, 1], "name": ["Sport", MARKUP], "size": sizes}),
        "breakdown": pa.concat_tables(
            [
                breakdown(
                    "mood", ["good", "bad", None], lambda cluster, at: 90 if (cluster, at) == (4, 1) else 10
                ),
                breakdown(MARKUP, [f"{MARKUP} {'long' * 9}{n}" for n in range(5)], lambda *_: 3),
                breakdown(
                    "shop",
                    [f"shop {n}" for n in range(50)],
                    lambda cluster, at: 6 if (cluster, at) == (4, 7) else 1,
                ),
            ]
        ),
        "trends": spread(
            "period", MONTHS, lambda cluster, at: 27 if (cluster, at) == (4, 59) else int(at != 30)
        ),
    }
    checksums = dict(run.manifest["checksums"])
    for name, table in tables.items():
        pq.write_table(table, stream := io.BytesIO())
        (folder / f"{name}.parquet").write_bytes(stream.getvalue())
        checksums[f"{name}.parquet"] = checksum_of(stream.getvalue())
    changes = {
        "checksums": checksums,
        "files": sorted(checksums),
        "metrics": run.metrics | {"period": "month", "periods": MONTHS},
    }
    (folder / "run.json").write_text(json.dumps(with_checksum(run.manifest | changes)))
    return textkin.report(folder)


@pytest.mark.parametrize("phone", [False, True])
def test_each_chart_gives_its_figures_and_leads_to_its_topic(visit, charted, phone):
    page = visit(charted, phone)
    heading = page.locator("#view h3")

    def section(name):
        return page.locator("section", has=page.locator("h2", has_text=name))

    for chart, text in [
        (section("Themes").locator(".share", has_text="topic 4"), "topic 4 (16)11%"),
        (section("by mood").locator("tr", has_text="topic 4"), "topic 4 10% 50% 10%"),
        (
            section("by shop").locator("article", has_text="shop 7").locator(".share"),
            "topic 4 (11% overall)40%",
        ),
        (page.locator(".rising button"), "topic 475% up from 10% before 2020-012024-12"),
    ]:
        expect(chart).to_have_text(text)
        chart.click()
        expect(heading).to_have_text("topic 4")
        expect(heading).to_be_in_viewport()
        page.go_back()
        expect(chart).to_be_in_viewport()
    expect(section("by mood").locator("[data-group] .above")).to_contain_text(["50%"])
    expect(page.locator(".rising svg")).to_have_accessible_name("75% in 2024-12, and 10% before")

    page.click(".rising button")
    expect(page.locator("#view .lead")).to_contain_text("Share of each month: at most 75%, in 2024-12")
    expect(page.locator("#view .lead")).to_contain_text("(empty) (10 of 100)10%")
    page.click("#view .lead [data-theme]")
    expect(heading).to_have_text("Sport")
    expect(page.locator("#view .lead")).to_contain_text("bad (140 of 180)78%")
    expect(page.locator("#view [data-group]")).to_have_count(6)

    page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
    assert page.evaluate("[document.documentElement.scrollWidth - innerWidth, document.images.length]") == [
        0,
        0,
    ]


def test_a_notebook_shows_the_themes(charted):
    shown = charted.run._repr_html_()
    assert "in 2 themes" in shown
    assert "topic 6 · topic 7 · topic 8" in shown
    assert "<img" not in shown


@pytest.mark.parametrize("themes", [0, 8, 25])
def test_no_two_of_200_topics_have_one_colour(themes):
    assert len(set(group_colours(200, [range(theme, 200, themes) for theme in range(themes)]))) == 200
