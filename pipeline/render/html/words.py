"""What the pages call things."""

from __future__ import annotations

from datetime import datetime

from .. import units

METRICS = {
    "exec_micros": "Time",
    "accelerator_exec_micros": "Accelerator time",
    "cpu_exec_micros": "Host time",
    "step_micros": "Step time",
    "requested_bytes": "Requested memory",
    "peak_bytes": "Op peak memory",
    "residual_bytes": "Residual memory",
    "output_bytes": "Output size",
    "peak_bytes_in_use": "Peak memory",
    "run_count": "Calls",
    "float_ops": "Float operations",
    "parameters": "Parameters",
    "occurrence": "Nodes",
}
VIEWS = {"op": "Op types", "scope": "Scopes", "code": "Code", "graph": "Graph"}
PLACES = {"op": "Op type", "scope": "Scope", "code": "Code line", "graph": "Node", "run": "Run"}
# Each has a sign of its own, so that colour is never the only clue.
VERDICTS = {
    "regression": "▲ Regression",
    "suspect": "◆ Suspect",
    "insufficient": "… Too few runs",
    "improvement": "▼ Improvement",
    "accepted": "✓ Accepted",
    "ok": "✓ Steady",
}


def day(moment: datetime) -> str:
    return f"{moment.day} {moment:%b}"


def date(moment: datetime) -> str:
    return f"{day(moment)} {moment.year}"


def moment(moment: datetime) -> str:
    return f"{date(moment)}, {moment:%H:%M} UTC"


def commit(label: str) -> str:
    """A hash is cut short; any other label stays whole."""
    return label[:10] if len(label) >= 20 and not label.strip("0123456789abcdef") else label


def change(change: float | None) -> str:
    """A relative change. None is one from nothing."""
    if change is None:
        return "new"
    if change in (0, -1):
        return "gone" if change else "same"
    return f"{change:+,.{1 if abs(change) < 0.0995 else 0}%}".replace("-", "−")


def difference(metric: str, delta: float | None) -> str:
    return f"{'+' if delta > 0 else '−'}{units.figure(metric, abs(delta))}" if delta else "0"


def share(share: float | None) -> str:
    return "" if share is None else f"{share:.1%}"


def tone(delta: float | None) -> str:
    """The class that colours a difference."""
    return "" if not delta else "worse" if delta > 0 else "better"


def short_run(run: str, series: str) -> str:
    return run.removeprefix(f"{series}/")
