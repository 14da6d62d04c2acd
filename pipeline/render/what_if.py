"""What-if estimates as a table, Markdown, JSON or CSV."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..analysis.what_if import FIGURES, Estimate
from . import units
from .data import to_csv, to_json
from .grid import Column
from .layout import Block, Layout, joined, runs_covered


def render_estimates(estimates: Sequence[Estimate], format: str, width: int | None = None) -> str:
    if format == "json":
        return to_json({"estimates": [vars(one) for one in estimates]})
    if format == "csv":
        rows = [vars(one) | {"runs": " ".join(one.runs), "scale": _scale(one)} for one in estimates]
        return to_csv(("series", "runs", "scale", *FIGURES), rows)
    return joined(block for one in estimates for block in _blocks(one, Layout(format, width)))


def estimate_columns(estimate: Estimate) -> list[Column]:
    period = estimate.period_micros
    figures = (period, estimate.replayed_micros, estimate.predicted_micros)
    changes = [
        f"{micros / period - 1:+.1%}" if micros is not None and period else "" for micros in figures[1:]
    ]
    names = ["as measured", "replayed unchanged", f"with {_scale(estimate)}"]
    return [
        Column("step", names, right=False, shrinks=True),
        Column("period", ["–" if micros is None else units.duration(micros) for micros in figures]),
        Column("change", ["", *changes]),
    ]


def _scale(estimate: Estimate) -> str:
    return ", ".join(f"{target}={factor:g}" for target, factor in estimate.scale.items())


def _blocks(estimate: Estimate, layout: Layout) -> Iterator[Block]:
    yield layout.heading(f"{estimate.series}: what if", runs_covered(estimate.runs))
    yield layout.grid(estimate_columns(estimate))
    yield layout.notes(estimate.notes)
