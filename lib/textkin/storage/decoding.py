"""Turning bytes into text."""

import re
from itertools import islice

from textkin.errors import InputError
from textkin.storage.address import LARGEST_FILE, Address

_TRUSTED = {
    "utf-8": "UTF-8",
    "utf-16": "UTF-16",
    "gb18030": "GB18030",
    "big5hkscs": "Big5",
    "cp1252": "cp1252",
}
# chardet always picks something. Damaged UTF-8 and other scripts fit these better, and so are refused.
_REFUSED = ("mac-roman", "cp1251", "cp932", "cp949", "cp1257", "cp1258", "hp-roman8")
_SAMPLE_WORDS, _LONGEST_WORD = 2000, 20
# Some editors pad files with NULs, which look like binary data. Whole pairs, to keep UTF-16 in step.
_PADDING = re.compile(rb"\0\0\0\0(?:\0\0)*")
_ADVICE = "repair it, or name its encoding with --encoding, such as utf-8, gb18030, cp1252 or mac-roman"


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
        failure, guess = error.start, _guess(data)
    if guess in _TRUSTED:
        try:
            return data.decode(guess), _TRUSTED[guess]
        except UnicodeDecodeError as error:
            failure = error.start
    line = data.count(b"\n", 0, failure) + 1
    raise InputError(f"{address} is not valid {_TRUSTED.get(guess, 'UTF-8')} at line {line}; {_ADVICE}.")


def _guess(data: bytes) -> str:
    import chardet

    # chardet reads only the start of what it is given, and ASCII words tell it nothing.
    found = islice(re.finditer(rb"[\x80-\xff]\S*", data), _SAMPLE_WORDS)
    words = b" ".join(data[max(word.start() - _LONGEST_WORD, 0) : word.end()].split()[-1] for word in found)
    return (
        chardet.detect(words, include_encodings=[*_TRUSTED, *_REFUSED], compat_names=False)["encoding"] or ""
    )
