"""How many devices each series' job holds, and for how many hours a day."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from ...errors import OptionError
from ..compare.notes import overdue_note
from ..compare.runs import label_number, runs_by_series
from ..compare.settings import Config, matches
from ..config import read_by_series
from ..database import Database
from ..options import Selection
from ..result import Row
from ..runs import choose_runs, unknown_name, utc

# The labels and settings, each with its largest value.
_LIMITS = {"hours_per_day": 24, "accelerators": 10_000_000}
_ASSUMED_HOURS = 24
_STOPPED_AFTER = timedelta(days=7)

Numbers = dict[str, float]


@dataclass(frozen=True)
class Job:
    """A series, as of its newest selected run."""

    series: str
    run: str
    time: datetime
    accelerators: float  # traced or not; 0 for a job that has none
    traced_accelerators: int
    hosts: int  # of a job without accelerators: its hosts, or its ranks
    hours_per_day: float  # 0 for one that has stopped
    hours_assumed: bool  # whether neither a label nor a setting gives them
    stopped: bool
    period_micros: float | None
    untraced_period_micros: float | None  # where `capture` timed the steps that it did not trace
    flaw: str | None  # why its step cannot stand for the job's
    _run_id: int = field(repr=False)

    def hours(self, share: float = 1) -> Row:
        """What this share of each step comes to in a day."""
        hours = share * self.hours_per_day
        return {"accelerator_hours": hours * self.accelerators, "host_hours": hours * self.hosts}


def choose_jobs(db: Database, selection: Selection, config: Config) -> tuple[list[Job], list[str]]:
    """One for each series, and notes on them. Their runs are then the chosen ones."""
    if selection.kind:
        raise OptionError("a job's hours are shared out by its main kind of step; leave out `kind`")
    _, common, by_series = read_by_series(config.path or None, "savings", _LIMITS, _amount)
    misspelt = db.rows("staging/unmatched", series=list(by_series), run_globs=[]) if by_series else []
    notes = [f"{config.path}: {unknown_name('series', row['pattern'], row['known'])}" for row in misspelt]
    stopped = _stopped_series(db, selection, config)
    choose_runs(db, replace(selection, last=1))
    jobs = []
    for run in db.rows("across_series/jobs"):
        own: Numbers = {}
        for glob, table in by_series.items():
            own |= table if matches(run["series"], glob) else {}
        has_stopped = run["series"] in stopped and "hours_per_day" not in own  # a job may go on unprofiled
        jobs.append(_job(run, common | _from_labels(run, notes) | own, stopped=has_stopped))
    return jobs, notes


def _job(run: Row, given: Numbers, *, stopped: bool) -> Job:
    """A rank is taken to hold one accelerator, and an untraced rank to be like the traced ones."""
    on_accelerator = run["on_accelerator"]
    counted = max(run["traced_accelerators"] or run["traced_hosts"], run["ranks"])
    untraced = label_number(run["labels"], "untraced_period_micros")
    return Job(
        series=run["series"],
        run=run["name"],
        time=run["time"],
        accelerators=given.get("accelerators", counted) if on_accelerator else 0,
        traced_accelerators=run["traced_accelerators"],
        hosts=0 if on_accelerator else counted,
        hours_per_day=0 if stopped else given.get("hours_per_day", _ASSUMED_HOURS),
        hours_assumed=not stopped and "hours_per_day" not in given,
        stopped=stopped,
        period_micros=run["period_micros"],
        untraced_period_micros=untraced if untraced > 0 else None,
        flaw=run["flaw"],
        _run_id=run["run_id"],
    )


def _stopped_series(db: Database, selection: Selection, config: Config) -> set[str]:
    """Those that were overdue while others went on for a week.

    The clock plays no part. Where all series end together, it is an archive, or the profiles have stopped
    coming, and neither tells one job from another.
    """
    until = selection.until and utc(selection.until)
    by_series = {
        series: own
        for series, runs in runs_by_series(db, selection.labels).items()
        if (own := [run for run in runs if run.selected and (not until or run.time <= until)])
    }
    newest = max((min(runs[-1].time, runs[-1].ingested_at) for runs in by_series.values()), default=None)
    return {
        series
        for series, runs in by_series.items()
        if newest
        and newest - runs[-1].time > _STOPPED_AFTER
        and overdue_note(runs, config.settings(series), newest)
    }


def _from_labels(run: Row, notes: list[str]) -> Numbers:
    """Adds a note for each label that will not do."""
    given = {}
    for key in filter(run["labels"].__contains__, _LIMITS):
        try:
            given[key] = _amount(key, label_number(run["labels"], key))
        except ValueError as error:
            notes.append(f"{run['name']}: the label {key}={run['labels'][key]} is ignored; {error}.")
    return given


def _amount(key: str, value: float) -> float:
    if type(value) not in (int, float) or not 0 <= value <= _LIMITS[key]:
        raise ValueError(f"give a number from 0 to {_LIMITS[key]:,}")
    return value
