"""Savings and costs over all series, as a table, Markdown, JSON or CSV. The overview shows the same words."""

from __future__ import annotations

import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ..analysis.across_series import costs, savings
from ..analysis.across_series.costs import Costs
from ..analysis.across_series.jobs import Job
from ..analysis.across_series.savings import Saving, Savings, Unpriced
from . import units
from .changes import rounded
from .data import public, to_csv, to_json
from .findings import short_commit
from .grid import Column
from .layout import Layout, joined, prose

SAVINGS_TITLE = "What to fix first"
NO_SAVINGS = "No regression or advice has a saving that can be priced."
_LONGEST_NAME = 80
_NAMED_SERIES = 5
_OVERLAP = "A saving is the most that a fix can gain. Those of one series overlap, so do not add them up."
_NO_SAVING = "A cost is not a saving: ops may overlap, and a collective's time includes its wait for others."
COSTS_TITLES = {"op": "Op types that cost most", "kernel": "Kernels that cost most"}


def render_savings(found: Savings, format: str, width: int | None = None, top: int | None = None) -> str:
    shown = found.savings[:top]
    if format == "json":
        rows = {"savings": list(map(vars, shown)), "unpriced": list(map(vars, found.unpriced))}
        return to_json(rounded(rows | _context(found)))
    if format == "csv":
        return to_csv(savings.COLUMNS, map(vars, shown))
    jobs = {job.series: job for job in found.jobs}
    scales = [text and shlex.quote(text) for text in map(scale, shown)]
    columns = [
        Column("hours a day", [hours(each.accelerator_hours, each.host_hours) for each in shown]),
        Column("series", [each.series for each in shown], right=False),
        Column("fix", [fix(each) + ", as traced" * each.inflated for each in shown], right=False),
        Column("of step", [units.share(each.share) for each in shown]),
        Column("saves", [units.duration(each.saved_micros) for each in shown], optional=True),
        Column("job", [job_size(jobs[each.series]) for each in shown], right=False),
        Column("what-if --scale", scales, right=False, optional=True),
    ]
    first = [f"First, in {each.series}: {each.advice} {each.suggestion}" for each in shown[:1]]
    notes = [*first, *_left_out(found.savings, top), *savings_notes(found, shown)]
    return _text(
        f"{SAVINGS_TITLE}, in accelerator-hours a day", columns, NO_SAVINGS, notes, Layout(format, width)
    )


def render_costs(found: Costs, format: str, width: int | None = None, top: int | None = None) -> str:
    shown = found.rows[:top]
    if format == "json":
        return to_json(rounded({"view": found.view, "costs": shown} | _context(found)))
    if format == "csv":
        return to_csv(costs.COLUMNS, shown)
    notes = [*_left_out(found.rows, top), *costs_notes(found)]
    title = f"{COSTS_TITLES[found.view]}, in accelerator-hours a day"
    return _text(title, cost_columns(found, top), "No job has times to show.", notes, Layout(format, width))


def cost_columns(found: Costs, top: int | None) -> list[Column]:
    rows = found.rows[:top]
    series = [row["series"] for row in rows]
    most_in = [first + f" and {len(rest)} more" * bool(rest) for first, *rest in series]
    return [
        Column(found.view, [_cut(row["name"] or "(unknown)") for row in rows], right=False, shrinks=True),
        Column("hours a day", [hours(row["accelerator_hours"], row["host_hours"]) for row in rows]),
        Column("of all hours", [units.share(row["share"]) for row in rows]),
        Column("most in", most_in, right=False, optional=True),
    ]


def _cut(name: str) -> str:
    """A kernel's template arguments can run to thousands of characters."""
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"


def hours(accelerator_hours: float, host_hours: float) -> str:
    number = accelerator_hours or host_hours
    text = f"{number:,.{0 if number >= 99.95 else 1 if number >= 0.995 else 2}f}" if number else "0"
    return f"{text} (host)" if host_hours and not accelerator_hours else text


def fix(saving: Saving) -> str:
    if saving.finding:
        return f"regression since {short_commit(saving.commit)}" if saving.commit else "regression"
    return saving.rule.replace("_", " ")


def scale(saving: Saving) -> str:
    """As `what-if --scale` takes it."""
    return f"{saving.target}={saving.factor:g}" if saving.target else ""


def job_size(job: Job) -> str:
    """What a share of the step is multiplied by: `8 × 24 h (assumed)`."""
    if job.stopped:
        return f"stopped on {job.time:%Y-%m-%d}"
    devices = units.counted(job.hosts, "host") if job.hosts else f"{job.accelerators:,g}"
    return f"{devices} × {job.hours_per_day:g} h{' (assumed)' * job.hours_assumed}"


def savings_notes(found: Savings, shown: Sequence[Saving]) -> list[str]:
    series, limited = {saving.series for saving in shown}, defaultdict[str, dict[str, None]](dict)
    for saving in shown:
        for note in saving.notes:
            limited[note][saving.series] = None
    return [
        *[_OVERLAP] * bool(shown),
        *job_notes([job for job in found.jobs if job.series in series]),
        *(f"{_some(list(names))}: {note}" for note, names in limited.items()),
        *_unpriced_notes(found.unpriced),
        *found.notes,
    ]


def _unpriced_notes(unpriced: Sequence[Unpriced]) -> Iterator[str]:
    by_reason = defaultdict[str, dict[str, list[str]]](dict)
    for each in unpriced:
        by_reason[each.reason].setdefault(each.series, []).append(each.rule.replace("_", " "))
    for reason, rules in by_reason.items():
        losses = [f"{name} ({', '.join(dict.fromkeys(its))})" for name, its in rules.items()]
        yield f"No figure, since {reason}: {_some(losses)}."


def costs_notes(found: Costs) -> list[str]:
    return [*[_NO_SAVING] * bool(found.rows), *job_notes(found.jobs), *found.notes]


def job_notes(jobs: Sequence[Job]) -> list[str]:
    running = [job for job in jobs if job.hours_per_day]
    partly_traced = [
        f"{job.series} ({job.traced_accelerators} of {job.accelerators:,g})"
        for job in running
        if job.traced_accelerators < job.accelerators
    ]
    notes = {
        "Assumed to run 24 hours a day, since no label or setting gives hours_per_day": [
            job.series for job in jobs if job.hours_assumed
        ],
        "Only some accelerators were traced, and the others are taken to be like them": partly_traced,
        "Counted in host-hours and ranked last, since they use no accelerator": [
            job.series for job in running if job.hosts
        ],
        "Counted as 0 hours, since their runs have stopped": [job.series for job in jobs if job.stopped],
    }
    return [f"{text}: {_some(names)}." for text, names in notes.items() if names]


def _some(names: Sequence[str]) -> str:
    more = len(names) - _NAMED_SERIES
    return ", ".join(names[:_NAMED_SERIES]) + f" and {more:,} more" * (more > 0)


def _context(found: Savings | Costs) -> dict[str, object]:
    jobs = [public(vars(job)) for job in found.jobs]
    return {"jobs": jobs, "notes": [*job_notes(found.jobs), *found.notes]}


def _left_out(rows: Sequence[object], top: int | None) -> list[str]:
    return [f"These are the first {top} of {len(rows):,}."] if top and rows[top:] else []


def _text(title: str, columns: Sequence[Column], empty: str, notes: Sequence[str], layout: Layout) -> str:
    table = layout.grid(columns) or ([empty] if layout.is_markdown else prose(empty, layout.width))
    return joined([layout.heading(title), table, layout.notes(notes)])
