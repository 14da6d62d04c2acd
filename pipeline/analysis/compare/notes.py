"""The sentences that go with a comparison: whether its runs can be compared, and what was not judged."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import pairwise

import numpy as np

from ...schema import metric_of
from ..runs import brief
from . import constants
from .conditions import unlike_peaks
from .effect import Evidence
from .measurements import Measurements
from .outcomes import Outcome
from .runs import Run
from .settings import Settings

# A series is overdue after this many of its usual gaps, as a weekend has, and half as many of its long ones.
_OVERDUE_GAPS = 3


def run_notes(data: Measurements, outcomes: Sequence[Outcome], recent: list[int]) -> Iterator[str]:
    """`recent` are rows, of which the judged run's is the last."""
    runs, steps, row = data.figures.runs, data.figures.steps, recent[-1]
    for each in reversed(recent):
        if sizes := data.conditions[each].batch_sizes:
            yield (
                f"The batch size went from {sizes[0]:g} to {sizes[1]:g} in {runs[each].name}. Times are "
                "judged for one example, and shown for the newest batch; memory is not judged across that."
            )
            break
    for now, was in pairwise(each for each in reversed(recent) if steps[each].peak):
        if why := unlike_peaks(steps[was], steps[now]):
            yield (
                f"The peak memory of {runs[was].name} and {runs[now].name} cannot be compared: on a CPU, "
                f"PyTorch sees only what is allocated while it traces, and {why}. Record all runs alike."
            )
            break
    if flaw := data.conditions[row].flaw:
        advice = " If a file is missing, ingest it." * ("host" in flaw)
        yield f"Its times are not judged, since the capture {flaw}.{advice}"
        return
    given = {each.metric: np.isfinite(each.whole[recent]) for each in outcomes}
    if lost := sorted(metric_of(name).label for name, its in given.items() if its.any() and not its[-1]):
        yield f"No longer recorded, or not in the same way, and so not judged: {', '.join(lost)}."
    if missing := [each.metric for each in outcomes if not each.node_metric and not given[each.metric].any()]:
        yield f"The run has no number under the label {brief(sorted(missing))}, which the settings name."
    for flaw in dict.fromkeys(filter(None, (data.conditions[each].flaw for each in recent))):
        names = [runs[each].name for each in recent if data.conditions[each].flaw == flaw]
        yield f"Left out, since the capture {flaw}: {brief(names, 4)}."
    for noun in ("host", "accelerator"):
        *earlier, count = (getattr(steps[each], f"{noun}s") for each in recent)
        if count and any(earlier) and count != max(earlier):
            had = f"{counted(count, noun)}, where earlier runs had {max(earlier)}"
            yield f"It has {had}; figures are for one device."
            break
    if len({runs[each].read_by for each in recent}) > 1:
        yield (
            "Some of the runs before were read by another version of tfprof-etl, so only the whole run is "
            "judged across that. `ingest --force` their folders to read them again."
        )


def power_notes(evidence: Evidence | None, settings: Settings) -> Iterator[str]:
    """`evidence` is that of the judged run's step, if it has one and earlier runs to be set against."""
    if not evidence:
        yield "Too little history to judge anything: it needs an earlier, complete run on the same setup."
    elif not evidence.has_history:
        yield (
            f"Too little history to judge times and memory: it needs {settings.min_runs} earlier runs to "
            "estimate the noise. Until then only changed ops, calls, shapes or types are found."
        )
    elif evidence.outcome.is_time:
        least, split = evidence.detectable_change, evidence.split
        sides = f"{counted(len(split.before), 'run')} against {len(split.after)}"
        if least > constants.FAR_SLOWER:
            hidden = f"{least:.0%} longer" if least < 1 else "twice as long"
            more = "More traced steps" if evidence.is_history else "More repeats"
            # In a history the sides are only the runs since the last change, and earlier findings stand.
            limit = "to judge the newest run:" if evidence.is_history else f"to be judged: with {sides},"
            yield (
                f"The step varies too much {limit} a step {hidden} could pass for noise. "
                f"{more} or a quieter machine would help."
            )
        elif not evidence.is_history:
            yield f"With {sides}, a change of {least:.0%} in the step time would be detected."


def setup_notes(run: Run, left_out: Sequence[Run], baseline: Sequence[Run] = ()) -> Iterator[str]:
    for runs, opening, noun in (
        (left_out, "Left out:", "earlier run"),
        (baseline, "The baseline has", "run"),
    ):
        if others := [each.setup for each in runs if each.setup != run.setup]:
            setups = f"({'; '.join(sorted(set(others)))}) than this one ({run.setup})"
            yield f"{opening} {counted(len(others), noun)} on another setup {setups}."
    if others := [each.labels.get("branch", "unlabelled") for each in left_out if each.setup == run.setup]:
        branches = brief(sorted(set(others)), 4)
        yield f"Left out: {counted(len(others), 'earlier run')} of another branch ({branches})."


def overdue_note(runs: Sequence[Run], settings: Settings, now: datetime) -> str | None:
    """If the last of a series' `runs` is older than `max_age` or, without that, than their rhythm allows."""
    age = now - (runs[-1].ingested_at if _is_in_the_future(runs[-1]) else runs[-1].time)
    if settings.max_age is not None:
        return (
            f"Overdue: the newest run is {_span(age)} old, and max_age is {_span(settings.max_age)}."
            if age > settings.max_age
            else None
        )
    gaps = [
        (later.time - run.time).total_seconds() for run, later in pairwise(runs[-constants.WINDOW_RUNS :])
    ]
    if not gaps:
        return None
    usual, long = (timedelta(seconds=seconds) for seconds in np.quantile(gaps, [0.5, 0.9]).tolist())
    if age > max(_OVERDUE_GAPS * usual, _OVERDUE_GAPS / 2 * long, timedelta(days=1)):
        return f"Overdue: the newest run is {_span(age)} old, and runs used to come {_span(usual)} apart."
    return None


def clock_notes(runs: Sequence[Run]) -> Iterator[str]:
    runs = runs[-constants.WINDOW_RUNS :]
    out_of_order = {
        run.name
        for before, run, after in zip(runs, runs[1:], runs[2:], strict=False)
        if before.time <= after.time and not before.time <= run.time <= after.time
    }
    if odd := [run for run in runs if _is_in_the_future(run) or run.name in out_of_order]:
        how = "in the future" if _is_in_the_future(odd[-1]) else "out of order with the number in its name"
        yield (
            f"Dated {how}, so its time is not trusted: {brief([run.name for run in odd], 3)} "
            f"({odd[-1].time:%Y-%m-%d}). `tfprof-etl relabel RUN --label time=TIME` corrects that."
        )


def _is_in_the_future(run: Run) -> bool:
    return run.time > run.ingested_at + timedelta(days=1)


def _span(span: timedelta) -> str:
    units = ((timedelta(days=1), "day"), (timedelta(hours=1), "hour"), (timedelta(minutes=1), "minute"))
    size, unit = next((unit for unit in units if span >= unit[0]), units[-1])
    return counted(round(span / size), unit)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
