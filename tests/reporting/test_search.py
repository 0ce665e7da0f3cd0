"""The report's search, in a real browser."""

import pytest
from playwright.sync_api import expect

import textkin

FILLER = "Nothing of note happened on that quiet day, as everybody agreed. " * 5
CHINESE_FILLER = "今天天气很好，大家都在家里休息。" * 16
TEXTS = {
    "pin": "I forgot my PIN.",
    "pins": "Both pins are blocked.",
    "late pin": f"{FILLER} Then I changed the pin.",
    "often pin": f"{FILLER} The pin, the new pin and the old pin.",
    "shopping": "I went shopping with my card.",
    "cut": f"{'a' * 236} pineapple",
    "election": "Il a gagné l’élection présidentielle.",
    "elections": f"{'Il ne se passe rien dans la ville, et tout est calme. ' * 5} Les Élections sont finies.",
    "selection": "La sélection est faite, pour une œuvre présidentielle.",
    "top up": "How do I top up my card?",
    "up top": "My card is up on top of the shelf.",
    "refund": "They refunded the order in C++ class.",
    "grade": "I got a C for it; write to me@example.com.",
    "match": f"{CHINESE_FILLER}火箭队赢得了比赛。",
    "football": f"{CHINESE_FILLER}我们去看足球比赛。",
    "traditional": "這場比賽很精彩。",
    "slow": "送餐太慢，等了两个小时。",
    "apart": "太慢了，送餐的人迷路了。",
    "compare": f"{CHINESE_FILLER}他比我高，我们去赛车。",
}
ROWS = [{"id": f"d{n}", "text": text, "label": "ab"[n % 2]} for n, text in enumerate(TEXTS.values())]
NAMES = {row["id"]: name for row, name in zip(ROWS, TEXTS, strict=True)}
# Each query's hits. Those in a set may come in any order.
EXPECTED = {
    "pin": [{"pin", "often pin"}, "late pin", "pins"],
    "ELECTION": ["election", "elections"],
    "l'élection": ["election", "elections"],
    "« élection »": ["election"],
    "presidentielles": [{"election", "selection"}],
    "oeuvre": ["selection"],
    "refunding": ["refund"],
    "top up": ["top up", "up top"],
    **{
        quoted: ["top up"]
        for quoted in ('"top up"', "“top up”", "'top up'", "‘top up’", "„top up“", '"top up')
    },
    "c++": ["refund"],
    "c": ["grade"],
    "me@example.com": ["grade"],
    "比赛": [{"match", "traditional"}, "football"],
    "比賽": [{"match", "traditional"}, "football"],
    "火箭队比赛": ["match"],
    "送餐太慢": ["slow", "apart"],
    "「送餐太慢」": ["slow"],
    "ping": [],
    '" ( [ \\': [],
}


def found(page, query):
    page.fill("#search", query)
    return [NAMES[name] for name in page.locator("#view [data-item] small:first-child").all_inner_texts()]


@pytest.fixture(scope="module")
def vectorized():
    return textkin.vectorize(ROWS)


@pytest.mark.parametrize("keeps_tokens", [True, False])
def test_search_finds_whole_words_anywhere_in_the_texts_and_ranks_them(visit, vectorized, keeps_tokens):
    page = visit(vectorized if keeps_tokens else textkin.train(ROWS, classifier="bayes"))
    for query, tiers in EXPECTED.items():
        hits = found(page, query)
        for tier in ({tier} if isinstance(tier, str) else tier for tier in tiers):
            assert set(hits[: len(tier)]) == tier, query
            del hits[: len(tier)]
        assert not hits, query

    found(page, "pin")
    expect(page.locator("#view h4").last).to_have_text("4 documents")
    expect(page.locator("#view .caveat")).to_have_text(
        "3 have the word as typed; the others have forms such as pins."
    )
    assert sorted(page.locator("#view mark").all_inner_texts()) == ["PIN", "pins"]
    expect(page.locator("#view .further")).to_have_count(2)
    assert found(page, '"new pin"') == ["often pin"]
    expect(page.locator("#view .caveat")).to_contain_text("perhaps apart")
    assert found(page, "pineap") == []
    page.click("#view [data-search]")
    expect(page.locator("#search")).to_have_value("pineapple")


def test_without_excerpts_the_search_says_that_it_has_no_texts(visit, vectorized):
    page = visit(vectorized, excerpts=False)
    assert found(page, "pin") == []
    expect(page.locator("#view")).to_have_text(
        "This page holds no texts, so only ids and keywords were searched."
    )
    page.fill("#search", "d1")
    expect(page.locator("#view [data-item]")).to_have_text(["d1"])


def test_the_count_says_what_was_not_searched(visit, sample, monkeypatch):
    monkeypatch.setattr("textkin.reporting.page.explorer.MOST_ITEMS", 70)
    monkeypatch.setattr("textkin.reporting.page.explorer._DATA_BYTES", 0)
    monkeypatch.setattr("textkin.reporting.page.explorer._SMALLEST_INDEX", 6_000)
    page = visit(textkin.vectorize(sample))
    page.fill("#search", "the")
    expect(page.locator("#view h4")).to_contain_text("documents in a sample of 70 of the 144")
    expect(page.locator("#view h4 + .caveat")).to_contain_text("long texts, only the first")


def test_vertices_are_found_by_whole_names_first(visit):
    names = ["new york", "york", "yorkshire", "paris"]
    page = visit(textkin.communities([(a, b) for a in names for b in names if a < b]))
    page.fill("#search", "York")
    expect(page.locator("#view [data-item]")).to_have_text(["york", "new york"])
    page.fill("#search", "shire")
    expect(page.locator("#view [data-item]")).to_have_text(["yorkshire"])
