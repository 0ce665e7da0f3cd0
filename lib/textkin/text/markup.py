"""Removing what is in a text but not part of it: HTML, web addresses and e-mail addresses."""

import html

import pyarrow as pa
import pyarrow.compute as pc

_ATTRIBUTE = r"""\s+[\w:-]+=(?:"[^"<>]*"|'[^'<>]*'|[^\s<>]+)"""
_MARKUP = "|".join(
    [
        r"<(?:script|style)[^<>]*>[^<]*</(?:script|style)>",
        # Attributes must have values, so that "a<b and c>d" keeps its words.
        rf"(?:<|&lt;)/?[a-z][a-z0-9]*(?:{_ATTRIBUTE})*\s*/?(?:>|&gt;)",
        r"(?:https?://|ftp://|www\.)[\w./?=&%#~:;+@-]*[\w/]",
        r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+",
    ]
)


def strip_markup(texts: pa.StringArray) -> list[str]:
    """The texts without tags or addresses, and with their entities decoded."""
    # Arrow's regular expressions run in linear time, whatever the text.
    stripped = pc.replace_substring_regex(texts, f"(?i){_MARKUP}", " ")
    # Scraped pages are often escaped twice: "&amp;nbsp;".
    return [html.unescape(text.replace("&amp;", "&")) for text in stripped.to_pylist()]
