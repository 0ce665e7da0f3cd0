"""The passage of a text that a sentence model reads.

A model's time grows with the text, and it reads only so far. So a long text is stood for by its opening and
by extracts from the rest. Lengths are in UTF-8 bytes, of which a model's token is about four in any script.
"""

import re

import numpy as np
import pyarrow as pa

from textkin.arrays import Bools
from textkin.text.cleaning.steps import clean
from textkin.text.tokenizer import Tokenizer

_OPENING, _EXTRACT, _EXTRACTS = 200, 104, 3
PASSAGE_BYTES = _OPENING + _EXTRACTS * _EXTRACT
_SENTENCE_END = re.compile(r"[.!?] |。|！|？".encode())
_LONGEST_WORD = 20
# A word that is not found this near to the one before it was respelled by the tokeniser.
_FURTHEST_WORD = 80


def passages_of(texts: pa.StringArray, tokenizer: Tokenizer) -> pa.StringArray:
    """Without the markup and the boilerplate that the tokeniser leaves out. Empty for a text with no word."""
    cleaned = (texts if tokenizer.pretokenized else clean(texts, tokenizer.steps)).to_pylist()
    if tokenizer.boilerplate.layers:
        tokens = tokenizer.cut(texts)
        is_boilerplate = tokenizer.boilerplate.covers(tokens)
        for row, text in enumerate(cleaned):
            own = slice(*tokens.offsets[row : row + 2])
            if is_boilerplate[own].any():
                words = [tokens.words[code] for code in tokens.codes[own].tolist()]
                cleaned[row] = _without(text, words, is_boilerplate[own])
    passages = (_shortened(" ".join(text.split())) if re.search(r"[^\W_]", text) else "" for text in cleaned)
    return pa.array(passages, pa.string())


def _without(text: str, words: list[str], is_dropped: Bools) -> str:
    """Each run of dropped words is cut out, up to the next word that stays. The rest is as it was written."""
    # The one capital whose small form is longer would shift all that follows it.
    lower = text.replace("İ", "i").replace("’", "'").lower()
    kept, start, place, is_dropping = [], 0, 0, False
    for word, drop in zip(words, is_dropped.tolist(), strict=True):
        if word.isspace() or (found := lower.find(word, place, place + len(word) + _FURTHEST_WORD)) < 0:
            continue
        if drop and not is_dropping:
            kept.append(text[start:found])
        elif is_dropping and not drop:
            start = found
        place, is_dropping = found + len(word), drop
    return " ".join(kept if is_dropping else [*kept, text[start:]])


def _shortened(text: str) -> str:
    encoded = text.encode()
    if len(encoded) <= PASSAGE_BYTES:
        return text
    # The last extract stops short of the end, where signatures and credits are.
    gap = (len(encoded) - PASSAGE_BYTES) / (_EXTRACTS + 0.5)
    starts = _OPENING + gap + np.arange(_EXTRACTS) * (gap + _EXTRACT)
    extracts = (_extract(encoded, _clean_start(encoded, int(start)), _EXTRACT) for start in starts)
    return " ".join([_extract(encoded, 0, _OPENING), *extracts])


def _clean_start(text: bytes, place: int) -> int:
    """That of a sentence or else of a word, if one starts soon."""
    if found := _SENTENCE_END.search(text, place, place + _EXTRACT // 2):
        return found.end()
    return text.find(b" ", place, place + _LONGEST_WORD) + 1 or place


def _extract(text: bytes, start: int, size: int) -> str:
    space = text.rfind(b" ", start + size - _LONGEST_WORD, start + size + 1)
    return text[start : space if space > 0 else start + size].decode(errors="ignore")
