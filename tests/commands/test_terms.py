import random
from collections import Counter
from math import log2

import pytest
from hypothesis import given
from hypothesis import strategies as st

import textkin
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


def test_labels_are_needed_and_unlabelled_documents_are_left_out():
    with pytest.raises(InputError, match="has 0 labels"):
        textkin.terms(["a goal", "a loan"])
    with pytest.raises(InputError, match="has 1 label;"):
        found([("a", "a goal"), ("a", "a loan")])
    assert set(found([("a", "goal"), ("b", "loan"), ("c", "the"), (None, "goal")])) == {
        ("a", "goal"),
        ("b", "loan"),
    }
    assert found([("a", "the"), ("b", "of")]) == {}


def test_labels_that_differ_in_case_are_one():
    rows = [("sport", "goal"), ("Sport", "a goal"), ("sport", "the goal"), ("money", "loan")]
    assert set(found(rows)) == {("sport", "goal"), ("money", "loan")}


def test_engines_batches_and_row_order_change_nothing(master, sample, sample_rows, request):
    expected = textkin.terms(sample, top=5).terms
    request.getfixturevalue("small_batches")
    assert textkin.terms(sample_rows[::-1], top=5, master=master).terms == expected
    assert set(Counter(expected["label"].to_pylist()).values()) == {5}
