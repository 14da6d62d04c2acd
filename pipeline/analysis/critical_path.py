"""The chain of work that sets a step's period, and what idle accelerators wait for."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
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

    from .replay import Replay

Visitor = Callable[[Row, "Replay | str"], None]

LEAST_SHARE = 0.005  # of the period, for a row or a gap to be shown
_LARGEST = 20


@dataclass(frozen=True)
class CriticalPath(Tabular):
    """That of the typical step of one series, or of one run. Without events its figures are None or empty."""

    series: str
    runs: list[str]  # oldest first
    period_micros: float | None
    unexplained_micros: float | None
    parts: dict[str, float] | None  # microseconds, which add up to the period with what is unexplained
    largest: list[Row] = field(repr=False)  # `host`, `part`, `name` and `micros`
    layers: list[Row] = field(repr=False)  # `name` and `micros` of its compute
    ops: list[Row] = field(repr=False)  # likewise
    ranks: list[Row] = field(repr=False)  # `name` and `micros` of all of it, by host
    idle_gaps: list[Row] = field(repr=False)  # of the newest run, as sql/replay/paths.sql gives them
    notes: list[str] = field(repr=False)

    @property
    def long_gaps(self) -> list[Row]:
        """Those of `idle_gaps` that are worth showing."""
        return [gap for gap in self.idle_gaps if gap["micros"] >= LEAST_SHARE * (self.period_micros or 0)]

    def arrow(self) -> pa.Table:
        """One row for each of `largest`."""
        return arrow_table(self.largest, ("host", "part", "name", "micros"), figures=("micros",))


def critical_paths(db: Database, selection: Selection, visit: Visitor | None = None) -> list[CriticalPath]:
    """`visit` is given each run and its replay, while that is in memory."""
    chosen = choose_runs(db, selection)
    gaps, notes = stage_paths(db, chosen, visit)
    sums = grouped(db.rows("replay/report_paths"), "report_id")
    wholes = db.rows("steps/report_periods")
    return [
        _path(runs, wholes[key - 1], grouped(sums[key], "by"), gaps, notes, selection)
        for key, runs in grouped(chosen, "report_id").items()
    ]


def stage_paths(
    db: Database, chosen: Sequence[Row], visit: Visitor | None = None
) -> tuple[dict[int, list[Row]], dict[int, list[str]]]:
    """Makes the relations of sql/replay/paths.sql. Returns each replayed run's idle gaps, and all notes."""
    from ..readers.categories import kernel_function
    from ..replay.paths import Total
    from .replay import NOTEWORTHY, replays

    def described(run: Row, total: Total) -> Row:
        part, name = (total.label.part, total.label.name) if total.label else (None, None)
        name = kernel_function(name) if name and part is Part.COMPUTE else name
        own = {"host": total.host, "part": part, "name": name, "micros": total.picoseconds / 1e6}
        return own | {"run_id": run["run_id"], "node_id": total.node}

    pieces, gaps, notes, replayed = [], [], {}, []
    for run, replay in replays(db, chosen):
        if visit:
            visit(run, replay)
        if isinstance(replay, str):
            notes[run["run_id"]] = [f"There is no critical path, since {replay}."]
            continue
        replayed.append(run["run_id"])
        notes[run["run_id"]] = replay.notes()
        if replay.unexplained > NOTEWORTHY * replay.period:
            notes[run["run_id"]].append(
                "Unexplained time is where work started late and the trace does not show why."
            )
        each_host = (Total(member.host, None, -1, 0) for member in replay.job.members)  # on the path or not
        pieces += [described(run, total) for total in (*replay.totals, *each_host)]
        gaps += [
            gap._asdict()
            | {"run_id": run["run_id"], "node_id": gap.node, "cause": described(run, gap.cause)}
            | {"start_micros": (gap.start - replay.periods[gap.step].start) / 1e6}
            | {"micros": (gap.end - gap.start) / 1e6}
            for gap in replay.idle_gaps
        ]
    listed = grouped(db.rows("replay/paths", pieces=json.dumps(pieces), gaps=json.dumps(gaps)), "run_id")
    return {run_id: listed[run_id] for run_id in replayed}, notes


def _path(
    runs: Sequence[Row],
    whole: Row,
    sums: dict[str, list[Row]],
    gaps: dict[int, list[Row]],
    notes: dict[int, list[str]],
    selection: Selection,
) -> CriticalPath:
    from .replay import of_run

    def listed(by: str, *keys: str) -> list[Row]:
        return [{key: row[key] for key in (*keys, "name", "micros")} for row in sums[by] if row["name"]]

    parts = {row["name"]: row["micros"] for row in sums["part"]}
    counted = [run for run in runs if run["run_id"] in gaps] or runs
    newest = gaps.get(counted[-1]["run_id"], [])
    return CriticalPath(
        series=runs[0]["series"],
        runs=[run["name"] for run in counted],
        period_micros=sum(parts.values()) if parts else None,
        unexplained_micros=parts.get(None, 0.0) if parts else None,
        parts={part.value: parts.get(part, 0.0) for part in Part} if parts else None,
        largest=listed("name", "host", "part")[:_LARGEST],
        layers=listed("layer")[:_LARGEST],
        ops=listed("op")[:_LARGEST],
        ranks=listed("host"),
        idle_gaps=[{key: value for key, value in gap.items() if key != "run_id"} for gap in newest],
        notes=[
            *newest_note(runs, selection.newest_only),
            *(of_run(run, runs, note) for run in runs for note in notes[run["run_id"]]),
            *step_notes(runs, whole),
            *run_notes(runs),
        ],
    )
