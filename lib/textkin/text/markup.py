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
        r"&(?:amp;)?nbsp;?",  # by far the commonest entity, and quicker to remove than to decode
        r"(?:https?://|ftp://|www\.)[\w./?=&%#~:;+@-]*[\w/]",
        r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+",
    ]
)


def strip_markup(texts: pa.Array) -> pa.Array:
    """The texts without tags or addresses, and with their entities decoded."""
    # Arrow's regular expressions run in linear time, whatever the text.
    texts = pc.replace_substring_regex(texts, f"(?i){_MARKUP}", " ")
    escaped = pc.match_substring_regex(texts, "&[#a-zA-Z]")
    if not escaped.true_count:
        return texts
    # Scraped pages are often escaped twice: "&amp;eacute;".
    decoded = [html.unescape(text.replace("&amp;", "&")) for text in texts.filter(escaped).to_pylist()]
    return pc.replace_with_mask(texts, escaped, pa.array(decoded, texts.type))
