"""Undoing what programs do to a text: escapes, markup, addresses, hyphenation and look-alike characters.

A model stores the names of its steps. To change what a step does, add one with a new name.
"""

import binascii
import re
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from textkin.text.cleaning.markup import strip_html, strip_simple_tags
from textkin.text.cleaning.rewriting import replace_marked, rewrite

# Excel writes a control character as _x000D_.
_EXCEL_ESCAPE = r"_x00[01][0-9A-Fa-f]_"
_BACKSLASH_ESCAPE = re.compile(r"""(?<!\\)\\++(?:[nrt"'/]|u[0-9a-fA-F]{4})""")
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}

# A character in UTF-8, or a line broken inside a word, as mail is sent.
_QUOTED_PRINTABLE = r"=[C-F][0-9A-F]=[89AB][0-9A-F]|[a-z]=\r?\n[a-z]"

_LINK_PATH = r"[\w./?=&%#~:;+@-]*[\w/]"
# Without its scheme, a link is known by its domain. Any suffix would also take "node.js/express".
_BARE_DOMAIN = r"\b(?:[\w-]+\.)+(?:com|org|gov|edu|ly|co|cn|fr|uk|de|be|gl|me|to|in)/"
_ADDRESSES = "|".join(
    [
        r"\bRT @\w+:?|(?:回[复覆]|//)@[^\s:：@]{1,30}[:：]",  # a repost or a reply, and whose
        rf"(?:https?://|ftp://|www\.){_LINK_PATH}",
        rf"{_BARE_DOMAIN}{_LINK_PATH}",
        r"(?:mailto:)?[\w.+-]+@[\w-]+(?:\.[\w-]+)+",
    ]
)

_BROKEN_WORD = r"(\p{L})[-‐\x{ad}][ \t]*\r?\n[ \t]*(\p{Ll})"

# PDF readers give the radical for the character that looks the same. NFKC mends only the Kangxi block.
_RADICALS = str.maketrans(
    "⺇⺎⺒⺓⺛⺜⺝⺟⺠⻁⻄⻅⻆⻉⻋⻑⻓⻔⻗⻘⻙⻚⻛⻜⻝⻢⻣⻤⻥⻦⻧⻨⻩⻪⻫⻬⻭⻮⻯⻰⻱⻲⻳",
    "几兀巳幺旡日月母民虎西见角贝车長长门雨青韦页风飞食马骨鬼鱼鸟卤麦黄黾斉齐歯齿竜龙龜亀龟",
)


def _unescape(text: str) -> str:
    text = re.sub(_EXCEL_ESCAPE, lambda escape: chr(int(escape[0][2:-1], 16)), text)
    decoded = _BACKSLASH_ESCAPE.sub(_escaped_character, text)
    # A drive, a server or any other backslash shows that these are paths or TeX: C:\new, \nu + \alpha.
    if "\\" in decoded.replace("\\\\", "") or re.search(r"\b[A-Za-z]:\\|(?<!\S)\\\\[\w.-]+\\", text):
        return text
    return decoded.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _escaped_character(escape: re.Match[str]) -> str:
    name = escape[0].lstrip("\\")
    return chr(int(name[1:], 16)) if name[0] == "u" else _CONTROLS.get(name, name)


def _unquote(text: str) -> str:
    try:
        return binascii.a2b_qp(text.encode()).decode()
    except UnicodeDecodeError:  # then its equals signs meant something else
        return text


def _substitute(pattern: str, replacement: str) -> Callable[[pa.Array], pa.Array]:
    return partial(pc.replace_substring_regex, pattern=pattern, replacement=replacement)


class _Step(NamedTuple):
    # Every text that the step would change has one of these in its UTF-8. Each starts with a fixed byte, for
    # which the search is forty times as quick as for a choice.
    signs: tuple[str, ...]
    apply: Callable[[pa.Array], pa.Array]


_STEPS = {
    # By far the commonest entity, and quicker to remove than to decode.
    "nbsp": _Step(("&",), _substitute(r"&(?:amp;)?(?:nbsp;?|#\d{8,};?)", " ")),
    "escapes": _Step(
        ("_x00", r"\\[nru]"), partial(rewrite, signs=rf"{_EXCEL_ESCAPE}|\\[nr]|\\u[0-9a-f]", change=_unescape)
    ),
    "quoted-printable": _Step(
        (r"=(?:[C-F].=|\r?\n)",), partial(rewrite, signs=_QUOTED_PRINTABLE, change=_unquote)
    ),
    "colour codes": _Step((r"\x1b",), _substitute(r"\x1b\[[\d;]*m", " ")),
    "html": _Step(("<[/!a-zA-Z]", "&[#a-zA-Z]"), strip_html),
    "addresses": _Step(
        ("@", "://", r"www\.", r"W[Ww]{2}\.", r"\.[a-zA-Z]{2,3}/"), _substitute(f"(?i){_ADDRESSES}", " ")
    ),
    "hyphenation": _Step((r"-[ \t]*\r?\n", r"\xC2\xAD", r"\xE2\x80\x90"), _substitute(_BROKEN_WORD, r"\1\2")),
    "radicals": _Step(
        (r"\xE2[\xBA\xBB]",), partial(rewrite, signs="", change=lambda text: text.translate(_RADICALS))
    ),
    "simple tags": _Step((r"[<&@\x1b]|://|[wW]{3}\.",), strip_simple_tags),
}


def clean(texts: pa.Array, steps: Sequence[str]) -> pa.Array:
    """The texts after those of the named steps that are cleaning steps, in their order."""
    for signs, apply in (_STEPS[name] for name in steps if name in _STEPS):
        encoded = texts.cast(pa.large_binary() if texts.type == pa.large_string() else pa.binary())
        marked = reduce(pc.or_, (pc.match_substring_regex(encoded, sign) for sign in signs))
        texts = replace_marked(texts, marked, apply)
    return texts
