"""What programs do to a text must not change its words."""

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from textkin.text.dictionary import parse_dictionary
from textkin.text.tokenizer import Tokenizer

OFFICE = """<!DOCTYPE html><html xmlns:o="urn:schemas-microsoft-com:office:office"><head>
<style><!-- p.MsoNormal {margin: 0cm; font-family: "Calibri"} --></style>
<!--[if gte mso 9]><xml><o:shapedefaults v:ext="edit"/><w:View>Normal</w:View></xml><![endif]-->
</head><body lang=EN-GB><div class=WordSection1><p class=MsoNormal>the sca<span>nner</span><o:p></o:p></p>
<table><tr><td>is</td><td>stuck</td></tr></table></div></body></html>"""


def words(text, **settings):
    tokens = Tokenizer(**settings)(pa.array([text]))
    return [word for word in tokens.to_arrow()[0].as_py() if not word.isspace()]


@pytest.mark.parametrize(
    ("saved", "typed"),
    [
        (OFFICE, "the scanner is stuck"),
        ("<ul><li>one<li>two</ul>three<br>four", "one two three four"),
        ("<b>if</b> x<y then stop", "if x y then stop"),
        ("a List<String> of names", "a list string of names"),
        ("<div>deep " * 12_000, "deep " * 12_000),
        ("first_x000D_\nsecond", "first second"),
        (r"first\r\nsecond\tcaf\u00e9 \"quoted\"", "first second café quoted"),
        (r"see C:\new\table", "see c new table"),
        (r"$\nu + \alpha$", "nu alpha"),
        ("the govern-\r\nment's bud\u00ad\nget", "the government's budget"),
        ("why is <script src=a.js> so slow", "why is script src a js so slow"),
        ("why does <!-- break my <p> page", "why does break my page"),
        (r"open \\server\reports\new", "open server reports new"),
        ("\\" * 200_000 + r" a\nb", "a b"),
        ("caf=C3=A9 inter=\nnational", "café international"),
        ("Saint-\nDenis", "saint denis"),
        ("RT @someone: rain again t.co/a1B youtu.be/x", "rain again"),
        ("回复@某人:又下雨了//@另一人:", "又下雨了"),
        ("node.js/express", "node js express"),
        ("央\n行宣\r\n布降\n息", "央行宣布降息"),
        ("央 行 宣 布 降 息", "央行宣布降息"),
        ("央\u200b行宣\u200b布", "央行宣布"),
        ("⻄⻔的⻋辆", "西门的车辆"),
    ],
    ids=lambda text: repr(text[:20]),
)
def test_a_saved_text_has_the_words_that_were_typed(saved, typed):
    assert words(saved) == words(typed, steps=())


def test_an_entry_that_ends_like_a_frequency_and_a_tag_is_still_a_phrase():
    assert words("a Route 66 diner", dictionary=parse_dictionary("Route 66 diner")) == ["a", "route 66 diner"]


def test_a_space_between_chinese_clauses_still_parts_them():
    assert words("股票上涨 价格下跌") == words("股票上涨") + words("价格下跌")


@pytest.mark.parametrize("code", ["c++", "c#", "f#", "notepad++", "r&d", "at&t", "x-900", "3.14", "10,000"])
def test_a_code_is_one_word(code):
    assert words(f"about {code.upper()}, then") == ["about", code, "then"]


def test_symbols_between_ordinary_words_part_them():
    assert words("salt+pepper rock&roll well-known 9-5 end.Start #tag") == [
        *("salt", "pepper", "rock", "roll", "well", "known", "9", "5", "end", "start", "tag")
    ]


@pytest.mark.parametrize("segmenter", ["builtin", "rjieba", "jieba"])
def test_a_letter_and_a_character_make_a_word(segmenter):
    assert words("H股市场，U盘坏了，从X到Y", segmenter=segmenter) == [
        *("h股", "市场", "u盘", "坏", "了", "从", "x", "到", "y")
    ]


@pytest.mark.parametrize("segmenter", ["builtin", "rjieba", "jieba"])
def test_a_dictionary_is_read_as_jieba_reads_it(segmenter):
    dictionary = parse_dictionary("TCP/IP 100\n边缘运算 5 product\n发展 0\n")
    assert words("发展", segmenter=segmenter) == ["发展"]
    found = words("tcp/ip, 边缘运算, 发展", segmenter=segmenter, dictionary=dictionary)
    assert found == ["tcp/ip", "边缘运算", "发", "展"]


@given(st.lists(st.text("ac1+#&-.,: \n\r\u200b股中国\\n<>/p", max_size=12), max_size=6))
def test_joining_never_reaches_into_the_next_text(texts):
    together = Tokenizer()(pa.array(texts, pa.string()))
    alone = [Tokenizer()(pa.array([text])).to_arrow()[0].as_py() for text in texts]
    assert together.to_arrow().to_pylist() == alone
