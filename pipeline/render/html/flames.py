"""Trees as the columns that static/flame.js draws."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ...analysis.notes import NEARLY_ALL
from ...analysis.pages.changes import Changes
from ...analysis.report import Report
from ...analysis.result import Row
from ..report import figures_given
from . import words

Chart = dict[str, Any]


def report_flame(reports: Sequence[Report]) -> Chart | None:
    """The graph of those of the trees `reports` that have anything to show, the first in front."""
    views = []
    for report in reports:
        metrics = {
            metric: _columns(report.rows, total=f"total_{metric}", own=metric)
            for metric in figures_given(report)
        }
        if metrics and len(report.rows) > 1:
            views.append(_view(report.view, report.rows, metrics) | _covered(report))
    return {"views": views, "metric": reports[0].lead_figure} if views else None


def change_flame(changes: Changes) -> Chart | None:
    """Each metric's rows come in an order of their own, and are brought into that of the first."""
    views = []
    for view, by_metric in changes.trees.items():
        trees = {
            metric: _by_path(rows)
            for metric, rows in by_metric.items()
            if rows[0]["before"] or rows[0]["after"]
        }
        useless = "exec_micros" if "accelerator_exec_micros" in trees else "cpu_exec_micros"
        if useless != changes.diff.metric:
            trees.pop(useless, None)
        first = next(iter(trees.values()), {})
        metrics = {
            metric: _columns([tree[path] for path in first], total="after", before="before")
            for metric, tree in trees.items()
        }
        if len(first) > 1:
            views.append(_view(view, list(first.values()), metrics))
    views.sort(key=lambda view: changes.outside_ops and view["view"] != "step")
    chart = {"views": views, "metric": changes.diff.metric, "differential": True}
    return chart if views else None


def _covered(report: Report) -> Chart:
    """The share of the time that a view holds, if that is not about all."""
    held, rest = report.rows[0][f"total_{report.time_figure}"] or 0, report.summary["uncovered_micros"]
    return {"covered": held / (held + rest)} if rest and held / (held + rest) < NEARLY_ALL else {}


def _view(view: str, rows: Sequence[Row], metrics: Mapping[str, Chart]) -> Chart:
    """A scope's name that continues its parent's is stored as the part that it adds."""
    path: list[str] = []
    labels, joined = ["all"], [0]
    for row in rows[1:]:
        del path[row["depth"] - 1 :]
        continues = view in ("scope", "layer") and bool(path) and row["name"].startswith(f"{path[-1]}/")
        labels.append(row["name"][len(path[-1]) + 1 :] if continues else row["name"])
        joined.append(int(continues))
        path.append(row["name"])
    depths = [row["depth"] for row in rows]
    title = words.VIEWS[view]
    return {
        "view": view,
        "title": title,
        "depth": depths,
        "label": labels,
        "joined": joined,
        "metrics": metrics,
    }


def _by_path(rows: Sequence[Row]) -> dict[tuple[object, ...], Row]:
    path: list[object] = []
    found = {}
    for row in rows:
        path[row["depth"] :] = [(row["name"], row["only"])]
        found[tuple(path)] = row
    return found


def _columns(rows: Sequence[Row], **keys: str) -> Chart:
    return {name: [row[key] for row in rows] for name, key in keys.items()}
