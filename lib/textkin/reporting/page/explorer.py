"""The items that the page can search and show, as data for its scripts."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textkin.reporting.page.chart import Chart
from textkin.reporting.page.colours import colour_of
from textkin.reporting.page.content import NO_GROUP, Content
from textkin.reporting.page.search_index import Words, search_index

MOST_ITEMS = 25_000
# Mail allows 10 MB. The data gives way where the plotting library and the sections need more than the rest.
_PAGE_BYTES, _DATA_BYTES = 9_800_000, 7_600_000
_SMALLEST_INDEX = 100_000
_SAMPLED_OF_SELECTION = 3
_SHORTEST_EXCERPT, _LINE_BYTES = 30, 90
# Smaller groups are listed only if an item of the sample is in them, and by name alone.
_GROUPS_IN_FULL = 2_500
_NEIGHBORS = 5
_MAP_DIGITS = 4


def choose_items(content: Content) -> pa.Array:
    """Every id; or a seeded sample, with all that the page quotes and one of each group. In order."""
    if len(content.ids) <= MOST_ITEMS:
        return content.ids
    typical = [name for group in content.groups[:_GROUPS_IN_FULL] for name in group.examples[:1]]
    typical += [
        name for each in content.selections.values() for name in each.ids[:_SAMPLED_OF_SELECTION].to_pylist()
    ]
    keys = np.random.default_rng(0).random(len(content.ids))
    keys[np.asarray(pc.is_in(content.ids, pa.array(content.quoted + typical, content.ids.type)))] = -1
    return content.ids.take(np.sort(np.argpartition(keys, MOST_ITEMS)[:MOST_ITEMS]))


def explorer_json(
    content: Content,
    ids: pa.Array,
    chart: Chart | None,
    excerpts: Mapping[str, str],
    words: Words | None,
    taken: int,
) -> str:
    """JSON that is safe inside a script element. The rest of the page has `taken` bytes."""
    names = ids.to_pylist()
    memberships = _memberships(content, ids)
    present = {membership[0] for of_item in memberships for membership in of_item}
    data = {
        "nouns": content.nouns,
        "groupNoun": content.group_noun,
        "total": len(content.ids),
        "largest": max((group.size for group in content.groups), default=1),
        "groups": [
            {"number": group.number, "name": group.name, "size": group.size, "colour": content.colours[place]}
            | ({"keywords": group.keywords, "examples": group.examples} if place < _GROUPS_IN_FULL else {})
            if place < _GROUPS_IN_FULL or place in present
            else 0
            for place, group in enumerate(content.groups)
        ],
        "themes": [
            theme._asdict() | {"colour": colour_of(rank)} for rank, theme in enumerate(content.themes)
        ],
        "breakdowns": [breakdown.to_json() for breakdown in content.breakdowns],
        "trends": content.trends and content.trends.to_json(),
        "selections": {
            key: {
                "title": title,
                "size": len(chosen),
                "rows": pc.index_in(chosen, ids).drop_null().to_pylist(),
            }
            for key, (title, chosen) in content.selections.items()
        },
        "ids": names,
        "memberships": memberships,
        "chart": chart and _chart(chart),
    }
    room, quoted = min(_DATA_BYTES, _PAGE_BYTES - taken) - _size(data), set(content.quoted)
    # The index comes before all but the first line of each excerpt.
    first_lines = _size(_truncated_to_fit(names, excerpts, quoted, _LINE_BYTES * len(names)))
    index = words and search_index(words, len(ids), max(room - first_lines, _SMALLEST_INDEX))
    texts = _truncated_to_fit(names, excerpts, quoted, room - _size(index))
    return _to_json(data | {"index": index, "texts": texts})


def _size(value: Any) -> int:
    return len(_to_json(value).encode())


def _to_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")


def _memberships(content: Content, ids: pa.Array) -> list[list[Any]]:
    """For each item, a list of [group, score] or [group, score, note]."""
    memberships: list[list[Any]] = [[] for _ in range(len(ids))]
    if content.members is not None:
        rows = content.members.set_column(0, "id", pc.index_in(content.members["id"], ids))
        for item, group, score, note in zip(
            *rows.filter(rows["id"].is_valid()).to_pydict().values(), strict=True
        ):
            if group != NO_GROUP or note:
                memberships[item].append([group, score and round(score, 2), *([note] if note else [])])
    return memberships


def _chart(chart: Chart) -> dict[str, Any]:
    x, y = (
        [None if np.isnan(at) else round(at, _MAP_DIGITS) for at in axis] for axis in chart.points.T.tolist()
    )
    return {
        "x": x,
        "y": y,
        "labels": [[*np.round(label[:2], _MAP_DIGITS), label.text, label.group] for label in chart.labels],
        "measure": f"{chart.measure} {'distance' if chart.is_distance else 'similarity'}",
        # Item, score, item, score...
        "neighbors": [
            [cell for other, score in chart.nearest(row)[:_NEIGHBORS] for cell in (other, round(score, 2))]
            for row in range(len(x))
        ],
    }


def _truncated_to_fit(names: list[str], excerpts: Mapping[str, str], whole: set[str], room: int) -> list[str]:
    """The excerpts, all cut to the length that fits in `room` bytes."""
    texts = [excerpts.get(name, "") for name in names]
    length = max(map(len, texts), default=0)
    while (size := _size(texts)) > room and length > _SHORTEST_EXCERPT:
        length = max(_SHORTEST_EXCERPT, min(length - 2, length * room // size))
        texts = [
            text if len(text) <= length or name in whole else f"{text[: length - 1]}…"
            for name, text in zip(names, texts, strict=True)
        ]
    return texts
