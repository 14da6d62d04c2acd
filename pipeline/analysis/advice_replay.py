"""What advice takes from the replay: each rank's own times, and what a step would take after a fix."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from functools import cached_property
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple

from ..files.limits import MAX_REPLAYED_SLICES
from .database import Database
from .result import Row

if TYPE_CHECKING:
    from ..replay.targets import Scale
    from .replay import Replay

_SENDS = ("communication:send*", "communication:recv")
_MOST_UNLIKE = 0.05  # of the mean period
_MOST_UNPAIRED = 0.05  # of a rank's step, in sends and receives whose other side is not known


class Fix(NamedTuple):
    """A what-if that multiplies the time of each target by one factor."""

    targets: Sequence[str]
    factor: float


class Remaining(NamedTuple):
    shares: dict[
        str, float
    ]  # for each fix that can be replayed, the share of the runs' period that it leaves
    notes: list[str]
    no_replay_reason: str | None  # if there is a fix, and no run could be replayed


class Replayer:
    """Loads a run's replay, and with it NumPy and SciPy, only when asked. It keeps the last one."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._last: tuple[int, Replay | str] | None = None

    @cached_property
    def _facts(self) -> dict[int, Row]:
        facts = self._db.rows("replay/typical_steps", most_slices=MAX_REPLAYED_SLICES)
        return {row["run_id"]: row for row in facts}

    def replay(self, run: Row) -> Replay | str:
        """One that can bear a prediction, or why there is none."""
        if reason := self._facts[run["run_id"]]["no_replay_reason"]:
            return str(reason)
        if not self._last or self._last[0] != run["run_id"]:
            from .replay import replays

            self._last = None  # frees it first
            ((_, replay),) = replays(self._db, [run])
            self._last = run["run_id"], replay if isinstance(replay, str) else replay.refusal or replay
        return self._last[1]

    def stage_ranks(self, runs: Sequence[Row]) -> None:
        """Makes the relations of sql/advice/shared/replayed.sql."""
        waiting = {row["report_id"] for row in self._db.rows("advice/shared/waiting_reports")}
        times, pipelines = [], []
        for run in (run for run in runs if run["report_id"] in waiting):
            if isinstance(replay := self.replay(run), str):
                continue
            from ..replay.ranks import rank_times

            key = {"run_id": run["run_id"]}
            times += [key | time._asdict() for time in rank_times(replay.job, replay.steps, replay.totals)]
            if (saved := _saved_by_free_sends(replay)) is not None:
                pipelines.append(key | {"micros": saved})
            del replay
        self._db.run("advice/shared/replayed", times=json.dumps(times), pipelines=json.dumps(pipelines))

    def remaining_shares(self, runs: Sequence[Row], fixes: Mapping[str, Fix]) -> Remaining:
        reasons, notes, period = [], [], 0.0
        predicted, covering = dict.fromkeys(fixes, 0.0), set()
        for run in runs if fixes else ():
            if isinstance(replay := self.replay(run), str):
                reasons.append(replay)
                continue
            from ..replay.targets import parse_scale

            period, notes = period + replay.period, replay.notes()  # those of the newest run
            for rule, fix in fixes.items():
                scales = [parse_scale(target, fix.factor) for target in fix.targets]
                predicted[rule] += _predicted(replay, scales)
                if any(replay.covered(scale).any() for scale in scales):
                    covering.add(rule)
            del replay
        lack = "No saving is estimated"
        if period and reasons:  # the replayed runs stand for all only if their steps are as long
            mean = fmean(filter(None, (self._facts[run["run_id"]]["period_micros"] for run in runs)))
            if abs(period / (len(runs) - len(reasons)) / mean - 1) <= _MOST_UNLIKE:
                lack = "The savings leave out one run or more"
            else:
                lack, covering = f"{lack}: the runs differ, and one or more cannot be replayed", set()
        notes += [f"{lack}, since {reason}." for reason in dict.fromkeys(reasons)]
        shares = {rule: predicted[rule] / period for rule in covering}
        return Remaining(shares, notes, reasons[-1] if reasons and not period else None)


def _predicted(replay: Replay, scales: Sequence[Scale]) -> float:
    micros = replay.predict(scales)
    assert micros is not None, "`Replayer.replay` gives only those that can bear a prediction"
    return micros


def _saved_by_free_sends(replay: Replay) -> float | None:
    """None without sends, or where the other side of many was not traced."""
    from ..replay.targets import parse_scale

    scales = [parse_scale(target, 0) for target in _SENDS]
    job = replay.job
    lengths = job.graph.edges.length * sum(replay.covered(scale) for scale in scales)
    unpaired = lengths[job.unmatched].sum() / 1e6 / len(job.members) / len(replay.periods)
    if not lengths.any() or unpaired >= _MOST_UNPAIRED * replay.period:
        return None
    return replay.period - _predicted(replay, scales)
