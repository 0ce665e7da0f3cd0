"""Bytes become the right text, or an error that says where and what to do."""

import pytest

import textkin
from textkin.errors import InputError
from textkin.io.address import Address
from textkin.io.decoding import decode

ENGLISH = "The parcel came late and the box was wet.\n"
QUOTED = "It’s “fixed”, you said, but I don’t get the £20.\n"
FRENCH = "Le colis est arrivé très abîmé, et la société ne répond pas à mes réclamations.\n"


@pytest.mark.parametrize(
    ("text", "encoding", "name"),
    [
        (ENGLISH + "今天的股票市场表现很好。\n", "gb18030", "GB18030"),
        (ENGLISH + "今天的股票市場表現很好。\n", "cp950", "Big5"),
        (ENGLISH * 50 + QUOTED, "cp1252", "cp1252"),
        (ENGLISH * 6000 + "Ship to 北京 by 快递公司 please.\n", "gb18030", "GB18030"),
        (ENGLISH * 50 + "Ship to 台北 by 快遞 please.\n", "cp950", "Big5"),
        (FRENCH, "cp1252", "cp1252"),
        (FRENCH, "utf-16", "UTF-16"),
        ("今天的股票市场表现很好", "utf-16", "UTF-16"),
    ],
    ids=lambda value: value[-12:],
)
def test_a_few_words_are_enough(save, text, encoding, name):
    assert decode(Address.of(save("a.txt", text, encoding)), None) == (text, name)


@pytest.mark.parametrize(
    "words",
    [
        "£20",
        "12 €",
        "wait…",
        "café",
        "20°C",
        "Müller",
        "a\xa0b",
        "Déçu",
        "ÉTÉ DÉCEVANT",
        "« À voir »",
        "Noël",
    ],
)
@pytest.mark.parametrize("lines", [2, 8000])
def test_a_windows_file_with_one_accent_or_sign_is_read(save, words, lines):
    text = f"id;text\r\n{f'1;{ENGLISH}' * lines}2;{words}\r\n"
    assert decode(Address.of(save("a.csv", text, "cp1252")), None) == (text, "cp1252")


def test_damaged_utf8_that_passes_for_cp1252_stops_the_job(save):
    path = save("a.txt", "La médecine a été réformée à l’école. ".encode() + b"caf\xe9 ")
    with pytest.raises(InputError, match=r"a\.txt:1 looks like UTF-8.*--encoding"):
        textkin.vectorize(path)
    assert textkin.vectorize(path, encoding="utf-8").counts["damaged"] == 1


@pytest.mark.parametrize(
    "line", [ENGLISH * 40 + QUOTED, FRENCH, "今天的股票市场表现很好。\n"], ids=["en", "fr", "zh"]
)
def test_one_bad_byte_is_reported_with_its_line(save, line):
    path = save("a.txt", (line * 100).encode() + b"caf\xe9 au lait\n" + (line * 20).encode())
    with pytest.raises(InputError, match=f"a.txt is not valid UTF-8 at line {line.count('\n') * 100 + 1},"):
        decode(Address.of(path), None)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (FRENCH, "mac-roman"),
        (QUOTED * 5, "mac-roman"),
        ("Посылка пришла с опозданием.", "cp1251"),
    ],
    ids=lambda value: value[-12:],
)
def test_other_encodings_must_be_named(save, text, encoding):
    address = Address.of(save("a.txt", text, encoding))
    with pytest.raises(InputError, match="--encoding"):
        decode(address, None)
    assert decode(address, encoding)[0] == text
