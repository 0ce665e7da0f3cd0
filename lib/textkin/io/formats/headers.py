"""Whether a row names the columns under it, or is one of the data."""

import re
from collections.abc import Sequence
from enum import IntEnum

from textkin.io.formats.profile import ColumnProfile, is_code, is_prose, shape
from textkin.io.formats.records import column_key

_USUAL_WORD = re.compile(
    r"(?<![a-zé])(?:abstract|answer|body|comment(?:aire)?|conten[tu]|description|document|feedback|message|note"
    r"|question|r[eé]s?ponse|review|sentence|subject|summary|texte?|title|titre|tweet|verbatim|avis"
    r"|complaint|r[eé]clamation|remar(?:k|que)|suggestion"
    r"|author|cat[eé]gor(?:y|ie)|class|date|intent|name|sentiment|topic)s?(?![a-zé])"
    r"|^.{0,4}(?:内容|內容|文本|正文|评论|評論|标题|標題|摘要|描述|问题|意见|建议|反馈)$",
    re.IGNORECASE,
)
_NON_ANSWER = re.compile(r"(?:no|not|pas|aucune?|sans)\s|[无没]", re.IGNORECASE)  # as in "No comment"
_PLACEHOLDER = re.compile(r"\W*|#?n/?a|nan|nat|null|none|unknown|\\n|无|未知", re.IGNORECASE)
_WORD = re.compile(r"[A-Za-zÀ-ÿ][\w.-]{,39}(?<![.\u4e00-\u9fff])")
_SENTENCE_END = tuple(".!?。！？…")
_MOST_EXTRA_ROWS = 2
_FEWEST_ROWS = 3


class Evidence(IntEnum):
    """What one cell says for its row's being a header."""

    FITS_THE_COLUMN = -2
    SENTENCE = -1
    NONE = 0
    STANDS_OUT = 1
    USUAL_NAME = 2
    NAME_OVER_CODES = 3


def header_score(row: Sequence[str], columns: Sequence[ColumnProfile]) -> int:
    """Above 0 for a header, and up to `FITS_THE_COLUMN` for data. Between them, only its owner knows."""
    names = list(filter(None, row))
    if len(row) > 1 and row[-1] and names == list(map(str, range(len(names)))):  # as pandas names columns
        return Evidence.USUAL_NAME
    # Each kind counts once, or a few columns named for years would outvote the rest.
    return sum(set(map(_evidence, row, columns, strict=False)))


def _evidence(cell: str, column: ColumnProfile) -> Evidence:
    if _PLACEHOLDER.fullmatch(cell) or (column.has_prose and _NON_ANSWER.match(cell)):
        return Evidence.NONE
    if cell in column.counts and column.has_classes:
        return Evidence.FITS_THE_COLUMN
    if column.has_codes:
        if not is_code(cell):
            return Evidence.NAME_OVER_CODES
        is_long_id = len(cell) >= 8 and {len(cell)} == set(map(len, column.cells))
        fits = is_long_id or shape(cell) in map(shape, column.cells)
        is_small_number = cell.isdecimal() and len(cell) < column.length
        return Evidence.FITS_THE_COLUMN if fits or is_small_number else Evidence.NONE
    words, is_usual = len(cell.split()), _is_name(cell) and _USUAL_WORD.search(cell)
    if is_usual and words <= 2:
        return Evidence.USUAL_NAME
    if column.has_classes:
        return Evidence.STANDS_OUT
    if not column.has_prose:
        return Evidence.NONE
    if _WORD.fullmatch(cell):
        alike = sum(bool(_WORD.fullmatch(other)) for other in column.cells)
    elif is_usual or (_is_name(cell) and (cell.istitle() or not (words > 1 or is_prose(cell)))):
        alike = sum(len(other) <= 1.5 * len(cell) for other in column.cells)
    else:
        return Evidence.SENTENCE if is_prose(cell) and not cell.endswith(tuple("?？:：")) else Evidence.NONE
    return Evidence.STANDS_OUT if alike <= 0.05 * len(column.cells) or "_" in cell else Evidence.NONE


def _is_name(cell: str) -> bool:
    return (
        len(cell.split()) <= 4
        and len(cell.encode(errors="replace")) <= 40
        and not cell.endswith(_SENTENCE_END)
    )


def extra_rows(header: Sequence[str], body: Sequence[Sequence[str]]) -> int:
    """How many rows at the top of `body` go on with the header, as survey tools' questions and choices do."""
    # Most first rows are plainly data: they have a number or a date where later rows have one like it.
    if len(body) > _FEWEST_ROWS and any(
        is_code(cell) and shape(cell) == shape(later)
        for cell, later in zip(body[0], body[_MOST_EXTRA_ROWS], strict=False)
    ):
        return 0
    for count in range(min(_MOST_EXTRA_ROWS, len(body) - _FEWEST_ROWS), 0, -1):
        columns = ColumnProfile.of_columns(row for row in body[count:] if sum(map(bool, row)) > 1)
        if all(_continues_header(header, row, columns) for row in body[:count]):
            return count
    return 0


def _continues_header(header: Sequence[str], row: Sequence[str], columns: Sequence[ColumnProfile]) -> bool:
    """It has no value where every other row has a number, date or id, and something more marks it."""
    cells = list(zip(header, row, columns, strict=False))
    if all(cell.startswith('{"') for cell in row) and not any(
        c.cells and c.cells[0][0] == "{" for c in columns
    ):
        return True
    coded = [(cell, column) for _, cell, column in cells if column.is_full and column.has_codes]
    if not coded or any(is_code(cell) and shape(cell) in map(shape, column.cells) for cell, column in coded):
        return False
    words = sum(not (_PLACEHOLDER.fullmatch(cell) or is_code(cell)) for cell, _ in coded)
    blanks = sum(not cell for cell, _ in coded)
    echoes = any(cell and column_key(cell) == column_key(name) for name, cell, _ in cells)
    if echoes and words + blanks:
        return True
    # Odd cells may be an unfinished answer, so the texts must read as names or questions too.
    over_texts = {name: cell for name, cell, column in cells if cell and column.has_prose}
    if any(column_key(name) == "text" and is_prose(cell) for name, cell in over_texts.items()):
        return False
    if words >= 2 and all(cell.endswith(("?", "？")) for cell in over_texts.values()):
        return True
    if words >= 2 or blanks >= 3:
        return not (over_texts and all(header)) or any(map(_is_heading, row))
    is_key_blank = not row[0] and columns[0] is coded[0][1] and not columns[0].has_classes
    return bool(over_texts and (words or is_key_blank)) and all(map(_is_heading, over_texts.values()))


def _is_heading(cell: str) -> bool:
    return _is_name(cell) and bool(_USUAL_WORD.search(cell)) and not cell.islower()
