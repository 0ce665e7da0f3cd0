"""Keeping together what a space, a line break or a symbol would part: wrapped Chinese, C++, X-900, A股."""

import numpy as np

from textkin.arrays import Bools, Ints
from textkin.compiling import loop, step
from textkin.text.characters import GAP, HAN, LETTER, Characters, to_points

_NEWLINE, _RETURN, _SPACE, _ZERO_WIDTH_SPACE = map(ord, "\n\r \u200b")
_PLUS, _HASH, _AMPERSAND, _HYPHEN, _STOP, _COMMA, _COLON = map(ord, "+#&-.,:")
# A line with a colon this near its start is a field of a form, not the rest of the line above.
_LONGEST_LABEL = 10
_LONGEST_PREFIX = 3

# After a lone letter, these end its word (A股市场), and these are never part of it (从A到B).
_SUFFIXES = to_points("股恤站盘")
_PARTICLES = to_points(
    "的地得了着过和与及或在是有就都也还又不没为对从到把被让给比跟之等可能会要将已向于以而但后前中上下里时说"
)


def join_characters(characters: Characters) -> Characters:
    """Drops the gaps inside Chinese sentences, and makes letters of the symbols inside codes. In place."""
    points, kinds, offsets = characters.points, characters.kinds, characters.offsets
    _join(points, kinds, offsets)
    return Characters(points[: offsets[-1]], kinds[: offsets[-1]], offsets)


def join_initials(characters: Characters, run_starts: Ints, starts: Bools) -> None:
    """Joins a lone letter to the one-character word after it. `run_starts` are those of Chinese runs."""
    points, kinds = characters.points, characters.kinds
    firsts = run_starts[_follows_initial(characters, run_starts)]
    firsts = firsts[starts[firsts + 1] & ~np.isin(points[firsts], _PARTICLES)]
    starts[firsts], kinds[firsts] = False, LETTER


def skip_suffixes(characters: Characters, run_starts: Ints, starts: Bools) -> Ints:
    """Where the segmenter should begin each run, so that it leaves the 股 of A股市场 alone."""
    is_suffix = _follows_initial(characters, run_starts)
    is_suffix[is_suffix] = np.isin(characters.points[run_starts[is_suffix]], _SUFFIXES)
    starts[run_starts[is_suffix] + 1] = True
    return run_starts + is_suffix


def _follows_initial(characters: Characters, places: Ints) -> Bools:
    # Before the first text, an index wraps round to the NUL that ends the last.
    before = characters.points[places - 1]
    return (before >= ord("a")) & (before <= ord("z")) & (characters.kinds[places - 2] != LETTER)


@loop
def _join(points: Ints, kinds: Ints, offsets: Ints) -> None:
    """It reads ahead of `at`, where nothing has changed, and behind `kept`. A NUL ends each text."""
    at, kept, one = np.uint64(0), np.uint64(0), np.uint64(1)
    for text in range(1, len(offsets)):
        start, end = np.int64(kept), np.uint64(offsets[text])
        while at < end:
            point, kind = points[at], kinds[at]
            if kind == GAP and kept > start:
                if point == _ZERO_WIDTH_SPACE:
                    at += one
                    continue
                if kinds[kept - one] == HAN:
                    gap = _wrap(points, kinds, np.int64(at), np.int64(kept), start) if point <= _SPACE else 0
                    if gap:
                        at += np.uint64(gap)
                        continue
                elif _HASH <= point <= _STOP and kinds[kept - one] == LETTER:
                    kind = LETTER if _is_in_code(points, kinds, np.int64(at), np.int64(kept), start) else GAP
            points[kept], kinds[kept] = point, kind
            at, kept = at + one, kept + one
        offsets[text] = kept


@step
def _wrap(points: Ints, kinds: Ints, at: np.int64, kept: np.int64, start: np.int64) -> int:
    """The length of the gap at `at` if it is inside a Chinese sentence, or else 0."""
    if points[at] == _SPACE and kinds[at + 1] == HAN:  # s p a c e d  o u t, as OCR gives it
        was_alone = kept - start < 2 or kinds[kept - 2] != HAN or points[at - 2] == _SPACE
        return 1 if was_alone and kinds[at + 2] != HAN else 0
    after = at + (points[at] == _SPACE)
    after += points[after] == _RETURN
    if points[after] != _NEWLINE or kinds[after + 1] != HAN:
        return 0
    ahead = after + 1
    while kinds[ahead] == HAN and ahead - after < _LONGEST_LABEL:
        ahead += 1
    return 0 if points[ahead] == _COLON else int(after + 1 - at)


@step
def _is_in_code(points: Ints, kinds: Ints, at: np.int64, kept: np.int64, start: np.int64) -> bool:
    """Whether the symbol at `at`, which follows a letter or a digit, belongs to that word."""
    point, before, after = points[at], points[kept - 1], points[at + 1]
    if point in (_STOP, _COMMA):  # 3.14 and 10,000
        return _is_digit(before) and _is_digit(after)
    if _is_digit(before):
        return False
    length = 1
    while length <= _LONGEST_PREFIX and kept - length > start and kinds[kept - length - 1] == LETTER:
        length += 1
    if point == _PLUS and before != _PLUS:  # C++, Notepad++ and A+
        return after == _PLUS or (length == 1 and kinds[at + 1] != LETTER)
    if point == _PLUS:
        return points[kept - 2] != _PLUS
    if point == _HASH:
        return length == 1 and (kinds[at + 1] != LETTER or _is_digit(after))
    if point == _AMPERSAND:  # R&D and AT&T
        return length <= 2 and kinds[at + 1] == LETTER
    return point == _HYPHEN and length <= _LONGEST_PREFIX and _is_digit(after)


@step
def _is_digit(point: int) -> bool:
    return 48 <= point <= 57
