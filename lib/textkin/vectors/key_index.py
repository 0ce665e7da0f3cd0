"""Finding keys among the known ones.

Keys are hashes, so they are spread evenly, and their first bits say nearly where each one is. That takes two
reads from memory, where a binary search takes twenty.
"""

import numpy as np

from textkin.arrays import Ints, offsets_of
from textkin.compiling import loop
from textkin.text.analyzer import NO_TERM
from textkin.vectors.grams import KEY_BITS


class KeyIndex:
    def __init__(self, known: Ints) -> None:
        """`known` is in order."""
        bits = len(known).bit_length()
        self._known, self._shift = np.array(known), KEY_BITS - bits
        self._starts = offsets_of(np.bincount(known >> self._shift, minlength=1 << bits)).astype(np.int32)

    def places(self, keys: Ints) -> Ints:
        """Each key's place among the known ones, or NO_TERM."""
        places = np.full(len(keys), NO_TERM, np.int32)
        _find(self._known, self._starts, self._shift, keys, places)
        return places


@loop
def _find(known: Ints, starts: Ints, shift: int, keys: Ints, places: Ints) -> None:
    for at in range(len(keys)):
        bucket = keys[at] >> shift
        for place in range(starts[bucket], starts[bucket + 1]):
            if known[place] == keys[at]:
                places[at] = place
