"""Turning bytes into text."""

import re
from contextlib import suppress

from textkin.errors import InputError
from textkin.storage.address import LARGEST_FILE, Address

_TRUSTED = {"utf-16": "UTF-16", "gb18030": "GB18030", "big5hkscs": "Big5", "cp1252": "cp1252"}
# chardet always picks something, so it needs these to pick for the files that are to be refused.
_REFUSED = ("mac-roman", "cp1251", "cp932", "cp949")
# Some editors pad files with NULs, which look like binary data. Whole pairs, to keep UTF-16 in step.
_PADDING = re.compile(rb"\0\0\0\0(?:\0\0)*")
_UTF8 = rb"[\xc2\xc3\xc5][\x80-\xbf]|[\xe2-\xef][\x80-\xbf]{2}|\xf0[\x80-\xbf]{3}"
_CHINESE = rb"[\xa1-\xfe]{4,}|(?:[\xa4-\xc6][@-~\xa1-\xfe]){2,}"
_NEARBY_BYTES = 2**16


def read_text(address: Address, encoding: str | None, limit: int = LARGEST_FILE) -> str:
    return decode(address, encoding, limit)[0]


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

    found = chardet.detect(
        data, max_bytes=len(data), include_encodings=[*_TRUSTED, *_REFUSED], compat_names=False
    )
    guess, nearby = found["encoding"], data[max(failure - _NEARBY_BYTES, 0) : failure + _NEARBY_BYTES]
    if guess in _TRUSTED and not _would_garble(guess, nearby):
        with suppress(UnicodeDecodeError):
            return data.decode(guess), _TRUSTED[guess]
    line = data.count(b"\n", 0, failure) + 1
    raise InputError(
        f"{address} is not valid UTF-8 at line {line}, nor clearly in another encoding; repair it, "
        "or name its encoding with --encoding, such as utf-8, gb18030, cp1252 or mac-roman."
    )


def _would_garble(encoding: str, data: bytes) -> bool:
    """Nearly any bytes are valid cp1252, so a bad byte in UTF-8 or a few Chinese words pass for it."""
    garbled = re.findall(_UTF8 + b"|" + _CHINESE if encoding == "cp1252" else _UTF8, data)
    return sum(map(len, garbled)) > (len(data) - len(data.decode("ascii", "ignore"))) / 2
