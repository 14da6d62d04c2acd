"""The runs of a store as the comparison sees them, and the histories that they form."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from ..database import Database

_MAIN_BRANCHES = ("main", "master", "trunk")


@dataclass(frozen=True, eq=False)
class Run:
    """A row of sql/compare/runs.sql."""

    run_id: int
    name: str
    series: str
    time: datetime
    labels: dict[str, str]
    notes: list[str]
    kind: str | None
    kinds: list[str]
    read_by: str
    ingested_at: datetime
    graph_id: int
    segment: str
    graph_segment: str
    node_count: int
    setup: str
    flaw: str | None
    in_baseline: bool
    selected: bool

    @property
    def commit(self) -> str | None:
        return self.labels.get("commit")

    @property
    def other_kind(self) -> str | None:
        """The kind of step that is judged, unless that is its main kind."""
        return self.kind if self.kind in self.kinds[1:] else None

    def number(self, label: str) -> float:
        return label_number(self.labels, label)


def label_number(labels: Mapping[str, str], label: str) -> float:
    """NaN unless the label holds a finite number."""
    with suppress(KeyError, ValueError):
        if math.isfinite(number := float(labels[label])):
            return number
    return math.nan


class HistoryKey(NamedTuple):
    """Runs are judged by the earlier runs that agree with them in all of these."""

    series: str
    branch: str
    setup: str


def runs_by_series(
    db: Database, labels: Mapping[str, str], baseline: Sequence[str] = ()
) -> dict[str, list[Run]]:
    by_series = defaultdict(list)
    for row in db.rows(
        "compare/runs", labels=[list(pair) for pair in labels.items()], baseline=list(baseline)
    ):
        by_series[row["series"]].append(Run(**row))
    return by_series


def histories_of(runs: Sequence[Run]) -> dict[HistoryKey, list[Run]]:
    """The selected runs of one series.

    The main branch has the key "". A run without the label is taken to be of it.
    """
    histories = defaultdict(list)
    for run in runs:
        if run.selected:
            branch = run.labels.get("branch", "")
            histories[HistoryKey(run.series, "" if branch in _MAIN_BRANCHES else branch, run.setup)].append(
                run
            )
    return histories
