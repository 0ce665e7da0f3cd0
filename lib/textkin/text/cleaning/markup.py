"""Taking the text out of HTML."""

import html
import re
from itertools import pairwise

import pyarrow as pa
import pyarrow.compute as pc

from textkin.text.cleaning.rewriting import rewrite

HTML_PAGE = r"(?i)^\s*<(?:!doctype|html|head|meta|body|div|p|span|table)\b"

_VALUED_ATTRIBUTE = r"""\s+[\w:-]+=(?:"[^"<>]*"|'[^'<>]*'|[^\s<>]+)"""
# "a<b and c>d" and "List<String>" are not HTML, so a lone opening tag is not enough.
_SIGNS_OF_HTML = (
    r"(?i)</[a-z][\w:-]*\s*>|<!--|<!doctype |<(?:br|hr|p|li|div|html|body)\s*>"
    rf"|<[a-z][\w:-]*(?:\s*/>|{_VALUED_ATTRIBUTE}[^<>]*>)"
)
# A browser would take "x<y" for a tag, and hide the rest of the text.
_STRAY_BRACKET = re.compile(r"<(?!/?[a-zA-Z][\w:-]*(?:[\s/][^<>]*)?>|!--|[!?][^<>]*>)")
# It is no character, and past 4,300 digits an error in `unescape`.
_ENDLESS_ENTITY = re.compile(r"&#\d{8,};?")
_HIDDEN = ["script", "style", "xml", "template", "noscript", "iframe", "svg"]
# Unless it is closed, one of these is being talked about. A browser would hide all that follows.
_ENCLOSING = [
    *((re.compile(rf"(?i)<(?={name}\b)"), re.compile(f"(?i)</{name}")) for name in _HIDDEN),
    (re.compile("<(?=!--)"), re.compile("-->")),
]
_LINES = "br, div, li, dt, dd, td, th, option, img"
_PARAGRAPHS = "p, h1, h2, h3, h4, h5, h6, title, tr, hr, pre, blockquote, section, article, header, footer"
# An HTML parser's time grows with the square of the nesting, so a huge page is parsed in parts.
_TAGS_PER_PART = 5_000


def strip_html(texts: pa.Array) -> pa.Array:
    """What a browser would show. Feeds and scraped pages are often escaped once more, so it looks twice."""
    texts = rewrite(texts, _SIGNS_OF_HTML, _visible_text)
    return rewrite(rewrite(texts, "&[#a-zA-Z]", _unescape), _SIGNS_OF_HTML, _visible_text)


def _visible_text(page: str) -> str:
    from selectolax.lexbor import LexborHTMLParser

    page = _STRAY_BRACKET.sub("&lt;", page)
    for opening, closing in _ENCLOSING:
        if not closing.search(page):
            page = opening.sub("&lt;", page)
    cuts = []
    if page.count("<") > _TAGS_PER_PART:
        cuts = [tag.start() for tag in re.finditer("<", page)][_TAGS_PER_PART::_TAGS_PER_PART]
    shown = []
    for start, end in pairwise([0, *cuts, len(page)]):
        tree = LexborHTMLParser(page[start:end])
        tree.strip_tags(_HIDDEN)
        for selector, gap in ((_LINES, "\n"), (_PARAGRAPHS, "\n\n")):
            for element in tree.css(selector):
                element.insert_before(gap)
                if element.first_child:
                    element.insert_after(gap)
        shown.append(tree.root.text() if tree.root else "")
    return "".join(shown).strip()


def _unescape(text: str) -> str:
    return html.unescape(_ENDLESS_ENTITY.sub(" ", text.replace("&amp;", "&")))


_ESCAPED = "&quot;|&amp;|&#"
_ESCAPED_ATTRIBUTE = rf"""\s+[\w:-]+=(?:"(?:[^"<>&]|{_ESCAPED})*"|(?:[^\s<>&]|{_ESCAPED})+)"""
_FORMAT_1_MARKUP = "|".join(
    [
        r"<(?:script|style)[^<>]*>(?:[^<]|<[^/s])*</(?:script|style)>",
        rf"</?[a-z][a-z0-9]*(?:{_VALUED_ATTRIBUTE})*\s*/?(?:>|&gt;)",
        rf"&lt;/?[a-z][a-z0-9]*(?:{_ESCAPED_ATTRIBUTE})*\s*/?(?:>|&gt;)",
        r"\x1b\[[\d;]*m",
        r"&(?:amp;)?#\d{8,};?",
        r"&(?:amp;)?nbsp;?",
        r"(?:https?://|ftp://|www\.)[\w./?=&%#~:;+@-]*[\w/]",
        r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+",
    ]
)


def strip_simple_tags(texts: pa.Array) -> pa.Array:
    """How models of format 1 remove tags and addresses. They must go on cutting texts as they learnt to."""
    return rewrite(pc.replace_substring_regex(texts, f"(?i){_FORMAT_1_MARKUP}", " "), "&[#a-zA-Z]", _unescape)
