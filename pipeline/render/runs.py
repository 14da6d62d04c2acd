"""The list of runs, and what an ingest did."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from . import units
from .data import render_rows
from .grid import Column, terminal_grid
from .layout import Layout, joined

if TYPE_CHECKING:
    from ..analysis.result import Result
    from ..ingest.result import IngestResult


def render_runs(runs: Result, format: str, width: int | None = None) -> str:
    if format in ("json", "csv"):
        return render_rows("runs", runs.columns, runs.rows, format)
    labels = [" ".join(f"{key}={value}" for key, value in run["labels"].items()) for run in runs]
    notes = [units.amount(len(run["notes"]) or None) for run in runs]
    columns = [
        Column("run", [run["name"] for run in runs], right=False),
        Column("series", [run["series"] for run in runs], right=False),
        Column("time (UTC)", [f"{run['time']:%Y-%m-%d %H:%M}" for run in runs], right=False),
        Column("steps", [units.amount(run["steps"]) for run in runs]),
        Column("period", [units.duration(run["period_micros"]) for run in runs]),
        Column("step length", [units.duration(run["step_micros"]) for run in runs], optional=True),
        *([Column("notes", notes)] if any(notes) else []),
        Column("nodes", [units.amount(run["nodes"]) for run in runs], optional=True),
        Column("format", [run["format"] for run in runs], right=False, optional=True),
        *([Column("labels", labels, right=False, shrinks=True)] if any(labels) else []),
    ]
    layout = Layout(format, width)
    return joined([layout.grid(columns), layout.notes(_footer(runs))])


def _footer(runs: Result) -> list[str]:
    lines = []
    if any(run["period_micros"] for run in runs):
        from ..analysis.notes import OVERLAP  # it brings DuckDB, which `ingest` does without

        lines.append(f"A period runs from a step's start to the next one's. Op time can exceed it. {OVERLAP}")
    if any(run["steps"] and not run["step_source"] for run in runs):
        lines.append("Runs that an earlier release stored have no period until they are ingested again.")
    if any(run["notes"] for run in runs):
        lines.append("`tfprof-etl steps --run NAME` shows a run's notes.")
    return lines


def render_plan(result: IngestResult, width: int | None = None) -> str:
    """How a dry run grouped the files."""
    actions = {"new": "add", "replaced": "read again", "unchanged": "skip"}
    columns = [
        Column("run", [run.name for run in result.runs], right=False),
        Column("series", [run.series for run in result.runs], right=False),
        Column("action", [actions[run.status] for run in result.runs], right=False),
        Column("files", [" ".join(run.files) for run in result.runs], right=False, shrinks=True),
    ]
    return "\n".join(terminal_grid(columns, width))


def ingest_summary(result: IngestResult, store: str, seconds: float) -> str:
    counts = Counter(run.status for run in result.runs)
    parts = [f"{counts[status]:,} {status}" for status in ("new", "replaced", "unchanged") if counts[status]]
    series = len({run.series for run in result.runs})
    runs = f"{units.counted(len(result.runs), 'run')} in {series:,} series ({', '.join(parts)})"
    return "; ".join([
        runs if result.runs else "No runs",
        *([f"{units.counted(len(result.refused), 'file')} refused"] if result.refused else []),
        *([f"read {units.size(result.bytes_read)} in {seconds:.1f} s"] if result.bytes_read else []),
        f"store: {store}",
    ])  # fmt: skip
