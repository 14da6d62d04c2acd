"""Changes and histories in a few characters, for `compare`, `diff` and `history`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..schema import metric_of

_BLOCKS = "▁▂▃▄▅▆▇█"


def worded_metric(view: str | None, metric: str) -> str:
    """The metric that names a place's figure. A part's own would read as if the whole step had changed."""
    return "exec_micros" if view == "part" else metric


def measure(view: str | None, metric: str) -> str:
    return metric_of(worded_metric(view, metric)).label


def rounded(content: Any) -> Any:
    """Keeps nine digits of each fraction. The last ones depend on the order in which threads add."""
    if isinstance(content, dict):
        return {key: rounded(value) for key, value in content.items()}
    if isinstance(content, list):
        return list(map(rounded, content))
    if isinstance(content, float):
        return float(f"{content:.9g}") if abs(content) < 1e9 else round(float(f"{content:.13g}"), 0)
    return content


def sparkline(values: Sequence[float], width: int) -> str:
    """The last `width` values. The scale spans a fifth of the largest at least, so that calm looks calm."""
    shown = values[-width:]
    low, high = min(shown), max(shown)
    span = max(high - low, high / 5) or 1
    return "".join(_BLOCKS[round((value - low) / span * (len(_BLOCKS) - 1))] for value in shown)


def short_run(run: str, series: str) -> str:
    """A run's name without its series, where that is plain from the context."""
    return run.removeprefix(f"{series}/")
