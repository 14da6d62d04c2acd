"""What a trace has lost, as far as its events show it: kernels that are missing, and times that cannot be."""

from __future__ import annotations

import re

import numpy as np

from ..arrays import ABSENT, Integers, Mask, pick
from ..arrays.spans import parents
from ..readers.clock import STRAY_NS
from ..readers.events import Events
from ..readers.profile import NOTEWORTHY_LOSS, Loss
from ..schema import Category, FlowKind
from .steps import Steps

_FAR_PS = 1000 * STRAY_NS
_SKEW_PS = 10**9  # by which a sound device's clock may be behind its host's
_OVERTAKEN = 4  # a stream lets a kernel or two begin early, but never this many


def clock_outliers(start: Integers, step: Integers, steps: Steps | None) -> Mask:
    """The work that lies far from the steps or, without any, from the rest.

    Where a clock counts from the trace's start, 0 is near. There it is the work that a step launched, and
    that begins well before it and no later than the first step.
    """
    if not len(start):
        return np.zeros(0, bool)
    if steps is None:
        return np.asarray(np.abs(start - np.partition(start, len(start) // 2)[len(start) // 2]) > _FAR_PS)
    first, last = steps.start.min(), steps.end.max()
    outliers = (start < first - _FAR_PS) | (start > last + _FAR_PS)
    early = np.flatnonzero(start <= first)
    outliers[early] |= start[early] + _SKEW_PS < pick(steps.start, step[early], ABSENT)
    return np.asarray(outliers)


def find_losses(
    events: Events, work: Integers, step: Integers, steps: Steps | None
) -> tuple[Mask, set[Loss], list[str]]:
    """Which of the accelerators' `work` has times that cannot be true; the losses; and notes."""
    losses, notes = set[Loss](), []
    outliers = clock_outliers(events.start[work], step[work], steps)
    if outliers.any():
        losses.update(["events"] if outliers.mean() > NOTEWORTHY_LOSS else [])
        notes.append(
            f"{outliers.sum():,} of {len(work):,} kernels have an impossible start time, such as 0. "
            "Their time counts, but in no part of a step."
        )
    launch = events.sources(FlowKind.LAUNCH)[work]
    if (too_long := _outlast_later_ones(events, work, launch) & ~outliers).any():
        losses.add("events")
        first = events.names[events.name[work[too_long][0]]]
        notes.append(
            f"{first[:80]} outlasts kernels that follow it on its stream, "
            f"so its duration is impossible ({too_long.sum():,} such in all). It counts in no part of a step."
        )

    launches = _real_launches(events)
    if len(launches) and not events.has(Category.KERNEL, Category.COLLECTIVE)[work].any():
        losses.add("streams")
        notes.append(
            "Kernels were launched, but none was traced, so accelerator time is unknown. "
            "Check that CUPTI or roctracer loads, and record again."
        )
    elif (missing := _without_kernels(events, launches, work, launch)) > NOTEWORTHY_LOSS * len(launches):
        losses.add("events")
        notes.append(
            f"{missing:,} of {len(launches):,} launches have no kernel, so the profiler dropped events. "
            "Record fewer steps."
        )
    return outliers | too_long, losses, notes


def _real_launches(events: Events) -> Integers:
    """Those that a CUDA graph's capture records start no kernel."""
    launches, calls = events.rows(Category.LAUNCH), events.rows(Category.RUNTIME)
    marks = (calls[events.named(calls, re.compile(word).search)] for word in ("BeginCapture", "EndCapture"))
    begun, ended = (np.searchsorted(np.sort(events.start[rows]), events.start[launches]) for rows in marks)
    return launches[begun <= ended]


def _outlast_later_ones(events: Events, work: Integers, launch: Integers) -> Mask:
    """A stream runs its launches in order. The kernels of one launch, as of a graph, may run at once."""
    track, end = events.track[work], events.end[work]
    if not ((track[1:] == track[:-1]) & (end[1:] < end[:-1])).any() and (np.diff(track) >= 0).all():
        return np.zeros(len(work), bool)
    around = parents(track, events.start[work], end)
    overtakes = (around >= 0) & (launch >= 0) & (launch != launch[around]) & (events.length(work) > 0)
    return np.asarray(np.bincount(around[overtakes], minlength=len(work)) >= _OVERTAKEN)


def _without_kernels(events: Events, launches: Integers, work: Integers, launch: Integers) -> int:
    """How many launches started nothing. Those that were still queued when the trace ended are no loss."""
    started = launch[launch >= 0]
    if not len(started):
        return 0
    # A launch may call the driver, which starts the kernel.
    lacking = launches[~np.isin(launches, np.append(started, events.parent[started]))]
    is_last = events.start[lacking] > events.start[started].max()
    was_busy = events.start[lacking] < events.end[work].max()
    return int((~(is_last & was_busy)).sum())
