"""How a file's events hang together: the steps that the profiler recorded, and the flows between events."""

from __future__ import annotations

import re

import numpy as np

from ...arrays import (
    ABSENT,
    Integers,
    Mask,
    bounds,
    distinct,
    is_among,
    joined,
    latest,
    lookup,
    map_distinct,
    pick,
)
from ...schema import Category, FlowKind
from ..events import Flows, all_flows, flows
from .space import Role, Space

_LAST_NUMBER = re.compile(r"(?<![0-9])([0-9]{1,18})$")


def recorded_steps(space: Space) -> tuple[Integers, Integers, Integers]:
    """The markers; the events that have a step number, the markers among them; and those numbers.

    Keras 3 leaves `_r` out, so a number is enough where no event has both. In older files the profiler has
    put events into groups, tf.data's too. A step is a group with a name, which stands on its root or on the
    accelerators' line of steps.
    """
    threads, grouped = space.rows(Role.THREAD), np.flatnonzero(space.has("group_id"))
    markers = threads[space.has("step_num")[threads]]
    is_root = space.stat("_r", markers) != ABSENT
    markers = markers[is_root if is_root.any() else space.stat("group_id", markers) == ABSENT]
    if not len(markers):
        markers = np.intersect1d(threads, grouped[space.stat("step_name", grouped) > 0], assume_unique=True)
    if not len(markers):
        markers = space.rows(Role.DEVICE_STEPS)

    def number_in(text: int) -> int:
        return int(match[1]) if (match := _LAST_NUMBER.search(space.texts[text])) else ABSENT

    name = space.stat("step_name", markers)
    in_name = map_distinct(number_in, np.int64, np.where(name > 0, name, space.name[markers]))
    group, number = space.stat("group_id", markers), space.stat("step_num", markers)
    for fallback in (in_name, group):
        number = np.where(number == ABSENT, fallback, number)
    markers, group, number = (column[number != ABSENT] for column in (markers, group, number))
    marker = lookup(group, space.stat("group_id", grouped))
    return markers, joined([grouped[marker >= 0], markers]), joined([number[marker[marker >= 0]], number])


def find_flows(space: Space, kept: Mask, category: Integers, name: Integers, markers: Integers) -> Flows:
    """Between events that are `kept`."""
    offers, asks = (np.flatnonzero(space.has(stat) & kept) for stat in ("_p", "_c"))
    found = latest(
        [space.stat("_p", offers), space.stat("_pt", offers)],
        space.start[offers],
        [space.stat("_c", asks), space.stat("_ct", asks)],
        space.end[asks],
    )
    producer, asks = offers[found[found >= 0]], asks[found >= 0]
    is_hand_off = space.on_host[asks]

    callers = np.flatnonzero(space.has("correlation_id") & space.on_host & kept)
    kernels = space.rows(Role.GPU_STREAM)
    launch = lookup(space.stat("correlation_id", callers), space.stat("correlation_id", kernels))
    ops, programs = space.rows(Role.TPU_OPS, Role.TPU_FRAMEWORK_OPS), space.rows(Role.TPU_MODULES)
    ops = ops[kept[ops]]
    device = np.unique([lane.device for lane in space.lanes], return_inverse=True)[1]
    program = latest(
        [device[space.lane[programs]]], space.start[programs], [device[space.lane[ops]]], space.start[ops]
    )
    inside = space.start[ops] <= pick(space.end[programs], program, ABSENT)
    del offers, found
    return all_flows(
        _program_runs(space, category, name, markers),
        flows(FlowKind.HAND_OFF, producer[is_hand_off], asks[is_hand_off], recorded=True),
        flows(FlowKind.LAUNCH, producer[~is_hand_off], asks[~is_hand_off], recorded=True),
        flows(FlowKind.LAUNCH, callers[launch[launch >= 0]], kernels[launch >= 0], recorded=True),
        flows(FlowKind.LAUNCH, programs[program[inside]], ops[inside], recorded=False),
    )


def _program_runs(space: Space, category: Integers, name: Integers, markers: Integers) -> Flows:
    """JAX on a CPU lets the loop run ahead of the work, and leaves no link between the two.

    But a function's runs come in the order of its calls. The trace may end before the last run, or begin
    with those of earlier calls. Where the calls are unknown, a program that ran once for each marker, and
    outlasted the last, is dealt out among those.
    """
    rows = np.flatnonzero(space.has("run_id") & space.on_host & ~space.has("correlation_id"))
    rows = rows[space.stat("hlo_op", rows) > 0]
    if not len(rows):
        return all_flows()
    calls = np.flatnonzero(is_among(category, (Category.FUNCTION, Category.DISPATCH)))
    calls = calls[space.parents(calls) < 0]
    calls, markers = (some[np.argsort(space.start[some], kind="stable")] for some in (calls, markers))
    functions = {_plain(space.texts[text]): text for text in np.unique(name[calls]).tolist()}

    module = space.stat("hlo_module", rows)
    program, first_rows = distinct(module, np.where(module > 0, 0, space.stat("program_id", rows)))
    run, first = distinct(program, space.stat("run_id", rows))
    began, last = bounds(run, space.start[rows], space.start[rows], len(first))
    caller, is_known = np.full(len(first), -1), np.zeros(len(first), bool)
    for number, text in enumerate(module[first_rows].tolist()):
        runs = np.flatnonzero(program[first] == number)
        runs = runs[np.argsort(began[runs])]
        own = calls[name[calls] == functions.get(_plain(space.texts[text].partition("_")[2]), -1)]
        if (
            not len(own)
            and len(runs) == len(markers)
            and began[runs[0]] < space.end[markers].max() <= last[runs].max()
        ):
            own = markers
        earlier, runs = np.split(runs, [max(len(runs) - len(own), 0)])
        if len(earlier) < len(own) and (began[runs] >= space.start[own[: len(runs)]]).all():
            caller[runs], is_known[runs], is_known[earlier] = own[: len(runs)], True, True
    linked = is_known[run] & (pick(space.lane, caller[run]) != space.lane[rows])
    return flows(FlowKind.HAND_OFF, caller[run[linked]], rows[linked], recorded=False)


def _plain(function: str) -> str:
    """A function's name as XLA spells it."""
    return re.sub(r"[^\w.-]", "_", function).strip("_")
