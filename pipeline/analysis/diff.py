"""Two runs side by side, in one of the four views."""

from __future__ import annotations

from dataclasses import dataclass, field

from .result import Row


@dataclass(frozen=True)
class Diff:
    """Each row has `depth`, `name` and `only` (`before`, `after` or None). For `metric` it has `before`,
    `after`, `delta` and `change` (totals in a tree, own figures in the op view), `own_before`, `own_after`,
    and `share`, which is `delta` over the larger root. A side that lacks the row has None.
    """

    before: str  # the runs' names
    after: str
    view: str
    metric: str
    rows: list[Row] = field(repr=False)  # a tree in display order, the root first; op rows have depth 1
    left_out: int
    totals: list[Row] = field(repr=False)  # `metric`, `before`, `after` and `change` of the whole runs
    notes: list[str] = field(repr=False)
