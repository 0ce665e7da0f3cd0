import json
import random
from collections import Counter
from itertools import combinations
from math import log2

import pyarrow.compute as pc
import pytest
from hypothesis import given
from hypothesis import strategies as st

import textkin
from textkin.commands.terms.summary import summarize
from textkin.errors import InputError


def found(rows, **options):
    run = textkin.terms([{"label": label, "text": text} for label, text in rows], **options)
    return {(row["label"], row["term"]): row for row in run.terms.to_pylist()}


def filler(seed, count=6):
    choices = random.Random(seed).choices
    return " ".join("".join(choices("bcdfghjklmnpqrtvwxz", k=6)) for _ in range(count))


documents = st.lists(st.lists(st.sampled_from("pqrst"), min_size=1, max_size=3), min_size=2, max_size=3)


@given(documents, documents)
def test_scores_follow_their_definitions(first, second):
    corpus = {"a": first, "b": second}
    rows = [(label, " ".join(words)) for label, texts in corpus.items() for words in texts]
    rates = {label: Counter(word for words in texts for word in words) for label, texts in corpus.items()}
    expected = {}
    for label, texts in corpus.items():
        for word, uses in rates[label].items():
            shares = [words.count(word) / uses for words in texts if word in words]
            relevance = uses / rates[label].total() / sum(r[word] / r.total() for r in rates.values())
            consensus = -sum(share * log2(share) for share in shares) / log2(len(texts))
            if len(shares) > 1:
                expected[label, word] = pytest.approx((relevance, consensus, relevance * consensus), abs=1e-6)
    terms = found(rows, pretokenized=True, max_words=1)
    assert {key: (row["relevance"], row["consensus"], row["score"]) for key, row in terms.items()} == expected


def test_compounds_are_whole_and_spelled_as_written():
    rows = [
        ("fr", "Le chiffre d'affaires est en hausse"),
        ("fr", "Un chiffre d’affaires qui est record"),
        ("en", "Interest rates rose, as did the rate of return"),
        ("en", "They cut interest rates and the rate of return"),
        ("en", "An interest rate is a price"),
        ("zh", "他们研究神经网络模型"),
        ("zh", "神经网络模型很大"),
    ]
    terms = {term for _, term in found(rows)}
    assert terms - {"rate", "rates"} == {
        "chiffre d'affaires",
        "interest rates",
        "rate of return",
        "神经网络模型",
    }
    assert {"chiffre", "interest", "return"} <= {term for _, term in found(rows, max_words=1)}


def test_disclaimers_and_bylines_are_not_terms():
    rows = [
        (
            "money",
            f"Newswire: {filler(n)} dividend {filler(n + 20)}. {filler(n + 50, 2)} said Quentin Blake. "
            f"Investors bear {n} percent of every risk themselves.",
        )
        for n in range(12)
    ]
    rows += [("sport", f"{filler(n + 100)} goal {filler(n + 200)}") for n in range(12)]
    assert set(found(rows)) == {("money", "dividend"), ("sport", "goal")}


def test_a_text_that_many_people_wrote_is_not_boilerplate():
    rows = [("login", "I cannot reset my password")] * 20 + [
        ("billing", "Please send the invoice again")
    ] * 20
    assert {("login", "password"), ("billing", "invoice")} <= set(found(rows))


def test_unlabelled_documents_are_left_out():
    assert set(found([("a", "goal"), ("b", "loan"), ("c", "the"), (None, "goal")])) == {
        ("a", "goal"),
        ("b", "loan"),
    }
    assert found([("a", "the"), ("b", "of")]) == {}


def topic_words(topic):
    """Six pairs of four words that no other topic has."""
    return map(" or ".join, combinations(filler(topic, 4).split(), 2))


@pytest.mark.parametrize(("label", "reason"), [(None, "no labels"), ("all", "only one label")])
def test_without_labels_to_compare_the_clusters_are_the_domains(label, reason, tmp_path):
    texts = [f"{topic} and {word}" for topic in ("red wine", "fast car") for word in topic_words(topic)]
    run = textkin.terms({"text": texts, "label": [label] * len(texts)}, export=tmp_path / "terms.jsonl")
    best = run.terms.filter(pc.field("documents") == len(texts) // 2).to_pylist()
    assert {row["term"] for row in best} == {"red wine", "fast car"}
    assert {row["label"] for row in best} == set(textkin.cluster(texts).clusters["name"].to_pylist())
    assert f"has {reason}, so its documents were clustered" in summarize(run)
    assert list(map(json.loads, (tmp_path / "terms.jsonl").read_text().splitlines())) == run.terms.to_pylist()


def test_a_corpus_too_small_to_divide_gets_its_terms_or_a_reason():
    run = textkin.terms(["the interest rate"] * 3)
    assert run.terms["term"].to_pylist() == ["interest rate"]
    assert "only one cluster" in summarize(run)
    with pytest.raises(InputError, match="No two texts share a word"):
        textkin.terms(["a goal", "a loan"])


def test_labels_that_differ_in_case_are_one():
    rows = [("sport", "goal"), ("Sport", "a goal"), ("sport", "the goal"), ("money", "loan")]
    assert set(found(rows)) == {("sport", "goal"), ("money", "loan")}


def test_engines_batches_and_row_order_change_nothing(master, sample, sample_rows, request):
    expected = textkin.terms(sample, top=5).terms
    request.getfixturevalue("small_batches")
    assert textkin.terms(sample_rows[::-1], top=5, master=master).terms == expected
    assert set(Counter(expected["label"].to_pylist()).values()) == {5}


def test_clusters_are_the_same_on_every_engine_and_after_a_previous_run(
    master, sample_rows, request, tmp_path
):
    rows = [{"id": row["id"], "text": row["text"]} for row in sample_rows[:48]]
    expected = textkin.terms(rows, top=5, output=tmp_path / "first").terms
    request.getfixturevalue("small_batches")
    run = textkin.terms(rows[::-1], top=6, master=master, previous=tmp_path / "first")
    assert run.counts["tokenized"] == 0
    assert all(row in run.terms.to_pylist() for row in expected.to_pylist())


def terms_of(*texts, **options):
    rows = [("ours", text) for text in texts] + [("other", "a goal"), ("other", "the goal")]
    return {term: row for (label, term), row in found(rows, **options).items() if label == "ours"}


@pytest.mark.parametrize(
    ("texts", "broken", "whole"),
    [
        (["Un prix d'économie Jean Tirole", "Le cours d'économie Jean Dupont"], "économie jean", "économie"),
        (["Une île de Saint-Martin", "Cette île de Saint-Pierre"], "île de saint", "île"),
        (["Voici la plate-forme", "Sur une plate-forme"], "plate forme", "plate-forme"),
        (["Budget\nParis attend", "Budget\nParis refuse"], "budget paris", "budget"),
        (["It is a stolen debit card fee", "Is it a stolen debit card fee?"], "debit card fee", "fee"),
        (["We sold 12 mln barrels", "They had 7.5 mln barrels"], "mln barrels", "barrels"),
        (["董事会，二〇〇六年五月九日", "董事会，二〇〇六年五月十日"], "六年五月", "董事会"),
        (["这是公司股权分置的方案", "那是公司股权分置的结果"], "公司股权分", "公司股权分置"),
    ],
    ids=["name", "hyphen", "spelling", "line", "max-words", "number", "date", "segmented"],
)
def test_broken_terms_are_left_out(texts, broken, whole):
    terms = terms_of(*texts)
    assert broken not in terms
    assert whole in terms


def test_a_wrapped_line_or_a_heading_in_capitals_breaks_no_term():
    assert "interest rate" in terms_of("They cut the interest\nrate today", "What an interest\nrate it is")
    assert "visual studio" in terms_of("Visual Studio Crashes", "Visual Studio Themes")


def test_a_term_has_its_frequency_and_a_sentence_as_it_was_written():
    sentence = "M. Roux a vendu « l’Œuvre » qu’il gardait,  dit-on !"
    terms = terms_of(f"Il pleut. {sentence} Une autre phrase.", "Œuvre ! Œuvre !")
    assert [terms["oeuvre"][name] for name in ("uses", "documents", "example")] == [3, 2, sentence]
    run = textkin.terms({"id": ["x", "y"], "text": ["a caf&eacute;", "a goal"], "label": ["a", "b"]})
    assert run.terms.select(["example", "example_id"]).to_pylist()[0] == {
        "example": "a café",
        "example_id": "x",
    }


def test_a_long_sentence_is_quoted_around_the_term():
    texts = [f"{filler(n, 90)} dividend {filler(n + 9, 90)}" for n in range(2)]
    example = terms_of(*texts)["dividend"]["example"]
    assert "dividend" in example
    assert len(example) <= 240
    assert any(f" {example} " in text for text in texts)


def test_the_report_quotes_examples_only_with_excerpts_and_opens_runs_without_them(tmp_path, monkeypatch):
    rows = {"text": ["What a goal it was", "A loan"], "label": ["sport", "money"]}
    run = textkin.terms(rows, output=tmp_path / "new")
    for excerpts in (True, False):
        page = textkin.report(run, excerpts=excerpts).address.read_bytes().decode()
        assert ("What a goal it was" in page) == ("contains excerpts" in page) == excerpts
    earlier = ["label", "term", "relevance", "consensus", "score"]
    monkeypatch.setattr("textkin.commands.terms.command._COLUMNS", earlier)
    run = textkin.terms(rows, output=tmp_path / "old")
    assert "goal" in summarize(run)
    assert "goal" in textkin.report(run).address.read_bytes().decode()
