import marshal
import re
import tempfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from textkin.text.dictionary import parse_dictionary, parse_stop_words
from textkin.text.tokenizer import Tokenizer
from textkin.text.tokens import PAUSE, SENTENCE_END, Tokens

MIXED = st.text("ab É'’,.\n-<>&;@中国人民臺灣。１\0\u0301\u00ad😀", max_size=30)


def tokenize(texts, **settings):
    return Tokenizer(**settings)(pa.array(texts, pa.string())).to_arrow().to_pylist()


def words(text, **settings):
    return [word for word in tokenize([text], **settings)[0] if not word.isspace()]


def test_mixed_text_yields_words_of_both_scripts():
    assert words("苹果发布iPhone手机, très élégant") == ["苹果", "发布", "iphone", "手机", "très", "élégant"]


@pytest.mark.parametrize(
    ("variant", "plain"),
    [
        ("ＧＤＰ增长１０％", "GDP增长10%"),
        ("e\u0301te\u0301 a\u0300 Noe\u0308l", "été à Noël"),
        ("l’œuvre ﬁnale", "L'oeuvre finale"),
        ("inter\u00adnational", "international"),
    ],
)
def test_variant_forms_give_the_same_words(variant, plain):
    assert words(variant) == words(plain)


def test_apostrophes():
    found = words("L’histoire d'aujourd'hui, qu'il 'lit': John's cats' don't")
    assert found == ["l'", "histoire", "d'", "aujourd'hui", "qu'", "il", "lit", "john", "cats", "don't"]


def test_markup_entities_addresses_and_padding_are_not_words():
    text = '<p class="x">caf&eacute;&nbsp新闻&amp;nbsp;</p><script>var a</script> https://a.org/b me@b.fr\0\0'
    assert words(text) == ["café", "新闻"]
    assert words("if a<b and c>d") == ["if", "a", "b", "and", "c", "d"]


def test_punctuation_marks_sentences_and_pauses():
    assert tokenize(["One, two\nthree. U.S\n\n好，是。"])[0] == [
        *("one", PAUSE, "two", "three", SENTENCE_END, "u", "s", SENTENCE_END),
        *("好", PAUSE, "是", SENTENCE_END),
    ]


def test_pretokenized_text_is_only_split():
    assert tokenize([" The  臺灣, <b>\n.", ""], pretokenized=True) == [["The", "臺灣,", "<b>", "."], []]


@pytest.mark.parametrize("segmenter", ["builtin", "rjieba", "jieba"])
def test_dictionary_entries_stay_whole(segmenter):
    dictionary = parse_dictionary("# terms\n雲端運算 5 n\nA股\nC++\nNew  York\nWindows 10\n5G网络\t9\n")
    text = "云端运算和A股, c++ in NEW YORK, not new yorker; windows 10 与5G網絡"
    assert words(text, segmenter=segmenter, dictionary=dictionary) == [
        *(
            "云端运算",
            "和",
            "a股",
            "c++",
            "in",
            "new york",
            "not",
            "new",
            "yorker",
            "windows 10",
            "与",
            "5g网络",
        )
    ]
    assert "云端运算" not in words(text, segmenter=segmenter)


def test_stop_lists_take_any_separator():
    assert parse_stop_words("Foo, bar;臺灣\r\n# no\n\nBaz") == ("bar", "baz", "foo", "台湾")


def test_jieba_neither_reads_nor_writes_the_temp_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    poisoned = marshal.dumps(({"中": 1}, 1))
    (tmp_path / "jieba.cache").write_bytes(poisoned)
    assert words("中国经济发展", segmenter="jieba", dictionary=("临时",)) == ["中国", "经济", "发展"]
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [poisoned]


@pytest.mark.parametrize(("segmenter", "agreement"), [("builtin", 1), ("rjieba", 0.97)])
def test_real_chinese_is_cut_as_jieba_cuts_it(data, segmenter, agreement):
    text = " ".join(pq.read_table(data / "corpora/sogou10.parquet")["text"][:100].to_pylist())
    runs = re.findall("[\u4e00-\u9fd5]+", text)
    pairs = zip(tokenize(runs, segmenter=segmenter), tokenize(runs, segmenter="jieba"), strict=True)
    assert sum(ours == theirs for ours, theirs in pairs) >= agreement * len(runs)


@given(st.lists(st.text("中国人民大学生活动物理的了李明鑫淼㐀龥𠀀", min_size=1, max_size=25), max_size=20))
def test_any_characters_are_cut_as_jieba_cuts_them(runs):
    assert tokenize(runs) == tokenize(runs, segmenter="jieba")


def test_a_batch_of_very_many_distinct_words():
    numbers = [str(number) for number in range(300_000)]
    assert words(" ".join(numbers)) == numbers


@given(st.lists(MIXED | st.text(max_size=20), max_size=6))
def test_a_document_does_not_depend_on_its_batch(texts):
    settings = {"dictionary": ("a b", "b中")}
    assert tokenize(texts, **settings) == [tokenize([text], **settings)[0] for text in texts]


@given(st.lists(MIXED, min_size=1, max_size=6))
def test_tokens_survive_arrow_and_selection(texts):
    tokens = Tokenizer()(pa.array(texts))
    copy = Tokens.from_arrow(tokens.to_arrow()).take(np.arange(len(texts))[::-1])
    assert copy.to_arrow().to_pylist() == tokenize(texts[::-1])


@pytest.mark.parametrize(
    "text",
    [
        "&lt;font color=red&gt;news&lt;/font&gt;",
        "&lt;a href=&quot;x&quot;&gt;news&lt;/a&gt;",
        "<script>if (a<b) c()</script>news",
        "\x1b[32mnews\x1b[0m",
        f"&#{'9' * 5000};news",
    ],
    ids=["escaped tags", "escaped quotes", "script", "colour codes", "endless entity"],
)
def test_markup_leaves_just_the_text(text):
    assert words(text) == ["news"]


def test_no_dictionary_entry_spans_two_documents():
    assert tokenize(["a", "b"], dictionary=parse_dictionary("a\0b")) == tokenize(["a", "b"])
