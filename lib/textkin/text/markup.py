"""Removing what is in a text but not part of it: HTML, web addresses and e-mail addresses."""

import html

import pyarrow as pa
import pyarrow.compute as pc

_ATTRIBUTE = r"""\s+[\w:-]+=(?:"[^"<>]*"|'[^'<>]*'|[^\s<>]+)"""
# No value holds "&gt;" or "&lt;", so that one escaped tag does not run on through the text to the next.
_ESCAPED = "&quot;|&amp;|&#"
_ESCAPED_ATTRIBUTE = rf"""\s+[\w:-]+=(?:"(?:[^"<>&]|{_ESCAPED})*"|(?:[^\s<>&]|{_ESCAPED})+)"""
# Most texts have none of these, and just compiling the full pattern takes longer than tokenising one.
_SIGNS_OF_MARKUP = r"[<&@\x1b]|://|[wW]{3}\."
_MARKUP = "|".join(
    [
        r"<(?:script|style)[^<>]*>(?:[^<]|<[^/s])*</(?:script|style)>",
        # Attributes must have values, so that "a<b and c>d" keeps its words.
        rf"</?[a-z][a-z0-9]*(?:{_ATTRIBUTE})*\s*/?(?:>|&gt;)",
        rf"&lt;/?[a-z][a-z0-9]*(?:{_ESCAPED_ATTRIBUTE})*\s*/?(?:>|&gt;)",
        r"\x1b\[[\d;]*m",  # a terminal's colour codes
        r"&(?:amp;)?#\d{8,};?",  # no character, and past 4,300 digits an error in `unescape`
        r"&(?:amp;)?nbsp;?",  # by far the commonest entity, and quicker to remove than to decode
        r"(?:https?://|ftp://|www\.)[\w./?=&%#~:;+@-]*[\w/]",
        r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+",
    ]
)


def strip_markup(texts: pa.Array) -> pa.Array:
    """The texts without tags or addresses, and with their entities decoded."""
    marked = pc.match_substring_regex(texts, _SIGNS_OF_MARKUP)
    return pc.replace_with_mask(texts, marked, _strip(texts.filter(marked))) if marked.true_count else texts


def _strip(texts: pa.Array) -> pa.Array:
    # Arrow's regular expressions run in linear time, provided that no failing match reads past a later one.
    texts = pc.replace_substring_regex(texts, f"(?i){_MARKUP}", " ")
    escaped = pc.match_substring_regex(texts, "&[#a-zA-Z]")
    if not escaped.true_count:
        return texts
    # Scraped pages are often escaped twice: "&amp;eacute;".
    decoded = [html.unescape(text.replace("&amp;", "&")) for text in texts.filter(escaped).to_pylist()]
    return pc.replace_with_mask(texts, escaped, pa.array(decoded, texts.type))
