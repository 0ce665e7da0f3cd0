"""Texts that say different things are different, and one word is one term. The texts are model-written."""

import json
import unicodedata

import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

import textkin
from tests.clustering.planted import planted_texts
from textkin import InputError
from textkin.text.languages import other_languages

NON_ANSWERS = [
    "N/A",
    "none",
    "No comments.",
    "nothing more to add",
    "I don't know",
    "Rien à signaler",
    "暂无",
    "null",
]
GERMAN = [
    "Der Drucker ist schon wieder kaputt, und das Papier steckt fest.",
    "Wir warten seit gestern auf das Papier für die Drucker im Büro.",
    "Das Papier wird von dem Drucker nicht eingezogen, obwohl es neu ist.",
    "Die Rechnung ist falsch, denn der Betrag wurde zweimal abgebucht.",
    "Ich habe die Rechnungen bezahlt, aber der Betrag ist noch offen.",
    "Auf der Rechnung steht ein Betrag, den wir so nicht vereinbart haben.",
]
SPANISH = [
    "La impresora no funciona y el papel se queda dentro de ella.",
    "No hay papel en las impresoras de la oficina desde el lunes.",
    "El papel de la impresora se atasca cuando lo ponemos en la bandeja.",
    "La factura tiene un importe que no es el que acordamos con ustedes.",
    "He pagado las facturas pero el importe sigue en mi cuenta.",
    "En la factura de este mes hay un importe por un servicio que no tengo.",
]


def score(first, second, **options):
    """Among other texts, so that the words have frequencies."""
    run = textkin.neighbors([first, second, "a note about the weather", "天气预报"], **options)
    return textkin.explain(run, "0", "1")["score"]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("I would recommend this shop", "I would never recommend this shop"),
        ("the room was clean", "the room wasn't very clean"),
        ("je conseille ce magasin", "je ne conseille pas ce magasin"),
        ("房间干净", "房间不干净"),
        ("菜很好吃", "菜很不好吃"),
        ("order 1841 failed", "order 2977 failed"),
        ("jobs in C++", "jobs in C#"),
        ("Oxford admissions open", "Harvard admissions open"),
    ],
)
@pytest.mark.parametrize("similarity", ["cosine", "mcs"])
def test_different_texts_score_well_under_one(first, second, similarity):
    assert score(first, first, similarity=similarity) >= score(first, second, similarity=similarity) + 0.15
    assert score(first, first) == 1


def test_a_negated_stop_word_counts_in_a_long_text_too():
    story = planted_texts([1], length=80)[0][0]
    assert score(f"{story}. I did get it.", f"{story}. I did not get it.") < 1


def test_a_short_answer_is_not_a_non_answer():
    texts, _ = planted_texts([20] * 2)
    answers = [
        f"{start} {end}" for start in ("It was", "It got", "That was") for end in ("deleted", "deleted again")
    ]
    assert -1 not in textkin.cluster(texts + answers, clusters=3).assignments["cluster"].to_pylist()


def test_stop_words_tell_short_texts_apart():
    assert score("My key was taken from me", "Where do I get my key?") < 0.7


@pytest.mark.parametrize("similarity", ["cosine", "euclidean", "manhattan"])
def test_only_the_same_text_is_a_perfect_answer_to_a_query(similarity):
    shelf = ["lost parcel in Utrecht", "lost parcel", "late refund"]
    queries = ["lost parcel in Utrecht", "lost parcel in Zanzibar"]
    limit = {"min_score": 0.99} if similarity == "cosine" else {"max_distance": 0.01}
    found = textkin.neighbors(shelf, query=queries, similarity=similarity, **limit).neighbors
    assert found.select(["id", "neighbor"]).to_pylist() == [{"id": "0", "neighbor": "0"}]


@pytest.mark.parametrize(
    "text", ["la qualité des données livrées était très décevante", "une dernière journée de sécurité gâchée"]
)
def test_french_typed_without_accents_is_the_same(text):
    bare = unicodedata.normalize("NFD", text).encode("ascii", "ignore").decode()
    assert score(text, bare, language="fr") == 1


def test_both_chinese_scripts_give_one_term_shown_as_it_is_usually_written():
    assert score("臺灣的經濟發展，他們看著效果顯著", "台湾的经济发展，他们看着效果显著") == 1
    vocabulary = textkin.vectorize(["這種場合", "正式場合", "正式场合"]).vocabulary
    assert {"term": "场合", "df": 3, "word": "場合"} in vocabulary.select(["term", "df", "word"]).to_pylist()


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (GERMAN, [{"drucker", "papier"}, {"rechnung", "betrag"}]),
        (SPANISH, [{"impresora", "papel"}, {"factura", "importe"}]),
    ],
    ids=["German", "Spanish"],
)
def test_other_languages_get_their_stop_words_and_stemmer(texts, expected, master):
    run = textkin.cluster(texts, clusters=2, master=master)
    assert sorted(map(set, run.clusters["keywords"].to_pylist()), key=min) == sorted(expected, key=min)
    assert (
        sorted(run.vocabulary.filter(pc.field("word").isin(set.union(*expected)))["df"].to_pylist())
        == [3] * 4
    )


def test_a_few_texts_in_another_language_change_nothing_for_the_rest(sample_rows):
    texts = [row["text"] for row in sample_rows] + ["Dogs die in hot cars", "The man will die"]
    alone, mixed = (
        set(textkin.vectorize(texts + more).vocabulary["term"].to_pylist()) for more in ([], GERMAN)
    )
    assert alone < mixed
    assert {"die", "~die", "rechnung"} <= mixed


def test_words_that_happen_to_be_foreign_stop_words_are_kept():
    terms = textkin.vectorize([f"man bites dog street{number}" for number in range(20)]).vocabulary["term"]
    assert terms.to_pylist() == ["bite", "dog", "man"]


@pytest.mark.parametrize("method", ["hybrid", "spectral"])
def test_non_answers_are_in_no_cluster(method, master):
    texts, topics = planted_texts([20] * 3)
    run = textkin.cluster(texts + NON_ANSWERS * 6, method=method, master=master)
    clusters = run.assignments["cluster"].to_pylist()
    assert adjusted_rand_score(topics, clusters[:60]) == 1
    assert set(clusters[60:]) == {-1}
    assert set(textkin.load(run).predict(NON_ANSWERS)["cluster"].to_pylist()) == {-1}


def test_a_complaint_is_named_by_its_negation():
    things = ["pizza", "soup", "curry", "salad", "noodles", "burger"]
    texts = [
        f"the {thing} was {how}" for how in ("tasty and fresh", "not tasty and not fresh") for thing in things
    ]
    keywords = textkin.cluster(texts, clusters=2).clusters["keywords"].to_pylist()
    assert sorted(sorted(words[:2]) for words in keywords) == [["fresh", "tasty"], ["not fresh", "not tasty"]]


@pytest.mark.parametrize(
    "texts", [["😀", "👍 🎉", "…"], ["and so", "and so on", "of the"], ["101", "202", "303"]]
)
@pytest.mark.parametrize("command", ["cluster", "train"])
def test_texts_that_have_nothing_to_compare_are_not_told_to_lower_min_df(texts, command):
    rows = [{"text": text, "label": "ab"[number % 2]} for number, text in enumerate(texts)]
    options = {"classifier": "svm", "min_df": 2} if command == "train" else {}
    with pytest.raises(InputError, match="check --text-column") as refusal:
        getattr(textkin, command)(rows, **options)
    assert "min-df" not in str(refusal.value)


def test_a_format_1_model_cuts_texts_as_it_did(root):
    model = textkin.load(root / "tests/released/format-1/hybrid")
    stored = json.loads((model.run.folder.address / "vectorizer.json").read_bytes())
    assert "steps" not in stored["tokenizer"]
    # Today's steps would negate the first word, hide the second in a comment and join the third.
    scores = model.predict(["not match", "<!-- match -->", "match-\nxyz", "match"])["score"].to_pylist()
    assert min(scores) > 0


def test_real_short_texts(data):
    banking = pq.read_table(data / "corpora/banking.parquet")
    test, train = (banking.filter(pc.field("split") == split) for split in ("test", "train"))
    clusters = textkin.cluster(test, clusters=77).assignments["cluster"]
    assert normalized_mutual_info_score(test["label"].to_pylist(), clusters) >= 0.74
    assert textkin.neighbors(train, query=test, k=1, min_score=0.999).counts["pairs"] < 100


@pytest.mark.parametrize("language", other_languages())
def test_every_other_language_can_be_named(language):
    assert textkin.vectorize(["Zebra 42"] * 2, language=language.upper()).counts["terms"] == 2


def test_a_negation_does_not_depend_on_the_text_before_it():
    run = textkin.vectorize(["this is not good", "not clean"], min_df=1)
    assert {"not good", "not clean"} <= set(run.vocabulary["term"].to_pylist())
