"""Judges runs by the runs before them, as `compare` does."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Mapping, MutableMapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from operator import attrgetter

from ..database import Database
from ..runs import brief
from . import constants
from .conditions import conditions_of
from .figures import Figures, read_figures
from .findings import by_importance, make_findings
from .measurements import Measurements
from .notes import clock_notes, overdue_note, setup_notes
from .outcomes import outcomes_of
from .progress import JudgedRun, Progress, as_of, run_checksum, runs_to_read, still_valid
from .results import Cause, Comparison, Finding
from .runs import HistoryKey, Run, histories_of
from .verdict import Series, as_reported, make_comparison
from .walk import Walk

Latest = tuple[str, list[Finding]]  # a history's newest run, and its findings


def by_histories(
    db: Database,
    asked: Sequence[Run],
    all_series: Mapping[str, Series],
    kept: MutableMapping[HistoryKey, Progress],
    now: datetime,
) -> list[Comparison]:
    """An open regression of another branch or setup is reported too, so its history is judged as well."""
    histories: dict[HistoryKey, list[Run]] = {}
    newest: dict[str, dict[HistoryKey, str]] = {}  # for each run, that of each history of its series up to it
    for series in dict.fromkeys(run.series for run in asked):
        histories |= (own := histories_of(all_series[series].runs))
        keys = {run.name: key for key, runs in own.items() for run in runs}
        so_far: dict[HistoryKey, str] = {}
        for run in (run for run in all_series[series].runs if run.selected):
            so_far = newest[run.name] = so_far | {keys[run.name]: run.name}
    wanted = {name for run in asked for name in newest[run.name].values()}
    progress, groups = {}, []
    for key, runs in histories.items():
        if places := [at for at, run in enumerate(runs) if run.name in wanted]:
            own_series = all_series[key.series]
            stored = {run.name for run in own_series.runs}
            progress[key] = still_valid(
                kept.get(key, Progress()), runs, stored, own_series.settings, places[0]
            )
            groups.append(runs_to_read(progress[key], runs[: places[-1] + 1], runs[places[0]]))
    judged = {}
    for key, figures in zip(progress, read_figures(db, groups), strict=True):
        names = [run.name for run in histories[key]]
        for comparison in walk_through(figures, progress[key], all_series[key.series], wanted):
            judged[comparison.run] = replace(comparison, baseline=names[: names.index(comparison.run)])
        if names[-1] in wanted:
            kept[key] = progress[key]
    comparisons = []
    for run in asked:
        its = all_series[run.series]
        latest = {key: (name, judged[name].findings) for key, name in newest[run.name].items()}
        latest = dict(_pruned_histories(kept, its, run)) | latest
        mended = frozenset[str]().union(*(judged[name]._mended for name in newest[run.name].values()))
        comparisons.append(_in_its_series(run, its, replace(judged[run.name], _mended=mended), latest, now))
    _note_shared_slowdowns(comparisons)
    return comparisons


def walk_through(
    figures: Figures, progress: Progress, series: Series, wanted: set[str]
) -> Iterator[Comparison]:
    """Judges the runs that `progress` has not reached, and gives the comparisons of those that are wanted."""
    known = {each.name: each.conditions for each in progress.runs}
    conditions = [known[run.name] for run in figures.runs if run.name in known]
    first_new = len(conditions)
    for run in figures.runs[first_new:]:
        conditions.append(
            conditions_of(figures, conditions, progress.runs[-1].conditions if progress.runs else None)
        )
        progress.runs.append(JudgedRun(run.name, run_checksum(run), conditions[-1]))
    for change in progress.changes:
        if first_new and change.readings and change.gauge.place.view in ("scope", "code"):
            change.gauge = change.gauge._replace(place=figures.place_spelt(change.gauge.place, first_new - 1))
    data = Measurements(figures, conditions)
    walk = Walk(data, outcomes_of(data, series.settings), series.settings, progress.changes)
    slowness = {each.name: each.conditions.slowness / each.conditions.work for each in progress.runs}
    for row in range(len(conditions)):
        if row >= first_new:
            walk.advance(row)
        if figures.runs[row].name in wanted:
            number = conditions[row].number
            rows = [
                each for each in range(row + 1) if conditions[each].number >= number - constants.WINDOW_RUNS
            ]
            given = (outcome for outcome in walk.outcomes if math.isfinite(outcome.whole[row]))
            evidence = next((walk.evidence(outcome, number, row) for outcome in given), None)
            changes = walk.changes if row + 1 >= first_new else as_of(walk.changes, number)
            comparison = make_comparison(
                series, data, walk.outcomes, changes, rows, evidence, is_history=True
            )
            yield replace(comparison, _slowness=slowness)


def _pruned_histories(
    kept: Mapping[HistoryKey, Progress], series: Series, run: Run
) -> Iterator[tuple[HistoryKey, Latest]]:
    """Those of the run's series of which the store has no run left. Their findings hold their own figures."""
    stored = {each.name for each in series.runs}
    for key, its in kept.items():
        if key.series == run.series and its.runs and stored.isdisjoint(each.name for each in its.runs):
            last = its.runs[-1]
            earlier = [
                change for change in its.changes if change.readings and change.readings[-1].time <= run.time
            ]
            found = make_findings(
                earlier, key.series, last.conditions.number, attrgetter("name"), is_history=True
            )
            yield key, (last.name, as_reported(list(found), earlier, series))


def _in_its_series(
    run: Run, series: Series, comparison: Comparison, latest: Mapping[HistoryKey, Latest], now: datetime
) -> Comparison:
    """Adds what the series' other histories and its rhythm say."""
    own = next(key for key, (name, _) in latest.items() if name == run.name)
    selected, baseline = [each for each in series.runs if each.selected], set(comparison.baseline)
    earlier = selected[: selected.index(run)]
    carried, notes = [], list(setup_notes(run, [each for each in earlier if each.name not in baseline]))
    open_where, runs_of_branch = {}, Counter[str]()
    for key, runs in histories_of(selected).items():
        runs_of_branch[key.branch] += len(runs)
    gating = ("", own.branch, max(runs_of_branch, key=runs_of_branch.__getitem__))
    for key, (name, findings) in latest.items():
        branch = f"the branch {key.branch}" if key.branch else "the main branch"
        where = f"on another setup ({key.setup})" if key.branch == own.branch else f"on {branch}"
        for finding in (each for each in findings if key != own and each.kind == "regression"):
            if key.branch in gating:
                reason = f"it is open {where}, as of {name}; this run cannot show whether it is fixed"
                carried.append(replace(finding, reasons=[*finding.reasons, reason]))
                open_where[finding.id] = where
            else:
                notes.append(
                    f"The branch {key.branch} has an open regression in {finding.name}, as of {name}."
                )
    overdue = overdue_note(selected, series.settings, now) if run is selected[-1] else None
    return replace(
        comparison,
        verdict="regression" if carried else comparison.verdict,
        findings=by_importance([*comparison.findings, *carried]),
        notes=[
            *filter(None, [overdue]),
            *comparison.notes,
            *notes,
            *clock_notes([*earlier, run]),
            *run.notes,
        ],
        overdue=overdue is not None,
        too_old=overdue is not None and series.settings.max_age is not None,
        _carried=open_where,
    )


def _note_shared_slowdowns(comparisons: Sequence[Comparison]) -> None:
    """Series that shift together share a machine, a driver or a library."""
    slower = [
        (comparison.series, finding)
        for comparison in {each.series: each for each in comparisons}.values()
        for finding in comparison.findings
        if finding.cause == Cause.SLOWER_EVERYWHERE
    ]
    for series, finding in slower:
        apart = {name: abs(other.since_time - finding.since_time) for name, other in slower if name != series}
        if others := [name for name in apart if apart[name] < timedelta(hours=12)]:
            finding.reasons.append(
                f"it began on the same day in {brief(others, 4)}; look for something that they share"
            )
