"""One op type, layer, code line, part of the step or metric of the job's own, over each series' runs."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..errors import OptionError, QueryError
from ..schema import ROOT_NAME, Part
from .compare.change import readings_of
from .compare.conditions import all_conditions
from .compare.figures import WHOLE_RUN, Figures, Place, read_figures
from .compare.findings import make_history
from .compare.measurements import HOST_TIME, PEAK, STEP, Gauge, Measurements
from .compare.notes import setup_notes
from .compare.outcomes import Outcome
from .compare.results import METRICS, PLACE_VIEWS, History
from .compare.runs import histories_of, runs_by_series
from .compare.settings import Config, Settings
from .compare.walk import Walk
from .database import Database
from .options import FIGURE_OF_NAME, Selection, check_choice
from .runs import choose_runs, unknown_name

_NODE_METRICS = (HOST_TIME, "requested_bytes", "output_bytes", "float_ops", "parameters", "run_count")


def make_histories(
    db: Database,
    name: str | None,
    selection: Selection,
    view: str | None = None,
    metric: str | None = None,
    config: Config | None = None,
) -> list[History]:
    """One history for each series that has the place; with no `name`, that of the whole run.

    Change points are learnt from every run up to the newest selected one. The selection trims what is shown.
    """
    name = name or ROOT_NAME
    view = "scope" if view == "layer" else view
    if view:
        check_choice("--view", view, PLACE_VIEWS)
    shown = {run["name"] for run in choose_runs(db, replace(selection, all=True))}
    by_series = runs_by_series(db, selection.labels).values()
    shown_runs = (run for runs in by_series for run in runs if run.name in shown)
    numeric = {key for run in shown_runs for key in run.labels if math.isfinite(run.number(key))}
    labels = sorted(numeric - {"commit", "time", "series"})
    if not metric and name in labels:
        name, metric = ROOT_NAME, name
    metric = _metric_named(metric, labels)
    layer = db.rows("compare/layer_of_name", name=name)[0]["layer"]

    groups, left_out = [], []
    for runs in by_series:
        if newest := next((run for run in reversed(runs) if run.name in shown), None):
            own = next(its for its in histories_of(runs).values() if newest in its)
            groups.append(own[: own.index(newest) + 1])
            left_out.append([run for run in runs[: runs.index(newest)] if run.selected and run not in own])
    histories: list[History] = []
    known: set[str] = set()
    has: set[str] = set()
    for figures, others in zip(read_figures(db, groups, code=name), left_out, strict=True):
        places = [place for place in _places(figures, name, layer) if view in (None, place.view)]
        known.update(place.name for place in places)
        if not (place := next((place for place in places if _is_called(place, name)), None)):
            continue
        data = Measurements(figures, all_conditions(figures))
        gauges = [g for g in _gauges(data, place, labels) if np.nan_to_num(data.raw(place, g.metric)).any()]
        has.update(gauge.metric for gauge in gauges)
        if gauge := next((gauge for gauge in gauges if _gives(gauge.metric, metric)), None):
            whole = _history(data, gauge, (config or Config()).settings(figures.runs[-1].series))
            points = [point for point in whole.points if point.run in shown]
            changes = [change for change in whole.change_points if change.since in shown]
            notes = list(setup_notes(figures.runs[-1], others))
            histories += [replace(whole, points=points, change_points=changes, notes=notes)] * bool(points)
    if histories:
        return histories
    if not has:
        raise QueryError(unknown_name(view or "op type, layer, code line or part", name, sorted(known)))
    if name != ROOT_NAME and metric in (STEP, PEAK, *labels):
        raise OptionError(f"--metric {metric} belongs to the whole run; leave out the name {name!r}")
    raise QueryError(
        f"the chosen runs give no {metric or 'figure'} for {name!r}; it has {', '.join(sorted(has))}"
    )


def _metric_named(word: str | None, labels: list[str]) -> str | None:
    """A metric, which may also be spelled as for `--order-by`, or a numeric label."""
    if word is None or word in labels:
        return word
    metric = STEP if word == "period_micros" else FIGURE_OF_NAME.get(word, word)
    check_choice("--metric", metric if metric in METRICS else word, [*METRICS, *labels])
    return metric


def _places(figures: Figures, name: str, layer: str) -> Iterator[Place]:
    """A name that is no layer's may be a node's, a scope's as the scope view has it, or an earlier one."""
    yield WHOLE_RUN
    yield from sorted(figures.places, key=lambda place: PLACE_VIEWS.index(place.view))
    parts = dict.fromkeys([Part.COMPUTE, *(wait.part for wait in figures.waits if wait.part)])
    yield from (Place("part", part, part) for part in parts if any(step.parts for step in figures.steps))
    yield from (wait for wait in figures.waits if wait.part and wait.name)
    layers = {layer, *(new for names in figures.layer_names for new, old in names.items() if old == layer)}
    members = [at for at, node in enumerate(figures.nodes) if f"{node.names[0]}/".startswith(f"{name}/")] or [
        at
        for at, node in enumerate(figures.nodes)
        if any(f"{node.layer}/".startswith(f"{each}/") for each in layers)
    ]
    if members:
        figures.places.setdefault(Place("scope", name), np.array(members))
        yield Place("scope", name)


def _is_called(place: Place, name: str) -> bool:
    """A function's line may have moved since."""
    others = (name.replace(" ", "_"), re.sub(":[0-9]+:", ":", name)) if place.part else ()
    return place.name in (name, *others)


def _gauges(data: Measurements, place: Place, labels: list[str]) -> list[Gauge]:
    """The most telling first. Only a place's op time has the machine's speed taken out."""
    if place.part:
        return [Gauge(place, STEP)]
    is_whole = place == WHOLE_RUN
    time = Gauge(place, data.time_metric(len(data.conditions) - 1), not is_whole, not is_whole)
    of_nodes = [time, *(Gauge(place, metric) for metric in _NODE_METRICS)]
    return (
        [Gauge(place, STEP), *of_nodes, *(Gauge(place, each) for each in (PEAK, *labels))]
        if is_whole
        else of_nodes
    )


def _gives(metric: str, wanted: str | None) -> bool:
    if wanted == "exec_micros":
        return metric in ("exec_micros", "accelerator_exec_micros", HOST_TIME)
    return wanted in (None, metric) or (wanted, metric) == (HOST_TIME, "exec_micros")


def _history(data: Measurements, gauge: Gauge, settings: Settings) -> History:
    """Its change points are those that `compare` would find if the figure were a metric of the job's own."""
    rows = np.arange(len(data.conditions))
    readings = readings_of(data, gauge, gauge.scale(data, rows, rows[-1]), rows.tolist())
    values = data.labels[""] = np.full(len(rows), np.nan)
    values[[each.number for each in readings]] = [each.value for each in readings]
    walk = Walk(data, [Outcome(data, "", values)], settings, [])
    for row in rows.tolist():
        walk.advance(row)
    starts = [change.start for change in walk.changes if change.splits]
    place = gauge.place._replace(name=data.figures.spelling(gauge.place, rows[-1]))
    return make_history(data.figures.runs[-1].series, place, gauge.metric, gauge.adjusted, readings, starts)
