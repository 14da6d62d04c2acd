"""The period that a step would have if some of its times were scaled."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import TYPE_CHECKING

from ..errors import OptionError, QueryError
from ..schema import Part
from .database import Database
from .notes import newest_note, run_notes, step_notes
from .options import Selection
from .result import Row, grouped
from .runs import brief, choose_runs
from .tabular import Tabular, arrow_table

if TYPE_CHECKING:
    import pyarrow as pa

    from ..replay.targets import Scale
    from .replay import Replay

FIGURES = ("period_micros", "replayed_micros", "predicted_micros")


@dataclass(frozen=True)
class Estimate(Tabular):
    """For the typical step of one series, or of one run. `notes` says why a figure is None."""

    series: str
    runs: list[str]  # that the figures are of, oldest first
    scale: dict[str, float]  # each target's factor
    period_micros: float | None  # as measured
    replayed_micros: float | None  # as the dependencies give it, with nothing scaled
    predicted_micros: float | None
    notes: list[str] = field(repr=False)

    def arrow(self) -> pa.Table:
        return arrow_table([vars(self)], FIGURES, figures=FIGURES)


def what_if(db: Database, scale: Mapping[str, float], selection: Selection) -> list[Estimate]:
    from ..replay.targets import parse_scales
    from .replay import replays

    groups = {target: parse_scales(target, factor) for target, factor in scale.items()}
    scales = [one for group in groups.values() for one in group]
    if not scales:
        raise OptionError("say what to change, as in --scale compute=0.5")
    chosen = choose_runs(db, selection)
    found: dict[int, Row] = {}
    covering, hosts = set(), dict[str, None]()
    for run, replay in replays(db, chosen):
        if isinstance(replay, str):
            notes = [f"There is no estimate, since {replay}."]
            found[run["run_id"]] = {"period_micros": run["period_micros"], "notes": notes}
            continue
        own = {one for one in scales if replay.covered(one).any()}
        notes = [f"Nothing in the trace is {one.target}." for one in scales if one not in own]
        if replay.refusal:
            notes.append(f"There is no estimate, since {replay.refusal}.")
        found[run["run_id"]] = _figures(replay, scales) | {"notes": notes + replay.notes()}
        covering |= own
        hosts |= dict.fromkeys(member.host for member in replay.job.members)
    for one in scales if hosts else ():
        if one.host and one.host not in hosts:
            raise QueryError(
                f"--scale {one.target}: there is no host {one.host}; there are: {brief([*hosts])}"
            )
    for target, group in groups.items() if hosts else ():
        if all(one.glob and one not in covering for one in group):
            lister = "report --view layer" if group[0].kind == "layer" else "critical-path"
            raise QueryError(f"--scale {target} matches nothing; `tfprof-etl {lister}` shows the names")
    reports = zip(grouped(chosen, "report_id").values(), db.rows("steps/report_periods"), strict=True)
    return [_mean(runs, whole, found, scale, selection.newest_only) for runs, whole in reports]


def _figures(replay: Replay, scales: Sequence[Scale]) -> Row:
    return dict(zip(FIGURES, (replay.period, replay.replayed, replay.predict(scales)), strict=True))


def _mean(
    runs: Sequence[Row], whole: Row, found: Mapping[int, Row], scale: Mapping[str, float], newest_only: bool
) -> Estimate:
    """Over the runs that have a prediction or, without any, over those that have each figure."""
    from .replay import of_run

    every = [found[run["run_id"]] for run in runs]
    counted = [run for run in runs if found[run["run_id"]].get("predicted_micros") is not None] or runs
    figures = [found[run["run_id"]] for run in counted]
    known = ([one[name] for one in figures if one.get(name) is not None] for name in FIGURES)
    period, replayed, predicted = (fmean(values) if values else None for values in known)
    notes = [of_run(run, runs, note) for run, one in zip(runs, every, strict=True) for note in one["notes"]]
    return Estimate(
        runs[0]["series"],
        [run["name"] for run in counted],
        {target: float(factor) for target, factor in scale.items()},
        period,
        replayed,
        predicted,
        [*newest_note(runs, newest_only), *notes, *step_notes(runs, whole), *run_notes(runs)],
    )


def standard_estimates(db: Database, chosen: Sequence[Row]) -> list[Row]:
    """For each run that has events: each part, the host and its waits, removed and halved."""
    from ..replay.targets import parse_scale
    from .replay import replays

    return [
        {"run_id": run["run_id"], "target": target, "factor": factor}
        | _figures(replay, [parse_scale(target, factor)])
        for run, replay in replays(db, chosen)
        if not isinstance(replay, str)
        for target in (*Part, "host", "sync")
        for factor in (0, 0.5)
    ]
