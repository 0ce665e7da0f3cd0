"""The summary of `cluster`."""

from typing import Any

from textkin.reporting import topics as reading
from textkin.reporting.clusters import largest_first
from textkin.reporting.distributions import Distribution
from textkin.reporting.layout import Percent, aligned, counted, framed, printable
from textkin.reporting.semantic import encoder_line
from textkin.runs.run import Run

_MOST_ROWS, _LARGEST_OF_MANY = 80, 50
_KEYWORDS = 5
_MOST_CONTRASTS, _MOST_VALUES, _LONGEST_VALUE = 10, 6, 20


def summarize(run: Run) -> str:
    return framed(run, *results(run), _choice(run), encoder_line(run))


def results(run: Run) -> list[str]:
    """Paragraphs. A run of an earlier release has no themes."""
    topics = largest_first(run.table("clusters")).to_pylist()
    breakdowns = reading.breakdowns(run, [topic["cluster"] for topic in topics])
    contrasts = [_contrasts(breakdown, topics) for breakdown in breakdowns]
    return [_headline(run), _topics(run, topics), *contrasts, _rising(run, topics)]


def _topics(run: Run, topics: list[dict[str, Any]]) -> str:
    documents, has_themes = run.counts["documents"], reading.has_themes(run)
    groups = reading.by_theme(run) if has_themes else [({}, topics)]
    each = len(topics) if len(topics) <= _MOST_ROWS else _LARGEST_OF_MANY // len(groups)
    rows: list[tuple[Any, ...]] = []
    for theme, members in groups:
        if has_themes:
            rows.append(("theme", theme["size"], Percent(theme["size"] / documents), theme["name"], ""))
        for topic in members[:each]:
            name, keywords = "  " * has_themes + topic["name"], ", ".join(topic["keywords"][:_KEYWORDS])
            rows.append((topic["cluster"], topic["size"], Percent(topic["size"] / documents), name, keywords))
    table = aligned(["cluster", "size", "share", "name", "keywords"], rows) if rows else ""
    if hidden := sum(len(members[each:]) for _, members in groups):
        table += f"\nand {hidden:,} more, in clusters.parquet"
    return table


def _contrasts(whole: Distribution, topics: list[dict[str, Any]]) -> str:
    breakdown = whole.commonest(_MOST_VALUES)
    shown, others = breakdown.by_contrast(_MOST_CONTRASTS)
    rows = [
        (topics[row]["cluster"], topics[row]["name"], *map(Percent, breakdown.shares[row])) for row in shown
    ]
    header = ["cluster", "name", *(value[:_LONGEST_VALUE] for value in breakdown.values)]
    table = aligned(header, [*rows, ("", "(documents)", *breakdown.totals.tolist())])
    if others or breakdown.values != whole.values:
        table += (
            "\nThese are the topics that differ most, and the commonest values; breakdown.parquet has all."
        )
    return f"Each topic's share of the documents, by {printable(breakdown.name)}:\n{table}"


def _rising(run: Run, topics: list[dict[str, Any]]) -> str:
    ids = [topic["cluster"] for topic in topics]
    if not (trends := reading.trends(run, ids)):
        return ""
    first, last = trends.values[0], trends.values[-1]
    if first == last:
        return f"All the dates fall in {last}, so nothing can be rising."
    span = f"trends.parquet has each {trends.name} from {first}"
    if not (places := list(map(ids.index, reading.rising(run)[:_MOST_CONTRASTS]))):
        return f"No topic rose by more than chance in {last}; {span}."
    rows = [
        (ids[row], topics[row]["name"], Percent(series.before), Percent(series.last), topics[row]["rise"])
        for row, series in zip(places, map(trends.series, places), strict=True)
    ]
    return f"Rising by more than chance in {last} ({span}):\n" + aligned(
        ["cluster", "name", "before", last, "rise"], rows
    )


def _headline(run: Run) -> str:
    counts = run.counts
    placed, empty = counts["documents"] - counts["unassigned"], counts["empty"]
    sentence = f"{counted(placed, 'document')} in {counted(counts['clusters'], 'cluster')}"
    if reading.has_themes(run):
        sentence += f" and {counted(counts['themes'], 'theme')}"
    if counts["overlapping"]:
        sentence += f"; {counts['overlapping']:,} in more than one cluster"
    if counts["unassigned"]:
        sentence += f"; {counts['unassigned']:,} in none (cluster -1)"
        if empty:
            reason = "because they say nothing" if "encoder" in run.metrics else "for lack of shared terms"
            sentence += f", {'all' if empty == counts['unassigned'] else f'{empty:,}'} {reason}"
    return sentence + "."


def _choice(run: Run) -> str:
    candidates = run.metrics.get("candidates", ())
    if len(candidates) < 2:
        return ""
    chosen, *others = (f"{row['clusters']} ({row['score']:.3f})" for row in candidates)
    if candidates[0]["score"] < candidates[1]["score"]:
        chosen += ", kept from the previous run"
    return f"Chosen count (score): {chosen}. Runners-up: {', '.join(others)}.\nSet another with --clusters N."
