"""What each device of a recording works on, and its rows of `devices` and `collectives`."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
import pyarrow as pa

from ..arrays import ABSENT, Integers, distinct, holds, integers, is_among, joined, places, true_rows
from ..arrays.spans import open_until, union
from ..readers.clock import STRAY_NS, near_the_rest
from ..readers.events import HOST_DEVICE, Columns, Events, labels
from ..schema import Category, Part, TrackKind
from .labels import COMPUTE, Label, Spans, alike, labelled, together

COMPUTING = (Category.OP, Category.COMPILED_OP, Category.KERNEL, Category.INSTRUCTION)
WORK = (*COMPUTING, Category.COLLECTIVE, Category.COPY)
WORK_PARTS = (Part.COMPUTE, Part.COMMUNICATION, Part.COPY)

_FACTS = ("process_group", "group_size", "sequence", "bytes")
_COUNTER = re.compile(r"(\.[0-9]+|\.kd)+$")


def work_rows(events: Events) -> Integers:
    """The slices in which a device computes, copies, communicates or, an accelerator, waits for input.

    An op within another adds nothing to that one's time.
    """
    is_op = events.has(Category.OP, Category.COMPILED_OP)
    is_work = events.has(*WORK) | (events.has(Category.INPUT) & events.on_accelerator)
    return true_rows(is_work & ~(is_op & holds(is_op, events.parent)))


class DeviceWork:
    """Some `work_rows`, by device."""

    def __init__(self, events: Events, rows: Integers) -> None:
        self._events = events
        self._rows = {name: rows[events.device[rows] == place] for place, name in enumerate(events.devices)}
        self.spans = {name: _work_spans(events, own) for name, own in self._rows.items()}
        self.accelerators = self._accelerators_with(Part.COMPUTE, Part.COMMUNICATION)
        # A host's own collectives count where no accelerator has any; otherwise they only launch those.
        self.calling = self._accelerators_with(Part.COMMUNICATION) or [HOST_DEVICE]

    def _accelerators_with(self, *parts: Part) -> list[str]:
        return [name for name, spans in self.spans.items() if name != HOST_DEVICE and len(spans.of(*parts))]

    def accounts(self) -> dict[str | None, Spans]:
        """Each accelerator that computes or communicates has an account. Without one, the host has."""
        on_host = self.spans.get(HOST_DEVICE, together())
        shared = [on_host.of(Part.COMMUNICATION)] if HOST_DEVICE in self.calling else []
        return {name: together(self.spans[name], *shared) for name in self.accelerators} or {None: on_host}

    def pace(self) -> Integers:
        """The slices in which those devices compute or communicate."""
        names = self.accelerators or [HOST_DEVICE]
        rows = joined([self._rows[name] for name in names if name in self._rows], np.int32)
        return rows[is_among(self._events.category[rows], (*COMPUTING, Category.COLLECTIVE))]

    def collectives(self, step: Integers) -> list[Columns]:
        """`step` is that of each slice."""
        is_call = self._events.has(Category.COLLECTIVE)
        calls = {name: rows[is_call[rows]] for name, rows in self._rows.items() if name in self.calling}
        return [
            _collective_calls(self._events, own, self.spans[name], step)
            for name, own in calls.items()
            if len(own)
        ]


def _work_spans(events: Events, rows: Integers) -> Spans:
    """Of collectives that overlap, each has only the time that the earlier ones leave."""
    category = events.category[rows]
    computing = rows[is_among(category, COMPUTING)]
    others = rows[is_among(category, (Category.COPY, Category.INPUT))]
    calls, since = _in_turn(events, rows[category == Category.COLLECTIVE])
    names = collective_names(events, calls)

    def other(code: int, kind: int) -> Label:
        part = Part.COPY if kind == Category.COPY else Part.INPUT
        return Label(part, _COUNTER.sub("", events.names[code]), Category(kind))

    def collective(code: int) -> Label:
        return Label(Part.COMMUNICATION, names.dictionary[code].as_py(), Category.COLLECTIVE)

    return together(
        alike(COMPUTE, events.start[computing], events.end[computing]),
        labelled(
            events.start[others], events.end[others], [events.name[others], events.category[others]], other
        ),
        labelled(since, events.end[calls], [integers(names.indices)], collective),
    )


def _in_turn(events: Events, rows: Integers) -> tuple[Integers, Integers]:
    """The slices in order of time, and for each since when no earlier one is open."""
    rows = rows[np.argsort(events.start[rows], kind="stable")]
    earlier = np.append([ABSENT], np.maximum.accumulate(events.end[rows]))[:-1]
    return rows, np.clip(earlier, events.start[rows], events.end[rows])


def collective_names(events: Events, rows: Integers) -> pa.DictionaryArray:
    return events.details["collective"].take(rows) if len(rows) else labels([], rows)


def _collective_calls(events: Events, rows: Integers, work: Spans, step: Integers) -> Columns:
    """One device's rows of `collectives`. `ordinal` lets SQL match them with those of the other devices."""
    rows, since = _in_turn(events, rows)
    facts = {name: events.details[name].take(rows) for name in _FACTS if name in events.details}
    names = collective_names(events, rows)
    group = integers(facts["process_group"].indices, -1) if "process_group" in facts else np.zeros_like(rows)
    key, _ = distinct(step[rows], group, integers(names.indices))
    order = np.argsort(key, kind="stable")
    ordinal = np.empty(len(rows), np.int64)
    ordinal[order] = places(key[order])
    busy, end = work.of(Part.COMPUTE).union(), events.end[rows]
    return facts | {
        "slice_id": rows,
        "step": step[rows],
        "device": labels(events.devices, events.device[rows]),
        "name": names,
        "ordinal": ordinal,
        "end_ns": end // 1000,
        "duration_ps": events.length(rows),
        "overlapped_ps": since - events.start[rows],
        "exposed_ps": end - since - (open_until(*busy, end) - open_until(*busy, since)),
    }


def exposed_times(work: Spans) -> dict[str, int]:
    """Each part's time while none before it runs."""
    times: dict[str, int] = {}
    start = end = np.zeros(0, np.int64)
    for part in WORK_PARTS:
        if len(spans := work.of(part)):
            start, end = union(joined([start, spans.start]), joined([end, spans.end]))
        times[f"{part}_ps"] = int((end - start).sum()) - sum(times.values())
    return times


def device_row(events: Events, device: str) -> dict[str, Any]:
    """How much of a device's time went to ops, to work that names no op, and to nothing."""
    place, is_host = events.devices.index(device), device == HOST_DEVICE
    on_stream = events.on(lambda track: track.kind is TrackKind.STREAM)
    rows = true_rows((events.device == place) & ((events.node >= 0) | on_stream))
    # A host's idle time is summed over its threads.
    lanes = np.split(rows, np.flatnonzero(np.diff(events.track[rows])) + 1) if is_host else [rows]
    busy = unattributed = 0
    for own in lanes:
        own_time = events.length(own) - events.nested[own]
        busy += int(own_time.sum(where=events.node[own] >= 0))
        unattributed += int(own_time.sum(where=events.node[own] < 0))
    return {
        "device": device,
        "accelerator": not is_host,
        "busy_ps": busy,
        "idle_ps": min(sum(_idle_time(events.start[own], events.end[own]) for own in lanes), 2**60),
        "unattributed_ps": unattributed,
    }


def _idle_time(start: Integers, end: Integers) -> int:
    """The gaps between the first span and the last. Those of a faulty clock are left out."""
    near = near_the_rest(start, 1000 * STRAY_NS)
    start, end = union(start, end) if near.all() else union(start[near], end[near])
    return int((start[1:] - end[:-1]).sum())
