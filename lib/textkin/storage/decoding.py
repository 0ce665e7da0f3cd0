"""Turning bytes into text."""

import re
from contextlib import suppress
from itertools import islice

from textkin.errors import InputError
from textkin.storage.address import LARGEST_FILE, Address

# cp950 is Big5 as Windows writes it.
_OTHER_ENCODINGS = ["utf_16", "gb18030", "cp950", "cp1252"]
# Some editors pad files with NULs, which look like binary data. Whole pairs, to keep UTF-16 in step.
_PADDING = re.compile(rb"\0\0\0\0(?:\0\0)*")
_BEYOND_ASCII = re.compile(r"[^\0-\x7f]+")
# Read as cp1252: UTF-8, Chinese and Mac Roman. Read as Chinese: an accent or a curly apostrophe.
_GARBLED = re.compile(r"[ÂÃ][\xa0-\xbf]|â€|[\xa1-\xff]{4}|[Žˆ]|Õ[a-z]|[A-Za-z][\u4e00-\u9fff][a-z ]")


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

        for reading in from_bytes(data, cp_isolation=_OTHER_ENCODINGS, threshold=0.5):
            if reading.bom or not _is_garbled(str(reading), reading.encoding):
                return str(reading)
    raise InputError(
        f"Cannot tell the encoding of {address}; name it with --encoding, such as utf-8, gb18030 or cp1252."
    )


def _is_garbled(text: str, encoding: str) -> bool:
    """The detector samples a few places, and so misses the rare characters that tell encodings apart."""
    runs = list(islice(_BEYOND_ASCII.finditer(text), 100))
    # GB is often valid Big5, but real Big5 ends many of its characters with an ASCII byte.
    if encoding == "cp950" and all(min(run[0].encode(encoding)) > 0xA0 for run in runs):
        return True
    signs = sum(bool(_GARBLED.search(text, run.start() - 1, run.end() + 1)) for run in runs)
    return 4 * signs > len(runs)
