"""64-bit hashes of words and ids. Stored models hold them, so they must never change."""

import numpy as np
import pyarrow as pa
from xxhash import xxh3_64_intdigest

from textkin.arrays import MIXER, Ints, string_bytes
from textkin.compiling import loop


def hash_words(words: pa.Array) -> Ints:
    hashes = np.empty(len(words), np.uint64)
    _hash(*string_bytes(words), hashes)
    return hashes


def sampling_keys(ids: pa.Array, seed: int) -> Ints:
    """A random number for each id, which the other ids do not affect."""
    return np.array([xxh3_64_intdigest(id_, seed) for id_ in ids.cast(pa.binary()).to_pylist()], np.uint64)


@loop
def _hash(data: Ints, offsets: Ints, hashes: Ints) -> None:
    """FNV-1a, with its high bits then mixed into its weak low ones."""
    for word in range(len(hashes)):
        digest = np.uint64(0xCBF29CE484222325)
        for at in range(offsets[word], offsets[word + 1]):
            digest = (digest ^ np.uint64(data[at])) * np.uint64(0x100000001B3)
        digest = (digest ^ digest >> np.uint64(32)) * MIXER
        hashes[word] = digest ^ digest >> np.uint64(32)
