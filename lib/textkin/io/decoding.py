"""Turning bytes into text."""

import re
from contextlib import suppress
from itertools import islice

from textkin.errors import InputError
from textkin.io.address import LARGEST_FILE, Address

_TRUSTED = {"utf-16": "UTF-16", "gb18030": "GB18030", "big5hkscs": "Big5", "cp1252": "cp1252"}
# chardet always picks something, so it needs these to pick for the files that are to be refused.
_REFUSED = ("mac-roman", "cp1251", "cp932", "cp949", "hp-roman8")
# Some editors pad files with NULs, which look like binary data. Whole pairs, to keep UTF-16 in step.
_PADDING = re.compile(rb"\0\0\0\0(?:\0\0)*")
# chardet is shown the words that are not ASCII, each between its neighbours. The rest would drown them out.
_NOT_ASCII = re.compile(rb"(?<!\S)(?:\S{1,40}\s{1,2})?[!-~]{0,40}[\x80-\xff]\S*(?:\s{1,2}\S+)?")
_SAMPLE_WORDS, _SAMPLE_RADIUS = 2000, 2**20


def read_text(address: Address, encoding: str | None) -> str:
    return decode(address, encoding)[0]


def decode(address: Address, encoding: str | None, limit: int = LARGEST_FILE) -> tuple[str, str]:
    """The text, and the name of its encoding. Under a given encoding, bad bytes become U+FFFD."""
    data = address.read_bytes(limit)
    if 0 in data:
        data = _PADDING.sub(b"", data)
    if encoding:
        return data.decode(encoding, "replace").removeprefix("\ufeff"), encoding
    if 0 in data[:2]:  # as UTF-16 without its mark has
        raise InputError(
            f"Cannot tell the encoding of {address}; name it with --encoding, such as utf-16-le."
        )
    try:
        return data.decode().removeprefix("\ufeff"), "UTF-8"
    except UnicodeDecodeError as error:
        failure = error.start
    import chardet

    words = _NOT_ASCII.finditer(data, max(failure - _SAMPLE_RADIUS, 0), failure + _SAMPLE_RADIUS)
    sample = b" ".join(word[0] for word in islice(words, _SAMPLE_WORDS))
    found = chardet.detect(sample, include_encodings=[*_TRUSTED, *_REFUSED], compat_names=False)
    if (guess := found["encoding"]) in _TRUSTED:
        with suppress(UnicodeDecodeError):
            return data.decode(guess), _TRUSTED[guess]
    line = data.count(b"\n", 0, failure) + 1
    raise InputError(
        f"{address} is not valid UTF-8 at line {line}, nor clearly in another encoding; repair it, "
        "or name its encoding with --encoding, such as utf-8, gb18030, cp1252 or mac-roman."
    )
