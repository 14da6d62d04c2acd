"""The page of two runs side by side."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ...analysis.pages.changes import Changes
from ...analysis.result import Row
from ...schema import METRICS
from ..diff import caution, left_out_note, notable_parts, sides
from . import words
from .document import render
from .flames import change_flame
from .links import Links

_TITLES = {"step_micros": "Step length", "exec_micros": "Time of all ops"}  # as on a run's page
_UNSEEN = 0.0005  # a change that would be written as 0.0%


def render_diff(changes: Changes) -> bytes:
    diff = changes.diff
    totals = {
        row["metric"]: row
        for row in diff.totals
        if None not in (row["before"], row["after"]) and (row["before"] or row["after"])
    }
    minor = {name for name, metric in METRICS.items() if metric.minor}
    minor.add("exec_micros" if "accelerator_exec_micros" in totals else "cpu_exec_micros")
    minor |= {"step_micros"} if "period_micros" in totals else set()
    shown = [row for metric, row in totals.items() if metric == diff.metric or metric not in minor]
    same = [row for row in shown if row["change"] is not None and abs(row["change"]) < _UNSEEN]
    changed = [row for row in shown if row not in same]
    return render(
        "diff",
        Links(),
        part=changes_part(changes),
        changed=changed,
        same=same,
        sides=sides(diff),
        caution=caution(diff),
        titles=words.METRICS | _TITLES,
    )


def changes_part(changes: Changes) -> dict[str, Any]:
    """What templates/changes.html takes. A table begins with its largest change."""

    def largest_first(rows: Sequence[Row]) -> list[Row]:
        return sorted(rows, key=lambda row: -abs(row["delta"]))

    tables = {
        view: (
            largest_first(rows[1:]),
            rows[0]["left_out"]
            and not changes.has_findings  # its advice is for the command `diff`
            and left_out_note(changes.diff, view, rows[0]["left_out"], len(rows) - 1),
        )
        for view, rows in changes.tables.items()
    }
    return {
        "diff": changes.diff,
        "flame": change_flame(changes),
        "step": largest_first(notable_parts(changes.diff)),
        "tables": tables,
        "same_machine": changes.same_machine,
        "has_findings": changes.has_findings,
        "outside_ops": changes.outside_ops,
    }
