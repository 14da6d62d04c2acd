"""The data of the charts over a series' runs, as static/series-charts.js takes it."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import TYPE_CHECKING, Any

from . import words
from .links import Links

if TYPE_CHECKING:
    from ...analysis.compare.results import Finding, History
    from ...analysis.result import Row

Chart = dict[str, Any]

_SPARK_RUNS = 60
_RUNS_BEFORE = 45  # of a finding's chart, before its change
_THINNEST_BAND = 0.005  # of its level; the legend leaves out a band that cannot be seen


def trend(history: History, links: Links, *, height: int, finding: Finding | None = None) -> Chart | None:
    """With a `finding`, its start is the one change that is marked. One run makes no chart."""
    points = history.points[-(finding.runs + _RUNS_BEFORE) :] if finding else history.points
    if len(points) < 2:
        return None
    places = {point.run: place for place, point in enumerate(points)}
    changes = [
        {
            "at": places[change.since],
            "change": words.change(change.change),
            "tone": words.tone(change.after - change.before) or "quiet",
        }
        for change in ([finding] if finding else history.change_points)
        if change.since in places
    ]
    return {
        "runs": _runs([(point.run, point.time, point.commit) for point in points], links),
        "metric": history.metric,
        "title": words.METRICS[history.metric],
        "height": height,
        "changes": changes,
        "noisy": any(point.high - point.low > _THINNEST_BAND * point.level for point in points),
        "raw": [point.raw for point in points] if history.adjusted else None,
        **{key: [getattr(point, key) for point in points] for key in ("value", "level", "low", "high")},
    }


def spark(nights: Sequence[Row], since: str | None) -> Chart | None:
    """The newest runs' step times."""
    timed = [night for night in nights if night["step_micros"] is not None][-_SPARK_RUNS:]
    names = [night["name"] for night in timed]
    start = names.index(since) if since in names else None
    return {"value": [night["step_micros"] for night in timed], "since": start} if len(timed) > 1 else None


def shares(nights: Sequence[Row], op_shares: Sequence[Row], links: Links) -> Chart | None:
    """Over `nights`, with which the rows of `op_shares` begin."""
    timed = set(op_shares[0]["runs"]) if op_shares else ()
    runs = [(night["name"], night["time"], night["commit"]) for night in nights if night["name"] in timed]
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


def _runs(runs: Sequence[tuple[str, datetime, str | None]], links: Links) -> Chart:
    names, times, commits = zip(*runs, strict=True)
    span = times[-1] - times[0]
    label = words.clock if span < timedelta(days=1) else partial(words.day_within, span=span)
    return {
        "name": names,
        "day": [label(time) for time in times],
        "time": [words.moment(time) for time in times],
        "commit": [commit and words.commit(commit) for commit in commits],
        "link": [links.run(name) for name in names],
    }
