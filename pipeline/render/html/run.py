"""The page of a run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from ...analysis.notes import COVERS_ONLY, NO_STACKS, NOT_RECORDED
from ...analysis.pages.run import RunFigures
from ...analysis.report import Report, names_a_layer
from ...schema import METRICS
from .. import memory
from ..advice import evidence_columns, headline
from ..programs import array_type, peak_parts
from ..report import rate_cells, table_figures
from .critical_path import path_cards
from .document import render
from .flames import report_flame
from .links import Links
from .steps import step_cards

_NOTABLE_WORK = 0.01
_FURTHEST = 8


def render_runs(runs: Sequence[RunFigures], links: Links | None = None) -> bytes:
    parts = [_part(run) for run in runs]
    return render(
        "run",
        links or Links(),
        parts=parts,
        evidence_columns=evidence_columns,
        headline=headline,
        array_type=array_type,
        peak_parts=peak_parts,
        memory_words=memory,
    )


def _part(run: RunFigures) -> dict[str, Any]:
    ops = run.reports["op"]
    layers: Report | None = run.reports["layer"]
    if run.view != "layer" and not names_a_layer(run.reports["layer"].rows):
        layers = None
    flames = [
        report
        for report in run.reports.values()
        if report.view != "op" and (report.view != "layer" or layers)
    ]
    said = set(run.account.notes)

    def new_notes(*reports: Report) -> list[str]:
        """Each note stands once, below the first figures that it is about."""
        notes = [note for note in dict.fromkeys(n for r in reports for n in r.notes) if note not in said]
        said.update(notes)
        # The other views would miss the parameters that the layers have.
        return [n for n in notes if reports[0] is (layers or ops) or not n.startswith(NOT_RECORDED)]

    return {
        "figures": run,
        "ops": ops,
        "steps": step_cards(run.account),
        "path": path_cards(run.path, run.advice.items),
        "name": ops.runs[0] if len(ops.runs) == 1 else ops.series,
        "of_newest": "" if len(ops.runs) == 1 else " of the newest run",
        "devices": len(run.devices),
        "tables": [_table(report) | {"notes": new_notes(report)} for report in (ops, layers) if report],
        "flame": report_flame(flames),
        "flame_notes": [
            note for note in new_notes(*flames) if COVERS_ONLY not in note
        ],  # the graph says that
        "roofline": _roofline(run),
        "no_stacks": None if "code" in run.reports else NO_STACKS,
        "left_out": sum(report.left_out for report in run.reports.values()),
        "said": said,
    }


def _table(report: Report) -> dict[str, Any]:
    """Layers have long names, and so fewer columns. They too stand in one list, the largest first."""
    columns, order = table_figures(report), list(range(1, len(report.rows)))
    if report.view == "layer" and not report.options.select:
        columns[1:] = [name for name in columns[1:] if METRICS[name].view or name == "parameters"]
    if report.options.order_by != "name":
        order.sort(key=lambda at: -(report.rows[at]["share"] or 0))
    rates = rate_cells(report)
    if "bound" in rates and not report.options.select:  # which has the share of the peak that matters
        rates.pop("utilisation", None)
    return {"report": report, "columns": columns, "rates": rates, "order": order}


def _roofline(run: RunFigures) -> dict[str, Any] | None:
    """As static/roofline.js takes it, with a roof for each dtype that does a notable part of the work."""
    if not run.roofline:
        return None
    work: dict[str, float] = defaultdict(float)
    for point in run.roofline:
        work[point["dtype"]] += point["flops_per_second"] * point["micros"]
    dtypes = defaultdict(list)
    for dtype, rate in run.accelerator.flops_per_second.items() if run.accelerator else ():
        if work[dtype] >= _NOTABLE_WORK * sum(work.values()):
            dtypes[rate].append(dtype)
    rated = [point for point in run.roofline if point["of_bound"] is not None]
    return {
        "points": run.roofline,
        "furthest": sorted(rated, key=lambda point: -point["over_bound_micros"])[:_FURTHEST],
        "roofs": [{"dtypes": ", ".join(names), "rate": rate} for rate, names in dtypes.items()],
        "bandwidth": run.accelerator and run.accelerator.bytes_per_second,
    }
