import pyarrow as pa

from textkin.text.analyzer import NO_TERM, Analyzer
from textkin.text.tokenizer import Tokenizer


def terms(texts, **settings):
    found = Analyzer(**settings)(Tokenizer(dictionary=settings.get("dictionary", ()))(pa.array(texts)))
    spans = zip(found.offsets, found.offsets[1:], strict=False)
    return [[found.terms[code] for code in found.codes[start:end] if code != NO_TERM] for start, end in spans]


def test_forms_of_a_french_word_give_one_term():
    forms = ["l'histoire", "l’histoire", "Histoire", "les histoires"]
    assert terms(forms, language="fr") == [["histoir"]] * 4
    assert terms(["l'État", "l'Etat", "l'E\u0301tat"]) == [["etat"]] * 3


def test_each_document_is_read_in_its_own_language():
    english, french = terms(["The son of the driver sold his car", "Il a vendu son cheval, car il est vieux"])
    assert english == ["son", "driver", "sold", "car"]
    assert french == ["vendu", "cheval", "vieux"]


def test_a_document_without_a_sign_takes_the_usual_language():
    assert terms(["chevaux"], language="fr") == [["cheval"]]
    assert terms(["chevaux"], language="en") == [["chevaux"]]
    assert terms(["Car sales"], language="en") == [["car", "sale"]]


def test_a_named_language_is_not_second_guessed():
    assert terms(["the chevaux of the king"], language="fr", detect_language=False) == [["cheval", "king"]]


def test_quoted_stop_words_are_dropped_too():
    assert terms(["我们的 film est sorti avec the Beatles dans les salles"]) == [
        ["film", "sort", "beatl", "sall"]
    ]


def test_numbers_and_letters_are_terms_and_keys_are_not():
    assert terms([f"x 2024 mp3 {'k' * 41}"]) == [["x", "2024", "mp3"]]


def test_users_stop_words_cover_inflections():
    assert terms(["reports reported 经济 growth"], user_stop_words=("report", "经济")) == [["growth"]]


def test_dictionary_entries_are_not_stemmed_or_stopped():
    assert terms(["windows and IT"], dictionary=("it", "windows")) == [["windows", "it"]]


def test_without_stop_words_every_word_counts():
    assert terms(["the cats 的"], stop_words={}) == [["the", "cat", "的"]]
