"""Where a step's wall time goes. sql/steps/periods.sql says which step is typical."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ..schema import Part
from .database import Database
from .notes import newest_note, run_notes, step_notes
from .options import Selection
from .result import Row, grouped
from .runs import choose_runs
from .tabular import Tabular, arrow_table

if TYPE_CHECKING:
    import pyarrow as pa

_LARGEST = 20


@dataclass(frozen=True)
class StepAccount(Tabular):
    """The typical step of one series, or of one run. Without an account, its period and parts are None."""

    series: str
    runs: list[str]  # oldest first
    count: int  # the steps found, of all kinds
    period_micros: float | None
    parts: dict[str, float] | None  # microseconds, which add up to the period
    largest: list[Row] = field(repr=False)  # `part`, `name` and `micros` of what fills the parts but compute
    devices: list[Row] = field(repr=False)  # each accelerator's work in the newest run's whole capture
    notes: list[str] = field(repr=False)
    step_source: str | None = field(repr=False)  # as `runs.step_source`
    each_step: list[Row] = field(repr=False)  # empty unless it was asked for
    collectives: list[Row] = field(repr=False)  # as sql/steps/report_collectives.sql gives them
    ranks: list[Row] = field(repr=False, default_factory=list)  # as sql/steps/ranks.sql gives them
    kind: str | None = field(repr=False, default=None)  # of the steps that the figures are of, if known
    kinds: list[Row] = field(repr=False, default_factory=list)  # as sql/steps/kinds.sql gives them
    tokens_per_second: float | None = field(repr=False, default=None)  # of the untraced steps

    def arrow(self) -> pa.Table:
        """The typical step, or each step if that was asked for, with a column for each part."""
        steps = self.each_step or [{"period_micros": self.period_micros, "parts": self.parts}]
        parts = {f"{part}_micros": part for part in Part}
        rows = [step | {name: (step["parts"] or {}).get(parts[name]) for name in parts} for step in steps]
        columns = [name for name in rows[0] if name != "parts"]
        return arrow_table(rows, columns, figures={"period_micros", "step_micros", *parts})


def step_accounts(
    db: Database,
    selection: Selection,
    *,
    each_step: bool = False,
    newest_steps: bool = False,
) -> list[StepAccount]:
    """`each_step` lists all steps, and `newest_steps` the newest run's."""
    runs = grouped(choose_runs(db, selection), "report_id")
    wholes = db.rows("steps/report_periods")
    parts = grouped(db.rows("steps/report_parts"), "report_id")
    devices = grouped(db.rows("steps/devices"), "report_id")
    collectives = grouped(db.rows("steps/report_collectives") if db.files("collectives") else (), "report_id")
    ranks = grouped(db.rows("steps/ranks"), "report_id")
    kinds = grouped(db.rows("steps/kinds"), "report_id")
    untraced = grouped(db.rows("steps/untraced"), "report_id")
    listed = db.rows("steps/each_step", newest_only=not each_step) if each_step or newest_steps else ()
    steps = grouped(listed, "report_id")
    return [
        StepAccount(
            series=runs[key][0]["series"],
            runs=[run["name"] for run in runs[key]],
            count=sum(row["count"] for row in kinds[key]) or whole["steps"],
            period_micros=whole["period_micros"],
            parts=part_sums(parts[key]),
            largest=[
                {"part": row["part"], "name": row["label"], "micros": row["micros"]}
                for row in parts[key]
                if row["label"] is not None
            ][:_LARGEST],
            devices=[_unkeyed(row) for row in devices[key]],
            notes=[
                *newest_note(runs[key], selection.newest_only),
                *([] if whole["steps"] else ["No step was traced."]),
                *step_notes(runs[key], whole),
                *(_untraced_note(row, len(runs[key])) for row in untraced[key]),
                *run_notes(runs[key]),
            ],
            step_source=whole["step_source"],
            each_step=[_unkeyed(row) | {"parts": _in_order(row["parts"])} for row in steps[key]],
            collectives=[_unkeyed(row) for row in collectives[key]],
            ranks=[_unkeyed(row) | {"parts": _in_order(row["parts"])} for row in ranks[key]],
            kind=whole["kind"],
            kinds=[_unkeyed(row) | {"parts": _in_order(row["parts"])} for row in kinds[key]],
            tokens_per_second=next((row["tokens_per_second"] for row in untraced[key]), None),
        )
        for key, whole in enumerate(wholes, 1)
    ]


def _untraced_note(row: Row, runs: int) -> str:
    """The job's period without the profiler, and what tracing added. `row` is from sql/steps/untraced.sql."""
    period, spread, traced = (row[f"{name}_micros"] for name in ("period", "spread", "traced"))
    if abs(traced - period) <= spread:
        cost = "The traced period is within that spread."
    elif traced > period:
        cost = (
            f"Tracing adds {_millis(traced - period)} ({traced / period - 1:,.1%}), which the parts include."
        )
    else:
        cost = f"The typical traced step is {1 - traced / period:.1%} shorter than that."
    where = "" if row["runs"] == runs else f" in {row['runs']} of the runs"
    rate = row["tokens_per_second"]
    tokens = "" if rate is None else f" That is {float(f'{rate:.3g}'):,.12g} tokens per second."
    return (
        f"Without the profiler the period is {_millis(period)} ± {_millis(spread)}, over {row['steps']:,} "
        f"untraced steps{where}.{tokens} {cost}"
    )


def _millis(micros: float) -> str:
    return f"{float(f'{micros / 1000:.3g}'):,g} ms"


def part_sums(rows: Sequence[Row]) -> dict[str, float] | None:
    """From one report's rows of sql/steps/report_parts.sql."""
    return _in_order({part: sum(row["micros"] for row in its) for part, its in grouped(rows, "part").items()})


def _in_order(parts: Mapping[str, float] | None) -> dict[str, float] | None:
    return {part.value: parts.get(part, 0.0) for part in Part} if parts else None


def _unkeyed(row: Row) -> Row:
    return {key: value for key, value in row.items() if key != "report_id"}
