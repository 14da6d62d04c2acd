"""The page of a series, the overview of several, and `compare --format html`, which holds both."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

from ...analysis.across_series.costs import Costs
from ...analysis.across_series.savings import Savings
from ...analysis.compare.results import Comparison, Finding
from ...analysis.pages.series import SeriesFigures
from ...analysis.refusals import RefusedFile
from ...schema import METRICS
from .. import across_series
from . import charts, words
from .diff import changes_part
from .document import render
from .findings import finding_items
from .links import Links, finding_anchor, slug

Part = dict[str, Any]

_LEADING = 3  # findings that the overview shows whole
_SEARCHED_RUNS = 100  # of each series, for a commit
_STATES = ("regression", "overdue", "suspect", "insufficient", "improvement", "accepted", "ok")
_LISTED_KINDS = ("regression", "suspect", "accepted", "improvement")
_TIME_TRENDS = ("step_micros", "exec_micros", "accelerator_exec_micros", "cpu_exec_micros")
_MEMORY_TRENDS = ("peak_bytes_in_use", "requested_bytes", "output_bytes")


def render_comparisons(figures: Sequence[SeriesFigures], links: Links | None = None) -> bytes:
    """One series, or the overview of several with each folded below it."""
    links = links or Links()
    by_run = len({one.comparison.series for one in figures}) < len(figures)
    anchors: Counter[str] = Counter()
    parts = []
    for one in reversed(figures):  # where a finding stands several times, its link leads to the newest
        name = one.comparison.run if by_run else one.comparison.series
        parts.append(_summary(one, name, links, anchors) | _details(one, name, links))
    values = _overview(_worst_first(parts[::-1]), links, "run" if by_run else "series")
    return render("series", links, refused=(), **values)


def render_overview(
    figures: Sequence[SeriesFigures],
    links: Links,
    kept: Sequence[str] = (),
    refused: Sequence[RefusedFile] = (),
    across: tuple[Savings, Costs] | None = None,
) -> bytes:
    """`kept` are further series, whose pages stay as they were."""
    parts = _worst_first([_summary(one, one.comparison.series, links, Counter()) for one in figures])
    savings, costs = across or (None, None)
    values = {"savings": savings, "costs": costs, "across": across_series, "finding_anchor": finding_anchor}
    values |= _overview(parts, links, "series", kept)
    return render("overview", links, refused=refused, leading=_leading(parts), **values)


def render_empty(links: Links | None = None, refused: Sequence[RefusedFile] = ()) -> bytes:
    return render("empty", links or Links(), refused=refused)


def _overview(parts: Sequence[Part], links: Links, noun: str, kept: Sequence[str] = ()) -> dict[str, Any]:
    """What the table of all series takes, on its own page or above theirs."""
    headline = words.headline([part["comparison"] for part in parts], noun, len(kept))
    commits = _commits(parts, links) if noun == "series" else []
    return {"parts": parts, "headline": headline, "kept": kept, "commits": commits}


def _states(comparison: Comparison) -> list[str]:
    """Its badges, the worst first. A job that has stopped is not called steady."""
    states = {comparison.verdict, *["overdue"] * comparison.overdue}
    if any(finding.kind == "accepted" for finding in comparison.findings):
        states.add("accepted")
    return sorted(states - {"ok"}, key=_STATES.index) or ["ok"]


def _worst_first(parts: Sequence[Part]) -> list[Part]:
    def rank(part: Part) -> tuple[int, float, float]:
        shares = [abs(item["finding"].share) for item in part["open_findings"]]
        return _STATES.index(part["states"][0]), -abs(part["step_change"] or 0), -max(shares, default=0)

    return sorted(parts, key=rank)


def _step_change(findings: Sequence[Finding]) -> float | None:
    """What they have added together, as a share of the whole step before the first of them."""
    oldest_first = sorted(findings, key=lambda finding: finding.since_time)
    effects = [effect for finding in oldest_first if (effect := finding.step_effect) and effect.before]
    return sum(effect.after - effect.before for effect in effects) / effects[0].before if effects else None


def _listing_order(item: Part) -> tuple[int, float]:
    """An accepted regression still costs, so it comes before any improvement."""
    finding = item["finding"]
    return _LISTED_KINDS.index(finding.kind), -abs(_step_change([finding]) or 0)


def _leading(parts: Sequence[Part]) -> list[tuple[Part, Part]]:
    """Each series' first regression comes before any series' second."""
    regressions = [
        (place, part, item)
        for part in parts
        for place, item in enumerate(part["listed_findings"])
        if item["finding"].kind == "regression"
    ]
    regressions.sort(key=lambda entry: entry[0])
    return [(part, item) for _, part, item in regressions[:_LEADING]]


def _commits(parts: Sequence[Part], links: Links) -> list[Part]:
    """As static/commits.js takes them."""
    listed = []
    for part in parts:
        runs = [
            (night["commit"], night["name"], links.run(night["name"]) or number)
            for number, night in enumerate(part["figures"].nights, 1)
            if night["commit"]
        ][: -_SEARCHED_RUNS - 1 : -1]
        if runs:
            listed.append({"link": links.series(part["series"], part["runs_id"]), "runs": runs})
    return listed


def _summary(figures: SeriesFigures, name: str, links: Links, anchors: Counter[str]) -> Part:
    """`name` is the series', or the run's where a page judges several runs of one series."""
    comparison = figures.comparison
    findings = finding_items(comparison.findings, links, anchors)
    open_findings = [item for item in findings if item["finding"].kind == comparison.verdict]
    since = open_findings[0]["finding"].since if open_findings else None
    return {
        "figures": figures,
        "comparison": comparison,
        "series": comparison.series,
        "name": name,
        "night": figures.nights[-1],
        "states": _states(comparison),
        "findings": findings,
        "listed_findings": sorted(findings, key=_listing_order),
        "open_findings": open_findings,
        "step_change": _step_change([f for item in open_findings if not (f := item["finding"]).step_kind]),
        "spark": charts.spark(figures.nights, since),
        "runs_id": f"runs-{slug(name)}",
    }


def _details(figures: SeriesFigures, name: str, links: Links) -> Part:
    comparison = figures.comparison
    trends, findings = comparison.trends, [each for each in comparison.findings if not each.step_kind]

    def chart(metric: str) -> charts.Chart | None:
        return charts.trend(trends.get(metric), metric, figures.nights, findings, links)

    def first_of(metrics: Sequence[str]) -> charts.Chart | None:
        return next(filter(None, map(chart, metrics)), None)

    own = [chart(metric) for metric in trends if metric not in METRICS]
    return {
        "trends": list(filter(None, [first_of(_TIME_TRENDS), first_of(_MEMORY_TRENDS), *own])),
        "step_parts": charts.nightly_parts(figures.nights, links),
        "shares": charts.shares(figures.nights, figures.op_shares, links),
        "changes": figures.changes and changes_part(figures.changes),
        "changes_id": f"changes-{slug(name)}",
    }
