"""Runs the rules of sql/advice/, whose README.md says what a rule gives, and a team's own."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from ..errors import QueryError
from .advice_replay import Fix, Replayer
from .database import Database
from .notes import newest_note, run_notes, step_notes
from .options import Selection
from .own_rules import SEVERITIES, own_rules, own_verdicts
from .result import Row, grouped
from .runs import choose_runs
from .scripts import scripts
from .steps import part_sums
from .tabular import Tabular, arrow_table

if TYPE_CHECKING:
    import pyarrow as pa

# The share of the step that a replayed fix must save.
_WARNING_SHARE, _HINT_SHARE = 0.25, 0.05
SYMPTOM = "accelerator_utilisation"  # the other rules name its causes


@dataclass(frozen=True)
class Item:
    """What one rule found."""

    rule: str
    severity: str  # one of SEVERITIES
    finding: str
    share: float | None  # of the time, that is at stake
    evidence: list[Row] = field(repr=False)  # a key gives its unit: *_micros, *_bytes, *share
    suggestion: str = field(repr=False)
    without_micros: float | None = None  # what a step would take after the fix
    saved_micros: float | None = None  # by how much the replay finds that shorter than the period
    target: list[str] | None = None  # the what-if that stands for the fix: these targets,
    factor: float | None = None  # each scaled by this


@dataclass(frozen=True)
class Advice(Tabular):
    """The advice on one series, or on one run. Each rule is in `items`, `passed` or `unchecked`."""

    series: str
    runs: list[str]  # oldest first
    steps: int  # how many were judged
    step_micros: float | None  # their mean length
    items: list[Item]  # the most important first
    passed: dict[str, str] = field(repr=False)  # rule -> what it saw
    unchecked: dict[str, str] = field(repr=False)  # rule -> why not
    notes: list[str] = field(repr=False)
    period_micros: float | None = None  # the typical step's, as `steps` gives it
    parts: dict[str, float] | None = field(repr=False, default=None)
    # For `savings`: those of the notes that limit the items' savings, and why there are none
    _replay_notes: list[str] = field(repr=False, default_factory=list)
    _no_replay_reason: str | None = field(repr=False, default=None)

    def arrow(self) -> pa.Table:
        """One row for each item."""
        figures = ("share", "without_micros", "saved_micros")
        columns = ("rule", "severity", "finding", "share", "without_micros", "suggestion", "saved_micros")
        return arrow_table(list(map(vars, self.items)), columns, figures=figures)


def rules() -> list[str]:
    return [rule for folder, _, rule in (name.rpartition("/") for name in scripts()) if folder == "advice"]


def advise(
    db: Database,
    selection: Selection,
    config: str | os.PathLike[str] | None = None,
    *,
    for_page: bool = False,
) -> list[Advice]:
    """On a page, a team's rule that fails is a note, not an error."""
    own = own_rules(config)
    chosen = choose_runs(db, selection)
    runs = grouped(chosen, "report_id")
    wholes = db.rows("steps/report_periods")
    parts = grouped(db.rows("steps/report_parts"), "report_id")
    reports = db.rows("advice/shared/steps")
    replayer = Replayer(db)
    replayer.stage_ranks(chosen)
    verdicts = {rule: {row["report_id"]: row for row in db.rows(f"advice/{rule}")} for rule in rules()}
    failures = []
    for path in own:
        try:
            verdicts[path.stem] = own_verdicts(db, path, list(runs))
        except QueryError as error:
            if not for_page:
                raise
            failures.append(str(error))
    return [
        _advice(
            whole | report | {"parts": part_sums(parts[report["report_id"]])},
            runs[report["report_id"]],
            {rule: rows[report["report_id"]] for rule, rows in verdicts.items()},
            failures,
            replayer,
            newest_only=selection.newest_only,
        )
        for whole, report in zip(wholes, reports, strict=True)
    ]


def _advice(
    report: Row,
    runs: Sequence[Row],
    verdicts: dict[str, Row],
    failures: Sequence[str],
    replayer: Replayer,
    *,
    newest_only: bool,
) -> Advice:
    checked = {rule: row for rule, row in verdicts.items() if not row["unchecked"]}
    items = [
        Item(
            rule,
            row["severity"],
            row["finding"],
            row["share"],
            row["evidence"] or [],
            row["suggestion"],
            row.get("without_micros"),
            target=row.get("target") or None,
            factor=float(row.get("factor") or 0) if row.get("target") else None,
        )
        for rule, row in checked.items()
        if row["severity"]
    ]
    fixes = {item.rule: Fix(item.target, item.factor or 0) for item in items if item.target}
    remaining, replay_notes, no_replay_reason = replayer.remaining_shares(runs, fixes)
    items = [
        _replayed(item, remaining[item.rule], report) if item.rule in remaining else item for item in items
    ]
    notes = [
        *newest_note(runs, newest_only),
        *replay_notes,
        *step_notes(runs, report),
        *run_notes(runs),
        *failures,
    ]
    if report["framework_guessed"]:
        notes.append("The trace does not show its framework, so the suggestions are in PyTorch's terms.")
    if 0 < report["pruned_runs"] < len(runs):
        notes.append(f"Rules that need individual calls skip the pruned runs ({report['pruned_runs']}).")
    return Advice(
        series=runs[0]["series"],
        runs=[run["name"] for run in runs],
        steps=report["steps"] or 0,
        step_micros=report["step_micros"],
        items=sorted(items, key=lambda item: _importance(item, report["period_micros"] or 0)),
        passed={rule: row["finding"] for rule, row in checked.items() if not row["severity"]},
        unchecked={rule: row["unchecked"] for rule, row in verdicts.items() if row["unchecked"]},
        notes=notes,
        period_micros=report["period_micros"],
        parts=report["parts"],
        _replay_notes=replay_notes,
        _no_replay_reason=no_replay_reason,
    )


def _replayed(item: Item, remaining: float, report: Row) -> Item:
    """The saving sets the severity. A capture in one piece may hold start-up, so it gets no warning."""
    saved, period = max(1 - remaining, 0), report["period_micros"]
    is_warning = saved >= _WARNING_SHARE and report["step_source"] != "none"
    severity = "warning" if is_warning else "hint" if saved >= _HINT_SHARE else "info"
    return replace(item, severity=severity, without_micros=(1 - saved) * period, saved_micros=saved * period)


def _importance(item: Item, period: float) -> tuple[int, bool, bool, float]:
    """Within a severity: savings, then other losses, then an idle accelerator, which is their symptom."""
    size = (item.share or 0) if item.without_micros is None else period - item.without_micros
    return SEVERITIES.index(item.severity), item.without_micros is None, item.rule == SYMPTOM, -size
