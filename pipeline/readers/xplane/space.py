"""One file's XSpace as columns: every event of the lines that matter, in one table."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum, auto
from functools import reduce
from itertools import chain, pairwise
from typing import Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...arrays import ABSENT, Integers, Mask, integers, joined, latest, lookup, narrow, pick, true_rows
from ...arrays.spans import parents
from ...errors import ProfileError
from ...protos import xplane_pb2
from ..clock import FARTHEST_PS, clear_impossible
from ..events import HOST_DEVICE
from ..hlo.programs import Programs
from ..wire import as_text, decode
from .pieces import Span, plane_parts, space_parts
from .stats import TEXTS, StatNames, Stats, Texts

NVTX = "NVTX:"  # how the name of a range begins that the job or a library gave to NVIDIA's tools

Lines = Iterator[Iterator[pa.StructScalar]]  # each in pieces

_BATCH_EVENTS = 1 << 14
_NESTED_AT_ONCE = 1 << 16
_ACCELERATOR = re.compile(r"/device:(GPU|TPU):[0-9]+")
# The profiler's own summaries of a plane. They repeat its events' time.
_DERIVED_IDS = range(0xDEADBEEF, 0xDEADBEEF + 390)
_DERIVED_NAMES = {
    "XLA Modules", "XLA Ops", "Source code", "Launch Stats",
    "TensorFlow Ops", "TensorFlow Name Scope", "Framework Ops", "Framework Name Scope",
}  # fmt: skip
# Instants that a thread pool logs for each task. They hold no other event, and can be half of a file.
_POOL_INSTANTS = [f"ThreadpoolListener::{name}" for name in ("Record", "StartRegion", "StopRegion")]
# The same goes for the calls of Python's smallest functions, which are too short to name anything.
_BUILTINS = ["$<unknown> append", *(f"$builtins {name}" for name in ("getattr", "isinstance", "len"))]
_DROPPED = re.compile(r"dropp|overflow|truncat|buffer.* full|too many", re.IGNORECASE)
# A line's clock counts from the capture's start or, if it shows more than this, from 1970.
_WALL_CLOCK_NS = 10**17


class Role(IntEnum):
    """What the events of a line are."""

    THREAD = auto()
    GPU_STREAM = auto()
    TPU_OPS = auto()
    TPU_FRAMEWORK_OPS = auto()
    TPU_MODULES = auto()
    DEVICE_STEPS = auto()


_TPU_LINES = {
    "XLA Ops": Role.TPU_OPS,
    "Framework Ops": Role.TPU_FRAMEWORK_OPS,
    "XLA Modules": Role.TPU_MODULES,
}


@dataclass(frozen=True)
class Lane:
    name: str
    device: str
    role: Role
    timestamp_ns: int
    event_count: int


class Space:
    """Each array has one item for each event. Times are picoseconds from `origin_ns`."""

    def __init__(self, content: Span) -> None:
        self.path = path = content.path
        self.texts = Texts()
        self.programs = Programs(path)
        self.lanes: list[Lane] = []
        self.accelerators: set[str] = set()  # idle ones too
        self.device_models: set[str] = set()
        self.origin_ns: int | None = None
        self._event_stats, self._metadata_stats = Stats(), Stats()
        self._events: dict[str, list[Integers]] = {"metadata": [], "num_occurrences": []}
        # These grow in place. Freed pieces of them would not go back to the system.
        self._times_ps = {"offset_ps": bytearray(), "duration_ps": bytearray()}
        self._metadata: dict[str, list[Integers]] = {"name": [], "display_name": []}
        self._batch_rows: list[int] = []  # where each array in `_events` begins
        self._has_events = False

        root, planes = space_parts(content)
        hosts, errors, warnings = (
            [as_text(text).strip() for text in root.column(name).flatten().to_pylist()]
            for name in ("hostnames", "errors", "warnings")
        )
        self.hostname = next(iter(hosts), "")
        self.notes = [f"The profiler reported an error: {text}" for text in errors]
        self.notes += [f"The profiler warned: {text}" for text in warnings]
        self.lost_events = any(_DROPPED.search(text) for text in errors + warnings)
        for plane in planes:
            self._add_plane(*plane_parts(plane))
        if not self._has_events:
            said = f" (the profiler said: {'; '.join(errors + warnings)})" if errors or warnings else ""
            raise ProfileError(path, f"it holds no events, so the capture failed{said}; record it again")

        counts = [lane.event_count for lane in self.lanes]
        self.lane = np.repeat(narrow(np.arange(len(self.lanes))), counts)
        self.on_host = np.repeat(np.array([lane.role is Role.THREAD for lane in self.lanes], bool), counts)
        self.metadata = np.concatenate([np.zeros(0, np.int16), *self._events.pop("metadata")])
        self.occurrences = np.zeros(len(self.lane), np.int64)  # which takes no memory until it is written
        for row, given in zip(self._batch_rows, self._events.pop("num_occurrences"), strict=True):
            if len(given):
                self.occurrences[row : row + len(given)] = np.clip(given, 0, 2**31)
        self.name = narrow(np.append(joined(self._metadata["name"]), [0]))[self.metadata]
        self.start, self.end = self._times()
        if unnamed := int((self.metadata < 0).sum()):
            self.notes.append(f"{unnamed} events refer to names that the file lacks.")

    def rows(self, *roles: Role) -> Integers:
        """The events on the lines of these roles."""
        chosen = np.array([lane.role in roles for lane in self.lanes], bool)
        return true_rows(np.repeat(chosen, [lane.event_count for lane in self.lanes]))

    def stat(self, name: str, rows: Integers) -> Integers:
        """A stat of these events, or else of their metadata. Where missing: `ABSENT`, or 0 for a text."""
        missing = 0 if name in TEXTS else ABSENT
        kind = np.int32 if name in TEXTS else np.int64
        if self._metadata_stats.has(name):
            shared: Integers = np.full(sum(map(len, self._metadata["name"])) + 1, missing, kind)
            column = self._metadata_stats.write(name, shared)[self.metadata]
        elif self._event_stats.has(name) and len(rows):
            column = np.full(len(self.lane), missing, kind)
        else:
            return np.full(len(rows), missing) if missing else np.zeros(len(rows), np.int64)
        return self._event_stats.write(name, column)[rows].astype(np.int64, copy=False)

    def has(self, name: str) -> Mask:
        """Which of all events have a stat that is a number."""
        if not self._metadata_stats.has(name):
            return self._event_stats.mark(name, np.zeros(len(self.lane), bool))
        shared = self._metadata_stats.mark(name, np.zeros(sum(map(len, self._metadata["name"])) + 1, bool))
        return self._event_stats.mark(name, shared[self.metadata])

    def named(self, rows: Integers, test: Callable[[str], object]) -> Mask:
        """Which of these events have a name that passes the test."""
        names = self.name[rows]
        passes = np.bincount(names) > 0
        passes[passes] = [bool(test(self.texts[name])) for name in np.flatnonzero(passes).tolist()]
        passing: Mask = passes[names]
        return passing

    def parents(self, rows: Integers) -> Integers:
        """For each of these rising rows, the place among them of the event that holds it; or -1."""
        found: Any = np.empty(len(rows), np.int32)
        counts = np.cumsum([0, *(lane.event_count for lane in self.lanes)])
        firsts = np.searchsorted(rows, counts.astype(np.result_type(rows, np.int32)))
        # Some whole lanes at a time, which bounds the copies.
        cuts = firsts[np.searchsorted(firsts, [*range(0, len(rows), _NESTED_AT_ONCE), len(rows)])]
        for first, stop in pairwise(np.unique(cuts).tolist()):
            own = rows[first:stop]
            start = self.device_start[own]  # as `finish` will place them
            parent = parents(self.lane[own], start, start + (self.end[own] - self.start[own]))
            found[first:stop] = np.where(parent < 0, -1, parent + first)
        return cast(Integers, found)

    def around(self, outer: Integers, rows: Integers) -> Integers:
        """For each of `rows`, the place in `outer` of its line's last event to begin, if still open."""
        found = latest([self.lane[outer]], self.start[outer], [self.lane[rows]], self.start[rows])
        return np.where(self.end[rows] <= pick(self.end[outer], found, ABSENT), found, -1)

    def range_lanes(self) -> Mask:
        """Which lanes hold NVTX ranges."""
        codes = [code for code, text in enumerate(self.texts.all) if text.startswith(NVTX)]
        return np.isin(np.arange(len(self.lanes)), self.lane[np.isin(self.name, codes)] if codes else ())

    def finish(self, rows: Integers) -> tuple[Integers, Integers, Integers]:
        """The lanes, starts and ends of these rising rows. They take the place of all events and their stats.

        The host stamps a TPU's ops only roughly, so their own clock is moved to agree.
        """
        del self._event_stats, self.metadata, self.name, self.on_host
        if self.device_start is not self.start:
            lag = self.start - self.device_start
            for lane in np.unique(self.lane[lag != 0]):
                own = self.lane == lane
                shift = int(np.median(lag[own])) - lag[own]
                self.start[own] += shift
                self.end[own] += shift
        columns = (self.lane, self.start, self.end)
        for first in range(0, len(rows), _NESTED_AT_ONCE):
            own = rows[first : first + _NESTED_AT_ONCE]
            for column in columns:
                column[first : first + len(own)] = column[own]
        return self.lane[: len(rows)], self.start[: len(rows)], self.end[: len(rows)]

    def display_name(self, rows: Integers) -> Integers:
        return pick(joined(self._metadata["display_name"]), self.metadata[rows], 0)

    def _add_plane(self, plane: pa.RecordBatch, lines: Lines) -> None:
        name = as_text(plane.column("name")[0].as_py())
        entries = plane.column("event_metadata").flatten()
        stat_names = StatNames(plane.column("stat_metadata").flatten(), self.texts)
        facts = stat_names.plain(plane.column("stats").flatten())

        if name == "Task Environment":
            began = facts.get("profile_start_time")
            self.origin_ns = began if isinstance(began, int) and began > 0 else None
        elif name.startswith("/host:metadata"):
            for entry in entries.field("value").drop_null():
                self.programs.add(as_text(entry["name"].as_py()), stat_names.plain(entry["stats"].values))
        elif name.startswith("/host:CPU"):
            self._add_lines(lines, entries, stat_names, "CPU", HOST_DEVICE)
        elif (accelerator := _ACCELERATOR.match(name)) and "SparseCore" not in name:
            self._add_lines(lines, entries, stat_names, accelerator[1], accelerator[0].lower())
            self.accelerators.add(accelerator[0].lower())
            if isinstance(dropped := facts.get("dropped_traces"), int) and dropped:
                self.lost_events = True
                self.notes.append(f"{name} dropped {dropped} events; record fewer steps.")
            if model := _model(facts):
                self.device_models.add(model)
        elif name.startswith("/device:") and _hold_events(lines):
            self._has_events = True
            self.notes.append(f"The events of {name} are not counted.")
        self._has_events = self._has_events or _hold_events(lines)

    def _add_lines(self, lines: Lines, entries: pa.Array, names: StatNames, kind: str, device: str) -> None:
        ids, metadata = integers(entries.field("key")), entries.field("value")
        first_metadata = sum(map(len, self._metadata["name"]))
        self._metadata_stats.add(metadata.field("stats"), first_metadata, names)
        for field, parts in self._metadata.items():
            parts.append(self.texts.add(metadata.field(field)))

        unwanted_names = [self.texts.find(name) for name in _POOL_INSTANTS + _BUILTINS]
        unwanted = ids[np.isin(self._metadata["name"][-1], unwanted_names)]
        row = sum(lane.event_count for lane in self.lanes)
        for batch in _in_batches(self._events_of(lines, kind, device, unwanted)):
            events = decode(xplane_pb2.XEvent, batch, self.path)
            found = lookup(ids, integers(events.column("metadata_id")))
            self._events["metadata"].append(narrow(np.where(found < 0, -1, found + first_metadata)))
            for field, column in self._times_ps.items():
                column += integers(events.column(field)).data
            counts = integers(events.column("num_occurrences"))
            self._events["num_occurrences"].append(counts if counts.any() else np.zeros(0, np.int64))
            self._batch_rows.append(row)
            self._event_stats.add(events.column("stats"), row, names)
            row += len(batch)

    def _events_of(self, lines: Lines, kind: str, device: str, unwanted: Integers) -> Iterator[pa.Array]:
        """The serialized events of the lines that matter. Adds a lane for each of those."""
        for line in lines:
            first = next(line)
            number, name = first["id"].as_py(), as_text(first["name"].as_py())
            self._has_events |= len(first["events"]) > 0
            if not (role := _role(kind, number, name)):
                continue
            shown, clock, count = "", 0, 0
            for piece in chain([first], line):
                shown = as_text(piece["display_name"].as_py()) or shown
                clock = piece["timestamp_ns"].as_py() or clock
                count += len(events := _without(piece["events"].values, unwanted))
                yield events
            if count:
                self.lanes.append(Lane(shown or name or str(number), device, role, clock, count))

    def _times(self) -> tuple[Integers, Integers]:
        clocks = [lane.timestamp_ns for lane in self.lanes]
        if self.origin_ns is None:
            self.origin_ns = min((clock for clock in clocks if clock > _WALL_CLOCK_NS), default=None)
        clocks = [clock - (self.origin_ns or 0) if clock > _WALL_CLOCK_NS else clock for clock in clocks]
        base = np.array([max(-FARTHEST_PS, min(1000 * clock, FARTHEST_PS)) for clock in clocks], np.int64)
        start, duration = (np.frombuffer(column, np.int64) for column in self._times_ps.values())
        np.clip(start, -FARTHEST_PS, FARTHEST_PS, out=start)
        start += base[self.lane]

        # A TPU op's length is exact on the device's own clock. Steps and modules keep to the host's.
        rows = self.rows(Role.TPU_OPS, Role.TPU_FRAMEWORK_OPS)
        own_start, own_duration = self.stat("device_offset_ps", rows), self.stat("device_duration_ps", rows)
        timed = (own_start != ABSENT) & (own_duration != ABSENT)
        duration[rows[timed]] = own_duration[timed]
        self.device_start = start.copy() if timed.any() else start
        self.device_start[rows[timed]] = np.clip(own_start[timed], -FARTHEST_PS, FARTHEST_PS)

        self.lost_events |= clear_impossible(duration, self.path, self.notes)
        return start, np.add(start, duration, out=duration)


def _hold_events(lines: Lines) -> bool:
    return any(len(piece["events"]) for line in lines for piece in line)


def _in_batches(parts: Iterable[pa.Array]) -> Iterator[pa.Array]:
    held, count = [], 0
    for part in parts:
        for offset in range(0, len(part), _BATCH_EVENTS):
            held.append(part.slice(offset, _BATCH_EVENTS))
            if (count := count + len(held[-1])) >= _BATCH_EVENTS:
                yield pa.concat_arrays(held)
                held, count = [], 0
    if held:
        yield pa.concat_arrays(held)


def _without(events: pa.Array, metadata_ids: Integers) -> pa.Array:
    """Drops serialized events by the id that they begin with, which is much cheaper than decoding them."""
    heads = [xplane_pb2.XEvent(metadata_id=id_).SerializeToString() for id_ in metadata_ids.tolist() if id_]
    if not heads:
        return events
    return events.filter(pc.invert(reduce(pc.or_, (pc.starts_with(events, head) for head in heads))))


def _role(kind: str, line_id: int, name: str) -> Role | None:
    derived = line_id & 0xFFFFFFFF in _DERIVED_IDS
    if kind != "CPU" and name == "Steps":
        return Role.DEVICE_STEPS
    if kind == "TPU":
        role = _TPU_LINES.get(name)
        return None if derived and role is Role.TPU_FRAMEWORK_OPS else role
    if kind == "GPU":
        return None if derived or name in _DERIVED_NAMES else Role.GPU_STREAM
    return None if derived else Role.THREAD


def _model(facts: dict[str, bytes | int]) -> str:
    """The make of a device. Most GPU captures have no name for it, only its properties or its family."""
    for key in ("device_type_string", "gpu_device_name"):
        if isinstance(name := facts.get(key), bytes) and not (
            name.startswith(b"gfx") and "core_count" in facts
        ):
            return as_text(name)
    if "compute_cap_major" not in facts:
        return ""
    vendor = facts.get("device_vendor")
    maker = f"{as_text(vendor)} " if isinstance(vendor, bytes) else ""
    capability = f"{facts['compute_cap_major']!r}.{facts.get('compute_cap_minor', 0)!r}"
    return f"{maker}GPU (compute capability {capability}, {facts.get('core_count', 0)!r} cores)"
