"""Printing users' text, such as the name of a file, so that it cannot command the terminal or fail to encode.

What cannot be shown is escaped as JSON would escape it. So JSON stays valid, and keeps its values.
"""

import codecs
import json
import logging
import re
import sys
from contextlib import suppress
from typing import Any, TextIO

# Control codes, line separators, the marks that reorder text, and the bytes of a name that is not UTF-8.
_UNSAFE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_ESCAPING = "textkin.escape"


def show(text: str, stream: TextIO | None) -> None:
    if stream is None:  # it was closed
        return
    encoding = stream.encoding or "utf-8"
    if text.startswith(("{", "[")) and codecs.lookup(encoding).name != "utf-8":
        encoding = "ascii"  # readers of JSON expect UTF-8
    text = _UNSAFE.sub(lambda found: _escaped(found[0]), text)
    print(text.encode(encoding, _ESCAPING).decode(encoding), file=stream, flush=True)


def show_line(text: str) -> None:
    """On standard error, where a line break in a name could pass for another message."""
    show(text.replace("\n", "\\n"), sys.stderr)


class LogLines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):  # a job outlives the reader of its progress
            show_line(self.format(record))


def _escaped(characters: str) -> str:
    return json.dumps(characters)[1:-1]


def _escape_unencodable(error: Any) -> tuple[str, int]:
    return _escaped(error.object[error.start : error.end]), error.end


codecs.register_error(_ESCAPING, _escape_unencodable)
