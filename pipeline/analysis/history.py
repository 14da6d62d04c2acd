"""One op type, scope or code line over the runs of each series."""

from __future__ import annotations

from dataclasses import replace

from ..errors import OptionError, QueryError
from ..schema import ROOT_NAME
from .compare.judge import as_history, find_shifts
from .compare.notes import setup_notes
from .compare.results import METRICS, PLACE_VIEWS, History
from .compare.settings import Config
from .database import Database
from .options import FIGURE_OF_NAME, Selection, check_choice
from .result import Row
from .runs import choose_runs, unknown_name

_TIMES = ("exec_micros", "accelerator_exec_micros", "cpu_exec_micros")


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
    metric = metric_named(metric)
    if view:
        check_choice("--view", view, PLACE_VIEWS)
    if name != ROOT_NAME and metric in ("step_micros", "peak_bytes_in_use"):
        raise OptionError(f"--metric {metric} belongs to the whole run; leave out the name {name!r}")
    shown = {run["name"] for run in choose_runs(db, replace(selection, all=True))}
    find_shifts(db, replace(selection, last=1), (), config or Config(), name, view)

    tracks = [row for row in db.rows("compare/histories", tracks=[]) if _is_wanted(row)]
    if not tracks:
        known = db.rows("compare/place_names", view=view)[0]["names"]
        raise QueryError(unknown_name(view or "op type, scope or code line", name, known))
    histories = []
    for facts in db.rows("compare/facts"):
        its = [
            row for row in tracks if row["comparison_id"] == facts["comparison_id"] and _gives(row, metric)
        ]
        if its:
            row = min(its, key=_preference)
            whole = as_history(row | row["wanted"], facts["series"])
            points = [point for point in whole.points if point.run in shown]
            changes = [change for change in whole.change_points if change.since in shown]
            histories += [
                replace(whole, points=points, change_points=changes, notes=setup_notes(facts))
            ] * bool(points)
    if not histories:
        has = ", ".join(dict.fromkeys(row["metric"] for row in tracks))
        raise QueryError(f"the chosen runs give no {metric or 'figure'} for {name!r}; it has {has}")
    return histories


def metric_named(word: str | None) -> str | None:
    """A metric, which may also be spelled as for `--order-by`."""
    if word is None:
        return None
    metric = FIGURE_OF_NAME.get(word, word)
    check_choice("--metric", metric if metric in METRICS else word, METRICS)
    return metric


def _is_wanted(row: Row) -> bool:
    """A place's times are followed with the machine's speed taken out, and the whole run's as measured."""
    as_measured = row["metric"] in _TIMES and not row["adjusted"]
    return bool(row["wanted"] and row["largest"] and (row["view"] == "run" or not as_measured))


def _gives(row: Row, metric: str | None) -> bool:
    if metric == "exec_micros":
        return row["metric"] in _TIMES
    return metric in (None, row["metric"]) or (metric, row["metric"]) == ("cpu_exec_micros", "exec_micros")


def _preference(row: Row) -> tuple[bool, bool, bool, float, int]:
    """For the whole run the step time as measured; else the kind of time that the place has most of."""
    is_time = row["metric"] in _TIMES
    return (
        not row["is_trend"],
        row["metric"] != "step_micros",
        not is_time,
        -row["largest"] if is_time else 0,
        list(METRICS).index(row["metric"]),
    )
