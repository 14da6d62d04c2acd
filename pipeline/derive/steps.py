"""One recording's steps as they were marked, and the step of each of its slices."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..arrays import ABSENT, Integers, bounds, distinct, follow, integers, latest, map_distinct
from ..arrays.spans import holder, parents
from ..readers.events import Events
from ..schema import Category, FlowKind, StepKind
from ..schema.step_markers import kind_of_marker

# A step's kind is a place among these, where None is unknown. The first that a run has is its main kind.
KINDS = (StepKind.TRAIN, StepKind.DECODE, StepKind.PREFILL, None, StepKind.VALIDATION, StepKind.CHECKPOINT)
UNKNOWN = KINDS.index(None)

_APART = 2  # devices that hand work on to each other pause for far less than twice a step
LEFT_OVER = 0.1  # a last step with this share of the others' calls is only what followed a loop
_SIGNS_OF_WORK = (
    Category.FUNCTION, Category.DISPATCH, Category.OP, Category.COMPILED_OP, Category.COMPILATION,
    Category.KERNEL, Category.INSTRUCTION, Category.COLLECTIVE,
)  # fmt: skip


@dataclass(frozen=True)
class Steps:
    """The same number may occur more than once. A slice's step is a place among these, or -1."""

    number: Integers
    start: Integers  # in picoseconds
    end: Integers
    apart: bool = False  # whether what lies between them is no step's time
    kind: Integers = field(default_factory=lambda: np.zeros(0, np.int64))  # by default all `UNKNOWN`

    def __post_init__(self) -> None:
        if not len(self.kind):
            object.__setattr__(self, "kind", np.full(len(self), UNKNOWN))

    def __len__(self) -> int:
        return len(self.number)

    def at(self, times: Integers) -> Integers:
        """The step that is open at each time."""
        return holder(self.start, self.end, times)


def marker_kinds(events: Events, markers: Integers) -> Integers:
    """The place among `KINDS` that each marker's name tells."""
    return map_distinct(
        lambda name: KINDS.index(kind_of_marker(events.names[name])), np.int8, events.name[markers]
    )


def marked_steps(events: Events) -> tuple[Steps, Integers, list[str]] | None:
    """The steps that the host marks or, failing that, the accelerators; each slice's step; and notes."""
    markers = events.rows(Category.STEP)
    if not len(markers):
        return None
    on_devices = bool(events.on_accelerator[markers].all())
    markers = markers[events.on_accelerator[markers] == on_devices]
    markers = markers[parents(events.track[markers], events.start[markers], events.end[markers]) < 0]
    number = integers(events.details["recorded_step"].take(markers))
    order = np.lexsort((events.start[markers], number))
    markers, number = markers[order], number[order]
    start, end = events.start[markers], events.end[markers]

    # Markers of one number are one step if they overlap, or if devices marked them in quick succession.
    group, first = distinct(number)
    reach = _APART * bounds(group, end - start, end - start, len(first))[1][group] * on_devices
    _, rank = np.unique(np.concatenate([start, end + reach]), return_inverse=True)
    began, ended = rank.reshape(2, -1) + group * len(rank)  # a running maximum starts afresh with each number
    is_first = np.append(True, began[1:] >= np.maximum.accumulate(ended)[:-1])
    of_marker = np.cumsum(is_first) - 1
    steps = Steps(number[is_first], *bounds(of_marker, start, end, int(is_first.sum())))
    gaps = (steps.start[1:] - steps.end[:-1])[np.diff(steps.number) == 0]
    steps = replace(steps, apart=on_devices and len(gaps) > 0)
    note = (
        f"Accelerators marked one step number up to {gaps.max(initial=0) / 1e9:,.0f} ms apart. Each such "
        "marker counts as a separate step, and its period is the marker's length."
    )

    step: Any = np.full(len(events), -1, np.int32)
    if on_devices:  # what no program started belongs to the marker of its own device
        source = events.sources(FlowKind.LAUNCH)
        rows = np.flatnonzero(events.on_accelerator & ((source < 0) | ~events.on_accelerator[source]))
        found = latest([events.device[markers]], start, [events.device[rows]], events.start[rows])
        inside = (found >= 0) & (events.start[rows] <= end[found])
        step[rows[inside]] = of_marker[found[inside]]
    recorded = events.details["recorded_step"].is_valid().to_numpy(zero_copy_only=False)
    rows = np.flatnonzero(recorded & ~events.has(Category.STEP))
    halfway = (steps.end[:-1] + steps.start[1:]) // 2
    since = np.append([ABSENT], np.where(np.diff(steps.number) == 0, halfway, ABSENT))
    number = integers(events.details["recorded_step"].take(rows))
    step[rows] = latest([steps.number], since, [number], events.start[rows])
    step[markers] = of_marker
    if on_devices:  # the host began the step before its first kernel
        rows = np.append(rows[step[rows] >= 0], markers)
        start, end = bounds(step[rows], events.start[rows], events.end[rows], len(steps))
        steps = replace(steps, start=start, end=end)
    step = assign_steps(events, steps, step, events.track[markers])
    return _without_left_over(events, steps, step, markers[is_first]), step, [note] * steps.apart


def assign_steps(events: Events, steps: Steps, given: Integers, loop_tracks: Integers) -> Integers:
    """A slice with no `given` step takes that of its cause: what handed it its work, or else its parent.

    A chain of causes ends on the loop's threads. One that ends elsewhere says nothing, and time decides.
    `given` is overwritten.
    """
    on_loop = np.isin(np.arange(len(events.tracks)), loop_tracks)
    is_end = (events.by_track(on_loop) & ~events.on_accelerator) | (given >= 0)
    early = events.flows.target[events.flows.source < 0]  # caused before the trace began
    is_end[early] = True
    cause = events.sources(FlowKind.LAUNCH, FlowKind.HAND_OFF)
    np.copyto(cause, events.parent, where=cause < 0)

    def chain_ends(on_accelerator: bool) -> Integers:
        pointers = np.arange(len(events), dtype=np.int32)
        np.copyto(pointers, cause, where=~is_end & (cause >= 0) & (events.on_accelerator == on_accelerator))
        return follow(pointers)

    # An accelerator's work belongs to the step of its launch, however late it ran.
    root = chain_ends(False)
    np.copyto(root, np.arange(len(events), dtype=np.int32), where=~is_end[root])
    root = root[chain_ends(True)]
    is_timed = np.zeros(len(events), bool)
    is_timed[root] = True
    is_timed[early] = False
    rows = np.flatnonzero(is_timed & (given < 0))
    given[rows] = steps.at(events.start[rows])
    return given[root]


def _without_left_over(events: Events, steps: Steps, step: Integers, markers: Integers) -> Steps:
    """A profiler opens a marker after the loop's last step too. It gets a length of 0, and no slices."""
    last = int(steps.start.argmax())
    calls = np.bincount(step[events.has(*_SIGNS_OF_WORK)] + 1, minlength=len(steps) + 1)[1:]
    kind = marker_kinds(events, markers)
    is_alike = kind == kind[last]  # a checkpoint runs few ops
    others = np.delete(calls, last)[np.delete(is_alike, last)]
    if calls[last] > (LEFT_OVER * others.min() if len(others) > 1 else 0):
        return steps
    step[step == last] = -1
    return replace(steps, end=np.where(np.arange(len(steps)) == last, steps.start, steps.end))
