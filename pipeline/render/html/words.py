"""What the pages call things."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from ... import schema
from ...analysis.compare.results import Comparison, Echo, Finding
from ...analysis.refusals import refusal_note
from ...analysis.result import Row
from ...masking import MASK
from .. import units
from ..changes import measure
from ..changes import short_run as short_run
from ..findings import short_commit as short_commit

METRICS = {name: metric.label.capitalize() for name, metric in schema.METRICS.items()}
METRICS |= {"cpu_exec_micros": "Host time, with its waits", "period_micros": "Step time"}
HEADINGS = {name: (metric.heading or metric.label).capitalize() for name, metric in schema.METRICS.items()}
VIEWS = {"op": "Op types", "layer": "Layers", "scope": "Scopes", "code": "Code", "graph": "Graph"}
VIEWS["step"] = "Step"
PLACES = {"op": "Op type", "layer": "Layer", "scope": "Scope", "code": "Code line", "graph": "Node"}
FINDING_PLACES = PLACES | {"scope": "Layer", "part": "Part of the step"}
_TRACKERS = {"mlflow_url": "MLflow", "wandb_url": "Weights & Biases"}
# Each has a sign of its own, so that colour is never the only clue.
VERDICTS = {
    "regression": "▲ Regression",
    "suspect": "◆ Suspect",
    "overdue": "◷ Overdue",
    "insufficient": "… Not judged",
    "improvement": "▼ Improvement",
    "accepted": "✓ Accepted",
    "ok": "✓ Steady",
}


def headline(comparisons: Sequence[Comparison], noun: str, passed_over: int = 0) -> str:
    """All the bad news about some series or runs, the worst first. `passed_over` more were not looked at."""
    verdicts = [comparison.verdict for comparison in comparisons]
    total = len(verdicts) + passed_over
    news = [
        (count, one if count == 1 else several)
        for count, one, several in (
            (verdicts.count("regression"), "has a regression", "have regressions"),
            (sum(comparison.overdue for comparison in comparisons), "is overdue", "are overdue"),
            (verdicts.count("suspect"), "is suspect", "are suspect"),
            (verdicts.count("insufficient") + passed_over, "was not judged", "were not judged"),
        )
        if count
    ]
    every = units.counted(total, noun)
    if not news:
        return f"No regression in {every}"
    (count, first), *rest = news
    some = f"{count} of {every}" if total > 1 else every
    return "; ".join([f"{some} {first}", *(f"{count} {what}" for count, what in rest)])


def standing(comparison: Comparison, nights: Sequence[Row], above_notes: bool = False) -> list[str]:
    """What must be said of a series before its findings, or in place of them, and not by its notes."""
    lines = [f"No run since {date(comparison.time)}"] * comparison.overdue
    lines += [
        f"A regression is still open {where}, and this run cannot show that it is fixed"
        for where in dict.fromkeys(comparison._carried.values())
    ]
    if refusal_note(comparison):
        lines.append("Its newest files were refused")
    elif comparison.verdict == "insufficient" or (
        comparison._carried and comparison.detectable_change is None
    ):
        reason = _why_not_judged(comparison, nights)
        lines += [reason] * (not above_notes) if reason else [_new_setup(nights)]
    elif not (lines or comparison.findings):
        lines.append("Nothing changed beyond its noise")
    return lines


def _why_not_judged(comparison: Comparison, nights: Sequence[Row]) -> str | None:
    """In short, as its notes do at length. None if it is for a new setup."""
    last = nights[-1]
    if last["lost_events"] or not last["has_steps"]:
        flaw = "lost events" if last["lost_events"] else "has no steps"
        return f"The capture {flaw}, so its times are not judged"
    if comparison.detectable_change is not None:
        return "The step varies too much to be judged"
    is_alike = all(night["setup"] == last["setup"] for night in nights)
    return "Too few comparable runs to judge the times" if is_alike else None


def _new_setup(nights: Sequence[Row]) -> str:
    last = nights[-1]
    others = [index for index, night in enumerate(nights) if night["setup"] != last["setup"]]
    was, first = nights[others[-1]], nights[others[-1] + 1]
    when = f"on {day(first['time'])} ({setup_change(was['setup'], last['setup'])})"
    alike = units.counted(len(nights) - len(others), "run")
    if len(others) <= others[-1]:
        return f"An earlier setup returned {when}, and its history goes on: it has only {alike} so far"
    return f"The setup changed {when}, so the history starts afresh: it has {alike} so far"


def setup_change(before: str, after: str) -> str:
    """Only what differs."""
    was, now = before.split(", "), after.split(", ")
    sides = ([piece for piece in one if piece not in other] or one for one, other in ((was, now), (now, was)))
    return " → ".join(", ".join(side) for side in sides)


def metric(name: str) -> str:
    """A metric of the job's own keeps its spelling."""
    return METRICS.get(name, name)


def span(length: timedelta) -> str:
    sizes = (
        (timedelta(days=2), "day", 86400),
        (timedelta(hours=2), "hour", 3600),
        (timedelta.min, "minute", 60),
    )
    unit, seconds = next(size[1:] for size in sizes if length >= size[0])
    return units.counted(round(length.total_seconds() / seconds), unit)


def day(moment: datetime) -> str:
    return f"{moment.day} {moment:%b}"


def date(moment: datetime) -> str:
    return f"{day(moment)} {moment.year}"


def day_within(moment: datetime, span: timedelta) -> str:
    """With its year, if the time that is spoken of is so long that the day alone would mislead."""
    return day(moment) if span.days < 330 else date(moment)


def clock(moment: datetime) -> str:
    return f"{moment:%H:%M}"


def moment(moment: datetime) -> str:
    return f"{date(moment)}, {clock(moment)} UTC"


def trackers(labels: Mapping[str, object]) -> dict[str, tuple[str, str]]:
    """By label, each experiment tracker's name and the run's page there. Only a web address is a link."""
    addresses = {key: str(labels.get(key)) for key in _TRACKERS}
    return {
        key: (_TRACKERS[key], url)
        for key, url in addresses.items()
        if re.fullmatch(r"https?://[^\s/@]+(/\S*)?", url) and MASK not in url
    }


def signed(text: str) -> str:
    """With the printer's minus sign."""
    return text.replace("-", "−")


def change(change: float | None) -> str:
    return signed(units.change(change))


def tone(delta: float | None) -> str:
    """The class that colours a difference."""
    return "" if not delta else "worse" if delta > 0 else "better"


def trend(finding: Finding | Echo) -> str:
    """What happened to the finding's place: `time up 31%`."""
    label = measure(finding.view, finding.metric)
    if finding.change is None or finding.change == -1:
        return f"{label} {'is new' if finding.change is None else 'is gone'}"
    size = change(finding.change).lstrip("+−")
    return (
        f"{label} {'up' if finding.change > 0 else 'down'} {f'{size[1:]}-fold' if size[0] == '×' else size}"
    )


def machine(speed: float | None) -> str:
    """`speed` is as `Comparison.machine`."""
    if speed is None or abs(speed - 1) < 0.05:
        return ""
    return f"The typical op took {abs(speed - 1):.0%} {'more' if speed > 1 else 'less'} time than usual."
