"""Turning bytes into text."""

import re
from contextlib import suppress

from textkin.errors import InputError
from textkin.storage.address import LARGEST_FILE, Address

# cp950 is Big5 as Windows writes it.
_OTHER_ENCODINGS = ["utf_16", "gb18030", "cp950", "cp1252"]
# Some editors pad files with NULs, which look like binary data. Whole pairs, to keep UTF-16 in step.
_PADDING = re.compile(rb"\0\0\0\0(?:\0\0)*")


def read_text(address: Address, encoding: str | None, limit: int = LARGEST_FILE) -> str:
    """Under a given encoding, bad bytes become U+FFFD."""
    data = address.read_bytes(limit)
    if 0 in data:
        data = _PADDING.sub(b"", data)
    if encoding:
        return data.decode(encoding, "replace").removeprefix("\ufeff")
    if 0 not in data[:2]:  # as UTF-16 without its mark has
        # Other encodings are almost never valid UTF-8 by chance.
        with suppress(UnicodeDecodeError):
            return data.decode("utf-8-sig")
        from charset_normalizer import from_bytes

        if reading := from_bytes(data, cp_isolation=_OTHER_ENCODINGS).best():
            return str(reading)
    raise InputError(
        f"Cannot tell the encoding of {address}; name it with --encoding, such as utf-8, gb18030 or cp1252."
    )
