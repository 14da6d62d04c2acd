"""A trace's recordings as the tables of one run: they come to agree on nodes, steps, slices and the clock."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .. import schema
from ..arrays import ABSENT, Integers, bounds, integers, is_one_of, joined, nullable, pick
from ..arrays.prefetch import map_ahead
from ..readers.events import HOST_DEVICE, Columns, Program, labels
from ..readers.profile import Loss, make_table, table_of_rows
from ..schema import Category, Part, StepKind
from . import rollups
from .collectives import CALLS, match_collectives
from .recording import Derived, Load
from .step_kinds import settled
from .step_numbers import number_steps, step_shifts
from .step_sources import StepSource
from .steps import KINDS, UNKNOWN

Add = Callable[[str, pa.Table], None]  # takes a table's name and some of its rows

_SOURCES: tuple[StepSource, ...] = ("markers", "inferred", "none")  # the best that any host has counts
_NAME_A_KERNEL = [c.name.lower() for c in (Category.INSTRUCTION, Category.COLLECTIVE, Category.COPY)]


class RunFacts(NamedTuple):
    """What `runs` holds of a run's derived tables."""

    steps: list[int]
    devices: list[str]
    figures: set[str]
    step_source: StepSource
    notes: list[str]
    losses: set[Loss]
    step_kinds: list[str] | None = None


@dataclass
class Member:
    """One recording of a run, with the run's id of each of its nodes."""

    host: str
    derived: Derived
    node_id: Integers
    offset_ns: int  # from the run's origin to its own
    program_id: Integers = field(default_factory=lambda: np.zeros(0, np.int64))
    number: Integers = field(default_factory=lambda: np.zeros(0, np.int64))  # of each step; `ABSENT` for none
    kind: Integers = field(default_factory=lambda: np.zeros(0, np.int64))  # of each step, as the run has it
    first_slice: int = 0
    first_track: int = 0

    def table(self, table: schema.Table, columns: Columns) -> pa.Table:
        """Its rows, in the run's terms."""
        columns = dict(columns)
        count = max(map(len, columns.values()), default=0)
        for name, ids in (("node_id", self.node_id), ("step", self.number), ("program_id", self.program_id)):
            if name in columns:
                own = integers(columns[name], -1) if isinstance(columns[name], pa.Array) else columns[name]
                columns[name] = nullable(final := pick(ids, own, ABSENT), final == ABSENT)
        for name in columns.keys() & {"slice_id", "parent_id", "from_id", "to_id"}:
            columns[name] = nullable(columns[name] + np.int64(self.first_slice), columns[name] < 0)
        for name in columns.keys() & {"time_ns", "end_ns"}:
            columns[name] = columns[name] + self.offset_ns
        if "track_id" in columns:
            columns["track_id"] = columns["track_id"] + np.int32(self.first_track)
        if any(column.name == "host" for column in table.columns):
            codes = np.zeros(count, np.int32)
            columns["host"] = pa.DictionaryArray.from_arrays(codes, [self.host], safe=False)
        return make_table(table, **columns)


def trace_tables(members: Sequence[Member], snapshots: pa.Table, add: Add) -> RunFacts:
    """Hands `add` the tables of the run, the large ones in several parts. A host's members are in order.

    `snapshots` are the rows of `allocations` that belong to no recording.
    """
    source = next(one for one in _SOURCES if any(m.derived.source == one for m in members))
    slices = tracks = 0
    for member in members:
        member.first_slice, member.first_track = slices, tracks
        slices, tracks = slices + member.derived.slice_count, tracks + len(member.derived.tracks)
    notes = _number_steps(members, source)
    calls = _collective_calls(members)
    flows, skews = match_collectives(calls)
    programs = _number_programs(members)

    stepless, devices = [], set[str]()
    chunks = [(member, name, load) for member in members for name, load in member.derived.chunks]
    for tables in map_ahead(lambda chunk: _chunk_tables(*chunk), chunks, ahead=1):
        for name, rows in tables.items():
            if name == schema.NODE_STEPS.name:
                devices.update(filter(None, rows["device"].unique().to_pylist()))
                if rows["step"].null_count:  # only these rows can have their key in several chunks
                    stepless.append(rows.filter(rows["step"].is_null()))
                    rows = rows.filter(rows["step"].is_valid())
            add(name, rows)

    if snapshots.num_rows:
        add(schema.ALLOCATIONS.name, snapshots)

    own_parts = (m.table(schema.STEP_PARTS, columns) for m in members for columns in m.derived.parts)
    parts = _combined(schema.STEP_PARTS, own_parts)
    parts, periods = levelled(parts.filter(parts["step"].is_valid()))
    steps = _steps(members, periods, programs[schema.PROGRAMS.name])
    kinds = [kind.value for kind in KINDS if kind and kind in steps["kind"].to_pylist()]
    tables = programs | {
        schema.TRACKS.name: _tracks(members, skews),
        schema.FLOWS.name: flows,
        schema.NODE_STEPS.name: _merged(stepless),
        schema.NODE_MEANS.name: _means(members, KINDS.index(StepKind(kinds[0])) if kinds else UNKNOWN),
        schema.STEPS.name: steps,
        schema.STEP_PARTS.name: parts,
        schema.COLLECTIVES.name: calls.select(make_table(schema.COLLECTIVES).column_names),
        schema.DEVICES.name: _devices(members),
    }
    for name, rows in tables.items():
        add(name, rows)
    several = len({member.host for member in members}) > 1
    notes += [f"{m.host}: {note}" if several else note for m in members for note in m.derived.notes]
    figures = {*schema.TIME_FIGURES, "run_count"}.union(*(member.derived.figures for member in members))
    losses = set[Loss]().union(*(member.derived.losses for member in members))
    notes = list(dict.fromkeys(notes))
    return RunFacts(steps["step"].to_pylist(), sorted(devices), figures, source, notes, losses, kinds or None)


def _number_steps(members: Sequence[Member], source: StepSource) -> list[str]:
    """Sets each member's step numbers and kinds, and returns the notes on steps."""
    for member, kind in zip(members, settled([m.derived.steps.kind for m in members]), strict=True):
        member.kind = kind
    counted = [member for member in members if member.derived.source == source]
    steps = [replace(member.derived.steps, kind=member.kind) for member in counted]
    numbers, renumbered = number_steps([member.host for member in counted], steps)
    notes = [note for member in counted for note in member.derived.step_notes]
    notes += renumbered * (source != "none")
    for member, own in zip(counted, numbers, strict=True):
        member.number = own
    for member in members:
        if member.derived.source != source:
            member.number = np.full(len(member.derived.steps), ABSENT)
            notes.append(f"{member.host} lacks the other hosts' steps, so its events lie outside them.")
    if len({member.host for member in counted if member.derived.collectives}) > 1:
        shifts = {host: shift for host, shift in step_shifts(_collective_calls(counted)).items() if shift}
        for member in counted:
            member.number = member.number + shifts.get(member.host, 0)
        notes += [
            f"By its collectives, {host}'s step N is the other ranks' step N{shift:+}, and is stored as that."
            for host, shift in shifts.items()
        ]
    return notes


def _combined(table: schema.Table, parts: Iterable[pa.Table]) -> pa.Table:
    return pa.concat_tables([make_table(table), *parts]).unify_dictionaries().combine_chunks()


def _collective_calls(members: Sequence[Member]) -> pa.Table:
    return _combined(CALLS, (m.table(CALLS, columns) for m in members for columns in m.derived.collectives))


def _chunk_tables(member: Member, name: str, load: Load) -> dict[str, pa.Table]:
    columns = load()
    rows = member.table(schema.TABLES[name], columns)
    if name != schema.SLICES.name:
        return {name: rows}
    chosen = np.flatnonzero(columns["node_id"] >= 0)
    own, tracks = columns["track_id"][chosen], member.derived.tracks
    taken = ["node_id", "step", "duration_ps", "nested_ps", *(columns.keys() & rollups.WORK_FIGURES)]
    slices = rows.select([*taken, "category", "name"]).take(chosen)
    on_accelerator = np.array([track.device != HOST_DEVICE for track in tracks])[own]
    is_kernel = on_accelerator | is_one_of(slices["category"], _NAME_A_KERNEL)
    names = slices["name"].combine_chunks()
    executions = make_table(
        schema.EXECUTIONS,
        **{column: slices[column] for column in taken},
        host=labels([member.host], np.zeros(len(own), np.int8)),
        device=labels([track.device for track in tracks], own),
        lane=labels([track.name for track in tracks], own),
        accelerator=on_accelerator,
        start_ns=columns["start_ps"][chosen] // 1000 + member.offset_ns,
        kernel=pa.DictionaryArray.from_arrays(
            nullable(names.indices.to_numpy(), ~is_kernel), names.dictionary
        ),
    )
    return {name: rows, schema.EXECUTIONS.name: executions}


def _merged(tables: Sequence[pa.Table]) -> pa.Table:
    """Rows of `node_steps` with those of equal keys added up."""
    rows, keys = _combined(schema.NODE_STEPS, tables), ["host", *rollups.KEYS]
    figures = [name for name in rows.column_names if name not in keys]
    summed = rows.group_by(keys, use_threads=False).aggregate([(name, "sum") for name in figures])
    columns = {name: summed[name if name in keys else f"{name}_sum"] for name in rows.column_names}
    return make_table(schema.NODE_STEPS, **columns)


def _means(members: Sequence[Member], kind: int) -> pa.Table:
    """Over the steps of the main `kind`."""
    ran = defaultdict[str, set[int]](set)
    for member in members:
        own = [place for place in member.derived.ran if member.kind[place] == kind]
        ran[member.host].update(set(member.number[own].tolist()) - {ABSENT})
    sums = [
        (own | {"node_id": m.node_id[own["node_id"]]}, len(ran[m.host]) * (ABSENT not in m.number))
        for m in members
        for shown, own in m.derived.node_sums
        if (m.kind[m.derived.steps.kind == shown] == kind).all()
    ]
    return rollups.trace_means(sums, len(set().union(*ran.values())))


def levelled(parts: pa.Table) -> tuple[pa.Table, pa.Table]:
    """The parts and each step's period: that of its slowest host. The others get a row for the difference."""
    keys = ["step", "host", "device"]
    totals = parts.group_by(keys, use_threads=False).aggregate([("duration_ps", "sum")])
    periods = totals.group_by("step", use_threads=False).aggregate([("duration_ps_sum", "max")])
    periods = periods.rename_columns({"duration_ps_sum_max": "period"})
    period = periods["period"].take(pc.index_in(totals["step"], periods["step"].combine_chunks()))
    short = totals.append_column("gap", pc.subtract(period, totals["duration_ps_sum"]))
    short = short.filter(pc.greater(short["gap"], 0))
    waits = make_table(
        schema.STEP_PARTS,
        **{key: short[key] for key in keys},
        part=[Part.COMMUNICATION.value] * short.num_rows,
        name=[schema.SLOWER_HOST] * short.num_rows,
        duration_ps=short["gap"],
    )
    return _combined(schema.STEP_PARTS, [parts, waits]).sort_by("step"), periods


def _steps(members: Sequence[Member], periods: pa.Table, programs: pa.Table) -> pa.Table:
    """Hosts' clocks differ, so a step lasts as long as it did on its slowest host."""
    members = [member for member in members if ABSENT not in member.number]
    step, group = np.unique(joined([member.number for member in members]), return_inverse=True)
    starts = joined([member.derived.steps.start // 1000 + member.offset_ns for member in members])
    lengths = joined([member.derived.steps.end - member.derived.steps.start for member in members])
    start, duration = bounds(group, starts, lengths, len(step))
    kinds = joined([member.kind for member in members])
    kind, _ = bounds(group, kinds, kinds, len(step))
    peak = np.zeros(len(step), np.int64)
    np.maximum.at(peak, group, joined([member.derived.peaks for member in members]))
    for program in [] if peak.any() else programs.to_pylist():  # no allocator was traced: the plan stands in
        np.maximum.at(peak, np.searchsorted(step, program["steps"]), program["peak_bytes"])
    return make_table(
        schema.STEPS,
        step=step,
        kind=[KINDS[code] for code in kind.tolist()],
        start_ns=start,
        duration_ps=duration,
        peak_bytes_in_use=nullable(peak, peak == 0),
        period_ps=periods["period"].take(pc.index_in(pa.array(step), periods["step"].combine_chunks())),
    )


def _tracks(members: Sequence[Member], skews: dict[str, int]) -> pa.Table:
    rows = []
    for file, member in enumerate(members):
        header, skew = member.derived.header, skews.get(member.host)
        process = {"host": member.host, "rank": header.rank, "world_size": header.world_size or None}
        shared = process | {"file": file, "offset_ns": member.offset_ns, "skew_ns": skew}
        for track_id, track in enumerate(member.derived.tracks, member.first_track):
            rows.append(track._asdict() | shared | {"track_id": track_id, "kind": track.kind.value})
    return table_of_rows(schema.TRACKS, rows)


def _devices(members: Sequence[Member]) -> pa.Table:
    """One row for each device, with the times of a host's recordings added up."""
    rows: dict[tuple[str, str], dict[str, Any]] = {}
    for member in members:
        for row in member.derived.devices:
            before = rows.get((member.host, row["device"]), {})
            sums = {name: row[name] + ps for name, ps in before.items() if name.endswith("_ps")}
            rows[member.host, row["device"]] = row | sums | {"host": member.host}
    return table_of_rows(schema.DEVICES, list(rows.values()))


def _number_programs(members: Sequence[Member]) -> dict[str, pa.Table]:
    """Sets each member's program ids, and returns `programs` and `buffers`. Equal programs have one row."""

    def key(program: Program) -> tuple[int, str, tuple[int, ...]]:
        return -sum(program.sizes.values()), program.name, tuple(program.sizes.values())

    found = {
        key(program): program for member in reversed(members) for program in member.derived.header.programs
    }
    ids = {one: place for place, one in enumerate(sorted(found))}
    ran_in = defaultdict[int, set[int]](set)
    for member in members:
        member.program_id = np.array([ids[key(one)] for one in member.derived.header.programs], np.int64)
        for program, step in member.derived.programs_ran.tolist():
            ran_in[member.program_id[program]].add(int(member.number[step]))
    programs = [
        {"program_id": place, "name": found[one].name, "steps": sorted(ran_in[place] - {ABSENT})}
        | {"peak_bytes": -one[0]}
        | {f"{kind}_bytes": size for kind, size in found[one].sizes.items()}
        for one, place in ids.items()
    ]
    buffers = [
        row | {"program_id": place, "buffer_id": at}
        for one, place in ids.items()
        for at, row in enumerate(found[one].buffers)
    ]
    return {
        schema.PROGRAMS.name: table_of_rows(schema.PROGRAMS, programs),
        schema.BUFFERS.name: table_of_rows(schema.BUFFERS, buffers),
    }
