"""Records of several lines: RIS, PubMed, Web of Science, EndNote, "Field: value", IRaMuTeQ, paragraphs."""

import io
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, groupby, pairwise
from typing import NamedTuple

from textkin.io.formats.records import TAGGED, Layout, Records, check_cells

# Each gives a line's tag and its value.
_RIS = re.compile(r"(?=.{4}-)([A-Z][A-Z0-9]{1,3}) *-(?: |$)(.*)")
_NAMED = re.compile(r"[{\[【]?([^\W\d][\w /&()-]{0,29}?)(?:[}\]]? ?[:：](?!//)|】[:：]?)(.*)")
_STYLES = (_RIS, re.compile(r"([%.][A-Z0-9+@!]|[A-Z][A-Z0-9])(?:\s|$)(.*)"), _NAMED)
_DIVIDER = re.compile(r"\s*([-=_*#~])\1{2,}\s*")
_IRAMUTEQ = re.compile(r"(?:\*{4}|\d{4})((?:\s+\*\S+)+)\s*")
_END_TAGS = ("ER", "EF")
_MAIL_HEADERS = {"From", "Subject"}
_TITLE = re.compile(r"TI|T1|[%.]T|\{?title\b.*|subject|题名|篇名|标题", re.IGNORECASE)
_ABSTRACT = re.compile(r"AB|N2|%X|\.W|abstract\b.*|summary\b.*|body|摘要", re.IGNORECASE)
_MOST_LINES_ABOVE = 10
_SHORT_RECORD, _LONGEST_RECORD = 12, 200
_SHORTEST_RULE = 5


class _Line(NamedTuple):
    number: int
    text: str
    tag: str | None
    value: str
    follows_break: bool


type _RawRecords = list[tuple[int, dict[str, list[str]]]]  # each record's first line, and its fields' lines


def is_tagged(lines: Sequence[str]) -> bool:
    return bool(_style_of(lines) or _is_iramuteq(lines))


def has_dividers(lines: Sequence[str]) -> bool:
    """Lines such as "-----" cut the file into short parts."""
    dividers = sum(bool(_DIVIDER.fullmatch(line)) for line in lines)
    return dividers >= max(2, len(lines) / _LONGEST_RECORD)


def is_divided_throughout(lines: Sequence[str]) -> bool:
    """A list may have a rule under its title, and a few answers that are just "---"."""
    dividers = [line.strip() for line in lines if _DIVIDER.fullmatch(line)]
    rules = sum(len(divider) >= _SHORTEST_RULE for divider in dividers)
    return has_dividers(lines) and (rules >= 3 or len(dividers) >= len(lines) / _SHORT_RECORD)


def has_fields(lines: Sequence[str]) -> bool:
    """Among other lines, several names come again every few paragraphs."""
    paragraphs = list(_parts(lines, lambda line: not line))
    matches = (filter(None, map(_NAMED.match, part)) for _, part in paragraphs)
    names = Counter(name for each in matches for name in {found[1] for found in each})
    is_grouped = sum(len(part) > 1 for _, part in paragraphs) > len(paragraphs) / 5
    return is_grouped and sum(count >= max(2, len(paragraphs) / 10) for count in names.values()) >= 3


def has_paragraphs(lines: Sequence[str]) -> bool:
    sizes = [len(part) for _, part in _parts(lines, lambda line: not line)]
    return sum(size > 1 for size in sizes) >= max(3, len(sizes) / 2)


def parse_records(text: str, name: str) -> Records:
    lines = [line.rstrip() for line in io.StringIO(text, newline=None)]
    top = lines[: 10 * _LONGEST_RECORD]
    if _is_iramuteq(top):
        return _to_records(_iramuteq(lines), name, "IRaMuTeQ")
    if style := _style_of(top):
        return _to_records(_tagged(list(_parse_lines(lines, style)), style), name, TAGGED)
    gaps = Counter(len(list(group)) for is_filled, group in groupby(top, bool) if not is_filled)
    if not has_dividers(top) and gaps[1] and gaps[2]:  # one blank line ends a paragraph, and two a record
        lines = [line or ("" if above else "---") for above, line in pairwise(["", *lines])]
        parts = _parts(lines, "---".__eq__)
    else:
        parts = _parts(lines, _DIVIDER.fullmatch if has_dividers(top) else lambda line: not line)
    return _to_records([(number, {"text": part}) for number, part in parts], name, "records of several lines")


def _parts(lines: Sequence[str], is_break: Callable[[str], object]) -> Iterator[tuple[int, list[str]]]:
    for breaks, group in groupby(enumerate(lines, 1), lambda line: bool(is_break(line[1]))):
        numbers, part = zip(*group, strict=True)
        if not breaks and any(part):
            yield numbers[0], list(part)


def _style_of(lines: Sequence[str]) -> re.Pattern[str] | None:
    """The style of tag under which the lines fall into records that have the same fields."""
    for style in _STYLES:
        if sum(bool(style.match(line)) for line in lines[:_LONGEST_RECORD]) < 3:
            continue
        parsed = list(_parse_lines(lines, style))
        tags = [line for line in parsed if line.tag]
        margin = sum(not line.text[0].isspace() for line in parsed)
        # Chats and logs start their lines with a few words too, but do not group them.
        is_grouped = style is _RIS or sum(line.follows_break for line in tags) <= 0.6 * len(tags)
        if not (is_grouped and tags and len(tags) >= 0.4 * margin and (records := _tagged(parsed, style))):
            continue
        shared = Counter(tag for _, fields in records for tag in fields)
        if (
            sum(line.number < records[0][0] for line in parsed) <= _MOST_LINES_ABOVE
            and len(parsed) <= _LONGEST_RECORD * len(records)
            and (len(records) > 1 or style is _RIS or "ER" in lines)
            and sum(count >= 0.8 * len(records) for count in shared.values()) >= 2
        ):
            return style
    return None


def _parse_lines(lines: Sequence[str], style: re.Pattern[str]) -> Iterator[_Line]:
    is_divided, follows_break = has_dividers(lines), True
    for number, text in enumerate(lines, 1):
        found = style.match(text.lstrip("\ufeff"))
        if _DIVIDER.fullmatch(text) or (found and found[1] in _END_TAGS and not found[2].strip()):
            follows_break = True
        elif not text:
            follows_break |= not is_divided
        else:
            yield _Line(number, text, found[1] if found else None, found[2] if found else text, follows_break)
            follows_break = False


def _tagged(lines: list[_Line], style: re.Pattern[str]) -> _RawRecords:
    tagged = [line for line in lines if line.tag]
    # Where they tie, the later wins: a file's own heading comes first, and only once.
    openers = Counter(line.tag for line in reversed(tagged) if line.follows_break)
    opener = tagged[0].tag if style is _RIS or not openers else openers.most_common(1)[0][0]
    counts = Counter(line.tag for line in tagged)
    # Where values wrap without an indent, a line of one may happen to start like a tag.
    wraps = style is not _RIS and any(not line.tag and not line.text[0].isspace() for line in lines)
    fewest = 0.3 * counts[opener] if wraps else 0
    records: _RawRecords = []
    field: list[str] = []
    for line in lines:
        if not line.tag or counts[line.tag] < fewest:
            if line.follows_break and records and records[-1][1].keys() >= _MAIL_HEADERS:
                field = records[-1][1].setdefault("Body", [])
            field.append(line.text.strip())
            continue
        if records:
            is_first = line.tag == opener and (line.follows_break or style is _RIS or line.tag[0] in "%.")
            is_first |= line.follows_break and style is not _RIS and line.tag in records[-1][1]
        else:
            is_first = line.tag == opener or line.tag in (_later_tags(tagged, opener))
        if is_first:
            records.append((line.number, {}))
        field = records[-1][1].setdefault(line.tag, []) if records else []
        field.append(line.value.strip())
    return records


def _later_tags(tagged: list[_Line], opener: str | None) -> set[str | None]:
    first = next(place for place, line in enumerate(tagged) if line.tag == opener)
    return {line.tag for line in tagged[first : first + _LONGEST_RECORD]} - {"FN", "VR"}


def _is_iramuteq(lines: Sequence[str]) -> bool:
    return bool(_IRAMUTEQ.fullmatch(next(filter(None, lines), "")))


def _iramuteq(lines: Sequence[str]) -> _RawRecords:
    """A line such as "**** *sex_f *age_30" opens each text, and gives its variables."""
    records: _RawRecords = []
    for number, line in enumerate(lines, 1):
        if (found := _IRAMUTEQ.fullmatch(line)) or line == "****":
            variables = (word[1:].partition("_") for word in (found[1].split() if found else ()))
            records.append((number, {name: [value or name] for name, _, value in variables} | {"text": []}))
        elif records and not line.startswith("-*"):  # which names a theme
            records[-1][1]["text"].append(line)
    return records


def _to_records(records: _RawRecords, source: str, kind: str) -> Records:
    names = list(dict.fromkeys(chain.from_iterable(fields for _, fields in records)))
    check_cells(source, len(records), len(names), sum(len(fields) for _, fields in records))
    columns = (
        (name, ["\n".join(fields.get(name, ())).strip() or None for _, fields in records]) for name in names
    )
    title, abstract = ([name for name in names if usual.fullmatch(name)] for usual in (_TITLE, _ABSTRACT))
    # A title is the text only where nothing longer could be.
    text = (*title, *abstract) if abstract or all(len(name) <= 4 and name.isupper() for name in names) else ()
    return Records.from_columns(columns, [number for number, _ in records], {}, Layout(kind, text=text))
