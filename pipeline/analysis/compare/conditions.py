"""The conditions under which each run was measured: the machine's speed, the work of a step, and the batch.

Each run is set against the runs before it, so that nothing that is said of a run changes when more arrive.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median, median_high

import numpy as np

from . import constants
from .figures import Figures, Floats, Indices, Step


@dataclass(frozen=True)
class Conditions:
    """The three factors are against the first run of the history."""

    number: int  # the run's place in its history, from 0, which `prune` does not change
    flaw: str | None = None  # why its times cannot be judged
    slowness: float = 1  # the time of the typical op, which includes the effect of `work`
    work: float = 1  # what the typical op did, where that differs from step to step
    batch: float = 1
    linked: bool = True  # whether an earlier run did enough of the same work to tell its slowness
    batch_sizes: Sequence[float] | None = None  # the run before's and its own, if they differ
    roughness: float | None = None  # how far the typical op strays from the slowness, as a log ratio


def all_conditions(figures: Figures) -> list[Conditions]:
    known: list[Conditions] = []
    for _ in figures.runs:
        known.append(conditions_of(figures, known, known[-1] if known else None))
    return known


def conditions_of(figures: Figures, known: Sequence[Conditions], last: Conditions | None) -> Conditions:
    """Of the row after those that are `known`. `last` is of the run before it, which may have been pruned."""
    row, number = len(known), last.number + 1 if last else 0
    earlier = [each for each in range(row) if known[each].number >= number - constants.WINDOW_RUNS]
    flaw = figures.runs[row].flaw or _missing_hosts(figures, row, earlier)
    usable = [each for each in earlier if not known[each].flaw]
    if not usable:
        return replace(last or Conditions(0), number=number, flaw=flaw, linked=False, batch_sizes=None)
    sizes = None if flaw else _batch_sizes(figures, row, usable)
    recent = usable[-constants.RECENT_RUNS :]
    usual = Conditions(
        number,
        flaw,
        median(known[each].slowness for each in recent),
        median(known[each].work for each in recent),
        known[usable[-1]].batch * (sizes[1] / sizes[0] if sizes else 1),
        linked=False,
        batch_sizes=sizes,
    )
    others = [each for each in recent if not flaw and math.isclose(known[each].batch, usual.batch)]
    if not (ratios := _ratios(figures, row, np.array(others, np.intp))):
        return usual
    return replace(
        usual,
        slowness=median(known[other].slowness * slowness for other, slowness, _, _ in ratios),
        work=median(known[other].work * work for other, _, work, _ in ratios),
        roughness=median(roughness for *_, roughness in ratios),
        linked=True,
    )


def _ratios(figures: Figures, row: int, others: Indices) -> list[tuple[int, float, float, float]]:
    """Each of `others` that did enough of the same work, with the slowness, work and roughness against it."""
    running = np.flatnonzero(figures.op_time[row])
    now, then = (row, running), np.ix_(others, running)
    time, work, error = figures.op_time, figures.values["work"], figures.values["work_error"]
    same = np.isclose(work[now], work[then])
    for trait in (figures.shapes, figures.dtypes):
        same &= (trait[now] == trait[then]) | (trait[now] * trait[then] == 0)
    comparable = (same | (error[now] > 0) | (error[then] > 0)) & (work[now] * work[then] > 0)
    enough = (time[then] * comparable).sum(axis=1) > constants.LEAST_COVERAGE * time[others].sum(axis=1)
    if not enough.any():
        return []
    # The roots keep a few costly ops from passing for the machine, or for the amount of work.
    weights = np.sqrt(np.minimum(time[now], time[then]) * comparable)
    with np.errstate(divide="ignore", invalid="ignore"):
        slowness = _weighted_medians(time[now] / time[then], weights)
        roughness = _weighted_medians(abs(np.log(time[now] / time[then] / slowness[:, None])), weights)
        amount = _weighted_medians(work[now] / work[then], weights)
    return list(zip(*(each[enough].tolist() for each in (others, slowness, amount, roughness)), strict=True))


def _weighted_medians(values: Floats, weights: Floats) -> Floats:
    """One for each row."""
    rows, order = np.arange(len(values)), values.argsort(axis=1)
    sums = weights[rows[:, None], order].cumsum(axis=1)
    return np.asarray(values[rows, order[rows, (sums >= sums[:, -1:] / 2).argmax(axis=1)]])


def sees_more(one: Step, other: Step) -> str | None:
    """Why one trace on a CPU could see memory that the other could not, if so."""
    if not ((ours := one.visible) and (theirs := other.visible)):
        return None

    def only_ours(fact: str) -> bool:
        return ours[fact] is True and theirs[fact] is False

    if only_ours("counts_older"):
        return "only one has `capture`'s count of the older tensors"
    if ours["counts_older"] or theirs["counts_older"] or ours["makes_state"] is False:
        return None
    # Step numbers may be inferred, or begin after a warm-up. Then it shows in what the same optimizer does.
    is_same_optimizer = ours["optimizer_calls"] == theirs["optimizer_calls"]
    if only_ours("from_step_zero") or (is_same_optimizer and only_ours("makes_state")):
        return "only one holds the job's first step, which allocates such things as optimizer state"
    return None


def unlike_peaks(was: Step, now: Step) -> str | None:
    """Why the higher of two peaks may be higher only because its trace saw more, if so."""
    if was.peak == now.peak:
        return None
    return sees_more(was, now) if (was.peak or 0) > (now.peak or 0) else sees_more(now, was)


def _missing_hosts(figures: Figures, row: int, earlier: Sequence[int]) -> str | None:
    """Fewer hosts than usual are a late or lost file, unless the job itself says that it is smaller."""
    step, recent = figures.steps[row], [figures.steps[each] for each in earlier[-constants.RECENT_RUNS :]]
    counts = [each.hosts for each in recent if each.ranks == step.ranks or None in (each.ranks, step.ranks)]
    if counts and 0 < step.hosts < (usual := median_high(counts)) and step.hosts != step.ranks:
        return f"has the files of only {step.hosts} of the usual {usual} hosts"
    return None


def _batch_sizes(figures: Figures, row: int, earlier: Sequence[int]) -> tuple[float, float] | None:
    """The label `batch_size` says it. Without one, the batch changed if the first size of most tensors did,
    by one factor, and the float operations with it.
    """
    labels = [size for each in earlier if (size := figures.runs[each].number("batch_size")) > 0]
    if labels and (size := figures.runs[row].number("batch_size")) > 0:
        return (labels[-1], size) if size != labels[-1] else None
    pair = [earlier[-1], row]
    shaped = figures.shapes[pair].all(axis=0) & figures.op_time[pair].all(axis=0)
    if figures.values["work_error"][pair].any() or not np.diff(figures.shapes[pair], axis=0)[0, shaped].any():
        return None
    largest = [
        [max(figures.definitions[each].shapes, key=len) for each in both]
        for both in figures.definition[pair][:, shaped].T
    ]
    # A matrix's rows may be tokens, so matrices count only where there is nothing else.
    rank = 3 if any(len(now) >= 3 for _, now in largest) else 2
    votes = Counter((was[0], now[0]) for was, now in largest if len(now) >= rank and min(was[0], now[0]) > 0)
    by_ratio = Counter(now / was for was, now in votes.elements())
    ratio = next((ratio for ratio, count in by_ratio.items() if 2 * count > votes.total()), 1)
    was, now = figures.values["float_ops"][pair].sum(axis=1)
    if ratio == 1 or (was and now and not constants.MOST < now / was / ratio < 1 / constants.MOST):
        return None
    return next(sizes for sizes, _ in votes.most_common() if sizes[1] / sizes[0] == ratio)
