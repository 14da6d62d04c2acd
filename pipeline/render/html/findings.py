"""Findings with their anchors and charts, and the page of a last good run against a first bad one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

from ...analysis.compare.results import Finding
from ...analysis.pages.site import PairFigures
from ...analysis.result import Row
from . import charts, words
from .diff import changes_part
from .document import render
from .links import Links, finding_anchor


def finding_items(findings: Sequence[Finding], links: Links, taken: Counter[str]) -> list[dict[str, Any]]:
    """What templates/findings.html takes. `taken` counts the anchors that the page already has."""

    def unique(anchor: str) -> str:
        taken[anchor] += 1
        return anchor if taken[anchor] == 1 else f"{anchor}-{taken[anchor]}"

    return [_item(finding, unique(finding_anchor(finding.id)), links) for finding in findings]


def _item(finding: Finding, anchor: str, links: Links) -> dict[str, Any]:
    points = finding.history.points
    since = next(point.time for point in points if point.run == finding.since)
    return {
        "finding": finding,
        "id": anchor,
        "since_day": words.day_within(since, points[-1].time - since),
        "chart": charts.finding_trend(finding, links),
    }


def render_pair(pair: PairFigures, links: Links) -> bytes:
    comparison, first = pair.series.comparison, pair.findings[0]
    nights = {night["name"]: night for night in pair.series.nights}
    before, after = nights.get(first.last_good), nights.get(first.since)
    return render(
        "pair",
        links,
        series=comparison.series,
        first=first,
        items=finding_items(pair.findings, links, Counter()),
        rows=_rows(before, after) if before and after else [],
        part=pair.changes and changes_part(pair.changes),
    )


def _rows(before: Row, after: Row) -> list[Row]:
    """The step and the peak of memory, where both runs record them."""
    return [
        {"metric": metric, "before": before[metric], "after": after[metric]}
        for metric in ("step_micros", "peak_bytes_in_use")
        if before[metric] and after[metric]
    ]
