"""Turning bytes into text."""

import re

from textkin.errors import InputError
from textkin.storage.address import LARGEST_FILE, Address

_ENCODINGS = ["utf_8", "utf_16", "gb18030", "big5", "cp1252"]
# Some editors pad files with NULs, which look like binary data. Whole pairs, to keep UTF-16 in step.
_PADDING = re.compile(rb"\0\0\0\0(?:\0\0)*")


def read_text(address: Address, encoding: str | None, limit: int = LARGEST_FILE) -> str:
    """Under a given encoding, bad bytes become U+FFFD."""
    data = _PADDING.sub(b"", address.read_bytes(limit))
    if encoding:
        return data.decode(encoding, "replace").removeprefix("\ufeff")
    from charset_normalizer import from_bytes

    readings = from_bytes(data, cp_isolation=_ENCODINGS, threshold=0.5, preemptive_behaviour=False)
    if not readings:
        raise InputError(f"Cannot tell the encoding of {address}; name it with --encoding, such as gb18030.")
    # Other encodings are almost never valid UTF-8 by chance.
    return str(max(readings, key=lambda reading: "utf_8" in reading.could_be_from_charset))
