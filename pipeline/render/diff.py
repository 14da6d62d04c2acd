"""Two runs side by side as a table, Markdown, JSON or CSV."""

from __future__ import annotations

from ..analysis.diff import Diff
from ..analysis.options import PATH_VIEWS
from ..analysis.result import Row
from ..schema import METRICS
from . import units
from .data import to_csv, to_json
from .grid import Column, bar, bar_column
from .layout import Layout, joined, row_names
from .steps import part_title

_ABSENT = "–"
_NOTABLE = 0.005  # of the whole
_PARTS = 5


def render_diff(diff: Diff, format: str, width: int | None = None) -> str:
    if format == "json":
        return to_json(vars(diff))
    if format == "csv":
        return to_csv(list(diff.rows[0]), diff.rows)
    layout = Layout(format, width)
    heading = layout.heading(f"{sides(diff)}: {METRICS[diff.metric].label}, {diff.view} view")
    grids = map(layout.grid, (_whole_run(diff), _step(diff), _columns(diff)))
    return joined([heading, *grids, layout.notes(_footer(diff))])


def sides(diff: Diff) -> str:
    named = ((diff.before, diff.before_runs), (diff.after, diff.after_runs))
    return " → ".join(f"{name} ({len(runs)} runs)" if runs[1:] else name for name, runs in named)


def caution(diff: Diff) -> str:
    if diff.before_runs[1:] or diff.after_runs[1:]:
        return (
            "Each figure is the median of its side's runs, so rows need not add up. No change is tested; "
            "`tfprof-etl compare` tells one from noise."
        )
    return "Two runs cannot tell a change from noise; `tfprof-etl compare` uses the history for that."


def left_out_note(diff: Diff, view: str, count: int, kept: int) -> str:
    """Why `count` rows are not among the `kept` ones."""
    limits = [
        f"{100 * least:g}%{of}"
        for least, of in ((diff.min_change, ""), (diff.min_share, " of the whole"))
        if least
    ]
    under = " or ".join(f"by under {limit}" for limit in limits)
    reasons = [f"changed {under}" if limits else "did not change"]
    reasons += ["changed less"] if kept else []
    reasons += ["only repeat a row within them"] if view in PATH_VIEWS else []
    flags = "`--top 0` with no threshold" if limits else "`--top 0`"
    return f"Left out: {units.counted(count, 'row')} that {', or '.join(reasons)}; {flags} shows every row."


def _whole_run(diff: Diff) -> list[Column]:
    """The figures that say something: not zeros, nor host time where that is all the time."""
    rows = [r for r in diff.totals if (r["before"] or r["after"]) and not METRICS[r["metric"]].minor]
    split = any(row["metric"] == "accelerator_exec_micros" for row in rows)
    rows = [row for row in rows if split or row["metric"] != "cpu_exec_micros"]
    if any(row["metric"] == "period_micros" and None not in (row["before"], row["after"]) for row in rows):
        rows = [row for row in rows if row["metric"] != "step_micros"]  # the marked length is only part of it

    def side(key: str) -> Column:
        return Column(key, [units.figure(row["metric"], row[key]) or "not recorded" for row in rows])

    changes = ["" if None in (row["before"], row["after"]) else _change(row) for row in rows]
    names = Column("whole run", [METRICS[row["metric"]].label for row in rows], right=False)
    return [names, side("before"), side("after"), Column("change", changes)]


def notable_parts(diff: Diff) -> list[Row]:
    """Waits for input and the like are in no op's row. Each is named by its part, and what fills that."""
    rows = (
        [row for row in diff.parts if abs(row["share"]) >= _NOTABLE]
        if METRICS[diff.metric].unit == "micros"
        else []
    )
    return [row | {"name": ": ".join(filter(None, (part_title(row["part"]), row["name"])))} for row in rows]


def _step(diff: Diff) -> list[Column]:
    rows = notable_parts(diff)[:_PARTS]
    return [
        Column("part of the step", [row["name"] for row in rows], right=False, shrinks=True),
        *(Column(key, [units.duration(row[key]) for row in rows]) for key in ("before", "after")),
        Column("difference", [units.difference("period_micros", row["delta"]) for row in rows]),
        Column("change", list(map(_change, rows))),
    ]


def _change(row: Row) -> str:
    if row.get("only"):
        return "new" if row["only"] == "after" else "gone"
    return units.change(row["change"])


def _columns(diff: Diff) -> list[Column]:
    rows = diff.rows
    colours = [
        ("red" if row["delta"] > 0 else "green") if abs(row["share"] or 0) >= _NOTABLE else None
        for row in rows
    ]
    largest = max((abs(row["delta"]) for row in rows[1:]), default=0) or 1
    return [
        row_names(diff.view, rows),
        *(
            Column(key, [units.figure(diff.metric, row[key]) or _ABSENT for row in rows])
            for key in ("before", "after")
        ),
        Column("difference", [units.difference(diff.metric, row["delta"]) for row in rows], colour=colours),
        Column("change", list(map(_change, rows)), colour=colours),
        bar_column([bar(abs(row["delta"]) / largest, 10) if row["depth"] else "" for row in rows], colours),
    ]


def _footer(diff: Diff) -> list[str]:
    lines = []
    if diff.left_out:
        lines.append(left_out_note(diff, diff.view, diff.left_out, len(diff.rows) - 1))
    if METRICS[diff.metric].unit == "micros" or diff.before_runs[1:] or diff.after_runs[1:]:
        lines.append(caution(diff))
    return lines + diff.notes
