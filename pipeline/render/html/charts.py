"""The data of the charts over a series' runs, as static/series-charts.js takes it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from itertools import accumulate, pairwise
from statistics import median_low
from typing import Any

from ...analysis.compare.constants import LASTING_RUNS
from ...analysis.compare.results import Finding, History, Point
from ...analysis.result import Row
from ...analysis.steps import StepAccount
from ...schema import METRICS, Part, metric_of
from ..changes import worded_metric
from ..steps import part_title
from . import words
from .links import Links

Chart = dict[str, Any]

_SPARK_RUNS = 60
_TIP_NOTES = 3
_CAPTION = 24  # letters of a finding's name; its cause stands for a longer one
_RUNS_BEFORE = 45  # of a finding's chart, before its change
_CLOCKS = (("%x", ""), ("%x %H:%M", " %H:%M"))  # as much of the time as tells the runs apart
_LONG_GAP = 4  # of the usual ones between runs; a weekend is three
_THINNEST_BAND = 0.005  # of its level; the legend leaves out a band that cannot be seen


def trend(
    history: History | None, metric: str, nights: Sequence[Row], findings: Sequence[Finding], links: Links
) -> Chart | None:
    """A figure of the whole run as measured, over all of `nights`; those that were judged have a level."""
    points = [_as_measured(point) for point in history.points] if history else []
    judged = {point.run: point for point in points}
    drawn = [night for night in nights if night["name"] in judged or night.get(metric)]
    if judged.keys() - {night["name"] for night in nights}:  # by a baseline, or by more than is listed
        drawn = _as_nights(points)
    if len(drawn) < 2:
        return None
    at = {night["name"]: index for index, night in enumerate(drawn)}
    shown = [finding for finding in findings if finding.since in at and _shows_in(finding, metric)]
    starts = {change.since for change in history.change_points} if history else set()
    changes = _finding_marks(shown, metric, at) + [
        {
            "at": at[now.run],
            "change": words.change((now.level - was.level) / abs(was.level) if was.level else None),
            "tone": _plain_tone(metric, now.level - was.level),
            "findings": [],
        }
        for was, now in pairwise(points)
        if now.run in starts and now.level != was.level and not _explained(was, now, shown, at)
    ]
    changes.sort(key=lambda change: change["at"])
    for finding in shown:
        judged |= {point.run: point for point in _redated(points, finding.since)}
    its = [judged.get(night["name"]) for night in drawn]
    values = [point.raw if point else night[metric] for point, night in zip(its, drawn, strict=True)]
    return _line(metric, its, changes) | {"runs": _runs(drawn, links), "value": values, "height": 220}


def _shows_in(finding: Finding, metric: str) -> bool:
    """Whether it bears on that figure of the whole run. Any time bears on a time, and bytes on bytes."""
    same_kind = metric in METRICS and metric_of(finding.metric).unit == metric_of(metric).unit
    return same_kind or metric in (finding.metric, *(echo.metric for echo in finding.echoes))


def _finding_marks(findings: Sequence[Finding], metric: str, at: Mapping[str, int]) -> list[Chart]:
    """One for each run at which any began. It has the first one's name, or its size if it has none."""
    marks: dict[str, Chart] = {}
    for finding in findings:
        if finding.view != "run":
            caption = finding.name if len(finding.name) <= _CAPTION else finding.cause
        else:
            caption = words.change(finding.change) if finding.metric == metric else "whole run"
        mark = {"at": at[finding.since], "change": caption, "tone": _tone(finding), "findings": []}
        marks.setdefault(finding.since, mark)["findings"].append(finding.id)
    return list(marks.values())


def _explained(was: Point, now: Point, findings: Sequence[Finding], at: Mapping[str, int]) -> bool:
    """Whether a change of the whole run's level is a finding's, which noise may date a little earlier."""
    return any(
        finding.since == now.run
        or (
            (finding.after > finding.before) == (now.level > was.level)
            and at[now.run] > at[finding.since] - LASTING_RUNS
        )
        for finding in findings
    )


def _redated(points: Sequence[Point], since: str) -> list[Point]:
    """The points between `since` and a change of level close to it, at the level of their side of it."""
    start = next((at for at, point in enumerate(points) if point.run == since), None)
    steps = [at for at in range(1, len(points)) if points[at].level != points[at - 1].level]
    if start is None or not steps:
        return []
    step = min(steps, key=lambda at: abs(at - start))
    like = points[step if step > start else step - 1]
    between = points[min(start, step) : max(start, step)] if abs(step - start) < LASTING_RUNS else []
    return [replace(point, level=like.level, low=like.low, high=like.high) for point in between]


def finding_trend(finding: Finding, links: Links) -> Chart | None:
    """The finding's start is the one change that is marked."""
    history = finding.history
    points = _levelled(finding)[-(finding.runs + _RUNS_BEFORE) :]
    if len(points) < 2:
        return None
    changes = [
        {"at": index, "change": words.change(finding.change), "tone": _tone(finding), "findings": []}
        for index, point in enumerate(points)
        if point.run == finding.since
    ]
    return _line(history.metric, points, changes) | {
        "runs": _runs(_as_nights(points), links),
        "value": [point.value for point in points],
        "raw": [point.raw for point in points] if history.adjusted else None,
        "title": words.metric(worded_metric(finding.view, finding.metric)),
        "height": 170,
    }


def _as_nights(points: Sequence[Point]) -> list[Row]:
    return [{"name": point.run, "time": point.time, "commit": point.commit} for point in points]


def _line(metric: str, points: Sequence[Point | None], changes: list[Chart]) -> Chart:
    return {
        "unit": metric_of(metric).unit,
        "title": words.metric(metric),
        "changes": changes,
        "noisy": any(p.high - p.low > _THINNEST_BAND * abs(p.level) for p in points if p),
        "raw": None,
        **{key: [point and getattr(point, key) for point in points] for key in ("level", "low", "high")},
    }


def _levelled(finding: Finding) -> list[Point]:
    """Its history's points, with its own `before` and `after` as the levels on the two sides.

    A finding's levels come from the runs nearest to it, and a history's from all between two change points.
    A creep passes other levels before it arrives at its own.
    """
    points = list(finding.history.points)
    start = [point.run for point in points].index(finding.since)
    sides = (range(start - 1, -1, -1), finding.before), (range(start, len(points)), finding.after)
    for side, level in sides:
        old = min((points[index].level for index in side), key=lambda own: abs(own - level), default=0)
        arrived = False
        for index in side:
            if arrived and points[index].level != old:
                break
            arrived = points[index].level == old
            points[index] = replace(points[index], level=level)
    return points


def _as_measured(point: Point) -> Point:
    """Across a change of batch size, what is judged is the time for the newest batch."""
    if point.value in (point.raw, 0):
        return point
    factor = round(point.raw / point.value, 9)
    return replace(point, level=point.level * factor, low=point.low * factor, high=point.high * factor)


def _tone(finding: Finding) -> str:
    return {"regression": "worse", "suspect": "doubt", "improvement": "better"}.get(finding.kind, "quiet")


def _plain_tone(metric: str, delta: float) -> str:
    """Of a metric of the job's own, more may be better."""
    return words.tone(delta) if metric in METRICS else "quiet"


def spark(nights: Sequence[Row], since: str | None) -> Chart | None:
    """The newest runs' step times."""
    timed = [night for night in nights if night["step_micros"] is not None][-_SPARK_RUNS:]
    names = [night["name"] for night in timed]
    start = names.index(since) if since in names else None
    return {"value": [night["step_micros"] for night in timed], "since": start} if len(timed) > 1 else None


def shares(nights: Sequence[Row], op_shares: Sequence[Row], links: Links) -> Chart | None:
    """Over `nights`, with which the rows of `op_shares` begin."""
    timed = set(op_shares[0]["runs"]) if op_shares else ()
    runs = [night for night in nights if night["name"] in timed]
    if len(runs) < 2:
        return None
    layers = [
        {
            "name": "other op types" if row["op"] is None else row["op"],
            "shade": "layer-rest" if row["op"] is None else f"layer-{place}",
            "shares": row["shares"][: len(runs)],
        }
        for place, row in enumerate(op_shares)
    ]
    return {"runs": _runs(runs, links), "layers": layers}


def nightly_parts(nights: Sequence[Row], links: Links) -> Chart | None:
    timed = [night for night in nights if night["step_micros"]]
    if len(timed) < 2 or not any(night["parts"] for night in timed):
        return None
    runs = _runs(timed, links)
    remarks = [night["notes"][:_TIP_NOTES] for night in timed]
    return {"runs": runs, "remarks": remarks, "layers": _part_layers(timed), "typical": None}


def each_step(account: StepAccount) -> Chart | None:
    """Where any step has a period, those without one are left out. So are those of other kinds."""
    steps = [step for step in account.each_step if step["kind"] == account.kind]
    timed = [step for step in steps if step["period_micros"]] or [s for s in steps if s["step_micros"]]
    if len(timed) < 2:
        return None
    return {
        "steps": [str(step["step"]) for step in timed],
        "remarks": [["A warm-up."] * step["warm_up"] for step in timed],
        "layers": _part_layers(timed),
        "typical": account.period_micros,
    }


def _part_layers(rows: Sequence[Row]) -> list[Chart]:
    """A row without `parts` is one grey block of its `step_micros`."""
    layers = [
        (part_title(part), f"part-{part}", [(row["parts"] or {}).get(part, 0) for row in rows])
        for part in Part
    ]
    layers.append(("no account", "layer-rest", [0 if row["parts"] else row["step_micros"] for row in rows]))
    return [{"name": name, "shade": shade, "micros": micros} for name, shade, micros in layers if any(micros)]


def _runs(nights: Sequence[Row], links: Links) -> Chart:
    """`x` is a run's distance from the first, in usual gaps: no two overlap, and a long gap is cut short."""
    times = [night["time"] for night in nights]
    gaps = [later - earlier for earlier, later in pairwise(times)]
    usual = median_low([gap for gap in gaps if gap > timedelta(0)] or [timedelta(days=1)])
    span = max(times) - min(times)
    clock = next(
        (own for whole, own in _CLOCKS if len({format(t, whole) for t in times}) == len(times)), " %H:%M:%S"
    )
    setups = [night.get("setup") for night in nights]
    return {
        "name": [night["name"] for night in nights],
        "x": list(accumulate((round(min(max(gap / usual, 1), _LONG_GAP), 2) for gap in gaps), initial=0.0)),
        "day": [words.day_within(time, span) + time.strftime(clock) for time in times],
        "time": [words.moment(time) for time in times],
        "commit": [night["commit"] and words.short_commit(night["commit"]) for night in nights],
        "link": [links.run(night["name"]) for night in nights],
        "command": links.command("report", "--format", "html", "-o", "run.html"),
        "gaps": [
            {"at": at, "span": words.span(gap)} for at, gap in enumerate(gaps, 1) if gap >= _LONG_GAP * usual
        ],
        "setups": [
            {"at": at, "change": words.setup_change(was, now)}
            for at, (was, now) in enumerate(pairwise(setups), 1)
            if was and now and was != now
        ],
    }
