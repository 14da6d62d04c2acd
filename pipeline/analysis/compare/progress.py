"""How far a history has been judged, so that a new run is judged from there and not from the first one on."""

from __future__ import annotations

import hashlib
from collections.abc import Collection, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import NamedTuple

from . import constants
from .change import Change
from .conditions import Conditions
from .runs import Run
from .settings import Settings

METHOD = 4  # raise it when the method comes to give other findings, and histories are judged again


class JudgedRun(NamedTuple):
    name: str
    checksum: str
    conditions: Conditions


@dataclass
class Progress:
    """Of the runs that `prune --whole` has dropped, `runs` keeps the last."""

    settings: str = ""  # a checksum of all that the findings follow from, beside the runs
    runs: list[JudgedRun] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)


def settings_checksum(settings: Settings) -> str:
    return _checksum(METHOD, replace(settings, max_age=None))


def _number(run: JudgedRun) -> int:
    return run.conditions.number


def run_checksum(run: Run) -> str:
    return _checksum(run.run_id, run.name, run.time, sorted(run.labels.items()))


def _checksum(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:16]


def still_valid(
    kept: Progress, runs: Sequence[Run], stored: Collection[str], settings: Settings, first_asked: int
) -> Progress:
    """What can be used of `kept` for the history `runs`, of which the run at `first_asked` is to be reported.

    `stored` are the names of all of the series' runs: one that a label has moved elsewhere is not pruned.

    That is all of it if runs have only been added at the end, or pruned before the end. Otherwise the runs
    are judged again, but for those that a finding needs whose baseline has been pruned.
    """
    names, checksum = {run.name for run in runs}, settings_checksum(settings)
    present = [each for each in kept.runs if each.name in names]
    end = kept.runs.index(present[-1]) + 1 if present else len(kept.runs)
    pruned = [each for each in kept.runs[:end] if each.name not in stored][-1:]
    has_moved = any(each.name in stored and each.name not in names for each in kept.runs)
    is_unchanged = [each.checksum for each in present] == list(map(run_checksum, runs[: len(present)]))
    if (
        (kept.settings, end) == (checksum, len(kept.runs))
        and is_unchanged
        and not has_moved
        and first_asked + 1 >= len(present)
    ):
        return Progress(checksum, sorted(pruned + present, key=_number), deepcopy(kept.changes))
    if not pruned:
        return Progress(checksum)
    gone = _number(pruned[0])
    last = max([gone, *(c.found for c in kept.changes if c.is_open and c.readings[0].number <= gone)])
    pairs = zip(present, runs, strict=False)
    same = takewhile(lambda pair: pair[0].name == pair[1].name and _number(pair[0]) <= last, pairs)
    judged = sorted(pruned + [each._replace(checksum=run_checksum(run)) for each, run in same], key=_number)
    return Progress(checksum, judged, as_of(kept.changes, _number(judged[-1])))


def as_of(changes: Sequence[Change], number: int) -> list[Change]:
    """Without what the runs after `number` have added, as far as that can be undone."""
    earlier = deepcopy([change for change in changes if change.start <= number])
    for change in earlier:
        change.readings = [each for each in change.readings if each.number <= number]
        if change.ended is not None and change.ended > number:
            change.ended, change.mended, change.splits = None, False, True
    return earlier


def runs_to_read(progress: Progress, runs: Sequence[Run], first_asked: Run) -> list[Run]:
    """Those that are asked for or not judged yet, and those that they will be set against."""
    numbers = {each.name: _number(each) for each in progress.runs}
    first = numbers.get(first_asked.name, max(numbers.values(), default=0))
    # A recent change may yet be withdrawn, and then the level before it is the baseline again.
    settled = {
        c.outcome: c.start for c in progress.changes if c.splits and c.start < first - constants.RECENT_RUNS
    }
    return [
        run
        for run in runs
        if (number := numbers.get(run.name, first)) >= first - constants.WINDOW_RUNS
        or any(0 <= number - start < constants.FIRST_RUNS for start in (0, *settled.values()))
    ]
